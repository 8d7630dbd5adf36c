"""The moves for findings: `fix-now` applies a noted edit, and `log` opens a card for what must wait."""

from collections.abc import Iterator
from dataclasses import replace

from sess.base.text import listing, one_line, scrub
from sess.closeout.backlog import Backlog
from sess.closeout.drafts import edit_text, masked
from sess.closeout.moves import Move, edit_move, unticked
from sess.closeout.plan import Facts, Plan
from sess.ledger.backlog.new_cards import likely_duplicates
from sess.ledger.model import OpenItem
from sess.ledger.state.notes import Note
from sess.wording.phrases import capitalised

_SUMMARY_LIMIT = 120


def propose_fixes(facts: Facts, plan: Plan) -> Iterator[Move]:
    for note in facts.situation.notes:
        if note.kind == "finding" and note.edit:
            edit = masked(note.edit)
            yield edit_move(
                f"fix-now:{note.number}",
                capitalised(one_line(note.text, _SUMMARY_LIMIT)) or f"Edit {edit.path}",
                [edit],
                evidence=one_line(note.why) if note.why else None,
                draft=edit_text(edit),
                settles=(note.key,),
            )


def propose(facts: Facts, plan: Plan) -> Iterator[Move]:
    situation, backlog = facts.situation, facts.backlog
    for note in situation.notes:
        if note.kind == "finding" and not note.edit:
            yield replace(_log_finding(backlog, note), settles=(note.key,))
    # A park carries the deferred items, and a done-close would drop those that no card holds.
    for item in situation.ledger.items:
        move_id, key = f"log:{item.id}", f"{situation.subject.id} {item.key}"
        if plan.parks or item.status != "deferred" or key in facts.settled:
            continue
        summary = one_line(scrub(item.text), _SUMMARY_LIMIT)
        if item.key.startswith("card:") or any(card.summary == summary for card in backlog.cards):
            continue
        plan.deferred[move_id] = OpenItem("deferred", item.text, item.detail, words=item.words)
        if backlog.has_folder:
            problem = scrub(" ".join([item.words or item.text, item.detail or ""]))
            fields = {"problem": problem, "source": "deferred during a session"}
            why = "it was deferred, and this close ends the session"
            yield replace(backlog.log(move_id, "DEBT", summary, why, **fields), settles=(key,))


def _log_finding(backlog: Backlog, note: Note) -> Move:
    summary, why = one_line(note.text, _SUMMARY_LIMIT), one_line(note.why or "")
    fields = {"problem": note.text, "area": ", ".join(note.paths), "source": "found during a session"}
    fields["prior"] = f"Not fixed at once: {why}"
    move = backlog.log(
        f"log:{note.number}", note.type or "DEBT", summary, f"cannot finish now: {why}", **fields
    )
    if similar := likely_duplicates(backlog.cards, summary):
        return unticked(move, f"it may repeat {listing([card.id for card in similar])}")
    return move
