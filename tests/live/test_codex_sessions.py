"""The real Codex under its shared daemon, in its sandbox, and with the hooks installed."""

import json

import frontmatter
import pytest

from sess.agents.codex.client import CLIENT
from sess.agents.hooks.state import hook_states
from tests.support.codex_rig import ask, bash, escalated, question, write
from tests.support.model_server import Hold, call
from tests.support.needs import only_need
from tests.support.resuming import snapshots_of
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents

RULE = "Never touch the migrations."


def routes(repo):
    return {need["session"]["id"]: need["route_hint"] for need in repo.sess("needs", "--json").json}


def start_named(codex, repo, name, prompt, *replies):
    codex.server.title = name
    pane = codex.start(repo)
    pane.turn(prompt, *replies)
    pane.wait_for(f"· {name}")
    return pane


def test_sessions_under_one_daemon_keep_apart(codex, repo):
    codex.daemon = True
    store, port = ask(question("Which store?", "Redis", "Disk")), ask(question("Which port?", "80", "8080"))
    first = start_named(
        codex, repo, "Cache", "Add a cache", write(repo / "cache.py", "A = 1\n"), store, "Asked."
    )
    second = start_named(
        codex, repo, "Serve", "Add a server", write(repo / "serve.py", "B = 1\n"), port, "Asked."
    )
    proven = {first.session_id: "tmux", second.session_id: "tmux"}
    wait_for(lambda: routes(repo) == proven, "both titles", explain=lambda: routes(repo))

    repo.sess("answer", second.session_id, "--text", "Port 9090")
    second.wait_turn_end(1)
    assert "Port 9090" in str(second.records()) and "Port 9090" not in str(first.records())

    for pane, path in ((first, "cache.py"), (second, "serve.py")):
        pane.until_prompt(f"Park {path}", escalated("sess close --park --yes"), showing="1. Yes, proceed")
        ended = pane.turns_ended()
        pane.press("1")
        pane.wait_turn_end(ended)
        (carry,) = (repo / "SESSION-STATE").glob(f"*-{pane.session_id[-8:]}.md")
        assert frontmatter.load(carry)["session"] == pane.session_id
        assert repo.committed_paths() == [f"SESSION-STATE/{carry.name}", path], codex.results()

    # With one name for two threads, neither pane is proven. The daemon still tells an approval.
    twin = start_named(codex, repo, "Cache", "Hello", "Hello.")
    twin.until_prompt("Commit it", escalated("git commit --allow-empty -m twin"), showing="1. Yes, proceed")
    need = only_need(repo)
    assert (need["session"]["id"], need["route_hint"]) == (twin.session_id, "none")
    repo.sess("answer", twin.session_id, "--approve", "--key", need["enrich_key"], code=1)
    repo.sess("send", "no, stop", "--to", twin.session_id, code=1)
    repo.sess("send", "--to", first.session_id, "--", "-n By the queue")
    wait_for(lambda: "-n By the queue" in str(first.records()), "the queued message", explain=first.screen)
    assert "By the queue" not in str(twin.records()) and "1. Yes, proceed" in twin.screen()


def test_a_title_that_shows_the_thread_id_proves_its_pane(codex, repo):
    codex.settings["tui"] = {"terminal_title": ["activity", "thread-id", "project-name"]}
    pane = codex.start(repo)
    pane.turn("Hello", "Hello.")
    pane.submit("/new")
    pane.wait_for("Use current Git worktree")
    pane.press("Enter")
    old = pane.session_id
    wait_for(lambda: codex.loaded_threads() - {old}, "the new thread", explain=pane.screen)
    (new,) = (each.id for each in CLIENT.live_sessions() if each.id != old)
    repo.sess("send", "For the new thread", "--to", new)
    assert "For the new thread" not in str(pane.records())


