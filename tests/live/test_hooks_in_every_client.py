"""Observations and the context warning, on the real clients."""

import json
import re

import pytest

from sess.agents.codex.install import INSTALLER as CODEX
from sess.agents.codex.install import trust_hash
from sess.agents.hooks.observations import load_observations, observed_commands
from sess.agents.hooks.state import hook_states
from tests.support import claude_rig, codex_rig, copilot_rig, gemini_rig, opencode_rig
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents

TOOLS = {
    "claude": claude_rig,
    "codex": codex_rig,
    "gemini": gemini_rig,
    "opencode": opencode_rig,
    "copilot": copilot_rig,
}
WARNING = "The context is filling"


@pytest.fixture
def client(agent, request, sandbox):
    rig = request.getfixturevalue(agent)
    sandbox.sess("setup", "--agent", agent, "--yes")
    if agent == "codex":  # It runs a hook only if its own hash of it equals ours.
        reviews = {}
        for hook in CODEX.find(CODEX.path.read_text()):
            event = re.sub("(?<=.)([A-Z])", r"_\1", hook.event).lower()
            reviews[f"{CODEX.path}:{event}:0:0"] = {"trusted_hash": trust_hash(hook)}
        rig.settings["hooks"] = {"state": reviews}
    return rig


@pytest.mark.parametrize("agent", TOOLS)
def test_each_shell_call_is_observed_and_what_it_generates_is_the_sessions(agent, client, repo):
    commands = ["seq 3 | split -l 9 - part-", "sed -i.bak s/app/App/ README.md; rm README.md.bak; exit 3"]
    client.on("make files", *map(TOOLS[agent].bash, commands), "Made them.")
    repo.write("mine.txt", "the person's\n")
    assert client.headless(repo, "make files").code == 0

    ((_, session_id),) = hook_states()
    seen = load_observations(agent, session_id)
    calls = [(call.command, call.changed) for call in observed_commands(seen)]
    assert calls == [(commands[0], ["part-aa"]), (commands[1], ["README.md"])]
    assert (seen[0].moment, list(seen[0].dirty)) == ("turn_start", ["mine.txt"])
    assert (seen[-1].moment, len(seen[-1].dirty)) == ("turn_end", 3)
    dirty = repo.sess("status", "--json").json["repo"]["dirty"]
    owners = {file["path"]: file["owner"] for file in dirty}
    assert owners == {"part-aa": "mine", "README.md": "mine", "mine.txt": "unknown"}
    checks = repo.sess("doctor", "--json", "--offline").json["checks"]
    assert any(check["status"] == "ok" and "last event" in check["detail"] for check in checks)


@pytest.mark.parametrize(
    ("agent", "settings", "thousands"),
    [
        ("claude", {}, [290, 290, 310, 320, 450, 990]),
        ("claude", {"autoCompactWindow": 200_000}, [145, 145, 155, 160, 165, 175]),
        ("codex", {}, [180, 180, 190, 220, 230, 246]),
        ("gemini", {}, [385, 385, 400, 450, 520, 530]),
        ("opencode", {}, [140, 140, 150, 160, 170, 195]),
        ("copilot", {}, [74, 74, 80, 90, 100, 104]),
    ],
    ids=["claude", "claude-200k", "codex", "gemini", "opencode", "copilot"],
)
def test_the_warning_comes_once_in_a_long_turn_before_the_first_compaction(
    agent, client, repo, settings, thousands
):
    """The third size is the first that is past the threshold, and only the last makes the client compact."""
    sizes, warnings_seen = iter(thousands), []

    def sizes_on_record():
        return sum(file.read_text().count('"type":"session.usage_record"') for file in client.transcripts())

    def next_step(request):
        if agent == "copilot":  # It writes its transcript in batches, and a scripted model can outrun that.
            wait_for(lambda: sizes_on_record() >= len(warnings_seen), "the last size on record", timeout=20)
        size = next(sizes, None)
        client.server.context_tokens = 1000 * (size or 20)
        if size is None:
            return "Finished."
        warnings_seen.append(json.dumps(request.body).count(WARNING))
        return TOOLS[agent].bash(f"echo {len(warnings_seen)}")

    client.settings |= settings
    client.on("keep working", *[next_step] * (len(thousands) + 1))
    arguments = []
    if agent == "gemini":  # It compresses only whole turns that came before, and only large ones.
        client.headless(repo, "some history " * 5000)
        arguments = ["--resume", "latest"]
    assert client.headless(repo, "keep working", *arguments).code == 0

    assert warnings_seen[:3] == [0, 0, 0] and warnings_seen[-2:] == [1, 1], warnings_seen
    assert max(json.dumps(request.body).count(WARNING) for request in client.server.requests) == 1
    # Copilot CLI compacts in the background, so only its request for the summary is sure to have come.
    assert client.server.received("<overview>" if agent == "copilot" else TOOLS[agent].SUMMARY)
