"""What was committed after a given point."""

from typing import NamedTuple

from sess.repo.git import Git, literal
from sess.repo.history import changes

MOST_COMMITS = 500


class Change(NamedTuple):
    commit: str
    subject: str
    paths: frozenset[str]


def commits_since(git: Git, base: str) -> list[Change]:
    """From `base` to HEAD, oldest first. Only the newest few hundred."""
    options = ("--no-commit-header", "--format=%H %s", "--topo-order", "--reverse", f"-{MOST_COMMITS}")
    lines = (git.maybe("rev-list", *options, "--end-of-options", f"{base}..HEAD", "--") or "").split("\n")
    subjects = dict(line.partition(" ")[::2] for line in lines if line)
    paths = changes(git, subjects)
    return [Change(commit, subject, frozenset(paths.get(commit, ()))) for commit, subject in subjects.items()]


def shared_base(git: Git, commit: str) -> str | None:
    """`commit` itself where HEAD contains it, else where the two parted. None if unknown or unrelated."""
    return git.maybe("merge-base", "--end-of-options", commit, "HEAD")


def last_commit_of(git: Git, path: str) -> str | None:
    return git.maybe("rev-list", "-1", "HEAD", "--", literal(path)) or None
