"""Notes as items. A note overrules everything except what the person says later."""

from collections.abc import Mapping, Sequence

from sess.agents.digest import Turn
from sess.base.text import one_line
from sess.ledger.model import FINISHED, STATUSES, Item, Status
from sess.ledger.state.item_ids import item_id
from sess.ledger.state.notes import Note
from sess.wording.phrases import coverage, keywords
from sess.wording.prompts import named_by_verdict

_DETAIL_LABELS = {"cancelled": "Reason: ", "deferred": "Resume when: "}
_STATUS_OF_KIND: dict[str, Status] = {**{status: status for status in STATUSES}, "waiting": "blocked"}


def note_key(note: Note) -> str:
    """Return the key of the item that a note adds."""
    return f"note:{note.key}"


def noted_texts(notes: Sequence[Note], kind: str) -> list[str]:
    """Return the texts of the notes of one kind, oldest first and whole."""
    return [one_line(note.text) for note in notes if note.kind == kind]


def _with_note(item: Item, note: Note) -> Item:
    status = _STATUS_OF_KIND[note.kind]
    detail = one_line(note.why or "")
    label = _DETAIL_LABELS.get(status, "")
    if detail and not detail.lower().startswith(label.lower()):
        detail = label + detail
    if note.text:
        item = item._replace(text=one_line(note.text))
    return item._replace(
        status=status,
        detail=detail or None,
        workstream=one_line(note.stream or item.workstream),
        owner=one_line(note.owner) if note.owner else item.owner,
        card=note.card or item.card,
        folded=False,
        noted=True,
    )


def _with_later_word(item: Item, note: Note, turns: Sequence[Turn]) -> Item:
    """Return a noted item as cancelled or deferred, if a later "never mind" or "later" names it."""
    for turn in turns:
        kind = turn.reading.kind
        if kind not in ("never-mind", "later") or turn.started < note.at:
            continue
        if coverage(keywords(named_by_verdict(turn.reading.opening)), keywords(item.text)) >= 0.5:
            status: Status = "cancelled" if kind == "never-mind" else "deferred"
            item = item._replace(status=status, spoken_at=turn.started, noted=False)
    return item


def note_items(notes: Sequence[Note], turns: Sequence[Turn]) -> list[Item]:
    """Return the items that notes add."""
    items = []
    for note in notes:
        if note.kind in _STATUS_OF_KIND and not note.id:
            item = _with_note(Item(note_key(note), "note", "pending", ""), note)
            items.append(_with_later_word(item, note, turns))
    return items


def orphan_items(notes: Sequence[Note], ids: Mapping[str, int], items: Sequence[Item]) -> list[Item]:
    """Return an item for each noted ID whose evidence gives none any more, as after a rewind."""
    noted = {note.id for note in notes if note.id}
    if not noted:
        return []
    present = {item.key for item in items}
    orphans = []
    for key, number in ids.items():
        if key in present or item_id(number) not in noted:
            continue
        source = next((item for item in items if item.turns and item.turns[0] in key), None)
        if key.startswith("deferred:"):
            text = key.split(":", 2)[-1]
        elif source:
            text = f'A part of "{source.text}"'
        else:
            text = "An item that an earlier report listed"
        orphans.append(Item(key, "note", "pending", text, turns=source.turns if source else ()))
    return orphans


def overruled(items: Sequence[Item], notes: Sequence[Note]) -> list[Item]:
    """Return the items with the notes that update them applied, oldest first."""
    by_id = {item.id: item for item in items}
    for note in notes:
        item = by_id.get(note.id or "")
        if item is None or note.kind not in _STATUS_OF_KIND or item.spoken_at > note.at:
            continue
        item = by_id[item.id] = _with_note(item, note)
        if item.status not in (*FINISHED, "deferred"):
            continue
        for part in list(by_id.values()):
            if part.parent == item.key and part.is_open and not part.noted:
                by_id[part.id] = part._replace(status=item.status, detail=None, folded=True)
    return list(by_id.values())
