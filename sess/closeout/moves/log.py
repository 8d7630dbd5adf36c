"""The moves for findings: `fix-now` applies a noted edit, and `log` opens a card for what must wait."""

import posixpath
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from sess.base.text import listing, one_line, scrub
from sess.cards.folder import read_cards
from sess.closeout.drafts import edit_text, masked
from sess.closeout.moves import Move, edit_move, unticked
from sess.closeout.plan import Facts, Plan
from sess.ledger.backlog.new_cards import draft_card, likely_duplicates
from sess.ledger.model import OpenItem
from sess.ledger.state.notes import Note
from sess.ledger.workspace import Workspace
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


def propose(facts: Facts, plan: Plan) -> list[Move]:
    situation, workspace = facts.situation, facts.situation.workspace
    earlier = [move for close in facts.earlier for move in close.plan.moves]
    moves: list[Move] = []
    for note in situation.notes:
        if note.kind == "finding" and not note.edit:
            moves.append(_log_finding(workspace, note, drafted_cards(earlier + moves)))
    # A park carries the deferred items, and a done-close would drop those that no card holds.
    deferred = [item for item in situation.ledger.items if item.status == "deferred" and not plan.parks]
    logged = _summaries(workspace) if deferred else set()
    for item in deferred:
        move_id, key = f"log:{item.id}", f"{situation.subject.id} {item.key}"
        summary = one_line(scrub(item.text), _SUMMARY_LIMIT)
        if item.key.startswith("card:") or summary in logged or key in facts.settled:
            continue
        plan.deferred[move_id] = OpenItem("deferred", item.text, item.detail, words=item.words)
        if _has_cards_folder(workspace):
            problem = scrub(" ".join([item.words or item.text, item.detail or ""]))
            fields = {"problem": problem, "source": "deferred during a session"}
            move = _log_move(workspace, move_id, "DEBT", summary, drafted_cards(earlier + moves), fields)
            evidence = "it was deferred, and this close ends the session"
            moves.append(replace(move, evidence=evidence, settles=(key,)))
    return moves


def _log_finding(workspace: Workspace, note: Note, taken: Collection[str]) -> Move:
    summary, why = one_line(note.text, _SUMMARY_LIMIT), one_line(note.why or "")
    fields = {"problem": note.text, "area": ", ".join(note.paths), "source": "found during a session"}
    evidence = None
    if why:
        fields["prior"], evidence = f"Not fixed at once: {why}", f"cannot finish now: {why}"
    card_type = (note.type or "DEBT").upper()
    move = _log_move(workspace, f"log:{note.number}", card_type, summary, taken, fields, evidence)
    move = replace(move, settles=(note.key,))
    if similar := likely_duplicates(read_cards(workspace.root, workspace.settings.cards_dir), summary):
        return unticked(move, f"it may repeat {listing([card.id for card in similar])}")
    return move


def debt_move(
    workspace: Workspace, move_id: str, summary: str, *, problem: str, area: str, taken: Collection[str]
) -> Move | None:
    """Return a move that logs something which the close itself noticed, or None where a card has it."""
    if summary in _summaries(workspace):
        return None
    fields = {"problem": problem, "area": area, "source": "sess close"}
    return _log_move(workspace, move_id, "DEBT", summary, taken, fields, evidence=problem)


def drafted_cards(moves: Iterable[Move]) -> list[str]:
    """Return the IDs that these moves would give to new cards."""
    paths = [move.edits[0].path for move in moves if move.kind == "log"]
    return [posixpath.basename(path).removesuffix(".md") for path in paths]


def _summaries(workspace: Workspace) -> set[str]:
    return {card.summary for card in read_cards(workspace.root, workspace.settings.cards_dir)}


def _has_cards_folder(workspace: Workspace) -> bool:
    return (workspace.root / workspace.settings.cards_dir).is_dir()


def _log_move(
    workspace: Workspace,
    move_id: str,
    card_type: str,
    summary: str,
    taken: Collection[str],
    fields: dict[str, str],
    evidence: str | None = None,
) -> Move:
    _, edits = draft_card(workspace, card_type, summary, taken=taken, **fields)
    title = f"Log a {card_type} card: {summary}"
    move = edit_move(move_id, title, edits, evidence=evidence, draft=edits[0].content)
    if _has_cards_folder(workspace):
        return move
    return unticked(move, f"it would create {workspace.settings.cards_dir}/")
