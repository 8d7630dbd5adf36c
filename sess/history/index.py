"""The SQLite index, kept up to date with the clients' files.

It is a cache: a damaged one is deleted, and an unusable one is done without.
"""

import sqlite3
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple, TypeVar

import msgspec

from sess.agents.client import Session, Stored
from sess.agents.clients import clients_in_use
from sess.agents.masking import secrets_of_one_session
from sess.base.cache import code_stamp
from sess.base.errors import SessError
from sess.base.forks import ahead, can_fork
from sess.base.notices import report_progress, warn
from sess.base.processes import usable_cores
from sess.base.state import Store
from sess.base.text import count, one_line
from sess.history.entry import Entry, Key, read_entry

T = TypeVar("T")

RECENT_SECONDS = 7 * 24 * 60 * 60
_BUSY_SECONDS = 20
_NOT_DAMAGE = ("BUSY", "LOCKED", "READONLY", "FULL", "IOERR", "CANTOPEN", "PERM")
_WORTH_FORKING = 100  # Sessions.
_MOST_WORKERS = 4
_BYTES_PER_COMMIT = 1024 * 1024

# A transcript with no conversation, or with a `problem`, has no `entry` and no row in `texts`.
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sessions (
    id INTEGER PRIMARY KEY, location TEXT UNIQUE, version TEXT, updated REAL, problem TEXT, entry BLOB,
    standing BLOB
);
{texts};
PRAGMA user_version = 1;
COMMIT;
"""
# The trigrams of `words` only narrow a search down, so their positions are not kept.
# With the default `automerge` of 4, each session would cost more to add as the index grows.
_TRIGRAM_TEXTS = """
CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(
    folded UNINDEXED, text UNINDEXED, words, detail=none, columnsize=0, tokenize='trigram case_sensitive 1'
);
INSERT INTO texts (texts, rank) VALUES ('automerge', 16)
"""
_PLAIN_TEXTS = "CREATE TABLE IF NOT EXISTS texts (folded, text, words)"

decode_entry = msgspec.msgpack.Decoder(Entry).decode


class _Row(NamedTuple):
    """A stored session on its way into the index. Reading it fills in the rest."""

    agent: str
    stored: Stored
    location: str
    version: str
    updated: float  # The file's time, until the records give their own.
    problem: str | None = None
    entry: bytes | None = None
    text: str = ""


def index_file() -> Path:
    """Return the index's path. Each version of `sess` has its own, as it may read a session differently."""
    return Store().home / "cache" / "history" / f"{code_stamp().hex()}.db"


def has_trigrams() -> bool:
    """Return whether Python's SQLite has FTS5 with the trigram tokenizer, which came with 3.34."""
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_TRIGRAM_TEXTS)
        return True
    return False


def _open_file() -> Connection:
    path = index_file()
    if not path.exists():
        Store().writable()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for other_version in path.parent.iterdir():
            if not other_version.name.startswith(path.name):
                other_version.unlink(missing_ok=True)
        path.touch(mode=0o600)
    return sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)


def _open_copy() -> Connection:
    """Return an index in memory, which starts from the file if that can be read."""
    copy = sqlite3.connect(":memory:", isolation_level=None)
    uri = f"{index_file().as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as file:
        # `backup` would wait for a locked file for ever. A read fails, or else holds the lock for it.
        file.execute("BEGIN")
        if file.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok":
            file.backup(copy)
    return copy


def with_database(work: Callable[[Connection], T]) -> T:
    """Return what `work` makes of the database. If the file fails, `work` runs again on another."""

    def run(database: Connection) -> T:
        with closing(database):
            database.execute("PRAGMA secure_delete = ON")  # A later prompt may show that a word was a secret.
            if database.execute("PRAGMA user_version").fetchone()[0] == 0:
                texts = _TRIGRAM_TEXTS if has_trigrams() else _PLAIN_TEXTS
                database.executescript(_SCHEMA.format(texts=texts))
            return work(database)

    with suppress(OSError, SessError):
        for _ in range(2):
            try:
                return run(_open_file())
            except (sqlite3.Error, msgspec.DecodeError, UnicodeError) as error:
                if getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(_NOT_DAMAGE):
                    break
                index_file().unlink(missing_ok=True)
    return run(_open_copy())


def fold_case(text: str) -> str:
    """Return the form in which texts and search words are compared."""
    return unicodedata.normalize("NFC", text).casefold()


