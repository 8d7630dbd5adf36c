"""When files were last committed, and when commits and stashes were first written."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sess.repo.git import PLAIN_LOG, Git, as_lines, literal

_MOST_PATHSPECS = 100


class Authored(NamedTuple):
    id: str
    at: int  # A rebase keeps this and the subject.
    subject: str


def last_commit_times(git: Git, paths: Collection[str], since: float) -> dict[str, int]:
    """For those of `paths` that a commit on HEAD has changed after `since`."""
    pathspecs = map(literal, paths) if len(paths) <= _MOST_PATHSPECS else ()
    options = (f"--max-age={max(int(since) - 1, 0)}", "--format=/%ct", "--name-only", "--no-renames")
    times: dict[str, int] = {}
    at = 0
    for field in (git.maybe(*PLAIN_LOG, "-z", *options, "--", *pathspecs) or "").split("\0"):
        if field.startswith("/"):  # As no path does.
            at = int(field[1:])
        elif (path := field.removeprefix("\n")) in paths:
            times[path] = max(times.get(path, 0), at)
    return times


def stash_times(git: Git) -> dict[str, int]:
    """By name, newest first."""
    times = (git.maybe(*PLAIN_LOG, "--walk-reflogs", "--format=%ct", "refs/stash", "--") or "").split()
    return {f"stash@{{{number}}}": int(at) for number, at in enumerate(times)}


def authored(git: Git, commits: Sequence[str]) -> list[Authored]:
    wanted = as_lines(commits)
    listing = git.out(*PLAIN_LOG, "-z", "--no-walk=unsorted", "--stdin", "--format=%H %at %s", stdin=wanted)
    rows = (row.split(" ", 2) for row in listing.split("\0") if row)
    return [Authored(commit, int(at or 0), subject) for commit, at, subject in rows]
