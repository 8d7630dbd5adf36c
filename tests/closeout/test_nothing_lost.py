"""What outlives a close: deferred items, replaced ledger text, and the means to undo it."""

from pathlib import Path

import pytest

from tests.support.claude_log import ClaudeLog
from tests.support.closing import add_notes, bug_fixed, forked_sess, results, rows, succeed

ITEMS = ["rotate the staging key", "drop the old endpoint"]


def with_deferred_items(repo):
    log = ClaudeLog(repo).prompt("Add the report. Remind me to rotate the staging key.")
    log.write("report.py", "R = 1\n").reply("Added the report.")
    add_notes(log, {"kind": "deferred", "text": "Drop the old endpoint"})
    return log


def offered(repo):
    output = repo.sess("resume", "--peek", code=None).out.lower()
    return [item for item in ITEMS if item in output]


def test_deferred_items_become_cards_where_there_is_a_cards_folder(repo):
    repo.commit("Add the cards folder", {"docs/work/README.md": "# Cards\n"})
    log = with_deferred_items(repo)

    report = succeed(log, "close", "--yes")

    assert (report["shape"], report["deferred"], repo.status()) == ("done", [], [])
    for item in ITEMS:
        assert len(repo.git("grep", "-il", item, "HEAD", "--", "docs/work").splitlines()) == 1
    assert offered(repo) == [] and succeed(log, "close", "--dry-run")["moves"] == []


@pytest.mark.parametrize("has_cards_folder", [False, True])
def test_deferred_items_without_a_card_are_printed_and_still_offered(repo, has_cards_folder):
    if has_cards_folder:
        repo.commit("Add the cards folder", {"docs/work/README.md": "# Cards\n"})

    shown = forked_sess(with_deferred_items(repo), "close", "--yes", "--skip", "log").out

    listed = shown.partition("Deferred")[2].lower()
    assert "as done" in shown and all(item in listed for item in ITEMS)
    assert offered(repo) == ITEMS


def test_the_copy_of_a_carry_with_a_hand_added_section_is_named(repo):
    log = ClaudeLog(repo).prompt("Add CSV import").write("csv.py", "pass\n").interrupt()
    (path,) = rows(succeed(log, "close", "--yes"))["ledger-write"]["paths"]
    edited = repo.write(path, repo.read(path) + "\n## My notes\n\nAsk about the delimiter.\n").read_text()

    report = succeed(log, "close", "--yes", "--next", "Write the tests")

    (warning,) = [warning for warning in report["warnings"] if "A copy is in" in warning]
    assert Path(warning.split()[-1]).read_text() == edited


def test_the_first_of_many_sessions_can_still_undo_its_close(repo, sandbox):
    first = bug_fixed(repo)
    succeed(first, "close", "--yes")
    (journal,) = sandbox.state.glob("closes/*/*.json")
    for number in range(52):
        journal.with_name(f"claude-{number}.json").write_bytes(journal.read_bytes())
    second = ClaudeLog(repo).prompt("Add b").write("b", "b\n").reply("Added.")
    assert results(succeed(second, "close", "--yes")) == {"commit": "done"}
    succeed(second, "undo", "--yes")

    assert [move["id"] for move in succeed(first, "undo", "--yes")["undone"]] == ["commit"]


def test_a_commit_that_was_built_upon_can_be_undone_once_the_later_one_is_gone(repo):
    log, start = bug_fixed(repo), repo.head()
    log.sess("close", "--yes")
    repo.commit("Build on it", {"later": "1\n"})
    assert "built upon" in log.sess("undo", "--yes").out
    repo.git("reset", "-q", "--hard", "HEAD^")
    log.sess("undo", "--yes")
    assert repo.head() == start and "Nothing to undo" in log.sess("undo", "--yes").out


def test_undo_asks_which_session_only_when_several_have_a_close(repo):
    first = bug_fixed(repo).go_live()
    second = ClaudeLog(repo).prompt("Add b").write("b", "b\n").reply("Added.").go_live()
    succeed(first, "commit", "--yes")
    assert repo.sess("undo", "--yes", "--json").json["session"]["id"] == first.id
    assert repo.status() == [" M calc.py", "?? b"]
    for log in (first, second):
        succeed(log, "commit", "--yes")
    assert len(repo.sess("undo", "--yes", "--json", code=3).json["candidates"]) == 2
    assert f"sess undo --session {first.id} --yes" in repo.sess("undo", "--session", first.id, code=3).err
