"""A session's uncommitted work that no row can show: it is in a stash, or in another worktree."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from sess.base.notices import warn
from sess.base.text import listing, one_line
from sess.ledger.situation import Situation
from sess.repo.checkout import dirty_among, worktree_root
from sess.repo.git import Git
from sess.repo.recency import stash_times

_MOST_PATHS = 500  # They go on a command line.


def warn_of_work_elsewhere(situation: Situation) -> None:
    if stashes := _own_stashes(situation):
        warn(f"This session left changes in {listing(stashes)}. `git stash list` shows what is stashed.")
    for root, paths in _dirty_elsewhere(situation):
        command = f"sess commit -C {shlex.quote(str(root))}"
        warn(f"This session also changed {listing(paths)} in another worktree. To commit there: {command}")


def _own_stashes(situation: Situation) -> list[str]:
    runs = [run for run in situation.digest.runs if run.stashes]
    times = stash_times(situation.workspace.git) if runs else {}
    return [name for name, at in times.items() if any(int(run.started) <= at <= run.ended for run in runs)]


def _dirty_elsewhere(situation: Situation) -> Iterator[tuple[Path, list[str]]]:
    names: dict[str, list[str]] = {}
    for folder, name in map(os.path.split, situation.digest.files):
        names.setdefault(folder, []).append(name)
    paths: dict[Path, list[str]] = {}
    for folder in names:
        if (root := worktree_root(Path(folder))) and root != situation.workspace.root:
            inside = Path(os.path.realpath(folder)).relative_to(root)
            paths.setdefault(root, []).extend(str(inside / name) for name in names[folder])
    for root in paths:
        if dirty := dirty_among(Git(root), paths[root][-_MOST_PATHS:]):
            yield root, [one_line(path) for path in dirty]
