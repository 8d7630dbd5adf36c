"""What was committed after a given point."""

from typing import NamedTuple

from sess.repo.git import Git, literal
from sess.repo.history import changes

MOST_COMMITS = 500


class Change(NamedTuple):
    commit: str
    subject: str
    paths: frozenset[str]


def commits_since(git: Git, base: str, tip: str = "HEAD") -> list[Change]:
    """Return the commits from `base` to `tip`, oldest first. Only the newest `MOST_COMMITS` are read."""
    options = ("--no-commit-header", "--format=%H %s", "--topo-order", "--reverse", f"-{MOST_COMMITS}")
    subjects = {}
    listed = git.maybe("rev-list", *options, "--end-of-options", f"{base}..{tip}", "--") or ""
    for line in listed.split("\n"):
        commit, _, subject = line.partition(" ")
        if commit:
            subjects[commit] = subject
    paths = changes(git, subjects)
    return [Change(commit, subject, frozenset(paths.get(commit, ()))) for commit, subject in subjects.items()]


def last_commit_of(git: Git, path: str, tip: str = "HEAD") -> str | None:
    return git.maybe("rev-list", "-1", tip, "--", literal(path)) or None
