"""Notes as items. A note overrules everything except what the person says later."""

from collections.abc import Iterable
from itertools import product

from msgspec.structs import replace

from sess.base.text import one_line
from sess.ledger.items.evidence import Evidence
from sess.ledger.model import FINISHED, STATUSES, Item, Status
from sess.ledger.state.item_ids import item_id
from sess.ledger.state.notes import ITEM_KINDS, Note
from sess.wording.phrases import coverage, keywords
from sess.wording.prompts import named_by_verdict

_DETAIL_LABELS = {"cancelled": "Reason: ", "deferred": "Resume when: "}
_STATUS_OF_KIND: dict[str, Status] = {**{status: status for status in STATUSES}, "waiting": "blocked"}


def _with_note(item: Item, note: Note) -> Item:
    status = _STATUS_OF_KIND[note.kind]
    detail = one_line(note.why or "")
    label = _DETAIL_LABELS.get(status, "")
    if detail and not detail.lower().startswith(label.lower()):
        detail = label + detail
    given = {"text": note.text, "workstream": note.stream, "owner": note.owner, "card": note.card}
    changes = {name: one_line(value) for name, value in given.items() if value}
    return replace(item, status=status, detail=detail or None, folded=False, noted=True, **changes)


def add_noted_items(items: dict[str, Item], evidence: Evidence) -> None:
    """Add the notes' items. A later "never mind" or "later" that names one, or a reminder, rules on it."""
    for note in evidence.notes:
        if note.kind in ITEM_KINDS and not note.id:
            item = Item(note.item_key, "note", "pending", "", spoken_at=note.at)
            items[item.key] = _with_note(item, note)
    verdicts = [turn for turn in evidence.turns if turn.reading.kind in ("never-mind", "later")]
    for turn, item in product(verdicts, items.values()):
        may_be_meant = item.key.startswith(("note:", "deferred:")) and item.spoken_at < turn.started
        if may_be_meant and coverage(named_by_verdict(turn.reading.opening), keywords(item.text)) >= 0.5:
            status = "deferred" if turn.reading.kind == "later" else "cancelled"
            items[item.key] = replace(item, status=status, spoken_at=turn.started, noted=False)


def _orphan(key: str, items: Iterable[Item]) -> Item:
    """Return an item for a noted ID whose evidence gives none any more, as after a rewind."""
    if key.startswith("deferred:"):
        return Item(key, "note", "pending", key.split(":", 2)[-1])
    for source in items:
        if any(turn_id in key for turn_id in source.turns):
            return Item(key, "note", "pending", f'A part of "{source.text}"', turns=source.turns)
    return Item(key, "note", "pending", "An item that an earlier report listed")


def _overrule(items: dict[str, Item], item: Item, note: Note) -> None:
    """Give an item the status of a note, unless the person has spoken of it since."""
    if item.spoken_at > note.at:
        return
    item = items[item.key] = _with_note(item, note)
    if item.status in (*FINISHED, "deferred"):  # Its open parts go with it.
        for part in items.values():
            if part.parent == item.key and part.is_open and not part.noted:
                items[part.key] = replace(part, status=item.status, detail=None, folded=True)


def apply_notes(items: dict[str, Item], evidence: Evidence) -> None:
    """Update `items`, which are by key, with the notes that name their IDs, oldest first."""
    for note in evidence.notes:
        if not note.id or note.kind not in ITEM_KINDS:
            continue
        for key, number in evidence.ids.items():
            was_dropped = key.startswith("note:") and key not in items  # With the note that added it.
            if item_id(number) == note.id and not was_dropped:
                _overrule(items, items.get(key) or _orphan(key, items.values()), note)
