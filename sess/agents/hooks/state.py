"""Each session's state by its hook events alone. The log is folded into SQLite as it is read.

The log is the truth. A database that is damaged is deleted, and one that cannot be used is done without.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Literal, NamedTuple

from sess.agents.client_processes import ClientProcess
from sess.agents.events import Option, Question
from sess.agents.hooks import log
from sess.agents.hooks.fields import TEXT_LIMIT, Fields, number, real_number, tables, text
from sess.agents.hooks.log import FORMAT
from sess.base.files import fingerprint
from sess.base.paths import state_folder
from sess.base.text import safe, spelled_out
from sess.wording.next_steps import marked_wait

State = Literal["ASK", "ERR", "WAIT", "IDLE", "RUNNING", "DONE"]
Key = tuple[str, str]  # An agent and a session id.

ENDED_KEPT_SECONDS = 24 * 60 * 60
_KEPT_SECONDS = 30 * ENDED_KEPT_SECONDS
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
_TABLES = {
    "current_state": "agent TEXT, session TEXT, state TEXT, record TEXT, PRIMARY KEY (agent, session)",
    "cursors": "log TEXT PRIMARY KEY, position INTEGER",  # How many bytes of each log have been folded.
}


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
    is_clipped: bool = False  # There may have been more of `text`.
    tmux_socket: str = ""
    pid: int = 0  # The hook's parent: the client, or a shell that has since ended.

    def came_from(self, client: ClientProcess) -> bool:
        return self.pid == client.pid and self.at >= client.started


def hook_states() -> dict[Key, HookState]:
    """Return each session's state. One that crashed keeps its last."""
    if not any(map(os.path.isfile, log.log_paths())):
        return {}
    records, cursors = _load()
    new_cursors = _catch_up(records, cursors)
    states = {key: _hook_state(record) for key, record in records.items() if _is_current(record)}
    if new_cursors != cursors:
        _save([(*key, states[key].state, json.dumps(records[key])) for key in states], new_cursors)
    return states


def hook_states_of(agent: str) -> dict[str, HookState]:
    """Return the states of one client's sessions, by their ids."""
    return {session_id: state for (name, session_id), state in hook_states().items() if name == agent}


def _catch_up(records: dict[Key, Fields], cursors: dict[str, int]) -> dict[str, int]:
    """Fold the events past the cursors into `records`, and return the new cursors."""
    moved: dict[str, int] = {}
    with ExitStack() as stack:
        files = []
        # Measured newest first, so that neither a rotation now nor a late write to the older log is missed.
        for path in filter(os.path.isfile, log.log_paths()):
            with suppress(OSError):
                file = stack.enter_context(open(path, "rb"))
                files.append((file, os.fstat(file.fileno()).st_size))
        for file, size in reversed(files):
            identity = fingerprint(file.readline(1 << 16))  # Its first line, since a full log is renamed.
            start = (cursors | moved).get(identity, 0)
            if start > size:
                start = 0
            file.seek(start)
            unread = file.read(size - start)
            moved[identity] = start + unread.rfind(b"\n") + 1
            for record in map(log.parse_line, unread.split(b"\n")[:-1]):
                key = text(record, "agent"), text(record, "session")
                if all(key) and _supersedes(record, records.get(key, {})):
                    records[key] = record
    return moved


def _supersedes(record: Fields, last: Fields) -> bool:
    """Return whether `record` replaces `last` as the event that sets the session's state."""
    event = text(record, "event")
    if event not in _STATE_AFTER:
        return False
    was_asking = last.get("event") == "asked"
    if event == "asked":  # A bare notice that the client waits must not replace the question itself.
        return bool(record.get("questions") or record.get("tool")) or not was_asking
    if was_asking and last.get("subagent"):  # The parent can go on working while that prompt stays open.
        return record.get("subagent") == last["subagent"] or event not in ("working", "stopped")
    return not record.get("subagent")


def _is_current(record: Fields) -> bool:
    kept = ENDED_KEPT_SECONDS if record.get("event") == "ended" else _KEPT_SECONDS
    return text(record, "event") in _STATE_AFTER and time.time() - real_number(record, "at") < kept


def _hook_state(record: Fields) -> HookState:
    event, words, tool = text(record, "event"), text(record, "text"), text(record, "tool")
    says_it_waits = event == "stopped" and marked_wait(words) is not None
    questions = []
    for stored in tables(record, "questions"):
        rows = tables(stored, "options")
        options = tuple(Option(safe(text(row, "label")), safe(text(row, "description"))) for row in rows)
        wording, header = safe(text(stored, "text")), safe(text(stored, "header"))
        questions.append(Question(wording, header, options, bool(stored.get("multi_select"))))
    return HookState(
        state="WAIT" if says_it_waits else _STATE_AFTER[event],
        at=real_number(record, "at"),
        event=event,
        questions=tuple(questions),
        tool=safe(tool),
        plan=bool(record.get("plan")),
        error=text(record, "error"),
        # An escape code must hide no part of a command that awaits approval.
        text=safe(spelled_out(words) if tool and not record.get("plan") else words),
        is_clipped=len(words) >= TEXT_LIMIT,
        tmux_socket=text(record, "tmux_socket"),
        pid=number(record, "pid"),
    )


@contextmanager
def _deleting_if_damaged() -> Iterator[str]:
    """Yield the database's path. A failure in the block is swallowed."""
    path = f"{state_folder()}/state.db"
    try:
        yield path
    except (sqlite3.OperationalError, ValueError, TypeError):
        pass  # It is busy or cannot be written, or only its tables are damaged, which a save replaces.
    except sqlite3.Error:
        with suppress(OSError):
            os.unlink(path)


def _load() -> tuple[dict[Key, Fields], dict[str, int]]:
    with _deleting_if_damaged() as path, closing(sqlite3.connect(path, timeout=1)) as database:
        database.execute("BEGIN")
        if database.execute("PRAGMA user_version").fetchone()[0] == FORMAT:
            rows = database.execute("SELECT agent, session, record FROM current_state")
            records = {(agent, session): dict(json.loads(record)) for agent, session, record in rows}
            cursors = database.execute("SELECT log, position FROM cursors")
            return records, {identity: int(position) for identity, position in cursors}
    return {}, {}


def _save(rows: list[tuple[str, ...]], cursors: dict[str, int]) -> None:
    """Replace all rows. A slower reader may set it back, and the next folds those events again."""
    with _deleting_if_damaged() as path, closing(sqlite3.connect(path, timeout=1)) as database:
        database.execute("BEGIN IMMEDIATE")
        if database.execute("PRAGMA user_version").fetchone()[0] <= FORMAT:
            for name, columns in _TABLES.items():
                database.execute(f"DROP TABLE IF EXISTS {name}")
                database.execute(f"CREATE TABLE {name} ({columns})")
            database.executemany("INSERT INTO current_state VALUES (?, ?, ?, ?)", rows)
            database.executemany("INSERT INTO cursors VALUES (?, ?)", cursors.items())
            database.execute(f"PRAGMA user_version = {FORMAT}")
            database.commit()
