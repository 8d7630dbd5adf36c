"""The sessions that have ended, with what each left unfinished."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from sqlite3 import Connection

import msgspec

from sess.agents.client import Session
from sess.agents.folders import modified
from sess.agents.masking import secrets_of_one_session
from sess.base.errors import SessError
from sess.base.notices import report_progress, warn
from sess.history.entry import Entry
from sess.history.index import entries_since, warn_of_unread, with_database
from sess.history.lookup import Places
from sess.ledger.ownership.authors import is_same_commit, recorded_commits
from sess.ledger.past_session import PastSession, Standing, read_standing
from sess.repo.checkout import Checkout
from sess.repo.git import Git
from sess.repo.history import commits_by_path, unpushed_commits
from sess.repo.worktrees import read_checkouts

_CLOCK_SLACK = 2
_decode_standing = msgspec.msgpack.Decoder(tuple[str, Standing]).decode


def _real_changes(entry: Entry, root: Path) -> dict[str, float]:
    """Return the session's changes by their real paths. It may have spelt the root through a link."""
    if Path(entry.cwd or root).is_relative_to(root):
        return entry.changes
    return {str(Path(path).parent.resolve() / Path(path).name): at for path, at in entry.changes.items()}


def _uncommitted(root: Path, checkout: Checkout, entries: Mapping[int, Entry]) -> Iterator[tuple[int, str]]:
    """Yield each row with each of its dirty files, but for one that was committed and then changed again."""
    dirty = {f"{root}/{file.path}": file.path for file in checkout.dirty}
    changes = []
    for row_id, entry in entries.items():
        changes += [(at, row_id, path) for path, at in _real_changes(entry, root).items() if path in dirty]
    if not changes:
        return
    oldest = min(changed_at for changed_at, _, _ in changes)
    commits = commits_by_path(Git(root), {dirty[path] for _, _, path in changes}, oldest)
    for changed_at, row_id, path in changes:
        committed_at = max(commits.get(dirty[path], {}).values(), default=0)
        if committed_at < changed_at or modified(path) <= changed_at + _CLOCK_SLACK:
            yield row_id, path


def _unpushed(root: Path, entries: Mapping[int, Entry], places: Places) -> Iterator[tuple[int, int]]:
    """Yield each row with the number of its commits that no remote has."""
    made = {}
    for row_id, entry in entries.items():
        made[row_id] = list(entry.commits)
        if places.state_folders(entry):
            made[row_id] += recorded_commits(places.store(entry), entry.session)
    times = [commit.started for commits in made.values() for commit in commits]
    unpushed = unpushed_commits(Git(root), min(times)) if times else []
    for row_id, commits in made.items():
        yield row_id, sum(any(is_same_commit(commit, own) for own in commits) for commit in unpushed)


def _standings(
    database: Connection, entries: Mapping[int, Entry], uncommitted: Mapping[int, list[str]], places: Places
) -> dict[int, Standing]:
    """Return each session's standing. It is cached until its notes, marks or uncommitted files change."""
    standings = {}
    fresh = []
    for done, (row_id, entry) in enumerate(entries.items()):
        state_times = [os.stat(folder).st_mtime_ns for folder in places.state_folders(entry)]
        version = ascii((entry.id, entry.updated, state_times, uncommitted[row_id]))
        query = "SELECT standing FROM sessions WHERE id = ? AND standing IS NOT NULL"
        cached = dict(_decode_standing(data) for (data,) in database.execute(query, [row_id]))
        if version in cached:
            standings[row_id] = cached[version]
            continue
        report_progress("Reading the ended sessions", done / len(entries))
        try:
            with secrets_of_one_session():
                standings[row_id] = read_standing(places.store(entry), entry.session, uncommitted[row_id])
            fresh.append((msgspec.msgpack.encode((version, standings[row_id])), row_id))
        except SessError as error:
            warn(f"Left out the session {entry.title}: {error}")
    if fresh:
        database.execute("BEGIN IMMEDIATE")
        database.executemany("UPDATE sessions SET standing = ? WHERE id = ?", fresh)
        database.execute("COMMIT")
    return standings


def _past_sessions(database: Connection, entries: Mapping[int, Entry], places: Places) -> list[PastSession]:
    """Return what each session left. git is asked once for each worktree."""
    roots = {row_id: places.worktree(entry) for row_id, entry in entries.items()}
    by_root: dict[Path, dict[int, Entry]] = defaultdict(dict)
    for row_id, root in roots.items():
        if root:
            by_root[root][row_id] = entries[row_id]
    unpushed = dict.fromkeys(entries, 0)
    for root, its_entries in by_root.items():
        unpushed.update(_unpushed(root, its_entries, places))
    uncommitted = defaultdict(list)
    edited = {root for row_id, root in roots.items() if root and entries[row_id].changes}
    for root, checkout in read_checkouts(edited).items():
        for row_id, path in _uncommitted(root, checkout, by_root[root]):
            uncommitted[row_id].append(path)
    sessions = []
    for row_id, standing in _standings(database, entries, uncommitted, places).items():
        entry = entries[row_id]
        past = PastSession(entry.session, entry.title, roots[row_id], entry.branch, standing)
        sessions.append(past._replace(uncommitted=len(uncommitted[row_id]), unpushed=unpushed[row_id]))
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
        places = Places(within)
        wanted = {}
        for row_id, entry in places.relocated(entries_since(database, live, since)).items():
            if places.is_in_scope(entry) and keep(entry) and not places.is_helper(entry):
                wanted[row_id] = entry
        warn_of_unread(database)
        return _past_sessions(database, wanted, places)

    return with_database(read)
