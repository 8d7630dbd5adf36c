"""The worktrees of a repository."""

from pathlib import Path
from typing import NamedTuple

from sess.repo.branches import HEADS
from sess.repo.git import Git


class Worktree(NamedTuple):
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
            head = fields.get("HEAD", "")
            worktree = Worktree(
                path=Path(fields["worktree"]),
                branch=fields.get("branch", "").removeprefix(HEADS) or None,
                head=head if head.strip("0") else None,
                locked="locked" in fields,
                missing="prunable" in fields,
            )
            worktrees.append(worktree)
    return worktrees


def checked_out_in(git: Git, branch: str) -> Path | None:
    """Return the worktree that has this branch checked out, if any has."""
    return next((worktree.path for worktree in list_worktrees(git) if worktree.branch == branch), None)
