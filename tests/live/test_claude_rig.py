import pytest

from tests.support.claude_rig import ask, bash, question, write
from tests.support.model_server import Fail, Hold

pytestmark = pytest.mark.agents


def test_a_headless_client_runs_the_scripted_tools(claude, repo):
    claude.on("add a file", write(repo / "a.txt", "one\n"), bash("cat a.txt"), "Added.")
    assert claude.headless(repo, "add a file").out.strip() == "Added."
    assert repo.read("a.txt") == "one\n"
    assert claude.results()[-1].strip() == "one"


def test_a_client_in_tmux_works_fails_and_asks_on_cue(claude, repo):
    pane, hold = claude.start(repo), Hold()
    claude.on("take your time", ["Thinking.", hold, "Finished."])
    pane.submit("take your time")
    hold.wait_until_reached()
    pane.wait_status("busy")
    hold.release()
    pane.wait_turn_end()

    pane.turn("hit the limit", Fail(429, "rate_limit_error"))
    assert [record["error"] for record in pane.records() if "apiErrorStatus" in record] == ["rate_limit"]

    pane.until_prompt("ask me", ask(question("Which store?", "Redis", "Disk")), showing="2. Disk")
    assert pane.registry["waitingFor"] == "input needed"
