import os

import pytest

from sess.agents.client import Session
from sess.ledger.session_place import works_in
from sess.ledger.workspace import open_workspace
from tests.support.claude_log import ClaudeLog


def session(repo, prompt, name=None):
    return ClaudeLog(repo, name=name).prompt(prompt).reply("Noted.")


def chosen(runner, *flags):
    found = runner.sess("note", "--list", "--json", *flags).json["session"]
    return found and found["id"]


def test_two_live_sessions_need_a_choice_unless_one_of_them_calls(repo):
    first, second = session(repo, "Fix a").go_live(), session(repo, "Fix b").go_live()
    refused = repo.sess("status", "--json", code=3)
    assert {candidate["id"] for candidate in refused.json["candidates"]} == {first.id, second.id}
    assert "--session" in refused.err
    assert chosen(first) == first.id
    cleared = first.clear()
    assert chosen(cleared.prompt("Fix c")) == cleared.id != first.id


def test_a_live_session_outranks_a_newer_ended_one(repo):
    live = session(repo, "Fix a").go_live()
    ended = session(repo, "Fix b")
    assert chosen(repo) == live.id
    live.crash()
    assert chosen(repo) == ended.id


def test_a_session_in_another_worktree_is_not_chosen(repo):
    session(repo.worktree("side"), "Fix a").go_live()
    assert chosen(repo) is None


def test_a_closed_session_is_not_chosen_again(repo):
    log = ClaudeLog(repo).prompt("Add a").write("a.py", "").reply("Added.")
    repo.sess("close", "--yes")
    assert chosen(repo) is None
    log.prompt("Add b").interrupt()
    assert chosen(repo) == log.id


def test_every_way_to_name_a_session(repo):
    log = session(repo, "Fix a", name="Login fix").go_live()
    session(repo, "Fix b").go_live()
    for selector in (log.id, log.id[:8], "login fix", log.path):
        assert chosen(repo, "--session", selector) == log.id
    assert chosen(repo, "--session", "none") is None


@pytest.mark.parametrize(
    ("selector", "message"), [("nobody", "No session matches"), ("x/y.jsonl", "no transcript at")]
)
def test_an_unknown_session_is_one_message(repo, selector, message):
    assert message in repo.sess("status", "--json", "--session", selector, code=1).json["error"]


def test_a_named_session_is_followed_to_its_own_worktree_unless_another_is_named(repo):
    side = repo.worktree("side")
    log = ClaudeLog(side).prompt("Add a").write("a.py", "").write("b.py", "").reply("Added.")
    before = repo.snapshot()
    repo.sess("handover", "--session", log.id)
    repo.sess("card", "log", "bug", "Totals are wrong", "--session", log.id)
    assert (side / "HANDOVER.md").exists() and (side / "docs/work").is_dir()
    assert repo.snapshot() == before
    repo.sess("commit", "--yes", "--session", log.id, "--exclude", "b.py")
    assert "a.py" in side.committed_paths() and "b.py" not in side.committed_paths()
    repo.sess("handover", "--session", log.id, "-C", ".")
    assert (repo / "HANDOVER.md").exists()


def test_a_session_that_started_above_a_repository_is_followed_to_the_one_that_it_changed(repo, sandbox):
    log = ClaudeLog(repo).prompt("Add a").write("a.py", "").reply("Added.")
    above = log.path.read_text().replace(f'"{repo.path}"', f'"{repo.path.parent}"')
    log.path.write_text(above)
    sandbox.sess("commit", "--yes", "--session", log.path, cwd=sandbox.home)
    assert repo.committed_paths() == ["a.py"]


def test_a_session_whose_folder_is_not_here_is_read_anywhere_and_written_nowhere(repo, sandbox):
    log = ClaudeLog(repo).prompt("Add the parser").write("a.py", "").interrupt()
    copy = sandbox.home / "copy.jsonl"
    copy.write_text(log.path.read_text().replace(str(repo.path), "/on/another/machine"))
    before = repo.snapshot()
    for command in (["status"], ["handover", "--stdout"], ["close", "--dry-run"]):
        assert "parser" in sandbox.sess(*command, "--session", copy, cwd=sandbox.home).out
    assert "parser" in repo.sess("status", "--session", copy).out
    for command in (["handover"], ["close", "--yes"], ["card", "log", "bug", "Totals are wrong"]):
        assert "-C DIR" in repo.sess(*command, "--session", copy, code=1).err
    assert repo.snapshot() == before


def test_a_folder_is_the_same_in_any_spelling_that_the_file_system_accepts(repo, monkeypatch):
    """As on macOS, which finds `café` whatever its case, and whether or not its accent is composed."""
    root = repo.worktree("cafe\u0301").path
    recorded = root.with_name(root.name.replace("cafe\u0301", "CAF\u00c9"))
    workspace, log = open_workspace(root), Session("claude", "id", "", recorded, None, 0)
    assert (workspace.relative(recorded / "a.py"), works_in(log, root)) == (None, False)
    stat = os.stat
    monkeypatch.setattr(
        os, "stat", lambda path, **how: stat(str(path).replace(str(recorded), str(root)), **how)
    )
    assert (workspace.relative(recorded / "a.py"), works_in(log, root)) == ("a.py", True)


def test_on_a_terminal_it_asks_which(repo, sandbox):
    session(repo, "Fix a", name="alpha").go_live()
    session(repo, "Fix b", name="beta").go_live()
    pane = sandbox.tmux.open(cwd=repo.path)
    pane.run("sess status")
    pane.wait_for("None: my own work")
    pane.press("Up", "Enter")
    pane.wait_for("Your own work (no session)")
