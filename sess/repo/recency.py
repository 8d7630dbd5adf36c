"""When files were last committed, and when commits and stashes were first written."""

import re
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


def index_mtime(git: Git, path: str) -> float:
    """Return the file's time when git last saw it equal its index entry, or 0 if it never did.

    An entry that `git add -p` made has no time: https://git-scm.com/docs/racy-git
    """
    found = re.search(r"^  mtime: (\d+):(\d+)", git.out("ls-files", "--debug", "--", literal(path)), re.M)
    return int(found[1]) + int(found[2]) / 1e9 if found else 0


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
