"""Cursor, on transcripts that are built by hand."""

import shutil
from datetime import UTC, datetime, timedelta, timezone

import pytest

from sess.agents.cursor.client import CLIENT
from sess.agents.reading import read_digest
from sess.agents.texts import prompt_of, reply_of
from tests.support.cursor_log import ENDED, ID, place, prompt, says, use
from tests.support.waiting import wait_for

RULE = "Never touch the migrations."
CART = "def total(items):\n    return 1\n\n\n\n\ndef tax():\n    return 0\n"


@pytest.fixture
def repo(sandbox):
    return sandbox.repo("my_shop.v2", {"cart.py": CART, "stock.py": "COUNT = 1\n", "README.md": "# shop\n"})


@pytest.fixture
def records(repo):
    repo.write("cart.py", CART.replace("return 1", "return sum(items)").replace("return 0", "return 20"))
    repo.write("test_cart.py", "import cart\n")
    repo.write("stock.py", "COUNT = 7\n")
    work = (
        use("StrReplace", path=str(repo / "cart.py"), old_string="return 1", new_string="return sum(items)"),
        use("Write", path=str(repo / "test_cart.py"), contents="import cart\n"),
        use("StrReplace", path=str(repo / "stock.py"), old_string="COUNT = 9", new_string="COUNT = 2"),
        use("Write", path=str(repo / "refused.py"), contents="X = 1\n"),
        use("Shell", command="rm README.md"),
        use("Shell", command="pytest -q && git commit -am 'Sum the cart' && git push"),
    )
    return [
        prompt(f"Fix the cart's total. {RULE}"),
        says("I will edit.\n\n[REDACTED]", *work),
        says("The total is now a sum.\n\n[REDACTED]"),
        ENDED,
    ]


def sess(repo, *arguments):
    return repo.sess(*arguments, env={"CURSOR_AGENT": "1", "CURSOR_CONVERSATION_ID": ID})


def test_only_what_the_files_bear_out_is_handed_over_and_committed(sandbox, repo, records):
    place(sandbox, repo.path, records)
    report = sess(repo, "status", "--json").json
    assert (report["session"]["agent"], report["session"]["id"]) == ("cursor", ID)
    assert report["session"]["live"]
    assert report["items"][0]["status"] == "done"
    assert "Changed `cart.py` and `test_cart.py`" in str(report["items"][0])

    handover = sess(repo, "handover", "--json").json
    assert {file["path"] for file in handover["files"]} == {"cart.py", "test_cart.py"}
    assert RULE in str(handover["instructions"])
    assert "REDACTED" not in repo.read("HANDOVER.md")

    sess(repo, "close", "--yes")
    assert repo.committed_paths() == ["cart.py", "test_cart.py"]
    assert repo.git("show", "HEAD:cart.py").strip() == CART.replace("return 1", "return sum(items)").strip()
    assert repo.status() == [" M cart.py", " M stock.py"]
    assert [hit["id"] for hit in repo.sess("find", "total", "--json").json] == [ID]


def test_a_damaged_first_line_costs_only_itself(sandbox, repo, records):
    path = place(sandbox, repo.path, ["damaged", *records])
    assert "1 damaged line" in repo.sess("status", "--session", path).err


def test_a_prompt_in_the_minute_of_a_close_opens_the_session_again(sandbox, repo, records):
    closing = [prompt("Close it"), says("", use("Shell", command="sess close --yes")), says("Closed.")]
    place(sandbox, repo.path, [*records, *closing[:2]])
    sess(repo, "close", "--yes")
    place(sandbox, repo.path, [*records, *closing])
    assert "Your own work" in repo.sess("status").out
    place(
        sandbox,
        repo.path,
        [*records, *closing, prompt("Add a port"), says("", use("Grep")), says("Which port?")],
    )
    assert "Which port?" in repo.sess("status").out and "Which port?" in repo.sess("resume", "--peek").out


def test_a_deleted_file_and_deleted_lines_are_committed(sandbox, repo):
    (repo / "stock.py").unlink()
    repo.write("cart.py", CART.partition("def tax")[0])
    cut = use(
        "StrReplace", path=str(repo / "cart.py"), old_string="def tax():\n    return 0\n", new_string=""
    )
    place(
        sandbox,
        repo.path,
        [prompt("Drop both"), says("", cut, use("Delete", path=str(repo / "stock.py"))), ENDED],
    )
    sess(repo, "close", "--yes")
    assert repo.status() == []


