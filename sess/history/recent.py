"""The sessions that have ended, with what each left unfinished."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from sqlite3 import Connection

import msgspec

from sess.agents.client import Session
from sess.agents.folders import modified
from sess.agents.masking import secrets_of_one_session
from sess.base.errors import SessError
from sess.base.notices import report_progress, warn
from sess.history.entry import Entry, Key
from sess.history.index import entries_since, warn_of_unread, with_database
from sess.history.lookup import Places
from sess.ledger.ownership.authors import is_same_commit, recorded_commits
from sess.ledger.past_session import PastSession, Standing, read_standing
from sess.repo.checkout import Checkout
from sess.repo.git import Git
from sess.repo.history import commits_by_path, unpushed_commits
from sess.repo.worktrees import read_checkouts

_CLOCK_SLACK = 2
_UNREADABLE = "Unknown: git cannot read its worktree"
_decode_standing = msgspec.msgpack.Decoder(tuple[str, Standing]).decode


def _real_changes(entry: Entry, root: Path) -> dict[str, float]:
    """Return the session's changes by their real paths. It may have spelt the root through a link."""
    if Path(entry.cwd or root).is_relative_to(root):
        return entry.changes
    return {str(Path(path).parent.resolve() / Path(path).name): at for path, at in entry.changes.items()}


def _uncommitted(root: Path, checkout: Checkout, entries: Sequence[Entry]) -> dict[Key, list[str]]:
    """Return each session's dirty files, but for one that was committed and then changed again."""
    dirty = {f"{root}/{file.path}": file.path for file in checkout.dirty}
    changes = []
    for entry in entries:
        changes += [(at, entry.key, path) for path, at in _real_changes(entry, root).items() if path in dirty]
    if not changes:
        return {}
    oldest = min(changed_at for changed_at, _, _ in changes)
    commits = commits_by_path(Git(root), {dirty[path] for _, _, path in changes}, oldest)
    files = defaultdict(list)
    for changed_at, key, path in changes:
        committed_at = max(commits.get(dirty[path], {}).values(), default=0)
        if committed_at < changed_at or modified(path) <= changed_at + _CLOCK_SLACK:
            files[key].append(path)
    return files


def _unpushed(root: Path, entries: Sequence[Entry], places: Places) -> Counter[Key]:
    """Return, for each session, the number of its commits that no remote has."""
    made = {}
    for entry in entries:
        made[entry.key] = list(entry.commits)
        if places.state_folders(entry):
            made[entry.key] += recorded_commits(places.store(entry), entry.session)
    times = [commit.started for commits in made.values() for commit in commits]
    counts: Counter[Key] = Counter()
    if times:
        for commit in unpushed_commits(Git(root), min(times)):
            counts.update(key for key in made if any(is_same_commit(commit, own) for own in made[key]))
    return counts


def _with_standings(
    database: Connection, entries: Sequence[Entry], uncommitted: Mapping[Key, list[str]], places: Places
) -> list[tuple[Entry, Standing]]:
    """Return each entry with its standing, which is cached until its notes, marks or dirty files change."""
    found = []
    fresh = []
    for done, entry in enumerate(entries):
        files = uncommitted.get(entry.key, [])
        state_times = [os.stat(folder).st_mtime_ns for folder in places.state_folders(entry)]
        version = ascii((entry.updated, state_times, files))
        query = "SELECT standing FROM sessions WHERE location = ? AND standing IS NOT NULL"
        cached = dict(_decode_standing(data) for (data,) in database.execute(query, [entry.location]))
        if version in cached:
            found.append((entry, cached[version]))
            continue
        report_progress("Reading the ended sessions", done / len(entries))
        try:
            with secrets_of_one_session():
                standing = read_standing(places.store(entry), entry.session, files)
        except SessError as error:
            warn(f"Left out the session {entry.title}: {error}")
            continue
        fresh.append((msgspec.msgpack.encode((version, standing)), entry.location))
        found.append((entry, standing))
    if fresh:
        database.execute("BEGIN IMMEDIATE")
        database.executemany("UPDATE sessions SET standing = ? WHERE location = ?", fresh)
        database.execute("COMMIT")
    return found


def _past_sessions(database: Connection, entries: Sequence[Entry], places: Places) -> list[PastSession]:
    """Return what each session left. git is asked once for each worktree."""
    roots = {entry.key: places.worktree(entry) for entry in entries}
    by_root = defaultdict(list)
    edited_roots = set()
    for entry in entries:
        if root := roots[entry.key]:
            by_root[root].append(entry)
            if entry.changes:
                edited_roots.add(root)
    unpushed: Counter[Key] = Counter()
    for root, its_entries in by_root.items():
        unpushed.update(_unpushed(root, its_entries, places))
    uncommitted: dict[Key, list[str]] = {}
    checkouts = read_checkouts(edited_roots)
    for root, checkout in checkouts.items():
        uncommitted |= _uncommitted(root, checkout, by_root[root])
    unreadable_roots = edited_roots - checkouts.keys()
    sessions = []
    for entry, standing in _with_standings(database, entries, uncommitted, places):
        root, files = roots[entry.key], uncommitted.get(entry.key, [])
        if entry.changes and root in unreadable_roots:  # Its files may be uncommitted, so it is not done.
            standing = msgspec.structs.replace(standing, open_work=standing.open_work or _UNREADABLE)
        past = PastSession(entry.session, entry.title, root, entry.branch, standing)
        sessions.append(past._replace(uncommitted=len(files), unpushed=unpushed[entry.key]))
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
        wanted = []
        for entry in places.relocated(entries_since(database, live, since)):
            if places.is_in_scope(entry) and keep(entry) and not places.is_helper(entry):
                wanted.append(entry)
        warn_of_unread(database)
        return _past_sessions(database, wanted, places)

    return with_database(read)
