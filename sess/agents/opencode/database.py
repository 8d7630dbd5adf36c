"""Reading OpenCode's database. It also holds credentials, so only the tables of sessions can be read.

An export is loaded into the same tables in memory, so that one reader serves both.
"""

import errno
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from sess.agents.config_folders import folder_in_use
from sess.agents.folders import modified, names_in
from sess.agents.lines import parse_record, read_document
from sess.agents.records import WRONG_SHAPE, Record, first_text
from sess.base.notices import warn
from sess.base.text import plain

OLD_STORE_ADVICE = "Upgrade OpenCode, which converts them, or give --session a file from `opencode export`."
_OLD_STORE_SECONDS = 30 * 24 * 60 * 60  # One that has lain unused for longer is not worth a warning.
_READABLE_TABLES = ("session", "message", "part")
_BUSY_SECONDS = 0.3
# How a step's start, its end and the model's reasoning begin. They are most of the rows, and give no event.
_NOT_WORTH_PARSING = (b'{"snapshot":', b'{"reason":', b'{"type":"reasoning"')
_SESSIONS = """
    SELECT id, directory, title, time_created, max(time_updated, coalesce((
        SELECT time_updated FROM message WHERE session_id = session.id ORDER BY time_created DESC LIMIT 1
    ), 0)) AS updated, permission FROM session WHERE parent_id IS NULL
"""
_EXPORT_TABLES = """
    CREATE TABLE session (id, project_id, time_created, directory, title, permission, revert);
    CREATE TABLE message (id, session_id, time_created, data);
    CREATE TABLE part (message_id, id, data, PRIMARY KEY (message_id, id));
"""

MessageKey = tuple[int, str]  # Its time and its id, by which a session's messages are ordered.


class SessionRow(NamedTuple):
    file: str
    id: str
    directory: str
    title: str
    created: float = 0
    updated: float = 0
    is_headless: bool = False


class Message(NamedTuple):
    """One prompt, or one response of the model. A part that cannot be parsed is empty."""

    row: int
    key: MessageKey
    info: Record
    parts: list[Record]


def _data_folder() -> str:
    return folder_in_use("XDG_DATA_HOME", ".local/share") + "/opencode"


def database_paths() -> list[str]:
    """Return the databases that exist. Each release channel has its own."""
    folder = _data_folder()
    names = [name for name in names_in(folder) if name.startswith("opencode") and name.endswith(".db")]
    paths = [os.path.join(folder, name) for name in [os.environ.get("OPENCODE_DB", ""), *names]]
    return [path for path in dict.fromkeys(paths) if os.path.isfile(path)]


def given_title(title: str) -> str:
    """Return a session's title, or nothing while it has only the placeholder with its start time."""
    is_placeholder = title.startswith("New session - ") and title.endswith("Z")
    return "" if is_placeholder else title


def _authorize(action: int, table: str | None, *_: object) -> int:
    is_forbidden = action == sqlite3.SQLITE_READ and table not in _READABLE_TABLES
    return sqlite3.SQLITE_DENY if is_forbidden else sqlite3.SQLITE_OK


def _load_export(export: Record) -> sqlite3.Connection:
    """Return a database with the export's one session, whose id there is empty."""
    connection = sqlite3.connect(":memory:", check_same_thread=False)
    connection.executescript(_EXPORT_TABLES)
    info = export["info"]
    names = plain(first_text(info, ["directory"])), plain(first_text(info, ["title"]))
    states = json.dumps(info.get("permission")), json.dumps(info.get("revert"))
    connection.execute("INSERT INTO session VALUES ('', '', 0, ?, ?, ?, ?)", (*names, *states))
    for index, message in enumerate(export["messages"]):
        match message:
            case {"info": {"id": str(message_id)} as info, "parts": list(parts)}:
                rows = [(message_id, number, json.dumps(part)) for number, part in enumerate(parts)]
                connection.executemany("INSERT OR REPLACE INTO part VALUES (?, ?, ?)", rows)
            case _:
                message_id, info = "", {}
        connection.execute("INSERT INTO message VALUES (?, '', ?, ?)", (message_id, index, json.dumps(info)))
    return connection


