"""The order in which open work matters."""

from collections.abc import Sequence

from sess.ledger.model import Item, Status

_URGENCY: tuple[Status, ...] = ("discussing", "in-progress", "blocked", "pending", "proposed", "deferred")


def by_priority(items: Sequence[Item]) -> list[Item]:
    """Return the open work, most important first. Within a status, the newest request leads its parts."""
    spoken_at = {item.key: item.spoken_at for item in items if item.kind == "request"}

    def rank(item: Item) -> tuple[int, float]:
        status = item.status
        if item.kind == "job" or (item.kind == "step" and status == "blocked"):
            status = "pending"  # Neither needs anything of the reader yet.
        return _URGENCY.index(status), -spoken_at.get(item.parent or item.key, 0)

    return sorted((item for item in items if item.is_open and item.kind != "repository"), key=rank)
