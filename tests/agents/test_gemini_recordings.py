"""What the reader and the screen scan make of what the real Gemini CLI wrote and drew."""

import hashlib
import json
import shutil

import pytest

from sess.agents.diffs import enclosing_name, line_counts
from sess.agents.gemini.client import CLIENT
from sess.agents.gemini.terminal import TERMINAL
from sess.agents.reading import read_digest
from sess.agents.terminal import SCROLLED, Capture
from sess.agents.texts import edit_of, prompt_of, reply_of, text_at
from sess.base.errors import SessError
from sess.base.notices import take_warnings
from tests.support.sandbox import PROJECT

FIXTURES = PROJECT / "tests/fixtures/gemini"
APP = "/home/dev/app"


def lines_of(name):
    return (FIXTURES / f"{name}.jsonl").read_text().splitlines(keepends=True)


def header_of(name):
    return json.loads(lines_of(name)[0])


@pytest.fixture
def chats(sandbox):
    folder = sandbox.home / ".gemini/tmp/app/chats"
    folder.mkdir(parents=True)
    (folder.parent / ".project_root").write_text(APP)
    return folder


def place(chats, name, lines=None):
    path = chats / f"session-2026-01-01T00-00-{header_of(name)['sessionId'][:8]}.jsonl"
    path.write_text("".join(lines_of(name) if lines is None else lines))
    return path


def digest_of(path):
    return read_digest(CLIENT.from_transcript(path))


def changes(digest):
    return {
        path.removeprefix(f"{APP}/"): [(each.change, each.by) for each in touches]
        for path, touches in digest.files.items()
    }


def up_to(name, *words):
    lines = lines_of(name)
    return lines[: next(n for n, line in enumerate(lines) if all(word in line for word in words)) + 1]


def test_files_from_tools_the_shell_and_a_subagent(chats):
    main, helper = place(chats, "edits"), chats / header_of("edits")["sessionId"] / "helper.jsonl"
    helper.parent.mkdir()
    shutil.copy(FIXTURES / "subagent.jsonl", helper)
    digest = digest_of(main)
    assert changes(digest) == {
        "calc.py": [("edited", "tool")],
        "test_calc.py": [("created", "tool")],
        "note.md": [("edited", "shell")],
        "audit.md": [("created", "tool")],
    }
    [calc] = digest.files[f"{APP}/calc.py"]
    assert edit_of(calc, f"{APP}/calc.py").after == "def add(a, b):\n    return a + b\n"
    edit = edit_of(calc, f"{APP}/calc.py")
    assert (line_counts([edit]), enclosing_name(edit, "calc.py")) == ((1, 1), "add")
    assert CLIENT.from_transcript(helper).transcript == main


def test_checks_commits_todos_and_context_use(chats):
    digest = digest_of(place(chats, "edits"))
    [turn] = digest.turns
    assert (prompt_of(turn), turn.state, reply_of(turn)) == ("Repair the calculator", "ended", "Fixed.")
    assert ([check.passed for check in turn.checks], turn.commits) == ([False], ("Fix add",))
    tasks = {task.text: task.status for task in digest.tasks.values()}
    assert tasks == {"Fix": "done", "Cache": "cancelled", "Ship": "pending"}
    assert (digest.tokens, digest.window, digest.open_calls) == (20_000, 1_048_576, {})
    assert take_warnings() == []


def test_a_conversation_outlives_cancels_a_compression_and_an_error_but_not_a_rewind(chats):
    digest = digest_of(place(chats, "conversation"))
    assert [(prompt_of(turn), turn.state) for turn in digest.turns] == [
        ("Pick a store", "ended"),
        ("Write the notes", "ended"),
        ("Start the server", "ended"),
        ("Make many files", "interrupted"),
        ("Explain @README.md to me", "ended"),
        ("Run the suite", "interrupted"),
        ("Add a timeout", "failed"),
    ]
    assert digest.turns[0].asks[0].answers == ("Disk",)
    assert digest.turns[-1].error.kind == "rate_limited"
    assert digest.compactions == 1
    assert "notes.md" in changes(digest) and "f0" not in changes(digest)


def test_a_plan_has_the_text_of_its_file_and_a_rejection_its_reason(chats):
    plan = {"filePath": "/home/dev/.gemini/tmp/app/plans/cart.md", "newContent": "# Cart"}
    rejection = [
        {"functionResponse": {"response": {"output": "Plan rejected. User feedback: Keep it small"}}}
    ]
    calls = [
        {"id": "w", "name": "write_file", "status": "success", "resultDisplay": plan},
        {"id": "p", "name": "exit_plan_mode", "status": "success", "result": rejection},
    ]
    messages = {"type": "user", "content": "Plan it"}, {"type": "gemini", "toolCalls": calls}
    lines = [json.dumps(message | {"timestamp": "2026-01-01T00:00:00Z"}) + "\n" for message in messages]
    digest = digest_of(place(chats, "edits", [lines_of("edits")[0], *lines]))
    ((proposed,), (denial,)) = digest.turns[0].plans, digest.turns[0].denials
    assert (text_at(proposed.text_at), proposed.approved, digest.files) == ("# Cart", False, {})
    assert text_at(denial.text_at) == "Keep it small"


def test_a_background_job_lasts_as_long_as_its_process(chats, sandbox):
    job = sandbox.spawn("sleep", "600")
    recorded = "".join(lines_of("conversation")).partition("background (PID: ")[2].partition(")")[0]
    lines = [line.replace(f"PID: {recorded})", f"PID: {job.pid})") for line in lines_of("conversation")]
    assert digest_of(place(chats, "conversation", lines)).jobs == {}  # That pid has since been reused.

    year = header_of("conversation")["startTime"][:5]
    path = place(chats, "conversation", [line.replace(f'"{year}', '"2999-') for line in lines])
    assert [each.command for each in digest_of(path).jobs.values()] == ["sleep 600"]
    job.kill()
    job.wait()
    assert digest_of(path).jobs == {}


