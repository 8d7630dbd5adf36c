import json
import re
import textwrap

import pytest

from sess.agents.hooks.state import hook_states
from tests.support.claude_rig import ask, bash, question, write
from tests.support.model_server import Fail
from tests.support.resuming import snapshots_of
from tests.support.sandbox import SESS
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents


@pytest.fixture(autouse=True)
def set_up(sandbox):
    sandbox.sess("setup", "--agent", "claude", "--yes")


def reaches(pane, state):
    def probe():
        found = hook_states().get(("claude", pane.session_id))
        return found and found.state == state and found

    return wait_for(probe, f"the hook state {state}", explain=lambda: f"{hook_states()}\n{pane.screen()}")


def commands_of(claude, skill):
    page = (claude.folder / f"skills/{skill}/SKILL.md").read_text()
    return [textwrap.dedent(block) for block in re.findall(r"```sh\n(.*?\n) *```", page, re.DOTALL)]


def last_request(claude):
    """The text of the newest request that the model could act on."""
    body = next(each.body for each in reversed(claude.server.requests) if each.body.get("tools"))
    contents = [message["content"] for message in body["messages"]]
    blocks = [block for each in contents for block in ([{"text": each}] if isinstance(each, str) else each)]
    return "\n".join(block.get("text", "") for block in blocks)


def test_hooks_follow_a_session_through_each_state(claude, repo):
    claude.allow.remove("Write")
    pane = claude.start(repo)
    pane.turn("say hello", "Hello there.")
    idle = wait_for(lambda: (state := reaches(pane, "IDLE")).text and state, "the reply")
    assert idle.text == "Hello there."
    assert idle.tmux_socket == pane.tmux("display", "-p", "#{socket_path}").strip()

    pane.turn("hit the limit", Fail(429, "rate_limit_error"))
    assert reaches(pane, "ERR").error == "rate_limited"

    pane.until_prompt("add a file", write(repo / "a.txt", "a\n"), showing="Do you want to")
    assert (reaches(pane, "ASK").tool, reaches(pane, "ASK").text) == ("Write", str(repo / "a.txt"))

    other = claude.start(repo)
    other.until_prompt("ask me", ask(question("Which store?", "Redis", "Disk")), showing="2. Disk")
    assert [option.label for option in reaches(other, "ASK").questions[0].options] == ["Redis", "Disk"]
    assert "hook error" not in pane.screen() + other.screen()


def test_after_compact_the_next_request_holds_the_open_items(claude, repo):
    pane = claude.start(repo)
    notes = bash("sess note pending 'Cover the timeout case'; sess note decision 'Back off exponentially'")
    pane.turn("Add retries. Never touch the migrations.", notes, "Started.")
    pane.turn("how is it going?", "Well.")
    pane.submit("/compact")
    pane.wait_for("Compacted")
    pane.wait_status("idle")
    pane.turn("go on", "Going on.")
    briefing = last_request(claude).partition("**Next action:**")[2]
    assert "Cover the timeout case" in briefing and "Back off exponentially" in briefing
    assert "Never touch the migrations." in briefing
    assert [each.header.session for each in snapshots_of(repo)] == [pane.session_id]


def test_a_headless_run_hears_of_a_carry_is_nudged_and_leaves_a_snapshot(claude, repo):
    repo.write("SESSION-STATE/login-0123abcd.md", "## Next step\n\nFinish the form.\n")
    claude.on("wrap up", write(repo / "a.txt", "a\n"), "Added.")
    assert claude.headless(repo, "Add a.txt, then we should wrap up").code == 0
    assert "carry `login`" in last_request(claude) and "suggest a handover" in last_request(claude)
    assert [file.path for file in snapshots_of(repo)[0].summary.files] == ["a.txt"]


def test_the_close_skills_commands_run_through_to_a_commit(claude, repo):
    """With only `sess` allowed, the batch of notes raises no permission prompt."""
    claude.allow = ["Write", f"Bash({SESS}:*)"]
    note, plan, run = commands_of(claude, "sess-close")
    pane = claude.start(repo)
    pane.turn("Round the totals", write(repo / "cart.py", "CENTS = 100\n"), "Rounded them.")
    repo.write("stray.txt", "not this session's\n")

    claude.on("# Close the session", bash(note), bash(plan), "Commit cart.py?")
    pane.turn("/sess-close")
    shown = json.loads(claude.results()[-1].splitlines()[0])  # The client joins stderr to it.
    assert shown["shape"] == "done"

    pane.turn("yes", bash(run.replace("HASH", shown["plan"]).replace("ID,ID", "commit")), "Closed.")
    assert repo.git("log", "-1", "--format=%s") == "Round cart totals to whole cents", claude.results()[-1]
    assert repo.committed_paths() == ["cart.py"] and repo.status() == ["?? stray.txt"]


def test_in_manual_mode_a_skill_reads_unasked_but_does_not_write_unasked(claude, repo):
    claude.allow = []
    status, note = commands_of(claude, "sess-status")
    pane = claude.start(repo)
    claude.on("# Session status", bash(status), bash(f"{SESS} show --last 1"), "Here it is.")
    pane.turn("/sess-status")
    assert "Next move" in claude.results()[-2]

    claude.on("# Close the session", bash(commands_of(claude, "sess-close")[1]), bash(note))
    pane.until_prompt("/sess-close", showing="Do you want to proceed?")
    assert '"moves"' in claude.results()[-1]
