"""Which worktree a session works in, also after its folder was renamed."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from sess.agents.client import Session
from sess.agents.digest import Digest
from sess.agents.folders import modified, names_in
from sess.agents.reading import read_digest
from sess.base.files import is_same_folder
from sess.ledger.workspace import after_renames, known_renames, remember_rename
from sess.repo import checkout
from sess.repo.checkout import dirty_among, worktree_root
from sess.repo.git import Git
from sess.repo.history import commits_by_path

_FILES_TRIED = 5


def change_times(digest: Digest) -> dict[str, float]:
    """Return when the session last changed each file, by absolute path."""
    return {path: touches[-1].at for path, touches in digest.files.items() if touches}


def _is_the_changed_file(path: str, changed_at: float) -> bool:
    """A rename keeps a file's time, which a copy or a checkout does not. git must know of a change too."""
    if not changed_at - 2 <= modified(path) <= changed_at + 1:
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
            remember_rename(old, os.path.realpath(new))
            return True
    return False


def current_folder(session: Session, here: Path | None = None) -> Path | None:
    """Return the session's folder as it is named now. One that is gone is looked for `here` and nearby."""
    if session.cwd is None or os.path.isdir(session.cwd):
        return session.cwd
    if not os.path.isdir(after_renames(str(session.cwd), known_renames())):
        find_rename(session.cwd, change_times(read_digest(session, quiet=True)), here)
    return Path(after_renames(str(session.cwd), known_renames()))


def works_in(session: Session, root: Path) -> bool:
    """Return whether the session's folder is in the worktree at `root`."""
    own_root = worktree_root(session.cwd) if session.cwd else None
    return own_root is not None and is_same_folder(own_root, root)


def worktree_among(
    folder: Path | None,
    changes: Mapping[str, float],
    current: Path | None,
    *,
    root_of: Callable[[Path], Path | None] = worktree_root,
    is_worktree: Callable[[Path], bool] = checkout.is_worktree,
) -> Path | None:
    """Return the root of the worktree of a session that ran in `folder`, or None if it has none here.

    A session that started outside any worktree works where it changed files. If that is in several,
    `current` comes first, and then the one that it changed last. The two functions may be cached ones.
    """
    if folder is None:
        return None
    own_root = root_of(folder)
    if own_root and own_root == current:
        return current
    if own_root is None and not os.path.isdir(folder):
        # A session that started in a subfolder since deleted is still this worktree's.
        return current if current and folder.is_relative_to(current) else None
    if own_root and is_worktree(own_root):
        return own_root
    changed = [root_of(Path(path).parent) for path in sorted(changes, key=changes.__getitem__)]
    roots = [root for root in changed if root and root != own_root]
    if current in roots:
        return current
    return roots[-1] if roots else None


def worktree_of(session: Session, current: Path | None) -> Path | None:
    """Return the root of the worktree that a session works in, or None if it has none on this machine."""
    if current and works_in(session, current):
        return current
    folder = current_folder(session, current)
    return worktree_among(folder, change_times(read_digest(session, quiet=True)), current)
