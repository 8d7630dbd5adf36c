import json

import pytest

from tests.support import claude_rig, codex_rig
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents

RULE = "Never touch the migrations."
ITEM = "Add jitter to the backoff"


def test_codex_carries_on_where_a_rate_limit_stopped_claude(claude, codex, repo, sandbox):
    note = claude_rig.bash(f"sess note pending '{ITEM}'")
    claude.on(
        "Add retries", claude_rig.write(repo / "retry.py", "TRIES = 3\n"), note, claude_rig.rate_limit()
    )
    claude.headless(repo, f"Add retries to the uploader. {RULE}")
    repo.sess("handover")

    work = codex_rig.write(repo / "jitter.py", "SPREAD = 2\n"), codex_rig.bash("sess status --json")
    codex.on("Carry on the work below", *work, "Picked up.")
    codex.prepare(repo)
    pane = sandbox.tmux.open("sess", "resume", "--launch", "codex", cwd=repo.path, env=codex.env)
    wait_for(lambda: len(codex.results()) == 2, "the status", explain=pane.screen)

    first = json.dumps(codex.server.turn_requests()[0].body)
    assert RULE in first and ITEM in first and "Add retries to the uploader" in first
    status = json.loads(codex.results()[1])
    assert status["session"]["agent"] == "codex"
    assert [item["status"] for item in status["items"] if item["text"] == ITEM] == ["pending"]
    assert not any("Carry on" in item["text"] for item in status["items"])
    mine = {each["path"] for each in status["repo"]["dirty"] if each["owner"] == "mine"}
    assert mine == {"retry.py", "jitter.py"}
