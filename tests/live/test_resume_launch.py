import json

import frontmatter
import pytest

from tests.support import codex_rig, copilot_rig, gemini_rig, opencode_rig
from tests.support.claude_log import ClaudeLog
from tests.support.claude_rig import bash, write
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents

RULE = "Never touch the migrations."
ITEM = "Add jitter to the backoff"


@pytest.fixture
def parked(repo):
    log = ClaudeLog(repo).prompt(f"Add retries to the uploader. {RULE}").write("upload.py", "retries = 3\n")
    log.sess("note", "pending", ITEM)
    log.sess("close", "--park", "--yes")
    return repo


def test_a_launched_claude_is_told_the_work_and_inherits_it(claude, parked, sandbox):
    claude.on("Carry on the work below", bash("sess status --json"), "Picked up.")
    claude.prepare(parked)
    pane = sandbox.tmux.open("sess", "resume", "--launch", "claude", cwd=parked.path, env=claude.env)
    status = json.loads(wait_for(claude.results, "the status", explain=pane.screen)[0])
    first = first_request(claude)
    assert RULE in first
    assert ITEM in first
    assert [item["status"] for item in status["items"] if item["text"] == ITEM] == ["pending"]
    assert not any("Carry on" in item["text"] for item in status["items"])
    (carry,) = (parked / "SESSION-STATE").iterdir()
    assert frontmatter.load(carry)["session"] == status["session"]["id"]


def test_gemini_carries_on_where_a_rate_limit_stopped_codex(codex, gemini, repo, sandbox):
    note = codex_rig.bash(f"sess note pending '{ITEM}'")
    codex.on("Add retries", codex_rig.write(repo / "retry.py", "TRIES = 3\n"), note, codex_rig.rate_limit())
    codex.headless(repo, f"Add retries to the uploader. {RULE}")
    repo.sess("handover")

    work = (
        gemini_rig.write(repo / "jitter.py", "SPREAD = 2\n"),
        gemini_rig.bash("sess status --json > ../out"),
    )
    gemini.on("Carry on the work below", *work, "Picked up.")
    gemini.prepare(repo)
    pane = sandbox.tmux.open("sess", "resume", "--launch", "gemini", cwd=repo.path, env=gemini.env)
    wait_for(lambda: len(gemini.results()) == 2, "the status", explain=pane.screen)

    first = first_request(gemini)
    assert RULE in first and ITEM in first and "Add retries to the uploader" in first
    status = json.loads((sandbox.home / "out").read_text())
    assert status["session"]["agent"] == "gemini"
    assert [item["status"] for item in status["items"] if item["text"] == ITEM] == ["pending"]
    assert not any("Carry on" in item["text"] for item in status["items"])
    mine = {each["path"] for each in status["repo"]["dirty"] if each["owner"] == "mine"}
    assert mine == {"retry.py", "jitter.py"}


def first_request(rig):
    return next(json.dumps(request.body) for request in rig.server.requests if request.body.get("tools"))


def test_work_passes_from_claude_to_opencode_to_copilot(claude, opencode, copilot, repo, sandbox):
    steps = write(repo / "retry.py", "TRIES = 3\n"), bash(f"sess note pending '{ITEM}'")
    claude.on("Add retries", *steps, "Added three retries.")
    claude.headless(repo, f"Add retries to the uploader. {RULE}")
    repo.sess("handover")

    note = opencode_rig.bash("sess note pending 'Log each retry' && sess handover")
    opencode.on(
        "Carry on the work below", opencode_rig.write(repo / "backoff.py", "BASE = 2\n"), note, "Over."
    )
    opencode.prepare(repo)
    pane = sandbox.tmux.open("sess", "resume", "--launch", "opencode", cwd=repo.path)
    wait_for(lambda: len(opencode.results()) == 2, "the handover", explain=pane.screen)
    assert RULE in first_request(opencode) and ITEM in first_request(opencode)
    pane.wait_for("Over.")
    sandbox.tmux("kill-pane", "-t", pane.id)
    wait_for(lambda: not repo.sess("list", "--json", "--offline").json, "the session end")

    copilot.on("Carry on the work below", copilot_rig.bash("sess status --json > ../out"), "Picked up.")
    copilot.prepare(repo)
    pane = sandbox.tmux.open("sess", "resume", "--launch", "copilot", cwd=repo.path, env=copilot.env)
    pane.wait_for("Picked up.")
    assert all(words in first_request(copilot) for words in (RULE, ITEM, "Log each retry"))
    status = json.loads((sandbox.home / "out").read_text())
    assert status["session"]["agent"] == "copilot"
    pending = {item["text"] for item in status["items"] if item["status"] == "pending"}
    assert {ITEM, "Log each retry"} <= pending
    assert not any("Carry on" in item["text"] for item in status["items"])
    mine = {file["path"] for file in status["repo"]["dirty"] if file["owner"] == "mine"}
    assert mine == {"retry.py", "backoff.py"}

    sandbox.tmux("kill-pane", "-t", pane.id)
    wait_for(lambda: not repo.sess("list", "--json", "--offline").json, "the session end")
    sandbox.tmux.open("sess", "reopen", status["session"]["id"][:8], env=copilot.env).wait_for("Picked up.")
    (row,) = wait_for(lambda: repo.sess("list", "--json", "--offline").json, "the session live again")
    assert row["id"] == status["session"]["id"]
