"""Copilot CLI's task list, which the agent keeps by writing SQL.

The statements are replayed on a table in memory. The client's own database would not say which turn changed
a task, and does not come with a copied transcript.
"""

import sqlite3
from contextlib import closing, suppress
from itertools import count

from sess.agents.events import TaskChanged, TaskStatus

Todos = dict[str, tuple[str, str]]  # The title and the status, by id.

_TABLES = """
CREATE TABLE todos (
    id TEXT PRIMARY KEY, title TEXT, status TEXT DEFAULT 'pending', description, created_at, updated_at
);
CREATE TABLE todo_deps (todo_id, depends_on);
"""
_STATUSES: dict[str, TaskStatus] = {"in_progress": "in-progress", "done": "done"}
# A transcript may be a stranger's, so its SQL can reach no file, and cannot run or grow without end.
_ALLOWED = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_INSERT,
    sqlite3.SQLITE_UPDATE,
    sqlite3.SQLITE_DELETE,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_TRANSACTION,
    sqlite3.SQLITE_CREATE_TABLE,
)
_THOUSANDS_OF_STEPS = 200
_VALUE_BYTES = 64 * 1024


def _authorise(action: int, *_: object) -> int:
    return sqlite3.SQLITE_OK if action in _ALLOWED else sqlite3.SQLITE_DENY


def after_query(todos: Todos, query: str) -> Todos:
    """Return the task list after as much of the SQL as can be replayed."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_TABLES)
        rows = [(todo_id, *todo) for todo_id, todo in todos.items()]
        database.executemany("INSERT INTO todos (id, title, status) VALUES (?, ?, ?)", rows)
        steps = count()
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _VALUE_BYTES)
        database.set_authorizer(_authorise)
        database.set_progress_handler(lambda: next(steps) > _THOUSANDS_OF_STEPS, 1000)
        with suppress(sqlite3.Error):
            database.executescript(query)
        database.set_progress_handler(None, 0)
        with suppress(sqlite3.Error):
            rows = database.execute("SELECT id, title, status FROM todos WHERE title NOT NULL").fetchall()
    return {str(todo_id): (str(title), str(status)) for todo_id, title, status in rows}


def task_changes(at: float, before: Todos, after: Todos) -> list[TaskChanged]:
    """Return the events that lead from one list to the next. Deleting an open task cancels it."""
    changes = []
    for todo_id, (title, status) in after.items():
        if before.get(todo_id) != (title, status):
            changes.append(TaskChanged(at, todo_id, title, _STATUSES.get(status, "pending")))
    for todo_id, (_, status) in before.items():
        if todo_id not in after and status != "done":
            changes.append(TaskChanged(at, todo_id, status="cancelled"))
    return changes
