"""`sess handover`."""

from typing import Annotated

from msgspec.structs import asdict

from sess.agents.reading import read_digest
from sess.base.errors import DecisionNeededError
from sess.cli.options import Common, flag, option
from sess.cli.output import Styled, show, show_json, tell
from sess.cli.selection import open_subject, subject_line
from sess.ledger.gather import gather
from sess.ledger.handover.relay import relay
from sess.ledger.handover.snapshots import header_for
from sess.ledger.handover.summary import summarise
from sess.ledger.handover.triggers import triggers
from sess.ledger.handover.write import render_handover, write_handover
from sess.ledger.model import OpenItem, Subject
from sess.ledger.state.note_input import make_notes
from sess.ledger.state.notes import add_notes
from sess.ledger.summary import Summary
from sess.ledger.workspace import HANDOVER_FILE


def _check(common: Common, subject: Subject) -> int:
    session = subject.session
    found = dict(triggers(read_digest(session), session)) if session else {}
    if common.json:
        listed = [{"name": name, "detail": detail} for name, detail in found.items()]
        show_json({"session": subject.as_json(), "triggers": listed})
    elif found:
        show(f"A handover is due for {subject_line(subject)}:")
        for name, detail in found.items():
            show(f"- {name}: {detail}")
    else:
        show(f"No handover is due for {subject_line(subject)}.")
    return DecisionNeededError.exit_code if found else 0


def _item_line(item: OpenItem) -> str:
    remarks = [item.detail] if item.detail else []
    if item.owner:
        remarks.append(f"Owner: {item.owner}")
    line = f"[{item.status}] {item.text}"
    return f"{line} ({'; '.join(remarks)})" if remarks else line


def _summary_json(summary: Summary) -> dict[str, object]:
    spoken = [message for message in summary.conversation.in_order() if message.role != "check"]
    return {
        "label": summary.label,
        "opener": summary.opener,
        "completed": summary.completed,
        "current_state": "\n".join(summary.current_state),
        "open_items": [*map(_item_line, summary.open_items), *summary.repository_items],
        "decisions": [asdict(decision) for decision in summary.decisions],
        "instructions": summary.instructions,
        "watch_outs": summary.watch_outs,
        "lessons": summary.lessons,
        "files": [asdict(file) for file in summary.files],
        "conversation": [{"role": message.role, "text": message.text} for message in spoken],
        "transcript": summary.conversation.transcript,
        "next_action": summary.next_action,
    }


def command(
    common: Common,
    next_action: Annotated[str | None, option("--next", "TEXT", "The next action, in your words.")] = None,
    to_stdout: Annotated[bool, flag("--stdout", "Print the handover and write nothing.")] = False,
    check: Annotated[bool, flag("--check", "Say whether a handover is due; exit 3 if so.")] = False,
) -> int:
    """Write HANDOVER.md and print an opener for the next session.

    Only this session's region of the file is written.

    Example: sess handover --next "Run the migration on staging"
    """
    workspace, subject, live = open_subject(common, writes=not (to_stdout or check))
    if check:
        return _check(common, subject)
    next_action = (next_action or "").strip() or None
    notes = make_notes(workspace, {"kind": "next", "text": next_action}) if next_action else []
    situation = gather(workspace, subject, live, next_action=next_action)
    summary = summarise(situation)
    is_in_file, relayed = False, []
    if not to_stdout:
        is_in_file = write_handover(situation, summary) is not None
        relayed = relay(situation, summary)
        if notes and subject.session:  # For the person alone, a stored next step would park the close.
            add_notes(workspace.store, subject, notes)
    if common.json:
        outcome = {"path": HANDOVER_FILE if is_in_file else None, "relayed": relayed}
        show_json({"session": subject.as_json(), **outcome, **_summary_json(summary)})
        return 0
    if to_stdout:
        show(render_handover(header_for("handover", situation, summary), summary).rstrip("\n"))
        return 0
    if is_in_file:
        tell(f"Wrote {HANDOVER_FILE} for {subject_line(subject)}.")
    else:
        tell(f"Git tracks {HANDOVER_FILE}, so the private handover is kept in the state folder instead.")
    for message in relayed:
        tell(f"Relayed to {message['path']}: {message['text']}")
    tell(Styled("Paste this at the start of the next session:", "dim"), "\n")
    show(summary.opener)
    return 0
