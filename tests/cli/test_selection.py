import pytest

from tests.support.claude_log import ClaudeLog


def session(repo, prompt, name=None):
    return ClaudeLog(repo, name=name).prompt(prompt).reply("Noted.")


def chosen(runner, *flags):
    found = runner.sess("status", "--json", *flags).json["session"]
    return found and found["id"]


def test_two_live_sessions_need_a_choice_unless_one_of_them_calls(repo):
    first, second = session(repo, "Fix a").go_live(), session(repo, "Fix b").go_live()
    refused = repo.sess("status", "--json", code=3)
    assert {each["id"] for each in refused.json["candidates"]} == {first.id, second.id}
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


def test_on_a_terminal_it_asks_which(repo, sandbox):
    session(repo, "Fix a", name="alpha").go_live()
    session(repo, "Fix b", name="beta").go_live()
    pane = sandbox.tmux.open(cwd=repo.path)
    pane.run("sess status")
    pane.wait_for("None: my own work")
    pane.press("Up", "Enter")
    pane.wait_for("Your own work (no session)")
