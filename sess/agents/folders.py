"""Looking into a client's folders, where a file may come or go at any moment."""

import os
from pathlib import Path

from sess.base.files import is_same_folder


def names_in(folder: str | Path) -> list[str]:
    """Return the names in a folder in order, or none if it cannot be read."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def modified(path: str | Path) -> float:
    """Return when a file last changed, or 0 if it is gone."""
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0


def size_of(path: str) -> int:
    """Return a file's size, or 0 if it is gone."""
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def is_within(folder: Path, worktree: Path) -> bool:
    """Return whether a folder is a worktree or lies below it, however the file system lets it be spelled."""
    real = Path(os.path.realpath(folder))
    if real.is_relative_to(worktree):
        return True
    return is_same_folder(Path(*real.parts[: len(worktree.parts)]), worktree)
