"""`sess note`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import asdict, replace

from sess.agents.client import Session
from sess.base.errors import SessError, UsageError
from sess.base.files import decode, read_text, size_label
from sess.base.secrets import mask_secrets
from sess.base.state import to_stored
from sess.base.text import count, one_line
from sess.cli.interrupts import finishing, if_interrupted
from sess.cli.options import Common
from sess.cli.output import Styled, show, show_json
from sess.cli.selection import open_subject, subject_json, subject_line
from sess.ledger.gather import gather
from sess.ledger.model import Item, Subject
from sess.ledger.state.note_batch import parse_batch
from sess.ledger.state.note_input import notes_for_items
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


def _check_ids(notes: Sequence[Note], items: Sequence[Item]) -> None:
    known = {item.id for item in items}
    for note in notes:
        if note.id and note.id not in known:
            raise SessError(
                f"There is no item {note.id}.", "`sess status` shows the IDs. No note was stored."
            )


def _store(workspace: Workspace, subject: Subject, live: Sequence[Session], notes: list[Note]) -> list[Note]:
    """Store the notes, and return them with the ID of each item that they add."""
    if any(note.id for note in notes):
        _check_ids(notes, gather(workspace, subject, live, keep_ids=True).ledger.items)
    with finishing():
        notes = add_notes(workspace.store, subject, notes)
    if not any(note.kind in ITEM_KINDS and not note.id for note in notes):
        return notes
    with if_interrupted(lambda: "The notes are stored."):
        ids = {
            item.key: item.id
            for item in gather(workspace.offline(), subject, live, keep_ids=True).ledger.items
        }
    return [replace(note, id=note.id or ids.get(note.item_key)) for note in notes]


def _note_json(note: Note) -> dict[str, object]:
    fields = asdict(note)
    del fields["key"]
    if note.edit:
        edit = to_stored(note.edit)
        fields["edit"] = {name: mask_secrets(value) for name, value in edit.items() if isinstance(value, str)}
    return fields


def _note_line(note: Note) -> str:
    text = note.text
    if not text:
        text = note.edit.path if note.edit else note.stated_at or ""
    words = [word for word in (f"[{note.kind}]", note.id, note.card, one_line(text)) if word]
    if note.why:
        words.append(f"(why: {one_line(note.why)})")
    return " ".join(words)


def _report(common: Common, subject: Subject, heading: str, notes: Sequence[Note]) -> int:
    if common.json:
        show_json({"session": subject_json(subject), "notes": [_note_json(note) for note in notes]})
        return 0
    show(f"{heading} for {subject_line(subject)}")
    for note in notes:
        show(Styled(f"{note.number:>3}  ", "dim"), _note_line(note))
    return 0


def command(
    common: Common,
    kind: Annotated[
        str | None, typer.Argument(metavar="[KIND]", help="A status, or one of the kinds above.")
    ] = None,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="What to note.")] = None,
    item_ids: Annotated[
        list[str] | None,
        typer.Option("--id", metavar="ID", help="Update this item, such as R03. Repeatable."),
    ] = None,
    why: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The reason, or when a deferred item resumes.")
    ] = None,
    stream: Annotated[str | None, typer.Option(metavar="NAME", help="The item's workstream.")] = None,
    card: Annotated[str | None, typer.Option(metavar="ID", help="The card that it belongs to.")] = None,
    owner: Annotated[
        str | None, typer.Option(metavar="WHO", help="Who has to act, if not the agent.")
    ] = None,
    to: Annotated[str | None, typer.Option(metavar="WHO", help="The owner that a relay is for.")] = None,
    card_type: Annotated[
        str | None, typer.Option("--type", metavar="TYPE", help="BUG, DEBT or GAP, for a finding.")
    ] = None,
    stated_at: Annotated[
        str | None, typer.Option(metavar="DOC:LINE", help="Where an outcome is already stated.")
    ] = None,
    paths: Annotated[
        list[str] | None, typer.Option("--path", metavar="PATH", help="A path of a commit note.")
    ] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="FILE", help="A JSON or YAML list; `-` reads stdin.")
    ] = None,
    listed: Annotated[bool, typer.Option("--list", help="Show the session's notes.")] = False,
    drop: Annotated[list[int] | None, typer.Option(metavar="N", help="Remove note N.")] = None,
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
    if listed:
        notes = list(load_notes(workspace.store, subject))
        return _report(common, subject, count(len(notes), "note"), notes)
    if drop:
        return _report(common, subject, "Dropped", drop_notes(workspace.store, subject, drop))
    given: dict[str, object] = {
        "kind": kind,
        "text": text,
        "why": why,
        "stream": stream,
        "card": card,
        "owner": owner,
    }
    given |= {"to": to, "type": card_type, "stated_at": stated_at, "paths": paths}
    if source:
        notes = parse_batch(workspace, *_read_batch(source))
    else:
        notes = notes_for_items(workspace, given, item_ids or [])
    return _report(common, subject, "Noted", _store(workspace, subject, live, notes))
