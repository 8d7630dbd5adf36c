"""What the reader and the screen scan make of what the real OpenCode wrote and drew."""

import json
import os

import pytest

from sess.agents.clients import all_clients
from sess.agents.diffs import parse_patch, with_indent_restored
from sess.agents.opencode import database as opencode_database
from sess.agents.opencode.client import CLIENT
from sess.agents.opencode.install import INSTALLER
from sess.agents.opencode.terminal import OPEN_FIELD, TERMINAL
from sess.agents.reading import read_digest
from sess.agents.terminal import Capture
from sess.agents.texts import edit_of, prompt_of, remarks_of, reply_of, text_at
from sess.base import processes
from sess.base.errors import SessError
from sess.base.notices import take_warnings
from sess.ledger.files.index import split_name
from tests.recorders.opencode import CART
from tests.support.claude_log import ClaudeLog
from tests.support.opencode_db import OpenCodeDatabase, recorded

APP = "/home/dev/app"


@pytest.fixture
def database(sandbox):
    database = OpenCodeDatabase(sandbox)
    yield database
    database.close()


def digest_of(session_id):
    (session,) = CLIENT.find(session_id)
    return read_digest(session)


def changes(digest):
    return {path.removeprefix(f"{APP}/"): touches[-1].change for path, touches in digest.files.items()}


def turns(digest):
    return [(prompt_of(turn), turn.kind, turn.state, turn.mid_turn, reply_of(turn)) for turn in digest.turns]


def test_a_headless_run_with_each_tool(database):
    digest = digest_of(database.load("edits")[0])
    assert turns(digest) == [('Fix the total of the "cart"', "typed", "ended", False, "The total is fixed.")]
    assert remarks_of(digest.turns[0]) == ["Looking."]
    assert changes(digest) == {"cart.py": "edited", "tax.py": "created", "NOTES.md": "created"}
    assert len(digest.files[f"{APP}/cart.py"]) == 1  # The second edit failed.
    (check,) = digest.turns[0].checks
    assert not check.passed and "1 failed" in text_at(check.output_at)
    assert [task.status for task in digest.tasks.values()] == ["done", "pending"]
    assert (digest.headless, digest.tokens, digest.cwd, digest.open_calls) == (True, 20_000, APP, {})
    assert take_warnings() == []


def test_a_fork_knows_its_parent_and_its_patch_is_read(database):
    parent, fork = database.load("edits")
    digest = digest_of(fork)
    assert (digest.forked_from, digest_of(parent).forked_from) == (parent, None)
    assert digest.turns[0].started < digest.forked_at < digest.turns[1].started
    expected = {"old.py": "deleted", "new.py": "created", "added.py": "created", "gone.py": "deleted"}
    assert changes(digest).items() >= expected.items()
    (move,) = digest.files[f"{APP}/new.py"]
    assert move.origin == f"{APP}/old.py"
    assert edit_of(move, f"{APP}/new.py").patch[0].lines == ("-A = 1\n", "+A = 2\n")


def test_only_its_own_lines_are_committed_though_its_patches_lack_their_indentation(database, sandbox):
    repo = sandbox.repo(files={"cart.py": CART})
    _, fork = database.load("edits", repo.path)
    own = CART.replace("_10 = 10", "_10 = 100").replace("_20 = 20", "_20 = 200")
    repo.write("cart.py", own.replace("step_1 = 1\n", "step_1 = 'theirs'\n"))
    repo.sess("close", "--park", "--yes", "--session", fork[-8:])
    assert repo.git("show", "HEAD:cart.py").strip() == own.strip()
    (carry,) = (repo / "SESSION-STATE").iterdir()
    assert split_name(str(carry))[1] == fork[-8:]


@pytest.mark.parametrize("indent", ["", "    ", "\t\t"])
def test_the_indentation_of_a_patch_is_found_in_the_file(indent):
    file = ["}\n", f"{indent}if x:\n", f"{indent}  a\n", "\n", f"{indent}}}\n"]
    (hunk,) = with_indent_restored(parse_patch("@@ -2,4 +2,4 @@\n if x:\n-  a\n+  b\n \n }\n"), file)
    assert hunk.lines == (f" {indent}if x:\n", f"-{indent}  a\n", f"+{indent}  b\n", " \n", f" {indent}}}\n")


