"""Where indexed sessions belong on this machine today. Folders come and go, so the index does not say."""

import os
from functools import cache
from pathlib import Path

from sess.agents.client import Session
from sess.agents.folders import is_within, names_in
from sess.base.state import Store
from sess.history.entry import Entry
from sess.ledger.model import session_document
from sess.ledger.select_session import left_a_record
from sess.ledger.session_place import find_rename, worktree_among
from sess.ledger.workspace import after_renames, known_renames, store_for
from sess.repo.checkout import clone_of, is_worktree, repository_name, worktree_root


def _is_worktree(root: Path) -> bool:
    """Return `is_worktree`, without running git for an ordinary clone or a linked worktree."""
    return os.path.isfile(root / ".git/index") or clone_of(root) != root / ".git" or is_worktree(root)


def _session_folders(store: Store) -> dict[str, list[Path]]:
    folders: dict[str, list[Path]] = {}
    for location in store.locations("sessions"):
        for name in names_in(location):
            folders.setdefault(f"sessions/{name}/", []).append(location)
    return folders


class Places:
    """Answers for many sessions at once. Most share a few folders, so each is looked at once."""

    def __init__(self, here: Path | None = None) -> None:
        self._here = here  # The root of the worktree that the command runs in.
        self._renames = known_renames()
        self._exists = cache(os.path.isdir)
        self._path = cache(Path)
        self._root_of = cache(worktree_root)
        self._is_worktree = cache(_is_worktree)
        self._clone_of = cache(clone_of)
        self._is_within = cache(is_within)
        self._store_for = cache(store_for)
        self._session_folders = cache(_session_folders)
        self._home_store = Store()
        self.repository_name = cache(repository_name)

    def notice_rename(self, entry: Entry) -> None:
        """If the session's folder is gone, look for it here and beside where it was."""
        folder = self.folder(entry)
        if folder is None or self._exists(folder):
            return
        if find_rename(Path(entry.cwd or ""), entry.changes, self._here):
            self._renames = known_renames()

    def _now_at(self, path: str) -> str:
        return after_renames(path, self._renames)

    def folder(self, entry: Entry) -> Path | None:
        """Return the folder that the session ran in, under the name that it has now."""
        return self._path(self._now_at(entry.cwd)) if entry.cwd else None

    def session(self, entry: Entry) -> Session:
        return entry.session._replace(cwd=self.folder(entry))

    def changes(self, entry: Entry) -> dict[str, float]:
        """Return when the session last changed each file, by the path that the file has now."""
        return {self._now_at(path): at for path, at in entry.changes.items()}

    def worktree(self, entry: Entry) -> Path | None:
        """Return the root of the worktree that the session worked in, or None if it is not here."""
        return worktree_among(
            self.folder(entry),
            self.changes(entry),
            self._here,
            root_of=self._root_of,
            is_worktree=self._is_worktree,
        )

    def is_in_this_repository(self, entry: Entry) -> bool:
        root = self.worktree(entry)
        return (
            root is not None and self._here is not None and self._clone_of(root) == self._clone_of(self._here)
        )

    def reaches_into(self, entry: Entry, root: Path) -> bool:
        """Return whether the session ran in a worktree, or changed a file in it from outside."""
        folder = self.folder(entry)
        if folder and self._is_within(folder, root):
            return True
        folders = {os.path.dirname(path) for path in self.changes(entry)}
        return any(self._is_within(self._path(changed), root) for changed in folders)

    def store(self, entry: Entry) -> Store:
        """Return the private state as the session saw it."""
        folder = self.folder(entry)
        root = self._root_of(folder) if folder else None
        return self._store_for(root) if root else self._home_store

    def state_folders(self, entry: Entry) -> list[Path]:
        """Return the folders in which `sess` keeps notes and marks for the session. Most have none."""
        name = session_document(entry.agent, entry.id, "")
        locations = self._session_folders(self.store(entry)).get(name, [])
        return [location.parent / name for location in locations]

    def is_helper(self, entry: Entry) -> bool:
        """Return whether it is a script's headless run that left no changed file, note or handover."""
        if not entry.headless or entry.changes:
            return False
        return not self.state_folders(entry) or not left_a_record(self.store(entry), entry.session)
