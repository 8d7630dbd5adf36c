"""Keeping the index up to date with the clients' files, and reading entries from it."""

import os
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from sess.agents import clients
from sess.agents.client import Session, Stored
from sess.agents.masking import secrets_of_one_session
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.base.forks import ChildFailedError, ahead, can_fork
from sess.base.notices import report_progress, warn
from sess.base.processes import usable_cores
from sess.base.text import count, one_line
from sess.history.entry import Entry, entry_of, searchable_text

RECENT_SECONDS = 7 * 24 * 60 * 60

_WORTH_FORKING = 100  # Sessions.
_MOST_WORKERS = 4
_SESSIONS_PER_COMMIT = 200
_BYTES_PER_COMMIT = 4 * 1024 * 1024
_STILL_IN_USE_SECONDS = 60 * 60  # Such a session will be read again, so its digest is worth caching.

decode_entry = msgspec.msgpack.Decoder(Entry).decode


class _Source(NamedTuple):
    """A stored session that is to be read."""

    agent: str
    stored: Stored
    location: bytes
    version: str


class _Row(NamedTuple):
    source: _Source
    updated: float
    title: str = ""
    entry: bytes | None = None  # None if the transcript holds no conversation, or has a problem.
    text: str = ""
    problem: str | None = None


def fold_case(text: str) -> str:
    """Return the form in which texts and search words are compared."""
    return unicodedata.normalize("NFC", text).casefold()


def _distinct_words(folded: bytes) -> str:
    """Return what `trigrams` is given. Leaving out repeats saves most of the time that indexing takes."""
    return b" ".join(dict.fromkeys(folded.split())).decode()


def _read_row(source: _Source) -> _Row:
    stored = source.stored
    session = clients.client(source.agent).read_stored(stored)
    if session is None:
        return _Row(source, stored.modified)
    digest = read_digest(session, quiet=True, save=time.time() - stored.modified < _STILL_IN_USE_SECONDS)
    if not digest.turns:
        return _Row(source, stored.modified)
    entry = entry_of(session, digest, stored)
    text = searchable_text(entry, digest)
    return _Row(source, entry.updated, entry.title, msgspec.msgpack.encode(entry), text)


def _row_or_problem(source: _Source) -> _Row:
    try:
        with secrets_of_one_session():
            return _read_row(source)
    except SessError as error:
        problem = error.message
    except Exception as error:  # Whatever is wrong with one transcript must not hide the others.
        problem = f"Cannot read {source.stored.file} ({type(error).__name__})."
    return _Row(source, source.stored.modified, problem=one_line(problem))


def _delete(database: Connection, location: bytes) -> None:
    for (row_id,) in database.execute("SELECT id FROM sessions WHERE location = ?", [location]).fetchall():
        for (folded,) in database.execute(
            "SELECT folded FROM folded_texts WHERE id = ?", [row_id]
        ).fetchall():
            # See https://www.sqlite.org/fts5.html#the_delete_command
            command = "INSERT INTO trigrams (trigrams, rowid, words) VALUES ('delete', ?, ?)"
            database.execute(command, [row_id, _distinct_words(folded)])
        for table in ("sessions", "entries", "standings", "folded_texts", "texts"):
            database.execute(f"DELETE FROM {table} WHERE id = ?", [row_id])


def _insert(database: Connection, row: _Row) -> None:
    values = [row.source.location, row.source.version, row.updated, row.title, row.problem]
    row_id = database.execute("INSERT INTO sessions VALUES (NULL, ?, ?, ?, ?, ?)", values).lastrowid
    if row.entry is not None:
        folded = fold_case(row.text).encode()
        database.execute("INSERT INTO entries VALUES (?, ?)", [row_id, row.entry])
        database.execute("INSERT INTO texts VALUES (?, ?)", [row_id, row.text])
        database.execute("INSERT INTO folded_texts VALUES (?, ?)", [row_id, folded])
        database.execute(
            "INSERT INTO trigrams (rowid, words) VALUES (?, ?)", [row_id, _distinct_words(folded)]
        )