def test_an_id_with_no_digit_is_still_an_id():
    assert split_name("SESSION-STATE/cart-aBcdEfgh.md") == ("cart", "aBcdEfgh")
    assert split_name("SESSION-STATE/cart-Checkout.md") == ("cart-Checkout", "")


def test_each_kind_of_prompt_and_ending(database):
    digest = digest_of(*database.load("conversation"))
    assert turns(digest) == [
        ("Add a cache", "typed", "ended", False, "Added it."),
        ("Make the files", "typed", "interrupted", False, ""),
        ("Wait a while", "typed", "interrupted", False, ""),
        ("And log it", "typed", "interrupted", True, ""),
        ("echo hello", "shell", "ended", False, ""),
        ("/ship the cache", "skill", "ended", False, "Noted."),
        ("Build the index", "typed", "ended", False, "The index is built."),
        ("Add retries", "typed", "failed", False, ""),
    ]
    assert [ask.answers for ask in digest.turns[0].asks] == [("Memcached",), ("A",)]
    assert digest.turns[-1].error.kind == "rate_limited"
    assert digest.compactions == 1
    assert [(job.kind, job.outcome) for job in digest.jobs.values()] == [("subagent", "ok")]
    assert "README.md" not in changes(digest)  # That edit was refused.


def _earlier_states(record):
    """Yield what a row held before it was finished."""
    data = json.loads(record["row"]["data"])
    if data.get("role") == "assistant":
        yield {
            "role": "assistant",
            "path": data["path"],
            "time": {"created": data["time"]["created"]},
            "summary": data.get("summary"),
        }
    elif data.get("type") == "tool":
        yield {**data, "state": {"status": "pending", "input": {}}}
        yield {**data, "state": {"status": "running", "input": data["state"]["input"]}}
    elif data.get("type") == "text" and "time" in data:
        yield {**data, "text": data["text"][:2], "time": {"start": data["time"]["start"]}}


@pytest.mark.parametrize("name", ["edits", "conversation"])
def test_rows_that_change_in_place_read_the_same_as_finished_ones(database, sandbox, monkeypatch, name):
    monkeypatch.setattr("sess.agents.reading._BYTES_PER_SAVED_TURN", -1)
    records = recorded(name)
    session_id = records[0]["row"]["id"]
    writes = []
    for record in records:
        table, row = record["table"], record["row"]
        if table == "session":
            database.put(table, row)
            continue
        for state in _earlier_states(record):
            writes.append((row["time_created"], table, {**row, "data": json.dumps(state)}))
        is_prompt = json.loads(row["data"]).get("role") == "user"
        writes.append((row["time_created" if is_prompt else "time_updated"], table, row))
    for number, (_, table, row) in enumerate(sorted(writes, key=lambda write: write[0])):
        database.put(table, row)
        if number % 3 == 0:
            digest_of(session_id)
    followed = digest_of(session_id)

    monkeypatch.setenv("SESS_STATE_DIR", str(sandbox.root / "other-state"))
    at_once = digest_of(session_id)
    assert turns(followed) == turns(at_once)
    assert (changes(followed), followed.tool_calls) == (changes(at_once), at_once.tool_calls)
    assert list(map(remarks_of, followed.turns)) == list(map(remarks_of, at_once.turns))
    assert take_warnings() == []


def test_an_undo_a_redo_and_renumbered_rows_are_noticed(database):
    (session_id,) = database.load("conversation")
    whole = turns(digest_of(session_id))
    last = digest_of(session_id).turns[-1].id
    database.execute("UPDATE session SET revert = ?", [json.dumps({"messageID": last})])
    assert turns(digest_of(session_id)) == whole[:-1]
    database.execute("UPDATE session SET revert = NULL")
    assert turns(digest_of(session_id)) == whole
    database.execute("UPDATE message SET rowid = rowid + 1000")
    assert turns(digest_of(session_id)) == whole
    database.execute("DELETE FROM message WHERE id >= ?", [last])
    assert turns(digest_of(session_id)) == whole[:-1]


