"""The point at which each client compacts, and the warning that comes before it."""

import json

import pytest

from sess.agents.hooks.model import hooks_of
from sess.wording.wrap_up import wish_to_stop
from tests.support.claude_log import ClaudeLog
from tests.support.hooks import fire

MILLION = 1_000_000
WARNING = "The context is filling"
CLAUDE_USER, CLAUDE_PROJECT = ".claude/settings.json", "app/.claude/settings.local.json"
FOR_ONE_MODEL = {"autoCompactWindow": 300_000, "modelSettings": {"opus": {"autoCompactWindow": 250_000}}}


@pytest.mark.parametrize(
    ("agent", "window", "files", "point"),
    [
        ("claude", MILLION, {}, 400_000),
        ("claude", 200_000, {CLAUDE_USER: {"autoCompactWindow": 500_000}}, 200_000),
        ("claude", 0, {}, 200_000),
        ("claude", MILLION, {CLAUDE_USER: {"autoCompactWindow": 600_000}}, 600_000),
        ("claude", MILLION, {CLAUDE_USER: {"autoCompactWindow": 100_000}}, 67_000),
        ("claude", MILLION, {CLAUDE_USER: FOR_ONE_MODEL}, 250_000),
        (
            "claude",
            MILLION,
            {CLAUDE_USER: FOR_ONE_MODEL, CLAUDE_PROJECT: {"autoCompactWindow": "auto"}},
            400_000,
        ),
        ("claude", MILLION, {CLAUDE_USER: "{broken"}, 400_000),
        ("codex", 258_400, {}, 244_800),
        ("codex", 258_400, {".codex/config.toml": "model_auto_compact_token_limit = 100_000"}, 100_000),
        ("codex", 258_400, {".codex/config.toml": "model_auto_compact_token_limit = 900_000"}, 244_800),
        ("gemini", MILLION, {}, 500_000),
        (
            "gemini",
            MILLION,
            {".gemini/settings.json": '// a\n{"model": {"compressionThreshold": 0.2}}'},
            200_000,
        ),
    ],
)
def test_where_each_client_compacts(sandbox, agent, window, files, point):
    for name, content in files.items():
        path = sandbox.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    assert hooks_of(agent).compaction_point(str(sandbox.home / "app"), 1000, window, "claude-opus") == point


def test_claudes_environment_overrules_its_settings(monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "600k")
    monkeypatch.setenv("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "50")
    assert hooks_of("claude").compaction_point("", 1000, MILLION, "") == 300_000


def append(path, *records):
    with open(path, "a") as file:
        file.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def grow(log, tokens, *later):
    log.tokens = tokens
    append(log.reply("Working.").path, *later)


@pytest.fixture
def log(repo):
    return ClaudeLog(repo).prompt("Port the parser")


@pytest.fixture
def send(sandbox, repo, log):
    place = {"session_id": log.id, "transcript_path": log.path, "cwd": repo.path}
    window = {"context_window": {"context_window_size": MILLION}}
    return lambda name, **fields: fire(sandbox, name, **{**place, **window, **fields})


def test_the_hook_warns_once_in_the_middle_of_a_turn_and_the_check_agrees(log, send):
    grow(log, 299_000)
    assert send("PostToolUse") == ""
    log.sess("handover", "--check", code=0)
    grow(log, 300_000, {"type": "api-request-blob", "message": {"usage": {}}})
    assert send("PostToolUse", agent_id="a-subagent") == ""
    assert send("PostToolUse").startswith(f"{WARNING}: 300,0")
    assert "compacts near 400,000" in log.sess("handover", "--check", code=3).out
    assert send("PostToolUse") == send("UserPromptSubmit", prompt="Let's wrap up") == ""


def test_a_warning_for_an_unknown_window_does_not_use_up_the_real_one(log, send):
    grow(log, 160_000)
    assert "near 200,000" in send("UserPromptSubmit", prompt="Go on", context_window=None)
    assert send("PostToolUse") == ""
    grow(log, 310_000)
    assert "near 400,000" in send("PostToolUse")


def test_tokens_from_before_a_compaction_do_not_count(log, send):
    grow(log, 390_000, {"type": "system", "subtype": "compact_boundary"})
    assert send("UserPromptSubmit", prompt="Go on") == ""


def test_wrapping_up_gets_one_nudge_which_does_not_use_up_the_warning(sandbox, log, send):
    assert send("UserPromptSubmit", prompt="/sess-close let's wrap up") == ""
    assert send("UserPromptSubmit", prompt="Let's wrap up", cwd=sandbox.home) == ""
    assert "suggest a handover" in send("UserPromptSubmit", prompt="Let's wrap up")
    grow(log, 350_000)
    assert WARNING in send("UserPromptSubmit", prompt="Go on")


CODEX_USAGE = {"payload": {"info": {"last_token_usage": {"total_tokens": 68}, "model_context_window": 95}}}


@pytest.mark.parametrize(
    ("agent", "name", "record"),
    [("codex", "PostToolUse", CODEX_USAGE), ("gemini", "AfterTool", {"tokens": {"input": 393_216}})],
)
def test_each_client_counts_its_own_tokens(sandbox, repo, agent, name, record):
    transcript = sandbox.home / "chat.jsonl"
    append(transcript, record, {"tokens": None})
    assert WARNING in fire(sandbox, name, agent, cwd=repo.path, transcript_path=transcript)


@pytest.mark.parametrize(
    ("prompt", "wish"),
    [
        ("This is getting long", "wrap-up"),
        ("ok, we should wrap up", "wrap-up"),
        ("Let’s pick this up\nlater.", "wrap-up"),
        ("Save our progress", "wrap-up"),
        ("We're running long, so write a handover", "wrap-up"),
        ("Write a handover", "summary-request"),
        ("Summarize where we are", "summary-request"),
        ("Wrap up the result in a Promise", None),
        ("This function is getting long; split it", None),
        ("Summarize the linked page", None),
        pytest.param("log line\n" * 200 + "we should wrap up\n" + "log line\n" * 200, None, id="paste"),
    ],
)
def test_prompts_that_call_for_a_handover(prompt, wish):
    assert wish_to_stop(prompt) == wish
