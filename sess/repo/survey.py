"""Reading many worktrees at once."""

import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sess.base.errors import SessError
from sess.base.notices import report_progress, warn
from sess.repo.checkout import Checkout, read_checkout, worktree_root
from sess.repo.git import Git

_AT_ONCE = 8


def clone_of(root: Path) -> Path:
    """Return the git folder that the worktrees of one clone share, found without running git."""
    try:
        git_dir = root / os.fsdecode((root / ".git").read_bytes()).removeprefix("gitdir:").strip()
        return (git_dir / os.fsdecode((git_dir / "commondir").read_bytes()).strip()).resolve()
    except (OSError, ValueError):
        return root / ".git"


def repository_name(folder: Path | None) -> str | None:
    """Return the name of the repository that holds a folder, which all of its worktrees share."""
    root = worktree_root(folder) if folder else None
    if root is None:
        return folder.name if folder else None
    git_folder = clone_of(root)
    if git_folder.name.startswith("."):
        return git_folder.parent.name
    return git_folder.name.removesuffix(".git")


def _checkout(root: Path) -> Checkout | None:
    try:
        return read_checkout(Git(root))
    except SessError as error:
        warn(f"{root}: {error.message}")
        return None


def read_checkouts(roots: Collection[Path]) -> dict[Path, Checkout]:
    """Return each worktree's checkout. One that git cannot read is left out, with a warning."""
    found = {}
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for done, (root, checkout) in enumerate(zip(roots, pool.map(_checkout, roots), strict=True)):
            report_progress("Reading worktrees", done / len(roots))
            if checkout:
                found[root] = checkout
    return found
