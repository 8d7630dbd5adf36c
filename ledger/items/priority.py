"""The order in which open work matters."""

from collections.abc import Sequence

from sess.ledger.model import PERSON, Item, Status

_URGENCY: tuple[Status, ...] = ("discussing", "in-progress", "blocked", "pending", "proposed", "deferred")


def by_priority(items: Sequence[Item]) -> list[Item]:
    """Return the open work, most important first. Within a status, the newest request leads its parts."""
    spoken_at = {item.key: item.spoken_at for item in items if item.kind == "request"}

    def rank(item: Item) -> tuple[float, float]:
        status = item.status
        urgency: float = _URGENCY.index(status)
        waits_for_others = status == "blocked" and (item.kind == "step" or item.owner not in (None, PERSON))
        if item.kind == "job" or waits_for_others:
            urgency = _URGENCY.index("pending") + 0.5  # The reader can do nothing about it yet.
        return urgency, -spoken_at.get(item.parent or item.key, 0)

    return sorted((item for item in items if item.is_open and item.kind != "repository"), key=rank)
