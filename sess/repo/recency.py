"""When files were last committed, and when commits and stashes were first written."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sess.repo.git import PLAIN_LOG, Git, as_lines, literal

_MOST_PATHSPECS = 100


class Authored(NamedTuple):
    id: str
    at: int  # A rebase keeps this and the subject.
    subject: str


def commits_by_path(git: Git, paths: Collection[str], since: float) -> dict[str, dict[str, int]]:
    """Return the commits on HEAD that changed each path after `since`, as their times by their ids."""
    pathspecs = [literal(path) for path in paths] if len(paths) <= _MOST_PATHSPECS else []
    options = (f"--max-age={max(int(since) - 1, 0)}", "--format=/%H %ct", "--name-only", "--no-renames")
    commits: dict[str, dict[str, int]] = {}
    commit, at = "", "0"
    for field in (git.maybe(*PLAIN_LOG, "-z", *options, "--", *pathspecs) or "").split("\0"):
        path = field.removeprefix("\n")
        if field.startswith("/"):  # No path does.
            commit, at = field[1:].split()
        elif path in paths:
            commits.setdefault(path, {})[commit] = int(at)
    return commits


def stash_times(git: Git) -> dict[str, int]:
    """Return when each stash was made, by its name and newest first."""
    times = (git.maybe(*PLAIN_LOG, "--walk-reflogs", "--format=%ct", "refs/stash", "--") or "").split()
    return {f"stash@{{{number}}}": int(at) for number, at in enumerate(times)}


def authored(git: Git, commits: Sequence[str]) -> list[Authored]:
    """Return the author time and the subject of each commit."""
    options = ("-z", "--no-walk=unsorted", "--stdin", "--format=%H %at %s")
    found = []
    for row in git.fields(*PLAIN_LOG, *options, stdin=as_lines(commits)):
        commit, at, subject = row.split(" ", 2)
        found.append(Authored(commit, int(at or 0), subject))
    return found
