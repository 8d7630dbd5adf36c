"""Item IDs, which never change, and the statuses of the last printed report."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from sess.base.errors import NewerFormatError, SessError
from sess.base.notices import warn
from sess.base.state import Document, Store
from sess.ledger.model import Item, Subject


def _merge(copies: Sequence[Document]) -> Document:
    """An ID that an older store gave out stays with its item."""
    ids: dict[str, int] = dict(copies[0].get("ids", {})) if copies else {}
    for copy in copies[1:]:
        taken = set(ids.values())
        ids |= {key: n for key, n in copy.get("ids", {}).items() if key not in ids and n not in taken}
    return {"ids": ids, "reported": copies[-1].get("reported") if copies else None}


def item_id(number: int) -> str:
    """Return the ID that people see for an item's number, such as `R03`."""
    return f"R{number:02d}"


def load_item_ids(store: Store, subject: Subject) -> dict[str, int]:
    """Return the number of each item that a report has shown, by the item's key."""
    return dict(store.load(subject.document("items"), _merge)["ids"])


def keep_item_ids(store: Store, subject: Subject, keys: Sequence[str]) -> dict[str, int] | None:
    """Give each new key the next number for good. Return all the numbers, or None if none can be stored."""
    try:
        with store.editing(subject.document("items"), _merge) as data:
            ids: dict[str, int] = data["ids"]
            new_keys = [key for key in keys if key not in ids]
            for number, key in enumerate(new_keys, max(ids.values(), default=0) + 1):
                ids[key] = number
    except NewerFormatError:
        raise
    except SessError as error:
        warn(f"ID continuity cannot be guaranteed. {error}")
        return None
    return ids


def last_report(store: Store, subject: Subject) -> Mapping[str, str]:
    """Return each item's status when a report was last printed, by ID."""
    return store.load(subject.document("items"), _merge)["reported"] or {}


def record_report(store: Store, subject: Subject, items: Sequence[Item]) -> None:
    """Store each item's status, as the baseline of the next `--view delta`."""
    statuses = {item.id: item.status for item in items}
    if statuses != last_report(store, subject):
        with suppress(SessError), store.editing(subject.document("items"), _merge) as data:
            data["reported"] = statuses
