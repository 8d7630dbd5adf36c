import json
import os
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from sess.agents.events import Option, Question
from sess.agents.hooks import log as hook_log
from sess.agents.hooks import state as hook_state
from sess.agents.hooks.fields import dump
from sess.agents.hooks.log import append_event, log_paths
from sess.agents.hooks.model import hooks_of
from sess.agents.hooks.state import hook_states
from sess.base.paths import state_folder
from tests.support.hooks import fire

PICKER = {
    "questions": [{"question": "Which?", "header": "DB", "options": [{"label": "A", "description": "a"}]}]
}
QUESTIONS = (Question("Which?", "DB", (Option("A", "a"),)),)
BASH = {"tool_name": "Bash", "tool_input": {"command": "rm -r build"}}
CLAUDE_ASKS = ("PreToolUse", {"tool_name": "AskUserQuestion", "tool_input": PICKER})
NOTICE = ("Notification", {"notification_type": "permission_prompt"})
STOP = ("Stop", {"last_assistant_message": "Done."})
SUBAGENT_ASKS = ("PermissionRequest", {**BASH, "agent_id": "a1"})
PATCH = "*** Begin Patch\n*** Add File: a.py\n+x = 1\n*** Update File: b.py\n*** End Patch"


def log(event="working", session="s", **fields):
    return append_event({"at": time.time(), "agent": "claude", "session": session, "event": event, **fields})


def states():
    return {session: each.state for (_, session), each in hook_states().items()}


def confirmation(**details):
    return "Notification", {"notification_type": "ToolPermission", "details": details}


@pytest.mark.parametrize(
    ("agent", "events", "expected"),
    [
        ("claude", [("SessionStart", {"source": "startup"})], {"state": "IDLE", "event": "started"}),
        ("claude", [STOP, ("UserPromptSubmit", {"prompt": "go"})], {"state": "RUNNING", "text": ""}),
        ("claude", [CLAUDE_ASKS, NOTICE], {"state": "ASK", "questions": QUESTIONS}),
        ("claude", [CLAUDE_ASKS, ("PostToolUse", {})], {"state": "RUNNING", "questions": ()}),
        ("claude", [("PermissionRequest", BASH), NOTICE], {"tool": "Bash", "text": "rm -r build"}),
        ("claude", [("PermissionRequest", {"tool_name": "ExitPlanMode"})], {"state": "ASK", "plan": True}),
        ("claude", [STOP, ("Notification", {"notification_type": "idle_prompt"})], {"text": "Done."}),
        ("claude", [STOP, ("Notification", {"message": "It waits for your input"})], {"state": "IDLE"}),
        ("claude", [STOP, ("PreCompact", {}), ("SessionStart", {"source": "compact"})], {"text": "Done."}),
        ("claude", [("Stop", {"last_assistant_message": "Pushed.\n**WAITING:** CI"})], {"state": "WAIT"}),
        ("claude", [("Stop", {"last_assistant_message": "It prints WAITING: twice"})], {"state": "IDLE"}),
        ("claude", [("StopFailure", {"error": "rate_limit"})], {"state": "ERR", "error": "rate_limited"}),
        ("claude", [STOP, ("SessionEnd", {})], {"state": "DONE"}),
        ("claude", [CLAUDE_ASKS, ("PostToolUse", {"agent_id": "a1"})], {"state": "ASK"}),
        ("claude", [SUBAGENT_ASKS, ("PostToolUse", {}), STOP], {"state": "ASK", "tool": "Bash"}),
        ("claude", [SUBAGENT_ASKS, ("PostToolUse", {"agent_id": "a1"})], {"state": "RUNNING"}),
        (
            "codex",
            [("PreToolUse", {"tool_name": "request_user_input", "tool_input": PICKER})],
            {"questions": QUESTIONS},
        ),
        ("codex", [("PreToolUse", {"tool_name": "request_user_input_async"})], {"state": "RUNNING"}),
        ("codex", [("PermissionRequest", BASH), ("Interrupt", {})], {"state": "IDLE"}),
        (
            "codex",
            [("PermissionRequest", {"tool_name": "apply_patch", "tool_input": {"command": PATCH}})],
            {"text": "a.py, b.py"},
        ),
        (
            "gemini",
            [("BeforeTool", {"tool_name": "ask_user", "tool_input": PICKER}), confirmation(type="ask_user")],
            {"questions": QUESTIONS},
        ),
        ("opencode", [("question.asked", PICKER)], {"questions": QUESTIONS}),
        (
            "opencode",
            [("permission.asked", {"permission": "bash", "metadata": {"command": "make"}})],
            {"tool": "bash", "text": "make"},
        ),
        (
            "opencode",
            [("session.idle", {"error": {"name": "MessageAbortedError"}})],
            {"event": "interrupted"},
        ),
        ("opencode", [("session.idle", {"error": {"data": {"message": "429"}}})], {"state": "ERR"}),
        ("gemini", [confirmation(type="exec", command="make")], {"state": "ASK", "text": "make"}),
        (
            "gemini",
            [("AfterAgent", {"prompt_response": "[no response text]"})],
            {"state": "IDLE", "text": ""},
        ),
    ],
)
def test_events_fold_into_a_state(agent, events, expected):
    for name, fields in events:
        if record := hooks_of(agent).read({"session_id": "s", "hook_event_name": name, **fields}):
            append_event({"at": time.time(), "agent": agent, **record})
            state = hook_states()[agent, "s"]
    assert {name: getattr(state, name) for name in expected} == expected


