"""Removing a worktree. git alone would delete ignored files, and changes that status is told to overlook."""

import os
from pathlib import Path

from sess.base.text import listing
from sess.repo.checkout import locate, operation_in
from sess.repo.git import Git
from sess.repo.worktrees import Worktree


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


def remove_worktree(git: Git, folder: Path) -> None:
    git.out("worktree", "remove", "--", str(folder))


def add_worktree(git: Git, folder: str, branch: str) -> bool:
    return git.run("worktree", "add", "-q", "--no-guess-remote", "--", folder, branch).ok