def _read_row(row: _Row) -> _Row:
    try:
        with secrets_of_one_session():
            entry, text = read_entry(row.location, row.agent, row.stored)
        if entry is None:
            return row
        return row._replace(updated=entry.updated, entry=msgspec.msgpack.encode(entry), text=text)
    except SessError as error:
        return row._replace(problem=one_line(error.message))
    except Exception as error:  # Whatever is wrong with one transcript must not hide the others.
        return row._replace(problem=one_line(f"Cannot read {row.stored.file} ({type(error).__name__})."))


def _read_rows(rows: Sequence[_Row]) -> Iterator[_Row]:
    """Yield each row, filled in. Many rows are shared out among several processes."""
    if len(rows) < _WORTH_FORKING or not can_fork():
        return map(_read_row, rows)
    workers = min(usable_cores(), _MOST_WORKERS)
    shares = [ahead(map(_read_row, rows[first::workers])) for first in range(workers)]
    return (next(shares[index % workers]) for index in range(len(rows)))


def _write(database: Connection, rows: Sequence[_Row], gone: Sequence[str] = ()) -> None:
    """Replace and delete rows in one short transaction, so that another process can index meanwhile."""
    database.execute("BEGIN IMMEDIATE")
    for location in [*gone, *(row.location for row in rows)]:
        command = "DELETE FROM texts WHERE rowid = (SELECT id FROM sessions WHERE location = ?)"
        database.execute(command, [location])
        database.execute("DELETE FROM sessions WHERE location = ?", [location])
    for row in rows:
        command = "INSERT INTO sessions VALUES (NULL, :location, :version, :updated, :problem, :entry, NULL)"
        row_id = database.execute(command, row._asdict()).lastrowid
        if row.entry:
            folded = fold_case(row.text).encode()
            words = b" ".join(dict.fromkeys(folded.split()))  # Repeats would take most of the indexing time.
            command = "INSERT INTO texts (rowid, folded, text, words) VALUES (?, ?, ?, ?)"
            database.execute(command, [row_id, folded, row.text, words.decode()])
    database.execute("COMMIT")


def refresh(database: Connection, live: Sequence[Session], since: float, *, with_live: bool = False) -> None:
    """Read the sessions that changed, and drop those that are gone.

    A file that was last written before `since` is left unread, and so are live sessions unless `with_live`.
    """
    versions = dict(database.execute("SELECT location, version FROM sessions"))
    running = {session.id for session in live} | {str(session.transcript) for session in live}
    outdated = []
    for client in clients_in_use():
        for stored in client.all_stored():
            location = ascii((client.name, stored.key, stored.file))
            is_live = (stored.key or stored.file) in running
            # A live session is read once more when it has ended, for what its subagents did meanwhile.
            version = f"{stored.version} {is_live} {stored.title!a}"
            has_changed = version != versions.pop(location, None)
            is_wanted = stored.modified >= since and (with_live or not is_live)
            if has_changed and is_wanted:
                outdated.append(_Row(client.name, stored, location, version, stored.modified))
    if versions:  # What is left of them is no longer stored.
        _write(database, [], gone=list(versions))
    batch: list[_Row] = []
    size = 0
    for done, row in enumerate(_read_rows(outdated), 1):
        report_progress(f"Indexing {count(len(outdated), 'session')}", done / len(outdated))
        batch.append(row)
        size += len(row.text)
        if size >= _BYTES_PER_COMMIT or done == len(outdated):
            _write(database, batch)
            batch.clear()
            size = 0


def problems_since(database: Connection, since: float) -> list[str]:
    """Return why each transcript that was written after `since` could not be read, the newest first."""
    query = "SELECT problem FROM sessions WHERE problem IS NOT NULL AND updated >= ? ORDER BY updated DESC"
    return [problem for (problem,) in database.execute(query, [since])]


def warn_of_unread(database: Connection) -> None:
    """Warn of the recent transcripts that could not be read. An old one would nag for ever."""
    problems = problems_since(database, time.time() - RECENT_SECONDS)
    if problems:
        warn(f"Left out {count(len(problems), 'session')} that could not be read. {problems[0]}")


def entries_since(
    database: Connection, live: Sequence[Session], since: float, *, with_live: bool = False
) -> list[Entry]:
    """Refresh the index, and return its entries, the newest first. Of copies, the newest counts."""
    refresh(database, live, since, with_live=with_live)
    left_out = set() if with_live else {session.key for session in live}
    entries: dict[Key, Entry] = {}
    query = "SELECT entry FROM sessions WHERE entry NOT NULL AND updated >= ? ORDER BY updated DESC, id"
    for (data,) in database.execute(query, [since]):
        entry = decode_entry(data)
        entries.setdefault(entry.key, entry)
    return [entry for entry in entries.values() if entry.key not in left_out]
