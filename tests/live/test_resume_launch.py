import json

import frontmatter
import pytest

from tests.support import codex_rig, gemini_rig
from tests.support.claude_log import ClaudeLog
from tests.support.claude_rig import bash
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
    first = next(json.dumps(request.body) for request in claude.server.requests if request.body.get("tools"))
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

    first = next(json.dumps(request.body) for request in gemini.server.requests if request.body.get("tools"))
    assert RULE in first and ITEM in first and "Add retries to the uploader" in first
    status = json.loads((sandbox.home / "out").read_text())
    assert status["session"]["agent"] == "gemini"
    assert [item["status"] for item in status["items"] if item["text"] == ITEM] == ["pending"]
    assert not any("Carry on" in item["text"] for item in status["items"])
    mine = {each["path"] for each in status["repo"]["dirty"] if each["owner"] == "mine"}
    assert mine == {"retry.py", "jitter.py"}