def test_in_its_sandbox_all_works_but_a_close_which_says_so_before_any_pick(codex, repo):
    commands = ("note pending 'Add jitter'", "status --json", "handover", "close --yes; echo exit $?")
    steps = [bash(f"sess {command}") for command in commands]
    head = repo.head()
    codex.start(repo).turn("Add retries", write(repo / "retry.py", "TRIES = 3\n"), *steps, "Added.")
    *_, status, _, refusal = codex.results()
    report = json.loads(status)
    assert report["session"]["live"] is True and report["warnings"] == []
    assert "Add jitter" in repo.read("HANDOVER.md") and "Add jitter" in repo.sess("status").out
    assert "approval" in refusal and refusal.endswith("exit 3\n")
    assert repo.head() == head and repo.status() == ["?? HANDOVER.md", "?? retry.py"]


def test_a_command_that_escape_left_running_gates_the_close(codex, repo):
    pane = codex.start(repo)
    # Escape kills a command that is less than a moment old.
    codex.on("Run it", write(repo / "a.txt", "a\n"), bash("sleep 2; touch began; sleep 600"))
    pane.submit("Run it")
    wait_for((repo / "began").exists, "the command begin", explain=pane.screen)
    pane.press("Escape")
    pane.wait_turn_end()
    (blocker,) = repo.sess("close", "--yes", "--json", code=3).json["gate"]
    assert "sleep 600" in blocker["what"]
    repo.sess("close", "--stop", blocker["id"], "--yes")
    assert "a.txt" in repo.committed_paths()


def test_a_subagent_that_outlasts_the_turn_gates_the_close_and_its_edit_is_the_sessions(codex, repo):
    pane, hold = codex.start(repo), Hold()
    codex.on("Write the audit", [hold, write(repo / "audit.md", "fine\n")], "Audited.")
    spawn = call("collaboration.spawn_agent", task_name="auditor", message="Write the audit")
    pane.turn("Have it audited", spawn, "It is under way.")
    (blocker,) = repo.sess("close", "--yes", "--json", code=3).json["gate"]
    assert "auditor" in blocker["what"]
    assert [row["id"] for row in repo.sess("list", "--json", "--offline").json] == [pane.session_id]
    hold.release()
    wait_for(lambda: not repo.sess("close", "--dry-run", "--json").json["gate"], "the gate open")
    repo.sess("close", "--yes")
    assert "audit.md" in repo.committed_paths()


def test_hooks_run_once_trusted_and_brief_the_model_once_after_a_compaction(codex, repo, sandbox):
    def last_request():
        return json.dumps(codex.server.turn_requests()[-1].body)

    def reaches(state):
        key = ("codex", pane.session_id)
        wait_for(
            lambda: key in hook_states() and hook_states()[key].state == state, state, explain=pane.screen
        )

    repo.write("SESSION-STATE/login-0123abcd.md", "## Next step\n\nFinish the form.\n")
    sandbox.sess("setup", "--agent", "codex", "--yes")
    assert "not trusted yet" in sandbox.sess("doctor").out
    pane = codex.start(repo, ready="Hooks need review")
    pane.trust_hooks()
    pane.wait_until_loaded()
    pane.turn(
        f"Add retries. {RULE}", write(repo / "a.txt", "a\n"), bash("sess note pending 'Add jitter'"), "Begun."
    )
    reaches("IDLE")
    assert "not trusted yet" not in sandbox.sess("doctor").out
    assert "carry `login`" in last_request() and "sess-close" in last_request()

    pane.compact()
    pane.turn("go on", bash("true"), "Going on.")
    assert last_request().count("**Next action:**") == 1
    assert "Add jitter" in last_request().partition("**Next action:**")[2]

    pane.until_prompt("Commit it", escalated("git commit -am x"), showing="1. Yes, proceed")
    reaches("ASK")
    pane.press("Escape")
    reaches("IDLE")
    pane.turn("Add a timeout", write(repo / "b.txt", "b\n"), "Added.")
    assert "hook" not in pane.screen().lower()
    pane.submit("/quit")
    reaches("DONE")
    wait_for(lambda: "b.txt" in str(snapshots_of(repo)), "the snapshot at exit")
