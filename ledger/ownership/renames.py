"""Following a moved file back through its earlier names. Its history, and its owner, move with it."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from sess.agents.digest import Touch
from sess.ledger.ownership.traces import Trace


class Rename(NamedTuple):
    trace: Trace  # Whose it is.
    touch: Touch
    old: str
    new: str
    by_name: bool  # False where a folder above it moved.


def folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _renames_to(path: str, traces: Sequence[Trace]) -> Iterator[Rename]:
    for place in (path, *folders_above(path)):
        for trace in traces:
            for touch in trace.touches.get(place, ()):
                if touch.origin:
                    yield Rename(trace, touch, touch.origin + path[len(place) :], path, place == path)


def _is_made_anew(rename: Rename, until: float, traces: Sequence[Trace]) -> bool:
    touches = (touch for trace in traces for touch in trace.touches.get(rename.new, ()))
    return any(each.change == "created" and rename.touch.at < each.at < until for each in touches)


def renames_behind(path: str, traces: Sequence[Trace], tracked: Container[str]) -> list[Rename]:
    """Newest first, back to the name that HEAD knows. A move onto such a name counts only as a move back."""
    found = _walk_back(path, traces, tracked)
    return [] if found and path in tracked and found[-1].old != path else found


def _walk_back(path: str, traces: Sequence[Trace], tracked: Container[str]) -> list[Rename]:
    found: list[Rename] = []
    until = float("inf")
    while not (found and path in tracked):
        used = [each.touch for each in found]
        earlier = (each for each in _renames_to(path, traces) if each.touch.at <= until)
        rename = max((each for each in earlier if each.touch not in used), key=_time, default=None)
        if rename is None or _is_made_anew(rename, until, traces):
            break
        found.append(rename)
        path, until = rename.old, rename.touch.at
    return found


def _time(rename: Rename) -> float:
    return rename.touch.at


def _until_moved(touches: Sequence[Touch], at: float) -> Iterator[Touch]:
    for touch in touches:
        if touch.at > at or (touch.at == at and touch.change == "deleted"):
            return
        yield touch


def edits_along(renames: Sequence[Rename], trace: Trace) -> list[Touch]:
    """What `trace` did to the file's content under each of its names, oldest first."""
    edits: list[Touch] = []
    touches = trace.touches.get(renames[0].new, [])
    for rename in renames:
        start = touches.index(rename.touch) if rename.touch in touches else 0
        since = [each for each in touches[start:] if each.at >= rename.touch.at]
        # A patch can move a file and edit it at once, and a merged touch stands for both.
        since = [each for each in since if not each.origin or each.by == "tool" or each.merged_from]
        edits[:0] = [each._replace(change="edited") if each.origin else each for each in since]
        touches = list(_until_moved(trace.touches.get(rename.old, ()), rename.touch.at))
    return touches + edits
