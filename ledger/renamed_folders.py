"""Recognising a project folder that was renamed, while its sessions' records keep the old paths."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from sess.agents.folders import modified, names_in
from sess.base.errors import SessError
from sess.base.paths import state_folder
from sess.base.state import Store
from sess.repo.checkout import dirty_among, worktree_root
from sess.repo.git import Git
from sess.repo.history import commits_by_path

_DOCUMENT = "renamed-folders"
_FILES_TRIED = 5
_WRITTEN_WITHIN = (-2, 1)  # Seconds from the record of a change to the file's own time.


def known_renames() -> Mapping[str, str]:
    """Return the new path of each folder that is known to have been renamed, by its old path."""
    return _load_renames(state_folder())


@cache
def _load_renames(_state_folder: str) -> Mapping[str, str]:
    renames = Store().load(_DOCUMENT)
    return {old: new for old, new in renames.items() if not os.path.exists(old) and os.path.isdir(new)}


def after_renames(path: str, renames: Mapping[str, str]) -> str:
    """Return the path that a file or folder has now."""
    for old, new in renames.items():
        if path == old or path.startswith(f"{old}/"):
            return new + path.removeprefix(old)
    return path


def _is_the_changed_file(path: str, changed_at: float) -> bool:
    """A rename keeps a file's time, which a copy or a checkout does not. git must know of a change too."""
    earliest, latest = _WRITTEN_WITHIN
    if not earliest <= modified(path) - changed_at <= latest:
        return False
    root = worktree_root(Path(path).parent)
    if root is None:
        return False
    relative = os.path.relpath(os.path.realpath(path), root)
    if dirty_among(Git(root), [relative]):
        return True
    commits = commits_by_path(Git(root), [relative], changed_at).get(relative, {})
    return any(at > changed_at for at in commits.values())


def find_rename(gone: Path, changes: Mapping[str, float], here: Path | None) -> bool:
    """Return whether a session's missing folder is found `here` or beside where it was. If so, remember it.

    `changes` says when the session last changed each file. One of them must be there as it left it.
    """
    missing = [folder for folder in (gone, *gone.parents) if not os.path.exists(folder)]
    if not missing or len(missing[-1].parents) < 2:  # Nothing of its path is here: it is another machine's.
        return False
    old, parent = str(missing[-1]), missing[-1].parent
    newest = sorted(changes, key=changes.__getitem__, reverse=True)
    paths = [path for path in newest if path.startswith(f"{old}/")][:_FILES_TRIED]
    candidates = [str(here)] if here else []
    candidates += [f"{parent}/{name}" for name in names_in(parent)]
    for new in candidates:
        if any(_is_the_changed_file(f"{new}{path.removeprefix(old)}", changes[path]) for path in paths):
            with suppress(SessError), Store().editing(_DOCUMENT) as renames:
                renames[old] = os.path.realpath(new)
            _load_renames.cache_clear()
            return True
    return False
