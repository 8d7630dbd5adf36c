"""What the merge, prune and push rows have in common."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from sess.agents.client import Session
from sess.base.config import Settings
from sess.base.text import one_line
from sess.repo.checkout import worktree_root


def is_long_lived(branch: str, main: str | None, settings: Settings) -> bool:
    return branch == main or any(fnmatchcase(branch, pattern) for pattern in settings.long_lived)


def sessions_in(worktree: Path, live: Iterable[Session], besides: str | None = None) -> list[str]:
    """The names of the live sessions that work there."""
    return [
        f"session {one_line(session.name, 40)}"
        for session in live
        if session.id != besides and session.cwd and worktree_root(session.cwd) == worktree.resolve()
    ]
