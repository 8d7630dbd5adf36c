"""What `sess setup` installs, on the real Gemini CLI."""

import json
import re

import pytest

from sess.agents.hooks.state import hook_states
from tests.support.gemini_rig import bash, write
from tests.support.needs import only_need
from tests.support.resuming import snapshots_of
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents


@pytest.fixture(autouse=True)
def set_up(sandbox):
    sandbox.sess("setup", "--agent", "gemini", "--yes")


def last_request(gemini):
    return json.dumps(next(each.body for each in reversed(gemini.server.requests) if each.body.get("tools")))


def test_two_sessions_in_one_folder_are_told_apart(gemini, repo):
    gemini.allow = []
    first, second = gemini.start(repo), gemini.start(repo)
    command = "touch began; until test -e ../go; do sleep 0.1; done"
    second.until_prompt("run it", bash(command), showing="Allow once")
    key = "gemini", second.session_id
    wait_for(lambda: key in hook_states() and hook_states()[key].state == "ASK", "the prompt's hook")
    state = hook_states()[key]
    assert (state.state, state.text, state.pid) == ("ASK", command, second.inner_pid)
    assert "permission prompt" in repo.sess("status", "--session", second.session_id).out

    repo.sess("send", "hello first", "--to", first.session_id)
    assert "hello first" in str(first.records())
    need = only_need(repo)
    assert (need["session"]["id"], need["session"]["tmux_pane"]) == (second.session_id, second.id)
    repo.sess("answer", second.session_id, "--approve", "--key", need["enrich_key"])
    wait_for((repo / "began").exists, "the command begin", explain=second.screen)
    assert "permission prompt" not in repo.sess("status", "--session", second.session_id).out

    first.wait_turn_end()
    first.clear()
    wait_for(lambda: ("gemini", first.session_id) in hook_states(), "the new session's hook")
    listed = repo.sess("list", "--json", "--offline").json
    assert {row["id"]: row["status"] for row in listed} == {
        first.session_id: "idle",
        second.session_id: "busy",
    }


def test_a_skill_reads_unasked_but_never_against_the_persons_rule(gemini, repo, sandbox):
    page = (sandbox.home / ".agents/skills/sess-status/SKILL.md").read_text()
    sess = re.search(r"```sh\n *(.*) status", page)[1]
    rule = f'toolName = "run_shell_command"\ncommandPrefix = "{sess} find"\ndecision = "deny"\npriority = 0'
    (gemini.folder / "policies/team.toml").write_text(f"[[rule]]\n{rule}\n")
    gemini.allow = []
    commands = [f"{sess} status", f"{sess} needs --json", f"{sess} find x", f"{sess} status && {sess} undo"]
    gemini.start(repo).until_prompt("look", *map(bash, commands), showing="Allow once")
    assert "undo" in only_need(repo)["context"]["question"]
    status, _, search = gemini.results()
    assert "Next move" in status and "denied by policy" in search


def test_it_hears_of_a_carry_and_a_compression_once_and_leaves_a_snapshot(gemini, repo, sandbox):
    repo.write("SESSION-STATE/login-0123abcd.md", "## Next step\n\nFinish the form.\n")
    pane = gemini.start(repo)
    note = bash("sess note pending 'Cover the timeout case'")
    request = "Add retries. Never touch the migrations."
    pane.turn(request, write(repo / "a.txt", "a\n"), note, "Started.")
    assert last_request(gemini).count("carry `login`") == 1
    assert "sess-handover" in last_request(gemini)
    assert "Gemini CLI" in sandbox.sess("doctor", cwd=repo.path, code=None).out

    pane.compact()
    going_on = write(repo / "b.txt", "b\n"), "Going on."
    gemini.on(request, *going_on)  # The briefing quotes it, so the scripted model hears it again.
    pane.turn("go on", *going_on)
    pane.turn("how is it going?", "Well.")
    (briefing,) = last_request(gemini).split("The context was compacted.")[1:]
    assert "Cover the timeout case" in briefing and "Never touch the migrations." in briefing
    assert "hook_context" not in repo.sess("handover", "--stdout").out
    assert "Hook(s)" not in pane.screen()  # As in its warning of one that failed.

    pane.paste("/quit")
    pane.enter_until(lambda: not repo.sess("list", "--json", "--offline").json)
    wait_for(lambda: "b.txt" in str(snapshots_of(repo)), "the snapshot at exit")
    (snapshot,) = snapshots_of(repo)
    assert {file.path for file in snapshot.summary.files} == {"a.txt", "b.txt"}
