"""The sessions that have ended, with what each left unfinished."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from sqlite3 import Connection

import msgspec

from sess.agents.client import Session
from sess.agents.masking import secrets_of_one_session
from sess.base.errors import SessError
from sess.base.notices import report_progress, warn
from sess.history.database import with_database
from sess.history.entry import Entry
from sess.history.index import ended_since, warn_of_unread
from sess.history.leftovers import Leftovers, Work, read_leftovers
from sess.history.places import Places
from sess.ledger.ownership.authors import recorded_commits
from sess.ledger.past_session import PastSession, Standing, read_standing

_decode_standing = msgspec.msgpack.Decoder(Standing).decode


def _work_of(entry: Entry, root: Path, places: Places) -> Work:
    changes = places.changes(entry)
    folder = places.folder(entry)
    if folder and changes and not folder.is_relative_to(root):  # It may have spelt the root through a link.
        changes = {
            f"{os.path.realpath(os.path.dirname(path))}/{os.path.basename(path)}": at
            for path, at in changes.items()
        }
    made_for_it = recorded_commits(places.store(entry), entry.session) if places.state_folders(entry) else []
    return Work(root, changes, [*entry.commits, *made_for_it])


def _standings(
    database: Connection, entries: Mapping[int, Entry], leftovers: Mapping[int, Leftovers], places: Places
) -> dict[int, Standing]:
    """Return each session's standing. It is cached until its notes, marks or uncommitted files change."""
    standings = {}
    fresh = []
    for done, (row_id, entry) in enumerate(entries.items()):
        uncommitted = leftovers.get(row_id, Leftovers()).uncommitted
        state_times = [folder.stat().st_mtime_ns for folder in places.state_folders(entry)]
        version = ascii((entry.id, entry.updated, state_times, uncommitted))
        query = "SELECT standing FROM standings WHERE id = ? AND version = ?"
        cached = database.execute(query, [row_id, version]).fetchone()
        if cached:
            standings[row_id] = _decode_standing(cached[0])
            continue
        report_progress("Reading the ended sessions", done / len(entries))
        try:
            with secrets_of_one_session():
                standings[row_id] = read_standing(places.store(entry), entry.session, uncommitted)
        except SessError as error:
            warn(f"Left out the session {entry.title}: {error}")
            continue
        fresh.append((row_id, version, msgspec.msgpack.encode(standings[row_id])))
    if fresh:
        database.execute("BEGIN IMMEDIATE")
        database.executemany("REPLACE INTO standings VALUES (?, ?, ?)", fresh)
        database.execute("COMMIT")
    return standings


def _past_sessions(database: Connection, entries: Mapping[int, Entry], places: Places) -> list[PastSession]:
    roots = {row_id: places.worktree(entry) for row_id, entry in entries.items()}
    works = {row_id: _work_of(entries[row_id], root, places) for row_id, root in roots.items() if root}
    leftovers = read_leftovers(works)
    sessions = []
    for row_id, standing in _standings(database, entries, leftovers, places).items():
        entry, left = entries[row_id], leftovers.get(row_id, Leftovers())
        sessions.append(
            PastSession(
                session=places.session(entry),
                title=entry.title,
                worktree=roots[row_id],
                repository=places.repository_name(roots[row_id] or places.folder(entry)),
                branch=entry.branch,
                standing=standing,
                uncommitted=len(left.uncommitted),
                unpushed=left.unpushed,
            )
        )
    return sessions


def past_sessions(
    live: Sequence[Session],
    since: float,
    *,
    within: Path | None = None,
    keep: Callable[[Entry], bool] = lambda entry: True,
) -> list[PastSession]:
    """Return the ended sessions that were active after `since`, the newest first, without helper runs.

    `within` keeps to the repository of that worktree, and `keep` to the entries that it accepts.
    """

    def read(database: Connection) -> list[PastSession]:
        entries = ended_since(database, live, since)
        warn_of_unread(database)
        places = Places(within)
        for entry in entries.values():
            places.notice_rename(entry)
        wanted = {}
        for row_id, entry in entries.items():
            is_in_scope = within is None or places.is_in_this_repository(entry)
            if is_in_scope and keep(entry) and not places.is_helper(entry):
                wanted[row_id] = entry
        return _past_sessions(database, wanted, places)

    return with_database(read)
