from tests.support.claude_log import ClaudeLog


def test_the_demo_runs_the_real_commands_and_touches_nothing_outside(repo, sandbox):
    own = ClaudeLog(repo).prompt("A private request").go_live()
    before = repo.snapshot()
    status, handover, close = (
        each["output"] for each in repo.sess("demo", "--json", env=own.env).json["steps"]
    )
    assert "[in-progress] R02 Add discount codes" in status
    assert "private" not in status
    assert "sess resume" in handover
    assert "Still dirty: notes.txt" in close
    assert repo.snapshot() == before
    assert not sandbox.state.exists()
    assert list((sandbox.root / "tmp").glob("sess-demo-*")) == []