def test_a_file_that_it_reads_and_writes_again_is_committed(sandbox, repo):
    path = str(repo.write("stock.py", "COUNT = 2\n"))
    work = use("Read", path=path), use("Write", path=path, contents="COUNT = 2\n")
    place(sandbox, repo.path, [prompt("Count two"), says("", *work), says("Counted."), ENDED])
    sess(repo, "close", "--yes")
    assert repo.status() == []


def test_a_commit_during_the_turn_does_not_hide_the_edits_that_follow_it(sandbox, repo):
    asked = datetime.now(timezone(timedelta(hours=-5))) - timedelta(minutes=10)
    repo.commit("Go on", {"stock.py": "COUNT = 2\n", "old.py": "pass\n"}, date=asked.timestamp() + 120)
    (repo / "old.py").unlink()
    path = str(repo.write("stock.py", "COUNT = 3\n"))
    work = use("Write", path=path, contents="COUNT = 3\n"), use("Shell", command="rm old.py")
    place(sandbox, repo.path, [prompt("Count three", asked), says("", *work), ENDED])
    dirty = sess(repo, "status", "--json").json["repo"]["dirty"]
    assert [file["owner"] for file in dirty] == ["mine", "mine"]


def test_a_command_has_no_result(sandbox, repo, records):
    (turn,) = read_digest(CLIENT.from_transcript(place(sandbox, repo.path, records))).turns
    assert [check.passed for check in turn.checks] == [None]
    assert (turn.commits, turn.pushed, turn.ends_in_failure) == ((), False, False)


def test_items_and_notes_outlive_a_rewrite_of_earlier_records(sandbox, repo, records):
    place(sandbox, repo.path, records)
    sess(repo, "note", "pending", "Round to cents")
    before = sess(repo, "status", "--json").json["items"]

    records[1]["message"]["content"][0]["text"] = "I will edit the cart now."
    place(sandbox, repo.path, [*records[:-1], prompt("Add a discount"), says("Which percentage?"), ENDED])
    after = sess(repo, "status", "--json").json["items"]
    assert [item for item in before if item not in after] == []
    assert "Which percentage?" in str(after)


@pytest.mark.parametrize(("status", "state"), [("aborted", "interrupted"), ("error", "failed")])
def test_a_prompt_has_its_time_and_a_turn_its_ending(sandbox, repo, status, state):
    asked = prompt("Fix it", datetime(2026, 8, 24, 15, 1))
    path = place(
        sandbox, repo.path, [asked, says("Looking."), ENDED | {"status": status, "error": "Stopped"}]
    )
    (turn,) = read_digest(CLIENT.from_transcript(path)).turns
    assert (prompt_of(turn), reply_of(turn), turn.state) == ("Fix it", "Looking.", state)
    assert int(turn.started) == datetime(2026, 8, 24, 20, 1, tzinfo=UTC).timestamp()


def test_two_folders_with_one_project_name_are_told_apart(sandbox):
    inner, sibling = sandbox.repo("app").path / "api", sandbox.repo("app-api").path
    inner.mkdir()
    place(sandbox, sibling, [prompt("Read it"), says("", use("Read", path=f"{sibling}/README.md"))])
    assert CLIENT.stored_sessions(inner.parent, 0) == []
    assert [session.cwd for session in CLIENT.stored_sessions(sibling, 0)] == [sibling]


def test_a_note_made_before_the_transcript_exists_is_kept(sandbox, repo, records):
    sess(repo, "note", "pending", "Round to cents")
    place(sandbox, repo.path, records)
    assert "Round to cents" in sess(repo, "status").out


def test_a_turn_that_cursor_is_running_is_neither_resumed_nor_closed(sandbox, repo, records):
    editor = sandbox.spawn(shutil.copy(shutil.which("sleep"), sandbox.bin / "cursor"), "600")
    place(sandbox, repo.path, records[:2])
    wait_for(CLIENT.live_sessions, "the turn")
    assert [row["bucket"] for row in repo.sess("list", "--json").json] == ["working"]
    assert "Nothing to resume" in repo.sess("resume").out
    assert "a turn is running" in repo.sess("close", "--yes", code=3).out
    assert "no route" in repo.sess("send", "Stop", "--to", ID, code=1).out
    place(sandbox, repo.path, records)
    assert CLIENT.live_sessions() == []
    assert "still open in Cursor" in repo.sess("close", "--dry-run").err

    place(sandbox, repo.path, records[:2])
    editor.kill()
    editor.wait()
    assert CLIENT.live_sessions() == []
    assert "still open in Cursor" in repo.sess("resume").err