@pytest.mark.parametrize(("name", "preamble"), [("a.json", ""), ("a.jsonl", ""), ("a.db", "Exporting…\n")])
def test_an_export_is_read_whatever_it_is_called(tmp_path, name, preamble):
    (export,) = recorded("export")
    export["info"]["title"] = "Cut in the middle of an emoji \ud83d"
    export["messages"].insert(1, "damaged")
    path = tmp_path / name
    path.write_text(preamble + json.dumps(export, indent=2))
    (session,) = filter(None, (client.from_transcript(path) for client in all_clients()))
    assert session.key == ("opencode", export["info"]["id"])
    for _cold_then_warm in range(2):
        assert [reply_of(turn) for turn in read_digest(session).turns] == ["The total is fixed."]


def test_the_database_is_no_single_session(database, repo):
    (path,) = opencode_database.database_paths()
    assert "Name one by its id" in repo.sess("status", "--session", path, code=1).err


def test_the_json_files_of_early_versions_are_named_while_they_are_in_use(sandbox, repo):
    path = sandbox.home / ".local/share/opencode/storage/session/global/ses_1.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"id": "ses_1", "directory": str(repo.path)}, indent=2))
    assert "opencode export" in repo.sess("status", "--session", path, code=1).err
    assert repo.sess("status").err.count("before 1.2") == 1
    os.utime(path.parent.parent, (0, 0))
    assert repo.sess("status").err == ""


def test_an_export_lists_its_subagents_files_but_vouches_for_none_of_their_lines(sandbox):
    repo = sandbox.repo(files={"cart.py": CART})
    repo.write("NOTES.md", "Notes\n")
    path = sandbox.home / "export.json"
    path.write_text(json.dumps(recorded("export")[0]).replace(APP, str(repo.path)))
    assert str(repo / "NOTES.md") in read_digest(CLIENT.from_transcript(path)).files
    repo.sess("close", "--park", "--yes", "--session", path)
    assert repo.status() == ["?? NOTES.md"]


def test_sessions_are_found_and_reopened_but_the_database_is_never_named_to_a_successor(database, repo):
    parent, fork = database.load("edits", repo.path)
    (found,) = repo.sess("find", "tidied", "--json").json
    assert (found["agent"], found["id"]) == ("opencode", fork)
    assert f"opencode --session {parent}" in repo.sess("reopen", parent[-8:], "--print").out
    handover = repo.sess("handover", "--stdout", "--session", parent).out
    assert "Continuing an OpenCode session" in handover and "opencode.db" not in handover
    assert CLIENT.find("ses") == []


@pytest.mark.parametrize(
    ("statement", "refusal"),
    [("SELECT value FROM credential", "prohibited"), ("DELETE FROM part", "readonly")],
)
def test_only_the_session_tables_can_be_read(database, statement, refusal):
    database.execute("CREATE TABLE credential AS SELECT 'key' AS value")
    with pytest.raises(OSError, match=refusal):
        opencode_database.query(str(database.path), statement)


def test_reading_leaves_the_clients_folder_as_it_was(database):
    (session_id,) = database.load("conversation")
    database.close()
    before = database.path.read_bytes()
    assert digest_of(session_id).turns
    assert (list(database.path.parent.iterdir()), database.path.read_bytes()) == ([database.path], before)


@pytest.mark.parametrize("trouble", ["locked", "damaged", "other tables"])
def test_a_database_that_cannot_be_read_gives_one_warning(database, repo, trouble):
    database.load("conversation", repo.path)
    if trouble == "locked":
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        database.execute("BEGIN EXCLUSIVE")
    elif trouble == "damaged":
        database.close()
        database.path.write_bytes(b"not a database" * 1000)
    else:
        database.execute("ALTER TABLE session RENAME TO conversation")
    ClaudeLog(repo).prompt("Add retries").reply("Added them.")
    result = repo.sess("find", "retries")
    assert "Add retries" in result.out
    assert result.err.count("warning") == result.err.count(str(database.path)) == 1, result.err


