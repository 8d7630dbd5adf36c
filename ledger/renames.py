"""Files that a session moved. Moving one gives no claim on the uncommitted changes that it held."""

from collections.abc import Mapping, Sequence
from posixpath import basename

from sess.agents.digest import Touch
from sess.ledger.provenance import CLOCK_GRAIN
from sess.repo.checkout import Dirty


def is_arrival(dirty: Dirty, touch: Touch) -> bool:
    return dirty.change in ("new", "renamed") and (touch.by, touch.change) == ("shell", "created")


def is_older_than(touch: Touch, modified: float) -> bool:
    """A move keeps the file's time, and a write does not."""
    return touch.began is not None and modified < touch.began - CLOCK_GRAIN


def origin_of(dirty: Dirty, arrival: Touch, removed: Mapping[float, Sequence[Dirty]]) -> Dirty | None:
    """Among the tracked files that the same command `removed`, the one that this can only have been."""
    gone = removed.get(arrival.at, ())
    fitting = [each for each in gone if basename(each.path) == basename(dirty.path)] or gone
    return fitting[0] if len(fitting) == 1 else None
