"""Each session's state by its hook events alone. The log is folded into SQLite as it is read."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from typing import BinaryIO, Literal, NamedTuple

from sess.agents.events import Option, Question
from sess.agents.hooks.db import Folded, Key, load_folded, save_folded
from sess.agents.hooks.light_json import parse
from sess.agents.hooks.log import FORMAT, RECORD_START, log_paths
from sess.agents.hooks.model import TEXT_LIMIT, Fields, number, tables, text
from sess.base.files import fingerprint
from sess.base.text import safe, spelled_out

State = Literal["ASK", "ERR", "WAIT", "IDLE", "RUNNING", "DONE"]

_STATES: dict[str, State] = {
    "started": "IDLE",
    "resumed": "IDLE",
    "prompted": "RUNNING",
    "working": "RUNNING",
    "asked": "ASK",
    "stopped": "IDLE",
    "interrupted": "IDLE",
    "failed": "ERR",
    "ended": "DONE",
}
_PLACE = ("cwd", "transcript", "window")
_WAIT_MARKER = "WAITING:"
_KEPT_SECONDS, _ENDED_KEPT_SECONDS = 30 * 86400, 86400


class HookState(NamedTuple):
    """Esc fires no hook, so newer evidence from the client's own files overrules this."""

    state: State
    at: float
    event: str  # What set the state. `started` and `resumed` are IDLE with no turn behind them.
    questions: tuple[Question, ...] = ()  # Of an ASK. With none, it is a permission prompt.
    tool: str = ""  # The tool that awaits permission; empty where the client only said that it waits.
    plan: bool = False  # The permission is for a plan.
    error: str = ""  # Of an ERR: an `ErrorKind`.
    text: str = ""  # The end of the last reply, the error's message, or what the permission is for.
    cwd: str | None = None
    transcript: str | None = None
    window: int | None = None
    tmux_socket: str | None = None
    pane: str | None = None
    # The hook's parent: the client, or a shell that has since ended. One that started after `at` reused it.
    pid: int | None = None
    is_clipped: bool = False  # There may have been more of `text`.


def _supersedes(record: Fields, last: Fields) -> bool:
    """A subagent's work says nothing of its parent, nor the parent's of a prompt that a subagent opened."""
    event, same_actor = record["event"], record.get("subagent") == last.get("subagent")
    if event == "asked":
        return bool(record.get("questions") or record.get("tool")) or last.get("event") != "asked"
    if last.get("event") == "asked" and last.get("subagent"):
        return same_actor or event not in ("working", "stopped")
    return not record.get("subagent")


def fold(last: Fields, record: Fields) -> Fields:
    """The record that sets the session's state, with what earlier ones said of where it runs."""
    if text(record, "event") not in _STATES or not _supersedes(record, last):
        return last
    earlier = {key: last[key] for key in _PLACE if key in last}
    return {**record, **earlier} if record.get("subagent") else {**earlier, **record}


def _state(record: Fields) -> State:
    lines = text(record, "text").splitlines() if record["event"] == "stopped" else ()
    waits = any(line.lstrip(" *_>-").startswith(_WAIT_MARKER) for line in lines)
    return "WAIT" if waits else _STATES[text(record, "event")]


def _time(record: Fields) -> float:
    value = record.get("at")
    return value if isinstance(value, int | float) else 0


def _question(stored: Fields) -> Question:
    options = (
        Option(safe(text(option, "label")), safe(text(option, "description")))
        for option in tables(stored, "options")
    )
    return Question(
        safe(text(stored, "text")),
        safe(text(stored, "header")),
        tuple(options),
        bool(stored.get("multi_select")),
    )


def _hook_state(record: Fields) -> HookState:
    words, is_permission = text(record, "text"), record.get("tool") and not record.get("plan")
    return HookState(
        state=_state(record),
        at=_time(record),
        event=text(record, "event"),
        questions=tuple(map(_question, tables(record, "questions"))),
        tool=safe(text(record, "tool")),
        plan=bool(record.get("plan")),
        error=text(record, "error"),
        text=safe(spelled_out(words) if is_permission else words),
        cwd=text(record, "cwd") or None,
        transcript=text(record, "transcript") or None,
        window=number(record, "window") or None,
        tmux_socket=text(record, "tmux_socket") or None,
        pane=text(record, "pane") or None,
        pid=number(record, "pid") or None,
        is_clipped=len(words) >= TEXT_LIMIT,
    )


def _unread(log: BinaryIO, size: int, before: Mapping[str, int], cursors: dict[str, int]) -> Iterator[Fields]:
    """Records past the cursor, which moves. A log is known by its first line, as it is renamed when full."""
    identity = fingerprint(log.readline(1 << 16))
    position = cursors.get(identity, before.get(identity, 0))
    cursors[identity] = log.seek(position if position <= size else 0)
    while cursors[identity] < size and (line := log.readline()).endswith(b"\n"):
        cursors[identity] += len(line)
        # A full disk leaves half a record, and the next one is written straight after it.
        record = parse(line[max(line.rfind(RECORD_START), 0) :])
        if record.get("format") == FORMAT and text(record, "agent") and text(record, "session"):
            yield record


def _is_current(record: Fields, now: float) -> bool:
    kept = _ENDED_KEPT_SECONDS if record.get("event") == "ended" else _KEPT_SECONDS
    return text(record, "event") in _STATES and now - _time(record) < kept


def _caught_up(before: Folded) -> Folded:
    records = dict(before.records)
    cursors: dict[str, int] = {}
    with ExitStack() as stack:
        logs = []
        # Measured newest first, so that neither a rotation now nor a late write to the older log is missed.
        for path in filter(os.path.isfile, log_paths()):
            with suppress(OSError):
                log = stack.enter_context(open(path, "rb"))
                logs.append((log, os.fstat(log.fileno()).st_size))
        for log, size in reversed(logs):
            for record in _unread(log, size, before.cursors, cursors):
                key = text(record, "agent"), text(record, "session")
                records[key] = fold(records.get(key, {}), record)
    now = time.time()
    return Folded({key: record for key, record in records.items() if _is_current(record, now)}, cursors)


def hook_states() -> dict[Key, HookState]:
    """By agent and session id. A session that crashed keeps its last state: check that it is live."""
    if not any(map(os.path.isfile, log_paths())):
        return {}
    before = load_folded()
    after = _caught_up(before)
    states = {key: _hook_state(record) for key, record in after.records.items()}
    if after != before:
        save_folded(before, after, {key: each.state for key, each in states.items()})
    return states
