"""The sessions that have ended, with what each left unfinished."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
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


def _uncommitted(root: Path, checkout: Checkout, entries: Sequence[Entry]) -> Iterator[tuple[Key, str]]:
    """Yield each session with each of its dirty files, but for one that was committed and changed again."""
    dirty = {file.path for file in checkout.dirty}
    real_folder = cache(os.path.realpath)  # A session may have spelt the root through a link.
    changes = []
    for entry in entries:
        for path, changed_at in entry.changes.items():
            folder, name = os.path.split(path)
            in_git = f"{real_folder(folder)}/{name}".removeprefix(f"{root}/")
            if in_git in dirty:
                changes.append((changed_at, entry.key, path, in_git))
    if not changes:
        return
    oldest = min(changed_at for changed_at, *_ in changes)
    commits = commits_by_path(Git(root), {in_git for *_, in_git in changes}, oldest)
    for changed_at, key, path, in_git in changes:
        committed_at = max(commits.get(in_git, {}).values(), default=0)
        if committed_at < changed_at or modified(path) <= changed_at + _CLOCK_SLACK:
            yield key, path


def _unpushed(root: Path, entries: Sequence[Entry], places: Places) -> Iterator[tuple[Key, str]]:
    """Yield each session with the id of each of its commits that no remote has."""
    made = []
    for entry in entries:
        recorded = recorded_commits(places.store(entry), entry.session) if places.state_folders(entry) else []
        made += [(entry.key, commit) for commit in (*entry.commits, *recorded)]
    if made:
        for commit in unpushed_commits(Git(root), min(own.started for _, own in made)):
            yield from ((key, commit.id) for key, own in made if is_same_commit(commit, own))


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
    by_root = defaultdict(list)
    for entry in entries:
        for root in places.worktrees_changed(entry):
            by_root[root].append(entry)
    uncommitted, unpushed = defaultdict(list), defaultdict(set)
    checkouts = read_checkouts(by_root)
    for root, checkout in checkouts.items():
        for key, path in _uncommitted(root, checkout, by_root[root]):
            uncommitted[key].append(path)
        for key, commit_id in _unpushed(root, by_root[root], places):
            unpushed[key].add(commit_id)
    unreadable = by_root.keys() - checkouts.keys()
    unknown = {entry.key for root in unreadable for entry in by_root[root]}
    sessions = []
    for entry, standing in _with_standings(database, entries, uncommitted, places):
        if entry.key in unknown:  # Its work may be uncommitted or unpushed, so it is not done.
            standing = msgspec.structs.replace(standing, open_work=standing.open_work or _UNREADABLE)
        worktree = places.worktree(entry)
        if worktree in unreadable:
            worktree = None
        left = len(uncommitted[entry.key]), len(unpushed[entry.key])
        sessions.append(PastSession(entry.session, entry.title, worktree, entry.branch, standing, *left))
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
