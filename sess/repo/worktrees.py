"""The worktrees of a repository."""

from pathlib import Path
from typing import NamedTuple

from sess.repo.git import Git


class Worktree(NamedTuple):
    path: Path
    branch: str | None
    head: str | None
    locked: bool
    missing: bool  # Its folder is gone, but git still counts its branch as checked out.


def list_worktrees(git: Git) -> list[Worktree]:
    """The main one first. A bare repository's own entry is left out."""
    found = []
    for block in git.out("worktree", "list", "--porcelain", "-z").split("\0\0"):
        facts = dict(line.partition(" ")[::2] for line in block.split("\0") if line)
        if "worktree" in facts and "bare" not in facts:
            branch = facts.get("branch", "").removeprefix("refs/heads/") or None
            head = facts["HEAD"] if facts.get("HEAD", "").strip("0") else None
            found.append(
                Worktree(Path(facts["worktree"]), branch, head, "locked" in facts, "prunable" in facts)
            )
    return found
