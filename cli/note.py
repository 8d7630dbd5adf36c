"""`sess note`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec.structs import asdict, replace

from sess.agents.client import Session
from sess.base.errors import SessError, UsageError
from sess.base.files import decode, read_text, size_label
from sess.base.secrets import mask_secrets
from sess.base.state import to_stored
from sess.base.text import count, one_line
from sess.cli.interrupts import finishing, if_interrupted
from sess.cli.options import Common, argument, flag, option
from sess.cli.output import Styled, show, show_json
from sess.cli.selection import open_subject, subject_line
from sess.ledger.gather import gather
from sess.ledger.model import Subject
from sess.ledger.state.item_ids import item_id, load_item_ids
from sess.ledger.state.note_input import make_notes, parse_batch
from sess.ledger.state.notes import ITEM_KINDS, Note, add_notes, drop_notes, load_notes
from sess.ledger.workspace import Workspace

_BATCH_LIMIT = 1024 * 1024


def _read_batch(source: str) -> tuple[str, str]:
    if source != "-":
        file = read_text(Path(source), _BATCH_LIMIT)
        if file is None:
            raise SessError(f"There is no file {source}.", "Check the path, or pass `-` for standard input.")
        return file.text, source
    data = sys.stdin.buffer.read(_BATCH_LIMIT + 1)
    if len(data) > _BATCH_LIMIT:
        raise SessError(f"The notes are larger than the limit of {size_label(_BATCH_LIMIT)}.", "Send fewer.")
    return decode(data, "Standard input").text, "standard input"


def _store(workspace: Workspace, subject: Subject, live: Sequence[Session], notes: list[Note]) -> list[Note]:
    """Store all of the notes or none, and give an ID to each item that they add."""
    if named := [note.id for note in notes if note.id]:
        known = {item.id for item in gather(workspace, subject, live, keep_ids=True).ledger.items}
        if unknown := [name for name in named if name not in known]:
            hint = "`sess status` shows the IDs. No note was stored."
            raise SessError(f"There is no item {unknown[0]}.", hint)
    with finishing():
        notes = add_notes(workspace.store, subject, notes)
    if any(note.kind in ITEM_KINDS and not note.id for note in notes):
        with if_interrupted(lambda: "The notes are stored."):
            gather(workspace.offline(), subject, live, keep_ids=True)
    return notes


def _note_json(note: Note) -> dict[str, object]:
    fields = asdict(note)
    del fields["key"]
    if note.edit:
        edit = to_stored(note.edit)
        fields["edit"] = {name: mask_secrets(value) for name, value in edit.items() if isinstance(value, str)}
    return fields


def command(
    common: Common,
    kind: Annotated[str | None, argument("[KIND]", "A status, or one of the kinds above.")] = None,
    text: Annotated[str | None, argument("[TEXT]", "What to note.")] = None,
    ids: Annotated[
        list[str] | None, option("--id", "ID", "Update this item, such as R03. Repeatable.")
    ] = None,
    why: Annotated[
        str | None, option("--why", "TEXT", "The reason, or when a deferred item resumes.")
    ] = None,
    stream: Annotated[str | None, option("--stream", "NAME", "The item's workstream.")] = None,
    card: Annotated[str | None, option("--card", "ID", "The card that it belongs to.")] = None,
    owner: Annotated[str | None, option("--owner", "WHO", "Who has to act, if not the agent.")] = None,
    to: Annotated[str | None, option("--to", "WHO", "The owner that a relay is for.")] = None,
    card_type: Annotated[str | None, option("--type", "TYPE", "BUG, DEBT or GAP, for a finding.")] = None,
    stated_at: Annotated[
        str | None, option("--stated-at", "DOC:LINE", "Where an outcome is already stated.")
    ] = None,
    paths: Annotated[list[str] | None, option("--path", "PATH", "A path of a commit note.")] = None,
    source: Annotated[str | None, option("--from", "FILE", "A JSON or YAML list; `-` reads stdin.")] = None,
    listed: Annotated[bool, flag("--list", "Show the session's notes.")] = False,
    drop: Annotated[list[int] | None, option("--drop", "N", "Remove note N.")] = None,
) -> int:
    """Record a decision, a next step, a work item or another note.

    A status (done, in-progress, pending, discussing, blocked, deferred, proposed, cancelled) adds an item,
    or with --id updates one. The other kinds are goal, decision, next, watch-out, lesson, waiting and relay,
    and for the close finding, outcome, doc and commit.

    \b
    Examples:
      sess note decision "Keep SQLite" --why "one writer is enough"
      sess note deferred --id R03 --why "the API is out of beta"
    """
    if sum(map(bool, (kind, source, listed, drop))) != 1:
        raise UsageError("Give one of: a KIND, --from, --list or --drop.", "See `sess note --help`.")
    workspace, subject, live = open_subject(common, writes=False)
    heading = "Noted"
    if listed:
        notes = list(load_notes(workspace.store, subject))
        heading = count(len(notes), "note")
    elif drop:
        heading = "Dropped"
        notes = drop_notes(workspace.store, subject, drop)
    elif source:
        notes = _store(workspace, subject, live, parse_batch(workspace, *_read_batch(source)))
    else:
        given = {"kind": kind, "text": text, "id": ",".join(ids or ()), "why": why, "paths": paths}
        given |= {"stream": stream, "card": card, "owner": owner, "to": to}
        given |= {"type": card_type, "stated_at": stated_at}
        notes = _store(workspace, subject, live, make_notes(workspace, given))
    added = {key: item_id(number) for key, number in load_item_ids(workspace.store, subject).items()}
    notes = [replace(note, id=added.get(note.item_key, note.id)) for note in notes]
    if common.json:
        show_json({"session": subject.as_json(), "notes": [_note_json(note) for note in notes]})
        return 0
    show(f"{heading} for {subject_line(subject)}")
    for note in notes:
        place = note.edit.path if note.edit else note.stated_at
        words = [f"[{note.kind}]", note.id, note.card, note.text or place, note.why and f"(why: {note.why})"]
        show(Styled(f"{note.number:>3}  ", "dim"), " ".join(one_line(word) for word in words if word))
    return 0
