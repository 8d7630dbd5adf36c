"""A session's uncommitted work that no move can show, as it is in a stash or in another worktree."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from sess.base.notices import warn
from sess.base.text import listing, one_line
from sess.ledger.situation import Situation
from sess.repo.checkout import dirty_among, worktree_root
from sess.repo.git import Git
from sess.repo.history import stash_times

_PATHS_PER_COMMAND = 500


def warn_of_work_elsewhere(situation: Situation) -> None:
    if stashes := _own_stashes(situation):
        warn(f"This session left changes in {listing(stashes)}. `git stash list` shows what is stashed.")
    for root, paths in _by_worktree(situation.digest.files).items():
        if root != situation.workspace.root and (dirty := _dirty(root, paths)):
            command = f"sess commit -C {shlex.quote(str(root))}"
            warn(
                f"This session also changed {listing(dirty)} in another worktree. To commit there: {command}"
            )


def _own_stashes(situation: Situation) -> list[str]:
    """Return the stashes that were made while one of the session's `git stash` commands ran."""
    runs = [run for run in situation.digest.runs if run.stashes]
    times = stash_times(situation.workspace.git) if runs else {}
    return [name for name, at in times.items() if any(int(run.started) <= at <= run.ended for run in runs)]


def _by_worktree(files: Iterable[str]) -> dict[Path, list[str]]:
    """Return absolute paths by the root of their worktree, and relative to it."""
    names_by_folder = defaultdict(list)
    for file in files:
        folder, name = os.path.split(file)
        names_by_folder[folder].append(name)
    paths: dict[Path, list[str]] = defaultdict(list)
    for folder, names in names_by_folder.items():
        if root := worktree_root(Path(folder)):
            relative = Path(os.path.realpath(folder)).relative_to(root)
            paths[root] += [str(relative / name) for name in names]
    return paths


def _dirty(root: Path, paths: list[str]) -> list[str]:
    dirty = []
    for start in range(0, len(paths), _PATHS_PER_COMMAND):
        dirty += dirty_among(Git(root), paths[start : start + _PATHS_PER_COMMAND])
    return [one_line(path) for path in dirty]
