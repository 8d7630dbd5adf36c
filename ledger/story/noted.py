"""Notes and inherited work as items. A note overrules inference, but never the person's later word."""

from collections.abc import Sequence

from sess.agents.digest import Turn
from sess.base.sentences import pattern
from sess.base.text import one_line
from sess.ledger.model import FINISHED, INHERITED, STATUSES, Item, Status
from sess.ledger.state.inheritance import Inheritance
from sess.ledger.state.notes import Note
from sess.ledger.story.telling import Arrival

NOTE_LIMIT = 500
_DETAIL_LABELS = {"cancelled": "Reason: ", "deferred": "Resume when: "}
_STATUS_OF_KIND: dict[str, Status] = {**{status: status for status in STATUSES}, "waiting": "blocked"}


def note_key(note: Note) -> str:
    return f"note:{note.key}"


def _describe(item: Item, note: Note) -> None:
    why = one_line(note.why or "", NOTE_LIMIT)
    label = _DETAIL_LABELS.get(item.status, "")
    item.detail = label + pattern(r"^(?:resume when|reason): ").sub("", why) if why else None
    item.workstream = one_line(note.stream or item.workstream, 60)
    item.owner = one_line(note.owner, 60) if note.owner else item.owner
    item.card = note.card or item.card


def _from_note(note: Note) -> Item:
    item = Item(
        note_key(note), "note", _STATUS_OF_KIND[note.kind], one_line(note.text, NOTE_LIMIT), noted=True
    )
    _describe(item, note)
    return item


def arrivals(notes: Sequence[Note], inheritance: Inheritance, turns: Sequence[Turn]) -> list[Arrival]:
    # The turn that took a handover goes on to work on it, so the items must be there when it starts.
    taking = (
        next((turn for turn in reversed(turns) if turn.started <= inheritance.at), None)
        if inheritance.at
        else None
    )
    taken_at = taking.started if taking and "resume" in taking.sess_calls else inheritance.at
    inherited = {
        f"{INHERITED}{each.text}": Item(
            f"{INHERITED}{each.text}",
            "request",
            each.status,
            each.text,
            "",
            each.detail,
            each.owner,
            card=each.card,
        )
        for each in inheritance.summary.open_items
    }
    return [
        *(Arrival(taken_at, item) for item in inherited.values()),
        *(
            Arrival(note.at, _from_note(note))
            for note in notes
            if note.kind in _STATUS_OF_KIND and not note.id
        ),
    ]


def overrule(items: Sequence[Item], notes: Sequence[Note]) -> None:
    """Apply the notes that update an item, oldest first."""
    updates = [note for note in notes if note.id and note.kind in _STATUS_OF_KIND]
    by_id = {item.id: item for item in items} if updates else {}
    for note in updates:
        item = by_id.get(note.id or "")
        if item is None or item.spoken_at > note.at:
            continue
        item.status, item.text = _STATUS_OF_KIND[note.kind], one_line(note.text, NOTE_LIMIT) or item.text
        item.folded, item.noted = False, True
        _describe(item, note)
        if item.status in (*FINISHED, "deferred"):
            for step in items:
                if step.parent == item.key and step.kind == "step" and step.is_open and not step.noted:
                    step.status, step.detail, step.folded = item.status, None, True
