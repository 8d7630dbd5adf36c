"""What a session's git commands tell of a file whose content was not recorded.

`git restore` shows when its changes ended, and `git status` that it held changes which no touch explains.
"""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from math import inf

from sess.agents.digest import Run, Touch
from sess.ledger.ownership.renames import folders_above
from sess.ledger.ownership.traces import Trace
from sess.ledger.workspace import Workspace
from sess.repo.checkout import Dirty


def _places(path: str) -> tuple[str, ...]:
    return (path, *folders_above(path), ".")


class SideEvidence:
    def __init__(self, workspace: Workspace, trace: Trace) -> None:
        self._workspace, self._trace = workspace, trace
        self._runs = [run for digest in trace.digests for run in digest.runs]

    def _relative(self, place: str) -> str | None:
        is_root = os.path.realpath(place) == str(self._workspace.root)
        return "." if is_root else self._workspace.relative(place)

    @cached_property
    def _restores(self) -> dict[str | None, list[Run]]:
        found: dict[str | None, list[Run]] = {}
        for run in self._runs:
            for place in run.restores:
                found.setdefault(self._relative(place), []).append(run)
        return found

    @cached_property
    def _sightings(self) -> dict[str | None, list[float]]:
        found: dict[str | None, list[float]] = {}
        for digest in self._trace.digests:
            for place, times in digest.seen_dirty.items():
                found.setdefault(self._relative(place), []).extend(times)
        return found

    @cached_property
    def _touches_within(self) -> dict[str, list[Touch]]:
        found: dict[str, list[Touch]] = {}
        for path, touches in self._trace.touches.items():
            for place in _places(path):
                found.setdefault(place, []).extend(touches)
        return found

    def _is_discarded(self, dirty: Dirty, touch: Touch, by: float = inf) -> bool:
        """A restore spares what is staged or untracked, and a stash before it may bring the change back."""
        return dirty.staged == "." and any(
            touch.at <= restore.started <= by
            and not any(run.stashes and touch.at <= run.started <= restore.started for run in self._runs)
            for place in _places(dirty.path)
            for restore in self._restores.get(place, ())
        )

    def less_restored(self, dirty: Dirty, touches: Sequence[Touch]) -> list[Touch]:
        """Those with content stay, to be judged by it: a backup may have brought them back."""
        return [
            each
            for each in touches
            if each.before or each.shift is not None or not self._is_discarded(dirty, each)
        ]

    def saw_other_hand(self, dirty: Dirty, touches: Sequence[Touch], last_commit: Callable[[], int]) -> bool:
        """Whether it was seen dirty since its last commit, at a time when it held none of `touches`."""

        def explains(touch: Touch, at: float) -> bool:
            was_made = last_commit() <= touch.at and (touch.merged_from or touch.at) <= at
            return was_made and not self._is_discarded(dirty, touch, at)

        return any(
            last_commit() < int(at)  # git keeps whole seconds.
            and not any(explains(touch, at) for touch in chain(touches, self._touches_within.get(place, ())))
            for place in {*_places(dirty.path), *_places(dirty.path_in_head)}
            for at in self._sightings.get(place, ())
        )
