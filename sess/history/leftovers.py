"""What ended sessions left in git: uncommitted files and unpushed commits of their own."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sess.agents.digest import Commit
from sess.agents.folders import modified
from sess.ledger.ownership.authors import is_same_commit
from sess.repo.checkout import Checkout
from sess.repo.git import Git
from sess.repo.history import commits_by_path, unpushed_commits
from sess.repo.worktrees import read_checkouts

_CLOCK_SLACK = 2


class Work(NamedTuple):
    """What one session did in its worktree."""

    root: Path
    changes: Mapping[str, float]  # When it last changed each file, by absolute path.
    commits: Sequence[Commit]


class Leftovers(NamedTuple):
    uncommitted: tuple[str, ...] = ()  # Absolute paths.
    unpushed: int = 0


def _dirty_files(root: Path, checkout: Checkout | None, works: Sequence[Work]) -> dict[str, float]:
    """Return the dirty files that these sessions changed, each with the time of its last commit or 0."""
    changed = {path for work in works for path in work.changes}
    paths = [file.path for file in (checkout.dirty if checkout else ()) if f"{root}/{file.path}" in changed]
    if not paths:
        return {}
    oldest = min(at for work in works for at in work.changes.values())
    commits = commits_by_path(Git(root), set(paths), oldest)
    return {f"{root}/{path}": max(commits.get(path, {}).values(), default=0) for path in paths}


def _uncommitted(work: Work, dirty: Mapping[str, float]) -> tuple[str, ...]:
    """Return the session's dirty files, but for those that were committed since and then changed again."""
    paths = []
    for path in sorted(work.changes.keys() & dirty.keys()):
        changed_at = work.changes[path]
        if dirty[path] < changed_at or modified(path) <= changed_at + _CLOCK_SLACK:
            paths.append(path)
    return tuple(paths)


def read_leftovers(works: Mapping[int, Work]) -> dict[int, Leftovers]:
    """Return the leftovers of each piece of work, under its key. git is asked once for each worktree."""
    by_root: dict[Path, dict[int, Work]] = defaultdict(dict)
    for key, work in works.items():
        by_root[work.root][key] = work
    checkouts = read_checkouts({work.root for work in works.values() if work.changes})
    leftovers = {}
    for root, its_works in by_root.items():
        dirty = _dirty_files(root, checkouts.get(root), list(its_works.values()))
        commit_times = [commit.started for work in its_works.values() for commit in work.commits]
        unpushed = unpushed_commits(Git(root), min(commit_times)) if commit_times else []
        for key, work in its_works.items():
            own = [
                commit for commit in unpushed if any(is_same_commit(commit, made) for made in work.commits)
            ]
            leftovers[key] = Leftovers(_uncommitted(work, dirty), len(own))
    return leftovers