def test_a_question_is_open_until_a_resume_shows_that_the_client_died(chats):
    lines = up_to("conversation", "ask_user", "scheduled")
    [turn] = digest_of(place(chats, "conversation", lines)).turns
    assert (turn.state, turn.asks[0].answers) == ("running", None)
    [turn] = digest_of(place(chats, "conversation", [*lines, '{"$set":{"sessionId":"x"}}\n'])).turns
    assert (turn.state, turn.asks[0].answers) == ("interrupted", ())


def test_reading_a_few_lines_at_a_time_changes_nothing(tmp_path):
    lines, path = lines_of("conversation"), tmp_path / "chat.jsonl"
    for start in range(0, len(lines), 3):
        with path.open("a") as file:
            file.writelines(lines[start : start + 3])
        digest_of(path)
    whole = FIXTURES / "conversation.jsonl"
    assert repr(digest_of(path)).replace(str(path), str(whole)) == repr(digest_of(whole))


def test_the_older_whole_file_is_found_by_its_folders_hash_and_reads_alike(sandbox, repo):
    records = [json.loads(line.replace(APP, str(repo.path))) for line in lines_of("edits")]
    messages = {record["id"]: record for record in records if "type" in record}
    messages = {"damaged": {"id": "damaged", "type": "user", "timestamp": 7}, **messages}
    project = sandbox.home / ".gemini/tmp" / hashlib.sha256(bytes(repo.path)).hexdigest()
    (project / "chats").mkdir(parents=True)
    whole = {**records[0], "messages": list(messages.values())}
    (project / "chats/session-2026-01-01T00-00-0123abcd.json").write_text(json.dumps(whole, indent=2))
    [session] = CLIENT.stored_sessions(repo.path, 0)
    digest = read_digest(session)
    assert [(prompt_of(turn), turn.state) for turn in digest.turns] == [("Repair the calculator", "ended")]
    assert set(digest.files) == {str(repo / name) for name in ("calc.py", "test_calc.py", "note.md")}
    assert CLIENT.from_transcript(session.transcript).cwd == repo.path


def test_a_chat_that_lost_its_header_is_named_by_the_input_history(chats):
    header, path = header_of("edits"), place(chats, "edits", lines_of("edits")[1:])
    typed = {"sessionId": header["sessionId"], "message": "Repair", "timestamp": header["startTime"]}
    (chats.parent / "logs.json").write_text(json.dumps([typed]))
    [session] = CLIENT.find(header["sessionId"])
    assert (session.transcript, read_digest(session).cwd) == (path, APP)
    assert "calc.py" in changes(read_digest(session))


def test_injected_context_and_built_in_commands_are_not_prompts(chats):
    said = [
        "<hook_context>A briefing.</hook_context>",
        "<hook_context>A briefing.</hook_context>\n\nFix the form",
        "/stats",
        "/etc/hosts is wrong",
        "I ran the following shell command:\n```sh\nrm a.txt\n```\n\nThis produced the following result:\n",
    ]
    at = header_of("edits")["startTime"]
    records = [
        {"id": str(n), "timestamp": at, "type": "user", "content": text} for n, text in enumerate(said)
    ]
    digest = digest_of(
        place(chats, "edits", [lines_of("edits")[0], *(json.dumps(r) + "\n" for r in records)])
    )
    assert [prompt_of(turn) for turn in digest.turns] == ["Fix the form", "/etc/hosts is wrong", "rm a.txt"]
    assert changes(digest) == {"a.txt": [("deleted", "shell")]}


def test_an_unknown_version_is_refused_and_a_damaged_line_is_counted(chats):
    header, *rest = lines_of("edits")
    with pytest.raises(SessError, match="is unsupported"):
        digest_of(place(chats, "edits", [header, '{"event":"turn","body":"Fix it"}\n']))
    damaged = '{"id":"x","timestamp":7,"type":"gemini","toolCalls":3}\n'
    assert digest_of(place(chats, "edits", [header, damaged, *rest])).turns[0].state == "ended"
    assert "1 damaged line" in take_warnings()[0]


def screen(name, *, titled=True):
    found = next(each for each in map(json.loads, lines_of("screens")) if each["name"] == name)
    return TERMINAL.read(Capture(found["title"] if titled else "", found["lines"], found["lines"]))


@pytest.mark.parametrize("titled", [True, False])
@pytest.mark.parametrize(
    ("name", "activity", "draft", "kind", "subject"),
    [
        ("idle", "idle", "", None, None),
        ("running", "busy", "", None, None),
        ("draft", "idle", "Wrong turn", None, None),
        ("question", "unknown", None, "question", "Which store?"),
        ("edit", "unknown", None, "permission", "notes.md"),
        ("command", "unknown", None, "permission", "sleep 600"),
        ("dialog", "unknown", None, "dialog", "Confirm Rewind"),
    ],
)
def test_screens(name, titled, activity, draft, kind, subject):
    found = screen(name, titled=titled)
    assert (found.activity, found.draft) == (activity, draft)
    assert (found.menu and found.menu.kind, found.menu and found.menu.subject) == (kind, subject)


def test_a_command_too_tall_to_show_says_so():
    subject = screen("tall command").menu.subject
    assert subject.startswith(f"{SCROLLED}touch f") and "hidden" not in subject
