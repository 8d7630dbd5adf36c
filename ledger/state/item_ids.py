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
    return f"R{number:02d}"


def _assign(items: Sequence[Item], ids: dict[str, int]) -> list[Item]:
    last = max(ids.values(), default=0)
    shown = [item for item in items if not item.folded or item.key in ids]
    for item in shown:
        if item.key not in ids:
            ids[item.key] = last = last + 1
        item.id = item_id(ids[item.key])
    return shown


def numbered(store: Store, subject: Subject, items: Sequence[Item], *, keep: bool) -> list[Item]:
    """The items to show, with their IDs. Unless `keep` is set, new IDs are provisional."""
    name = subject.document("items")
    ids = store.load(name, _merge)["ids"]
    known = len(ids)
    shown = _assign(items, ids)
    if keep and len(ids) > known:
        try:
            with store.editing(name, _merge) as data:
                shown = _assign(items, data["ids"])
        except NewerFormatError:
            raise
        except SessError as error:
            warn(f"ID continuity cannot be guaranteed. {error}")
    return shown


def last_report(store: Store, subject: Subject) -> Mapping[str, str] | None:
    """Each item's status when a report was last printed; None before the first."""
    reported: Mapping[str, str] | None = store.load(subject.document("items"), _merge)["reported"]
    return reported


def record_report(
    store: Store, subject: Subject, items: Sequence[Item], previous: Mapping[str, str] | None
) -> None:
    statuses = {item.id: item.status for item in items}
    if statuses != previous:
        with suppress(SessError), store.editing(subject.document("items"), _merge) as data:
            data["reported"] = statuses
