"""Each session's state by its hook events alone. The log is folded into SQLite as it is read."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from typing import BinaryIO, Literal, NamedTuple

from sess.agents.events import Option, Question
from sess.agents.hooks.db import Folded, Key, load_folded, save_folded
from sess.agents.hooks.excerpts import TEXT_LIMIT
from sess.agents.hooks.log import log_paths, parse_line
from sess.agents.hooks.model import Fields, number, real_number, tables, text
from sess.base.files import fingerprint
from sess.base.text import safe, spelled_out

State = Literal["ASK", "ERR", "WAIT", "IDLE", "RUNNING", "DONE"]

_STATE_AFTER: dict[str, State] = {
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
_LASTING_FIELDS = ("cwd", "transcript", "window")  # They hold until a later event says otherwise.
_WAIT_MARKER = "WAITING:"
_DAY = 24 * 60 * 60
KEPT_SECONDS = 30 * _DAY
ENDED_KEPT_SECONDS = _DAY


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
    """Whether `record` replaces `last` as the event that sets the session's state."""
    was_asking = last.get("event") == "asked"
    if record["event"] == "asked":
        # A bare notice that the client waits must not replace the question itself.
        has_details = bool(record.get("questions") or record.get("tool"))
        return has_details or not was_asking
    if was_asking and last.get("subagent"):
        # The parent can go on working while a subagent's prompt stays open.
        is_same_subagent = record.get("subagent") == last["subagent"]
        return is_same_subagent or record["event"] not in ("working", "stopped")
    return not record.get("subagent")


def fold(last: Fields, record: Fields) -> Fields:
    """Return the record that now sets the session's state, with what earlier ones said of where it runs."""
    if text(record, "event") not in _STATE_AFTER or not _supersedes(record, last):
        return last
    lasting = {key: last[key] for key in _LASTING_FIELDS if key in last}
    if record.get("subagent"):
        return {**record, **lasting}
    return {**lasting, **record}


def _state(record: Fields) -> State:
    if record["event"] == "stopped":
        for line in text(record, "text").splitlines():
            if line.lstrip(" *_>-").startswith(_WAIT_MARKER):
                return "WAIT"
    return _STATE_AFTER[text(record, "event")]


def _question(stored: Fields) -> Question:
    options = [
        Option(safe(text(option, "label")), safe(text(option, "description")))
        for option in tables(stored, "options")
    ]
    return Question(
        safe(text(stored, "text")),
        safe(text(stored, "header")),
        tuple(options),
        bool(stored.get("multi_select")),
    )


def _hook_state(record: Fields) -> HookState:
    words = text(record, "text")
    is_clipped = len(words) >= TEXT_LIMIT
    if record.get("tool") and not record.get("plan"):
        words = spelled_out(words)  # An escape code must hide no part of a command that awaits approval.
    return HookState(
        state=_state(record),
        at=real_number(record, "at"),
        event=text(record, "event"),
        questions=tuple(_question(question) for question in tables(record, "questions")),
        tool=safe(text(record, "tool")),
        plan=bool(record.get("plan")),
        error=text(record, "error"),
        text=safe(words),
        cwd=text(record, "cwd") or None,
        transcript=text(record, "transcript") or None,
        window=number(record, "window") or None,
        tmux_socket=text(record, "tmux_socket") or None,
        pane=text(record, "pane") or None,
        pid=number(record, "pid") or None,
        is_clipped=is_clipped,
    )


def _unread(log: BinaryIO, size: int, before: Mapping[str, int], cursors: dict[str, int]) -> Iterator[Fields]:
    """Yield the records past the log's cursor, and move that cursor in `cursors`."""
    identity = fingerprint(log.readline(1 << 16))  # Its first line, since a full log is renamed.
    position = cursors.get(identity, before.get(identity, 0))
    cursors[identity] = log.seek(position if position <= size else 0)
    while cursors[identity] < size:
        line = log.readline()
        if not line.endswith(b"\n"):
            return
        cursors[identity] += len(line)
        record = parse_line(line)
        if text(record, "agent") and text(record, "session"):
            yield record


def _is_current(record: Fields, now: float) -> bool:
    kept = ENDED_KEPT_SECONDS if record.get("event") == "ended" else KEPT_SECONDS
    return text(record, "event") in _STATE_AFTER and now - real_number(record, "at") < kept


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
    """Return each session's state, by agent and session ID. One that crashed keeps its last state."""
    if not any(os.path.isfile(path) for path in log_paths()):
        return {}
    before = load_folded()
    after = _caught_up(before)
    states = {key: _hook_state(record) for key, record in after.records.items()}
    if after != before:
        save_folded(before, after, {key: hook_state.state for key, hook_state in states.items()})
    return states
