"""`sess note`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from sess.base.errors import SessError, UsageError
from sess.base.files import decode, read_text, size_label
from sess.base.secrets import mask_secrets
from sess.base.text import count, one_line
from sess.cli.interrupts import finishing, if_interrupted
from sess.cli.options import Common
from sess.cli.output import Styled, show, show_json
from sess.cli.selection import open_subject
from sess.cli.subjects import subject_json, subject_line
from sess.ledger.gather import gather
from sess.ledger.items.from_notes import note_key
from sess.ledger.model import STATUSES, Item, Subject
from sess.ledger.state.note_input import make_note, parse_batch
from sess.ledger.state.notes import Note, add_notes, drop_notes, load_notes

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
    if stray := next((note.id for note in notes if note.id and note.id not in known), None):
        raise SessError(f"There is no item {stray}.", "`sess status` shows the IDs. No note was stored.")


def _note_json(note: Note) -> dict[str, object]:
    fields = {name: value for name, value in note._asdict().items() if name != "key"}
    edit = note.edit and {
        name: mask_secrets(value) for name, value in note.edit._asdict().items() if isinstance(value, str)
    }
    return {**fields, "edit": edit}


def _report(common: Common, subject: Subject, heading: str, notes: Sequence[Note]) -> int:
    if common.json:
        show_json({"session": subject_json(subject), "notes": [_note_json(note) for note in notes]})
        return 0
    show(f"{heading} for {subject_line(subject)}")
    for note in notes:
        text = one_line(note.text or (note.edit.path if note.edit else note.stated_at) or "", 200)
        why = f" (why: {one_line(note.why, 200)})" if note.why else ""
        show(
            Styled(f"{note.number:>3}  ", "dim"),
            " ".join(filter(None, [f"[{note.kind}]", note.id, note.card, text])),
            why,
        )
    return 0


def command(
    common: Common,
    kind: Annotated[
        str | None, typer.Argument(metavar="[KIND]", help="A status, or one of the kinds above.")
    ] = None,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="What to note.")] = None,
    item: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Update this item, such as R03.")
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
    given = {
        "kind": kind,
        "text": text,
        "id": item,
        "why": why,
        "stream": stream,
        "card": card,
        "owner": owner,
    }
    extras = {"to": to, "type": card_type, "stated_at": stated_at, "paths": paths}
    notes = (
        parse_batch(workspace, *_read_batch(source))
        if source
        else [make_note(workspace, {**given, **extras})]
    )
    offline = workspace._replace(settings=workspace.settings._replace(offline=True))
    if any(note.id for note in notes):
        _check_ids(notes, gather(workspace, subject, live, keep_ids=True).ledger.items)
    with finishing():
        notes = add_notes(workspace.store, subject, notes)
    if any(note.kind in (*STATUSES, "waiting") and not note.id for note in notes):
        with if_interrupted(lambda: "The notes are stored."):
            ids = {each.key: each.id for each in gather(offline, subject, live, keep_ids=True).ledger.items}
        notes = [note._replace(id=note.id or ids.get(note_key(note))) for note in notes]
    return _report(common, subject, "Noted", notes)