JUNK = [
    None,
    7,
    "a",
    [[]],
    {"questions": {"options": 1}},
    {"questions": [7, {"question": [], "options": [{"label": 1}, 2]}]},
]


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_fields_of_the_wrong_shape_still_leave_an_open_question(agent):
    hooks, name = hooks_of(agent), "BeforeTool" if agent == "gemini" else "PreToolUse"
    for value in JUNK:
        payload = dict.fromkeys(("tool_input", "cwd", "context_window", "details"), value)
        record = hooks.read({**payload, "hook_event_name": name, "tool_name": hooks.question_tool})
        assert record["event"] == "asked"


def test_the_log_holds_no_prompt_no_tool_output_and_no_secret(sandbox):
    token = "ghp_" + "a1" * 18
    fire(sandbox, "UserPromptSubmit", prompt="my private plan")
    fire(sandbox, "PostToolUse", **BASH, tool_response={"stdout": "private output"})
    fire(sandbox, "Stop", last_assistant_message="x " * 50_000 + f"\x1b[31mUse {token}.")
    stored = Path(log_paths()[0]).read_text()
    assert len(stored) < 1500 and "private" not in stored and "rm -r" not in stored and token not in stored
    assert hook_states()["claude", "s-1"].text.endswith("x Use [redacted].")
    assert sandbox.state.stat().st_mode & 0o777 == 0o700


@pytest.mark.installed
def test_the_tmux_server_and_the_clients_process_are_recorded(sandbox):
    fire(sandbox, "Stop", env={"TMUX": "/tmp/a,b,12,0"})
    state = hook_states()["claude", "s-1"]
    assert (state.tmux_socket, state.pid) == ("/tmp/a,b", os.getpid())


def test_with_no_hooks_nothing_is_created(sandbox):
    assert hook_states() == {} and not sandbox.state.exists()


WRITER = """
import sys, time
from sess.agents.hooks import log as hook_log
hook_log.ROTATE_BYTES = 900_000
sys.stdin.read()
for n in range(300):
    hook_log.append_event(
        {"at": time.time(), "agent": "claude", "session": sys.argv[1], "event": "stopped", "text": f"{n:400}"}
    )
"""


def test_ten_writers_lose_and_tear_nothing_across_a_rotation(sandbox):
    gate, release = os.pipe()
    writers = [sandbox.spawn(sys.executable, "-c", WRITER, number, stdin=gate) for number in range(10)]
    os.close(gate)
    os.close(release)
    while any(writer.poll() is None for writer in writers):
        hook_states()
        time.sleep(0.02)
    records = [json.loads(line) for path in log_paths() for line in Path(path).read_bytes().splitlines()]
    assert sorted((int(each["session"]), int(each["text"])) for each in records) == [
        (writer, number) for writer in range(10) for number in range(300)
    ]
    assert [int(state.text) for state in hook_states().values()] == [299] * 10


