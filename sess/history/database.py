"""The index's SQLite file. It is a cache: a damaged one is deleted, and an unusable one is done without."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from sess.base.cache import code_stamp
from sess.base.errors import SessError
from sess.base.state import Store

T = TypeVar("T")

_BUSY_SECONDS = 20
_NOT_DAMAGE = ("BUSY", "LOCKED", "READONLY", "FULL", "IOERR", "CANTOPEN", "PERM")

# A transcript with no conversation, or with a `problem`, has a row only in `sessions`.
# `trigrams` only narrows a search down, so it keeps neither the text nor the positions in it.
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sessions (
    id INTEGER PRIMARY KEY, location BLOB UNIQUE, version TEXT, updated REAL, title TEXT, problem TEXT
);
CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, entry BLOB);
CREATE TABLE IF NOT EXISTS standings (id INTEGER PRIMARY KEY, version TEXT, standing BLOB);
CREATE TABLE IF NOT EXISTS folded_texts (id INTEGER PRIMARY KEY, folded BLOB);
CREATE TABLE IF NOT EXISTS texts (id INTEGER PRIMARY KEY, text TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS trigrams
    USING fts5(words, content='', detail=none, columnsize=0, tokenize='trigram case_sensitive 1');
PRAGMA user_version = 1;
COMMIT;
"""


def index_file() -> Path:
    """Return the index's path. Other code may read a session differently, so each has its own."""
    return Store().home / "cache" / "history" / f"{code_stamp().hex()}.db"


def _prepared(database: sqlite3.Connection) -> sqlite3.Connection:
    database.execute("PRAGMA secure_delete = ON")  # A later prompt may show that a word was a secret.
    if database.execute("PRAGMA user_version").fetchone()[0] == 0:
        database.executescript(_SCHEMA)
    return database


def _open_file() -> sqlite3.Connection:
    path = index_file()
    if not path.exists():
        Store().writable()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for other in path.parent.iterdir():
            if not other.name.startswith(path.name):
                other.unlink(missing_ok=True)
        path.touch(mode=0o600)
    return sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)


def _open_copy() -> sqlite3.Connection:
    """Return an index in memory, which starts from the file if that can be read."""
    copy = sqlite3.connect(":memory:", isolation_level=None)
    uri = f"{index_file().as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as file:
        # `backup` would wait for a locked file for ever. A read fails, or else holds the lock for it.
        file.execute("BEGIN")
        if file.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok":
            file.backup(copy)
    return copy


def _is_damage(error: Exception) -> bool:
    if isinstance(error, OSError | SessError):
        return False
    return not getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(_NOT_DAMAGE)


def with_database(work: Callable[[sqlite3.Connection], T]) -> T:
    """Return what `work` makes of the database. If the file fails, `work` runs again on another."""
    for _ in range(2):
        try:
            with closing(_open_file()) as database:
                return work(_prepared(database))
        except (sqlite3.Error, msgspec.DecodeError, UnicodeError, OSError, SessError) as error:
            if not _is_damage(error):
                break
            with suppress(OSError):
                index_file().unlink()
    with closing(_open_copy()) as database:
        return work(_prepared(database))
