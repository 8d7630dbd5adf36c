"""Notes: the judgment that only a reader can supply, kept per session in the private state."""

import os
import time
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from sess.base.errors import UsageError
from sess.base.state import Document, Store, from_stored, to_stored
from sess.ledger.files.edits import Edit
from sess.ledger.model import STATUSES, Subject

CLOSE_KINDS = ("finding", "outcome", "doc", "commit")
ITEM_KINDS = (*STATUSES, "waiting")  # These add an item, or with an ID update one.
KINDS = (*STATUSES, "goal", "decision", "next", "watch-out", "lesson", "waiting", "relay", *CLOSE_KINDS)


class Note(Struct, frozen=True, omit_defaults=True):
    """One note. Which fields it uses depends on its kind."""

    kind: str
    text: str = ""
    id: str | None = None  # The item that it updates, as it was shown.
    why: str | None = None
    stream: str | None = None
    card: str | None = None
    owner: str | None = None
    to: str | None = None
    type: str | None = None
    row: str | None = None
    stated_at: str | None = None
    edit: Edit | None = None
    paths: tuple[str, ...] = ()
    key: str = ""  # Unique, and given when it is stored.
    at: float = 0
    number: int = 0  # What `--drop` takes; never reused.

    @property
    def item_key(self) -> str:
        """The key of the item that it adds."""
        return f"note:{self.key}"


def _merge(copies: Sequence[Document]) -> Document:
    """Join the notes in the state folder with those that a sandboxed command stored in the worktree."""
    dropped = sorted({key for copy in copies for key in copy.get("dropped", ())})
    notes = {note["key"]: note for copy in copies for note in copy.get("notes", ())}
    kept = sorted((note for key, note in notes.items() if key not in dropped), key=lambda note: note["at"])
    last = max((copy.get("last", 0) for copy in copies), default=0)
    taken: set[int] = set()
    for note in kept:
        if note["number"] in taken:  # Two stores that could not see each other gave out the same number.
            note["number"] = last = last + 1
        taken.add(note["number"])
    return {"notes": kept, "dropped": dropped, "last": last}


def load_notes(store: Store, subject: Subject) -> tuple[Note, ...]:
    """Return the session's notes, oldest first."""
    return tuple(from_stored(note, Note) for note in store.load(subject.document("notes"), _merge)["notes"])


def add_notes(store: Store, subject: Subject, notes: Sequence[Note]) -> list[Note]:
    """Store all of the notes or none, and return them with their numbers."""
    with store.editing(subject.document("notes"), _merge) as data:
        now = time.time()
        stamped = [
            replace(note, key=os.urandom(6).hex(), at=now, number=number)
            for number, note in enumerate(notes, data["last"] + 1)
        ]
        data["notes"] += map(to_stored, stamped)
        data["last"] += len(stamped)
    return stamped


def drop_notes(store: Store, subject: Subject, numbers: Sequence[int]) -> list[Note]:
    """Remove the notes with these numbers, and return them."""
    with store.editing(subject.document("notes"), _merge) as data:
        by_number = {note["number"]: note for note in data["notes"]}
        if absent := [number for number in numbers if number not in by_number]:
            raise UsageError(f"There is no note {absent[0]}.", "See `sess note --list`.")
        dropped = [by_number.pop(number) for number in dict.fromkeys(numbers)]
        data["notes"] = list(by_number.values())
        data["dropped"] += [note["key"] for note in dropped]
    return [from_stored(note, Note) for note in dropped]
