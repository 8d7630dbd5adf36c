"""The worktrees of a repository: listing, reading and removing them."""

import os
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from sess.base.errors import SessError
from sess.base.notices import report_progress, warn
from sess.base.text import listing
from sess.repo.branches import HEADS
from sess.repo.checkout import Checkout, locate, operation_in, read_checkout
from sess.repo.git import Git, unless_zero

_AT_ONCE = 8


class Worktree(Struct, frozen=True):
    path: Path
    branch: str | None
    head: str | None
    locked: bool
    missing: bool  # Its folder is gone, but git still counts its branch as checked out.


def list_worktrees(git: Git) -> list[Worktree]:
    """Return the worktrees, the main one first. A bare repository's own entry is left out."""
    worktrees = []
    for block in git.out("worktree", "list", "--porcelain", "-z").split("\0\0"):
        fields = {}
        for line in block.split("\0"):
            name, _, value = line.partition(" ")
            fields[name] = value
        if "worktree" in fields and "bare" not in fields:
            worktree = Worktree(
                path=Path(fields["worktree"]),
                branch=fields.get("branch", "").removeprefix(HEADS) or None,
                head=unless_zero(fields.get("HEAD", "")),
                locked="locked" in fields,
                missing="prunable" in fields,
            )
            worktrees.append(worktree)
    return worktrees


def checked_out_in(git: Git, branch: str) -> Path | None:
    """Return the worktree that has this branch checked out, if any has."""
    return next((worktree.path for worktree in list_worktrees(git) if worktree.branch == branch), None)


def _checkout(root: Path) -> Checkout | None:
    try:
        return read_checkout(Git(root))
    except SessError as error:
        warn(f"{root}: {error.message}")
        return None


def read_checkouts(roots: Collection[Path]) -> dict[Path, Checkout]:
    """Return each worktree's checkout. One that git cannot read is left out, with a warning."""
    from concurrent.futures import ThreadPoolExecutor  # `status` needs none of its imports.

    found = {}
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for done, (root, checkout) in enumerate(zip(roots, pool.map(_checkout, roots), strict=True)):
            report_progress("Reading worktrees", done / len(roots))
            if checkout:
                found[root] = checkout
    return found


def removal_obstacle(worktree: Worktree) -> str | None:
    """Return what removing the worktree would lose or disturb, as a phrase that follows "it"."""
    if worktree.locked:
        return "is locked"
    if not os.path.lexists(worktree.path):
        return None
    git = Git(worktree.path)
    status = git.maybe("status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "-uall")
    if worktree.missing or status is None:
        return "cannot be read by git"
    if operation := operation_in(locate(worktree.path).git_dir):
        return f"has a {operation} under way"
    entries = [entry for entry in status.split("\0") if entry]
    if dirty := [entry[3:] for entry in entries if not entry.startswith("!!")]:
        return f"is dirty ({listing(dirty)})"
    if entries:
        return f"holds ignored files ({listing([entry[3:] for entry in entries])})"
    return _unseen_by_status(worktree.path)


def _unseen_by_status(folder: Path) -> str | None:
    """Name a submodule, or a file that is marked assume-unchanged or skip-worktree."""
    for entry in Git(folder).fields("ls-files", "-z", "-v", "--stage"):
        details, _, path = entry.partition("\t")
        tag, mode, *_ = details.split()
        if mode == "160000" and os.path.lexists(folder / path / ".git"):
            return f"holds a submodule ({path})"
        if tag != "H" and os.path.lexists(folder / path):
            return f"holds a file whose changes git is told to overlook ({path})"
    return None
