"""The `log` moves, which open a card for a finding that cannot be fixed now, or for a deferred item."""

import posixpath
from collections.abc import Collection, Iterable
from dataclasses import replace

from sess.base.text import listing, one_line, scrub
from sess.cards.folder import read_cards
from sess.closeout.facts import Facts
from sess.closeout.moves import Move, edit_move, unticked
from sess.closeout.plan import Deferred, Plan
from sess.ledger.backlog.new_cards import draft_card, likely_duplicates
from sess.ledger.model import Item
from sess.ledger.state.notes import Note
from sess.ledger.workspace import Workspace

_SUMMARY_LIMIT = 120


def propose(facts: Facts, plan: Plan) -> list[Move]:
    workspace = facts.situation.workspace
    earlier = [*facts.company.moves, *plan.moves]
    moves: list[Move] = []
    for note in facts.situation.notes:
        if note.kind == "finding" and not note.edit:
            moves.append(_log_finding(workspace, note, drafted_cards([*earlier, *moves])))
    for item in _deferred_items(facts, plan):
        move = None
        if _has_cards_folder(workspace):
            move = _log_deferred(workspace, item, drafted_cards([*earlier, *moves]))
            move = replace(move, settles=(_settling_key(facts, item),))
            moves.append(move)
        plan.deferred += (Deferred(item.text, item.detail, item.words, move.id if move else None),)
    return moves


def _log_finding(workspace: Workspace, note: Note, taken: Collection[str]) -> Move:
    summary, why = one_line(note.text, _SUMMARY_LIMIT), one_line(note.why or "")
    move = _log_move(
        workspace,
        f"log:{note.number}",
        (note.type or "DEBT").upper(),
        summary,
        taken,
        problem=note.text,
        area=", ".join(note.paths),
        source="found during a session",
        prior=f"Not fixed at once: {why}" if why else "",
        evidence=f"cannot finish now: {why}" if why else None,
    )
    move = replace(move, settles=(note.key,))
    cards = read_cards(workspace.root, workspace.settings.cards_dir)
    if similar := likely_duplicates(cards, summary):
        return unticked(move, f"it may repeat {listing([card.id for card in similar])}")
    return move


def _deferred_items(facts: Facts, plan: Plan) -> list[Item]:
    """Return the deferred items that a done-close would drop, as no card holds them. A park carries them."""
    workspace = facts.situation.workspace
    items = [item for item in facts.situation.ledger.items if item.status == "deferred"]
    if plan.shape != "done" or not items:
        return []
    logged = {card.summary for card in read_cards(workspace.root, workspace.settings.cards_dir)}
    dropped = []
    for item in items:
        is_on_a_card = item.key.startswith("card:") or _summary_of(item) in logged
        if not is_on_a_card and _settling_key(facts, item) not in facts.settled:
            dropped.append(item)
    return dropped


def _summary_of(item: Item) -> str:
    return one_line(scrub(item.text), _SUMMARY_LIMIT)


def _settling_key(facts: Facts, item: Item) -> str:
    return f"{facts.situation.subject.id} {item.key}"


def _log_deferred(workspace: Workspace, item: Item, taken: Collection[str]) -> Move:
    return _log_move(
        workspace,
        f"log:{item.id}",
        "DEBT",
        _summary_of(item),
        taken,
        problem=scrub(" ".join([item.words or item.text, item.detail or ""])),
        source="deferred during a session",
        evidence="it was deferred, and this close ends the session",
    )


def debt_move(
    workspace: Workspace, move_id: str, summary: str, *, problem: str, area: str, taken: Collection[str]
) -> Move | None:
    """Return a move that logs something which the close itself noticed, or None where a card has it."""
    if any(card.summary == summary for card in read_cards(workspace.root, workspace.settings.cards_dir)):
        return None
    fields = {"problem": problem, "area": area, "source": "sess close"}
    return _log_move(workspace, move_id, "DEBT", summary, taken, evidence=problem, **fields)


def drafted_cards(moves: Iterable[Move]) -> list[str]:
    """Return the IDs that these moves would give to new cards."""
    paths = [move.edits[0].path for move in moves if move.kind == "log"]
    return [posixpath.basename(path).removesuffix(".md") for path in paths]


def _has_cards_folder(workspace: Workspace) -> bool:
    return (workspace.root / workspace.settings.cards_dir).is_dir()


def _log_move(
    workspace: Workspace,
    move_id: str,
    card_type: str,
    summary: str,
    taken: Collection[str],
    *,
    evidence: str | None,
    **fields: str,
) -> Move:
    _, edits = draft_card(workspace, card_type, summary, taken=taken, **fields)
    title = f"Log a {card_type} card: {summary}"
    move = edit_move(move_id, title, edits, evidence=evidence, draft=edits[0].content)
    if _has_cards_folder(workspace):
        return move
    return unticked(move, f"it would create {workspace.settings.cards_dir}/")
