"""Where indexed sessions belong on this machine today, and finding them by worktree or by title."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from sess.agents.client import Session
from sess.agents.clients import stored_sessions
from sess.agents.folders import is_within
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.base.state import Store
from sess.history.entry import Entry
from sess.history.index import entries_since, problems_since, with_database
from sess.ledger.model import session_document
from sess.ledger.select_session import left_a_record, title_matches
from sess.ledger.session_place import find_rename, worktree_among
from sess.ledger.workspace import after_renames, known_renames, store_for
from sess.repo.checkout import clone_of, is_worktree, worktree_root
from sess.repo.git import Git
from sess.repo.quick_status import find_worktree


def _is_worktree(root: Path) -> bool:
    """Return `is_worktree`, without running git for an ordinary clone or a linked worktree."""
    return os.path.isfile(root / ".git/index") or clone_of(root) != root / ".git" or is_worktree(root)


def _is_bare(root: Path) -> bool:
    """Return whether a `.git` leads to a bare repository. One that git cannot read is not known to be."""
    return not _is_worktree(root) and Git(root).maybe("rev-parse", "--is-bare-repository") == "true"


class Places:
    """Finds the folder, worktree and private state of many sessions. Each folder is looked at only once."""

    def __init__(self, here: Path | None = None) -> None:
        self._here = here  # The root of the worktree that the command runs in.
        self._exists = cache(os.path.isdir)
        self._root_of = cache(worktree_root)
        self._is_worktree = cache(_is_worktree)
        self._is_bare = cache(_is_bare)
        self._clone_of = cache(clone_of)
        self._store_in = cache(lambda root: store_for(Path(root)) if root else Store())
        self._locations = cache(Store.locations)
        self._root_above = cache(find_worktree)

    def relocated(self, entries: Sequence[Entry]) -> list[Entry]:
        """Return the entries with the paths of today. A folder that is gone is looked for here and nearby."""
        for entry in entries:
            if entry.cwd and not self._exists(after_renames(entry.cwd, known_renames())):
                find_rename(Path(entry.cwd), entry.changes, self._here)
        renames = known_renames()
        if not renames:
            return list(entries)
        moved = []
        for entry in entries:
            changes = {after_renames(path, renames): at for path, at in entry.changes.items()}
            moved.append(replace(entry, cwd=after_renames(entry.cwd or "", renames), changes=changes))
        return moved

    def worktree(self, entry: Entry) -> Path | None:
        """Return the root of the worktree that the session worked in, or None if it is not here."""
        folder = Path(entry.cwd) if entry.cwd else None
        return worktree_among(
            folder, entry.changes, self._here, root_of=self._root_of, is_worktree=self._is_worktree
        )

    def worktrees_changed(self, entry: Entry) -> set[Path]:
        """Return each worktree that may hold uncommitted files or unpushed commits of the session.

        A repository that holds its client's own files, as one of dotfiles does, counts only if it ran there.
        """
        roots = set(map(self._root_above, map(os.path.dirname, entry.changes)))
        changed = {Path(root) for root in roots if root and not entry.transcript.startswith(f"{root}/")}
        own_root = self._root_above(entry.cwd or "")
        may_have_committed = entry.commits or self.state_folders(entry)  # A close commits for it.
        if own_root and (own_root in roots or may_have_committed):
            changed.add(Path(own_root))
        return {root for root in changed if not self._is_bare(root)}

    def is_in_scope(self, entry: Entry) -> bool:
        """Return whether the session worked in this repository. Without one, every session is in scope."""
        if self._here is None:
            return True
        root = self.worktree(entry)
        return root is not None and self._clone_of(root) == self._clone_of(self._here)

    def store(self, entry: Entry) -> Store:
        """Return the private state as the session saw it."""
        return self._store_in(self._root_above(entry.cwd or ""))

    def state_folders(self, entry: Entry) -> list[Path]:
        """Return the folders in which `sess` keeps notes and marks for the session. Most have none."""
        return self._locations(self.store(entry), session_document(entry.agent, entry.id, ""))

    def is_helper(self, entry: Entry) -> bool:
        """Return whether it is a script's headless run that left no changed file, note or handover."""
        if not entry.headless or entry.changes:
            return False
        return not (self.state_folders(entry) and left_a_record(self.store(entry), entry.session))


def sessions_in(live: Sequence[Session], root: Path, since: float) -> list[Session]:
    """Return the sessions that ended after `since`, and that ran in a worktree or changed its files."""
    entries, problems = with_database(
        lambda index: (entries_since(index, live, since), problems_since(index, since))
    )
    is_inside = cache(lambda folder: is_within(Path(folder), root))
    sessions = []
    for entry in Places(root).relocated(entries):
        folders = {entry.cwd, *map(os.path.dirname, entry.changes)}
        if any(is_inside(folder) for folder in folders if folder):
            sessions.append(entry.session)
    if problems:  # The work of a session that cannot be read must not pass for the person's.
        for session in stored_sessions(root, since):
            try:
                read_digest(session, quiet=True)
            except SessError:
                sessions.append(session)
    return sessions


def sessions_titled(live: Sequence[Session], phrase: str) -> list[Session]:
    """Return the ended sessions whose title holds the phrase, named by their titles and the newest first.

    A script's helper runs count only where nothing else fits.
    """
    entries = with_database(lambda index: entries_since(index, live, 0))
    fitting = [entry for entry in entries if title_matches(entry.title, phrase)]
    places = Places()
    real = [entry for entry in fitting if not places.is_helper(entry)]
    return [entry.titled_session for entry in real or fitting]
