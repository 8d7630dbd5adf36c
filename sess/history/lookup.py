"""The index's answers to the two questions that `ledger` asks about ended sessions."""

from collections.abc import Sequence
from pathlib import Path
from sqlite3 import Connection

from sess.agents import clients
from sess.agents.client import Session
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.history.database import with_database
from sess.history.entry import Entry
from sess.history.index import decode_entry, ended_since, has_unread, refresh
from sess.history.places import Places
from sess.ledger.select_session import title_matches


def _is_unreadable(session: Session) -> bool:
    try:
        read_digest(session, quiet=True)
    except SessError:
        return True
    return False


def sessions_in(live: Sequence[Session], root: Path, since: float) -> list[Session]:
    """Return the sessions that ended after `since`, and that ran in a worktree or changed its files."""
    entries, is_incomplete = with_database(
        lambda database: (ended_since(database, live, since), has_unread(database, since))
    )
    places = Places(root)
    for entry in entries.values():
        places.notice_rename(entry)
    sessions = [places.session(entry) for entry in entries.values() if places.reaches_into(entry, root)]
    if is_incomplete:  # The work of a session that cannot be read must not pass for the person's.
        sessions += filter(_is_unreadable, clients.stored_sessions(root, since))
    return sessions


def sessions_titled(live: Sequence[Session], phrase: str) -> list[Session]:
    """Return the sessions whose title holds the phrase, named by their titles and the newest first.

    A script's helper runs count only where nothing else fits.
    """

    def matching_entries(database: Connection) -> list[Entry]:
        refresh(database, live, 0)
        database.create_function("fits", 1, lambda title: title_matches(title, phrase))
        query = "SELECT entry FROM sessions JOIN entries USING (id) WHERE fits(title) ORDER BY updated DESC"
        return [decode_entry(entry) for (entry,) in database.execute(query)]

    places = Places()
    entries = with_database(matching_entries)
    real = [entry for entry in entries if not places.is_helper(entry)]
    return [entry.session._replace(name=entry.title) for entry in real or entries]