@lru_cache(maxsize=4)
def _connect(path: str, is_in_use: bool, _modified: float) -> sqlite3.Connection:
    if path not in database_paths():
        try:
            return _load_export(read_document(path))
        except WRONG_SHAPE as error:
            raise OSError(errno.EIO, "it is no export") from error
    # Even a reader would leave log files beside a database that has none, or fail where it cannot write.
    # See https://www.sqlite.org/wal.html#read_only_databases
    options = "mode=ro" if is_in_use else "immutable=1"
    uri = f"{Path(path).absolute().as_uri()}?{options}"
    connection = sqlite3.connect(uri, timeout=_BUSY_SECONDS, uri=True, check_same_thread=False)
    connection.set_authorizer(_authorize)
    connection.text_factory = lambda data: data.decode(errors="replace")
    return connection


# See https://www.sqlite.org/howtocorrupt.html#_carrying_an_open_database_connection_across_a_fork_
os.register_at_fork(before=_connect.cache_clear)


def _open(path: str) -> sqlite3.Connection:
    return _connect(path, os.path.exists(f"{path}-wal"), modified(path))


def query(path: str, statement: str, *values: object) -> list[Any]:
    """Return the rows of a query. Raise `OSError` if the database is locked or damaged."""
    try:
        return _open(path).execute(statement, values).fetchall()
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error)) from error


def forbids_questions(permission: object) -> bool:
    """Return whether a session's rules are those of `opencode run`, which has nobody to ask."""
    return "question" in str(permission)


def sessions(condition: str, *values: object) -> list[SessionRow]:
    """Return the sessions of every database that meet an SQL condition, without those of subagents."""
    found, paths, store = [], database_paths(), f"{_data_folder()}/storage"
    last_used = max(modified(f"{store}/session"), modified(f"{store}/part"))
    if not paths and time.time() - last_used < _OLD_STORE_SECONDS:
        warn(f"OpenCode's sessions in {store} are left out: they are from before 1.2. {OLD_STORE_ADVICE}")
    for path in paths:
        try:
            for row in query(path, f"{_SESSIONS} AND ({condition})", *values):
                session_id, directory, title, created, updated, permission = row
                times = created / 1000, updated / 1000
                is_headless = forbids_questions(permission)
                found.append(SessionRow(path, session_id, directory, given_title(title), *times, is_headless))
        except OSError as error:
            warn(f"OpenCode's sessions are left out, because {path} cannot be read: {error.strerror}.")
    return found


def subagent_ids(path: str, session_id: str) -> list[str]:
    """Return the sessions of a session's subagents, and of theirs."""
    family = [session_id]
    for parent in family:
        with suppress(OSError):  # Reading the session itself will say what is wrong.
            children = query(path, "SELECT id FROM session WHERE parent_id = ? ORDER BY id", parent)
            family += [child for (child,) in children if child not in family]
    return family[1:]


def _messages(path: str, clauses: str, *values: object) -> Iterator[Message]:
    select = "SELECT rowid, time_created, id, CAST(data AS BLOB) FROM message"
    select_parts = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
    try:
        connection = _open(path)
        for row, created, message_id, info in connection.execute(f"{select} {clauses}", values):
            parts: list[Record] = []
            for (part,) in connection.execute(select_parts, [message_id]):
                if not part.startswith(_NOT_WORTH_PARSING):
                    parts.append(parse_record(part) or {})
            yield Message(row, (created, message_id), parse_record(info) or {}, parts)
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error)) from error


def messages_after(path: str, session_id: str, key: MessageKey) -> Iterator[Message]:
    clauses = "WHERE session_id = ? AND (time_created, id) > (?, ?) ORDER BY time_created, id"
    return _messages(path, clauses, session_id, *key)


def last_response(path: str, session_id: str) -> list[Record]:
    """Return the parts of the model's newest message."""
    newest_first = _messages(path, "WHERE session_id = ? ORDER BY time_created DESC, id DESC", session_id)
    return next((message.parts for message in newest_first if message.info.get("role") == "assistant"), [])


def message_at(path: str, row: int) -> Message:
    [message] = _messages(path, "WHERE rowid = ?", row)
    return message
