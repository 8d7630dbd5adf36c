"""`sess handover`."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import typer

from sess.agents.digest import Digest
from sess.agents.reading import read_digest
from sess.base.errors import DecisionNeededError
from sess.cli.options import Common
from sess.cli.output import Styled, show, show_json, tell
from sess.cli.selection import open_subject
from sess.cli.subjects import subject_json, subject_line
from sess.ledger.files.handover import render_handover, write_handover
from sess.ledger.files.relay import relay
from sess.ledger.gather import gather
from sess.ledger.handover.summary import summarise
from sess.ledger.handover.triggers import triggers
from sess.ledger.model import OpenItem, Subject
from sess.ledger.state.note_input import make_note
from sess.ledger.state.notes import add_notes
from sess.ledger.state.summary import Summary
from sess.ledger.workspace import HANDOVER_FILE


def _check(common: Common, subject: Subject) -> int:
    found = triggers(read_digest(subject.session) if subject.session else Digest())
    if common.json:
        show_json({"session": subject_json(subject), "triggers": [each._asdict() for each in found]})
    else:
        show(f"{'A' if found else 'No'} handover is due for {subject_line(subject)}{':' if found else '.'}")
        for trigger in found:
            show(f"- {trigger.name}: {trigger.detail}")
    return DecisionNeededError.exit_code if found else 0


def _item_line(item: OpenItem) -> str:
    remarks = "; ".join(filter(None, [item.detail, item.owner and f"Owner: {item.owner}"]))
    return f"[{item.status}] {item.text}" + (f" ({remarks})" if remarks else "")


def _handover_json(
    subject: Subject, summary: Summary, path: str | None, relayed: Sequence[Mapping[str, object]]
) -> dict[str, object]:
    return {
        "session": subject_json(subject),
        "path": path,
        "label": summary.label,
        "opener": summary.opener,
        "completed": summary.completed,
        "current_state": "\n".join(summary.current_state),
        "open_items": [*map(_item_line, summary.open_items), *summary.repository_items],
        "decisions": [each._asdict() for each in summary.decisions],
        "instructions": summary.instructions,
        "watch_outs": summary.watch_outs,
        "lessons": summary.lessons,
        "files": [each._asdict() for each in summary.files],
        "next_action": summary.next_action,
        "relayed": relayed,
    }


def command(
    common: Common,
    next_action: Annotated[
        str | None, typer.Option("--next", metavar="TEXT", help="The next action, in your words.")
    ] = None,
    to_stdout: Annotated[
        bool, typer.Option("--stdout", help="Print the handover and write nothing.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Say whether a handover is due; exit 3 if so.")
    ] = False,
) -> int:
    """Write HANDOVER.md and print an opener for the next session.

    Only this session's region of the file is written.

    Example: sess handover --next "Run the migration on staging"
    """
    workspace, subject, live = open_subject(common, writes=not (to_stdout or check))
    if check:
        return _check(common, subject)
    told = (
        [make_note(workspace, {"kind": "next", "text": next_action})] if (next_action or "").strip() else []
    )
    situation = gather(workspace, subject, live, next_action=next_action if told else None)
    summary, relayed = summarise(situation), []
    if not to_stdout:
        write_handover(situation, summary)
        relayed = relay(situation, summary)
        if told and subject.session:  # For the person alone, a stored next step would park the close.
            add_notes(workspace.store, subject, told)
    if common.json:
        show_json(_handover_json(subject, summary, None if to_stdout else HANDOVER_FILE, relayed))
    elif to_stdout:
        show(render_handover(situation, summary).rstrip("\n"))
    else:
        tell(f"Wrote {HANDOVER_FILE} for {subject_line(subject)}.")
        for each in relayed:
            tell(f"Relayed to {each['path']}: {each['text']}")
        tell(Styled("Paste this at the start of the next session:", "dim"), "\n")
        show(summary.opener)
    return 0