def _write(database: Connection, rows: Sequence[_Row], gone: Sequence[bytes] = ()) -> None:
    """Replace and delete rows in one short transaction, so that another process can index meanwhile."""
    database.execute("BEGIN IMMEDIATE")
    for location in [*gone, *(row.source.location for row in rows)]:
        _delete(database, location)
    for row in rows:
        _insert(database, row)
    database.execute("COMMIT")


def _rows(sources: Sequence[_Source]) -> Iterator[_Row]:
    """Yield the row of each source. Many sources are shared out among several processes."""
    done = 0
    if len(sources) >= _WORTH_FORKING and can_fork():
        workers = min(usable_cores(), _MOST_WORKERS)
        shares = [ahead(map(_row_or_problem, sources[first::workers])) for first in range(workers)]
        with suppress(ChildFailedError):
            while done < len(sources):
                yield next(shares[done % workers])
                done += 1
    yield from map(_row_or_problem, sources[done:])


def _in_batches(sources: Sequence[_Source]) -> Iterator[list[_Row]]:
    batch: list[_Row] = []
    size = 0
    for done, row in enumerate(_rows(sources), 1):
        report_progress(f"Indexing {count(len(sources), 'session')}", done / len(sources))
        batch.append(row)
        size += len(row.text)
        if done == len(sources) or len(batch) >= _SESSIONS_PER_COMMIT or size >= _BYTES_PER_COMMIT:
            yield batch
            batch, size = [], 0


def refresh(database: Connection, live: Sequence[Session], since: float, *, with_live: bool = False) -> None:
    """Read the sessions that changed, and drop those that are gone.

    A file that was last written before `since` is left unread, and so are live sessions unless `with_live`.
    """
    versions = dict(database.execute("SELECT location, version FROM sessions"))
    running = {str(session.transcript) for session in live}
    running_ids = {session.id for session in live}
    outdated = []
    for client in clients.clients_in_use():
        for stored in client.all_stored():
            location = os.fsencode(f"{client.name} {stored.key} {stored.file}")
            indexed_version = versions.pop(location, None)
            is_live = stored.key in running_ids if stored.key else stored.file in running
            # A live session is read once more when it has ended, for what its subagents did meanwhile.
            version = f"{stored.version} {is_live} {stored.title!a}"
            if version != indexed_version and stored.modified >= since and (with_live or not is_live):
                outdated.append(_Source(client.name, stored, location, version))
    if versions:
        _write(database, [], gone=list(versions))
    for batch in _in_batches(outdated):
        _write(database, batch)


def has_unread(database: Connection, since: float) -> bool:
    """Return whether a transcript that was written after `since` could not be read."""
    query = "SELECT 1 FROM sessions WHERE problem IS NOT NULL AND updated >= ?"
    return database.execute(query, [since]).fetchone() is not None


def warn_of_unread(database: Connection) -> None:
    """Warn of the recent transcripts that could not be read. An old one would nag for ever."""
    query = "SELECT problem FROM sessions WHERE problem IS NOT NULL AND updated >= ? ORDER BY updated DESC"
    problems = [problem for (problem,) in database.execute(query, [time.time() - RECENT_SECONDS])]
    if problems:
        warn(f"Left out {count(len(problems), 'session')} that could not be read. {problems[0]}")


def entries_since(database: Connection, since: float) -> dict[int, Entry]:
    """Return the entries by their row's id, the newest first. Of a session's copies, the newest counts."""
    query = "SELECT id, entry FROM sessions CROSS JOIN entries USING (id) WHERE updated >= ?"
    entries = [(row_id, decode_entry(data)) for row_id, data in database.execute(query, [since])]
    newest: dict[tuple[str, str], tuple[int, Entry]] = {}
    for row_id, entry in sorted(entries, key=lambda row: row[1].updated, reverse=True):
        newest.setdefault(entry.key, (row_id, entry))
    return dict(newest.values())


def ended_since(database: Connection, live: Sequence[Session], since: float) -> dict[int, Entry]:
    """Bring the index up to date, and return the entries of the sessions that are not live."""
    refresh(database, live, since)
    running = {session.key for session in live}
    entries = entries_since(database, since)
    return {row_id: entry for row_id, entry in entries.items() if entry.key not in running}
