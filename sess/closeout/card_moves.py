"""Resolve and triage rows, from the sweep of every open card and from `outcome` notes."""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import date

from sess.base.files import fingerprint
from sess.base.notices import warn
from sess.base.text import markdown, one_line, unmarkdown
from sess.cards.drafts import block_text
from sess.cards.finished import strongest
from sess.cards.folder import read_cards
from sess.cards.ids import mentioned_ids
from sess.cards.model import Card, Verdict
from sess.closeout.drafts import edit_text, masked, unticked, written_paths
from sess.closeout.moves import Move, Shape
from sess.ledger.backlog.sweep import sweep
from sess.ledger.files.edits import Edit
from sess.ledger.situation import Situation
from sess.ledger.state.notes import Note


def card_moves(situation: Situation, shape: Shape, settled: Collection[str]) -> list[Move]:
    workspace = situation.workspace
    cards = read_cards(workspace.root, workspace.settings.cards_dir)
    outcomes = _outcomes(situation.notes, cards)
    swept = sweep(workspace, session_text=_own_words(situation), resolving=outcomes, cards=cards)
    noted = [
        Verdict(card, "resolve", "The session noted its outcome") for card in cards if card.id in outcomes
    ]
    verdicts = strongest([*swept, *noted, *_worked_on(situation, shape)])
    # A parked card is known to be unfinished, and gets a Progress block instead.
    in_motion = {card.id for card in situation.cards if shape == "park"}
    moves = []
    for card, _, evidence in _finished_by_merge(situation, shape, cards, verdicts):
        moves.append(_resolve(situation, card, evidence, ())._replace(default=False, requires=("merge",)))
    for card, verdict, evidence in verdicts.values():
        if verdict == "resolve":
            moves.append(_resolve(situation, card, evidence, outcomes.get(card.id, ())))
        elif card.id not in in_motion and _is_news(card, evidence, settled):
            moves.append(_triage(card, evidence))
    return moves


def _finished_by_merge(
    situation: Situation, shape: Shape, cards: Sequence[Card], known: Collection[str]
) -> list[Verdict]:
    """The cards that this branch's commits close, once they are on the main line."""
    workspace, checkout = situation.workspace, situation.checkout
    if shape == "park" or not checkout.head or checkout.branch in workspace.settings.long_lived:
        return []
    if not (others := [card for card in cards if card.id not in known]):
        return []
    swept = sweep(workspace, landing=[checkout.head], cards=others)
    return [each for each in swept if each.verdict == "resolve"]


def _outcomes(notes: Sequence[Note], cards: Sequence[Card]) -> dict[str, list[Note]]:
    known, outcomes = {card.id for card in cards}, dict[str, list[Note]]()
    for note in notes:
        if note.kind == "outcome":
            if named := mentioned_ids(note.card or "", known):
                outcomes.setdefault(named[0], []).append(note)
            else:
                warn(f"Note {note.number} is the outcome of {note.card}, which is not an open card.")
    return outcomes


def _own_words(situation: Situation) -> list[str]:
    # A reply that only presents a close's plan repeats what the sweep found, and proves nothing.
    turns = [turn for turn in situation.digest.turns if turn.calls or not turn.sess_calls]
    said = [(turn.updated, turn.reply) for turn in turns]
    said += [(note.at, note.text) for note in situation.notes if note.kind in ("done", "decision")]
    return [text for _, text in sorted(said) if text]


def _worked_on(situation: Situation, shape: Shape) -> Iterator[Verdict]:
    """Having done what was asked about a card suggests, but does not prove, that nothing is left of it."""
    if shape == "done" and situation.digest.files:
        done = [item for item in situation.ledger.items if (item.kind, item.status) == ("request", "done")]
        for card in situation.cards:
            if item := next((each for each in reversed(done) if mentioned_ids(each.text, [card.id])), None):
                yield Verdict(card, "triage", f'The session finished "{item.text}"')


def _resolve(situation: Situation, card: Card, evidence: str, notes: Sequence[Note]) -> Move:
    changes = [masked(note.edit) for note in notes if note.edit]
    edits = (*changes, Edit(card.path, delete=True))
    outcome = [_outcome_line(note) for note in notes if note.text or note.stated_at]
    move = Move(
        f"resolve:{card.id}",
        "resolve",
        f"Resolve {card.id}: {one_line(card.summary, 100)}",
        paths=written_paths(edits),
        evidence=evidence,
        draft="\n".join([*outcome, *(f"{edit.path}:\n{edit_text(edit)}" for edit in changes)]) or None,
        edits=edits,
        arguments=(("reason", " ".join(outcome) or evidence), *(("note", note.key) for note in notes)),
    )
    is_dirty = any(each.path == card.path for each in situation.checkout.dirty)
    return unticked(move, "the card has uncommitted text, which history would not keep") if is_dirty else move


def _outcome_line(note: Note) -> str:
    place = f"(stated at {note.stated_at})" if note.stated_at else ""
    return one_line(f"Outcome: {note.text} {place}")


def _quotation(evidence: str) -> str:
    """The part of the evidence that stays the same while the remarks around it change."""
    quoted = re.search(r'(?:\b[0-9a-f]{7} )?"[^"]*"', evidence)
    return quoted[0] if quoted else evidence


def _evidence_key(card: Card, evidence: str) -> str:
    return fingerprint(f"{card.id} {_quotation(evidence)}")


def _is_news(card: Card, evidence: str, settled: Collection[str]) -> bool:
    recorded = " ".join(unmarkdown(block.body) for block in card.blocks if block.kind == "verdict")
    return _evidence_key(card, evidence) not in settled and _quotation(evidence) not in recorded


def _triage(card: Card, evidence: str) -> Move:
    # As a quotation, the evidence is not read back as the card's own words.
    body = f"Surface: this card may be finished or superseded. Check what is left.\n\n> {markdown(evidence)}"
    block = block_text("verdict", body, date.today().isoformat())
    return Move(
        f"triage:{card.id}",
        "triage",
        f"Note on {card.id} that it may be finished: {one_line(card.summary, 80)}",
        default=False,
        paths=(card.path,),
        evidence=evidence,
        draft=block,
        edits=(Edit(card.path, append=block),),
        arguments=(("evidence", _evidence_key(card, evidence)),),
    )
