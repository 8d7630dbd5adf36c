"""The SQLite `current_state`: the event log as far as it has been folded.

The log is the truth. A database that is damaged is deleted, and one that cannot be used is done without.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from sess.agents.hooks.model import Fields, parse
from sess.base.paths import state_folder

if TYPE_CHECKING:
    from sqlite3 import Connection

Key = tuple[str, str]  # An agent and a session id.

FORMAT = 1
_BUSY_SECONDS = 1
_TABLES = (
    "CREATE TABLE current_state (agent TEXT, session TEXT, state TEXT, record TEXT,"
    " PRIMARY KEY (agent, session))",
    "CREATE TABLE cursors (log TEXT PRIMARY KEY, position INTEGER)",
    f"PRAGMA user_version = {FORMAT}",
)


class Folded(NamedTuple):
    records: Mapping[Key, Fields]
    cursors: Mapping[str, int]  # How many bytes of each log are in `records`.


def database_path() -> str:
    return os.path.join(state_folder(), "state.db")


@contextmanager
def _database() -> Iterator["Connection"]:
    """Open the database. A failure in the block is swallowed, and one that shows damage deletes the file."""
    import sqlite3

    path = database_path()
    try:
        connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)
    except sqlite3.Error:
        connection = sqlite3.connect(":memory:", isolation_level=None)
    try:
        with closing(connection):
            yield connection
    except (sqlite3.Error, ValueError, TypeError, AttributeError) as error:
        name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
        if not name.startswith(("BUSY", "LOCKED", "READONLY", "FULL", "IOERR", "CANTOPEN")):
            with suppress(OSError):
                os.unlink(path)


def _format(database: "Connection") -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _record(stored: str) -> Fields:
    record = parse(stored.encode())
    if not record:
        raise ValueError("a damaged row")
    return record


def load_folded() -> Folded:
    with _database() as database:
        database.execute("BEGIN")
        if _format(database) == FORMAT:
            rows = database.execute("SELECT agent, session, record FROM current_state")
            records = {(agent, session): _record(stored) for agent, session, stored in rows}
            cursors = database.execute("SELECT log, position FROM cursors")
            return Folded(records, {log: int(position) for log, position in cursors})
    return Folded({}, {})


def save_folded(before: Folded, after: Folded, states: Mapping[Key, str]) -> None:
    """A slower reader may set the cursors back. Folding those events again ends in the same state."""
    with _database() as database:
        database.execute("BEGIN IMMEDIATE")
        found = _format(database)
        if found > FORMAT or (found < FORMAT and before.cursors):  # Newer, or deleted since it was read.
            return
        if found < FORMAT:
            for statement in _TABLES:
                database.execute(statement)
        changed = [
            (*key, states[key], json.dumps(record))
            for key, record in after.records.items()
            if record != before.records.get(key)
        ]
        gone = before.records.keys() - after.records.keys()
        database.executemany("REPLACE INTO current_state VALUES (?, ?, ?, ?)", changed)
        database.executemany("DELETE FROM current_state WHERE agent = ? AND session = ?", gone)
        database.execute("DELETE FROM cursors")
        database.executemany("INSERT INTO cursors VALUES (?, ?)", after.cursors.items())
        database.execute("COMMIT")