def test_an_unknown_record_costs_only_itself(database):
    session_id, _ = database.load("edits")
    database.execute(
        """UPDATE part SET data = '{"type": "hologram"}' WHERE data LIKE '%"reasoning","text"%'"""
    )
    database.execute("""UPDATE part SET data = '{"cut' WHERE data LIKE '%"todowrite"%'""")
    assert "tax.py" in changes(digest_of(session_id))
    assert take_warnings() == [f"Skipped 2 damaged or unknown records in {database.path}."]

    critic = json.dumps({"role": "critic", "time": {"created": 9e12}})
    database.execute("INSERT INTO message VALUES ('msg_z', ?, 9e12, 9e12, ?)", [session_id, critic])
    assert digest_of(session_id).turns[-1].state == "ended"

    database.execute("UPDATE message SET data = '{}', rowid = rowid + 1000")
    with pytest.raises(SessError, match="is unsupported"):
        digest_of(session_id)


def test_the_plugin_is_installed_and_removed_and_anothers_file_is_left(sandbox):
    plugin = INSTALLER
    sandbox.sess("setup", "--agent", "opencode", "--yes")
    assert plugin.path.exists()
    sandbox.sess("setup", "--agent", "opencode", "--remove", "--yes")
    assert not (sandbox.home / ".config").exists()

    odd_path = '/opt/my "tools"/é\\/sess'
    assert plugin.programs(plugin.with_hooks("", odd_path, "\r\n")) == [odd_path]
    with pytest.raises(SessError, match="not from sess"):
        plugin.with_hooks("export const Mine = async () => ({})", odd_path, "\n")


def screen_named(name):
    (text,) = [record["screen"] for record in recorded("screens") if record["name"] == name]
    return TERMINAL.read(Capture.of("", text))


@pytest.mark.parametrize(
    ("name", "kind", "subject", "focus"),
    [
        ("question", "question", "Which store?", "Redis"),
        ("open field", "question", "Which store?", OPEN_FIELD),
        ("own answer", "question", "Which store?", "Memcached"),
        ("checklist", "question", "Which?", "B"),
        ("review", "question", "Review", None),
        ("command", "permission", "touch one\ntouch two", "Allow once"),
        ("second button", "permission", "touch one\ntouch two", "Allow always"),
        ("edit", "permission", "README.md", "Allow once"),
        ("dialog", "dialog", "", None),
    ],
)
def test_each_menu_is_read_beside_the_sidebar(name, kind, subject, focus):
    screen = screen_named(name)
    menu = screen.menu
    assert (menu.kind, menu.subject, menu.focused.label or None) == (kind, subject, focus)
    assert screen.draft is None


@pytest.mark.parametrize(
    ("name", "activity", "draft"),
    [
        ("idle", "idle", ""),
        ("busy", "busy", ""),
        ("shell mode", "idle", "!echo hello"),
        ("draft", "idle", "a draft\nof two lines"),
    ],
)
def test_the_input_box_is_read_beside_the_sidebar(name, activity, draft):
    screen = screen_named(name)
    assert (screen.activity, screen.draft, screen.menu) == (activity, draft, None)
    assert screen.queued == (name == "busy")


@pytest.mark.parametrize(
    ("arguments", "kind"), [("--log-level=INFO run", "headless"), ("--prompt=run", "interactive")]
)
def test_only_the_run_command_is_headless(database, monkeypatch, arguments, kind):
    command = ["opencode", *arguments.split(), f"--session={database.load('edits')[0]}"]
    monkeypatch.setattr(processes, "command_line", lambda pid: command if pid == os.getpid() else [])
    assert [session.live.kind for session in CLIENT.live_sessions()] == [kind]