def test_a_late_write_to_the_rotated_log_does_not_overrule_a_newer_event(monkeypatch):
    current, previous = map(Path, log_paths())
    log("working")
    current.rename(previous)
    log("working", "other")
    fold = hook_state._supersedes

    def fold_while_a_session_goes_on(record, last):
        if record["session"] == "other":
            monkeypatch.setattr(hook_state, "_supersedes", fold)
            with previous.open("ab") as file:
                file.write(dump({**record, "session": "s", "event": "asked"}))
            log("stopped")
        return fold(record, last)

    monkeypatch.setattr(hook_state, "_supersedes", fold_while_a_session_goes_on)
    states()
    assert states() == {"s": "IDLE", "other": "RUNNING"}


def test_a_quiet_session_outlives_the_log_that_told_of_it(sandbox):
    log("asked", "quiet")
    for _ in range(2):
        with open(log_paths()[0], "ab") as file:
            file.write(b" " * hook_log.ROTATE_BYTES + b"\n")
        fire(sandbox, "Stop")
        log()
    assert not any(b"quiet" in Path(path).read_bytes() for path in log_paths())
    assert states() == {"quiet": "ASK", "s-1": "IDLE", "s": "RUNNING"}


def test_only_new_bytes_are_read():
    log(), log("stopped")
    assert states() == {"s": "IDLE"}
    path = Path(log_paths()[0])
    path.write_bytes(path.read_bytes().replace(b"stopped", b"working"))
    assert states() == {"s": "IDLE"}


def database_path():
    return f"{state_folder()}/state.db"


def execute(statement):
    with closing(sqlite3.connect(database_path(), isolation_level=None)) as database:
        return database.execute(statement).fetchall()


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"not a database" * 500),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: path.write_bytes(b""),
        lambda path: path.unlink(),
        lambda path: execute("DROP TABLE current_state"),
        lambda path: execute("UPDATE current_state SET record = '{'"),
        lambda path: execute("UPDATE cursors SET position = 'x'"),
    ],
)
def test_a_damaged_database_is_rebuilt(damage):
    log("asked")
    hook_states()
    damage(Path(database_path()))
    assert states() == {"s": "ASK"}
    assert execute("SELECT session, state FROM current_state") == [("s", "ASK")]


@pytest.mark.parametrize("damage", [b"\0\xff" * 99, b'{"format":1,"at":17', b"[1]\n", b'{"format":2}\n'])
def test_damage_in_the_log_costs_no_other_event(damage):
    log("asked", "before")
    with open(log_paths()[0], "ab") as file:
        file.write(damage)
    assert states() == {"before": "ASK"}
    log("failed", "after")
    assert states() == {"before": "ASK", "after": "ERR"}


def test_a_log_that_was_emptied_is_read_from_its_start():
    log(), log(), hook_states()
    Path(log_paths()[0]).write_bytes(b"")
    log("failed")
    assert states() == {"s": "ERR"}


def test_a_newer_database_is_left_untouched():
    log("asked")
    execute("PRAGMA user_version = 2")
    before = Path(database_path()).read_bytes()
    assert states() == {"s": "ASK"}
    assert Path(database_path()).read_bytes() == before


def test_old_sessions_are_forgotten():
    log("ended", "ended", at=time.time() - 2 * 86400)
    log("asked", "weekend", at=time.time() - 3 * 86400)
    log("asked", "crashed", at=time.time() - 40 * 86400)
    assert states() == {"weekend": "ASK"}


def test_a_secret_that_reached_the_log_is_masked_as_it_is_read():
    log("stopped", text="The pwd: hunter22x works")
    assert hook_states()["claude", "s"].text == "The pwd: [redacted] works"


def test_an_escape_sequence_hides_no_part_of_a_command():
    log("asked", tool="Bash", text="touch a \x1b]; touch hidden \x07")
    assert hook_states()["claude", "s"].text == r"touch a \x1b]; touch hidden \x07"
