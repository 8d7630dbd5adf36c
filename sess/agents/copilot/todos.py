"""Copilot CLI's task list, which the agent keeps by writing SQL.

The statements are replayed on a table in memory. The client's own database would not say which turn changed
a task, and does not come with a copied transcript.
"""

import sqlite3
from contextlib import suppress
from itertools import count

from sess.agents.events import TaskChanged
from sess.agents.tool_calls import TASK_STATUSES

_TABLES = """
CREATE TABLE todos (
    id TEXT PRIMARY KEY, title TEXT, status TEXT DEFAULT 'pending', description, created_at, updated_at
);
CREATE TABLE todo_deps (todo_id, depends_on);
PRAGMA max_page_count = 4096;
"""
_TRIGGERS = """
CREATE TEMP TRIGGER on_insert AFTER INSERT ON todos BEGIN SELECT written(new.id, new.title, new.status); END;
CREATE TEMP TRIGGER on_update AFTER UPDATE ON todos BEGIN SELECT written(new.id, new.title, new.status); END;
CREATE TEMP TRIGGER on_delete AFTER DELETE ON todos BEGIN SELECT deleted(old.id, old.status); END;
"""
# A transcript may be a stranger's, so its SQL can reach no file, and cannot run or grow without end.
_ALLOWED = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_INSERT,
    sqlite3.SQLITE_UPDATE,
    sqlite3.SQLITE_DELETE,
    sqlite3.SQLITE_FUNCTION,
)
_THOUSANDS_OF_STEPS = 200
_VALUE_BYTES = 64 * 1024


def _authorise(action: int, *_: object) -> int:
    return sqlite3.SQLITE_OK if action in _ALLOWED else sqlite3.SQLITE_DENY


class TaskTable:
    """The `todos` table. It is cached as its rows, and rebuilt when the next statement comes."""

    def __init__(self) -> None:
        self._rows: dict[str, tuple[str, str]] = {}  # The title and the status, by id.
        self._database: sqlite3.Connection | None = None

    def __getstate__(self) -> dict[str, object]:
        return {"_rows": self._rows, "_database": None}

    def _open(self) -> sqlite3.Connection:
        database = sqlite3.connect(":memory:")
        database.executescript(_TABLES)
        rows = [(todo_id, *row) for todo_id, row in self._rows.items()]
        database.executemany("INSERT INTO todos (id, title, status) VALUES (?, ?, ?)", rows)
        database.executescript(_TRIGGERS)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _VALUE_BYTES)
        database.set_authorizer(_authorise)
        return database

    def replay(self, at: float, query: str) -> list[TaskChanged]:
        """Run as much of the SQL as can be, and return what it changed. Deleting an open task cancels it."""
        changes = []

        def on_written(todo_id: object, title: object, status: object) -> None:
            key, title, status = str(todo_id), str(title or ""), str(status)
            self._rows[key] = title, status
            changes.append(TaskChanged(at, key, title, TASK_STATUSES.get(status, "pending")))

        def on_deleted(todo_id: object, status: object) -> None:
            self._rows.pop(str(todo_id), None)
            if status != "done":
                changes.append(TaskChanged(at, str(todo_id), status="cancelled"))

        database = self._database = self._database or self._open()
        steps = count()
        database.create_function("written", 3, on_written)
        database.create_function("deleted", 2, on_deleted)
        database.set_progress_handler(lambda: next(steps) > _THOUSANDS_OF_STEPS, 1000)
        statement = ""
        for piece in query.split(";"):
            statement += f"{piece};"
            if sqlite3.complete_statement(statement):
                with suppress(sqlite3.Error):  # The agent may keep tables of its own, which are not here.
                    database.executescript(statement)
                statement = ""
        return changes
