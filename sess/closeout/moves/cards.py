"""The `resolve` and `triage` moves, from the sweep of every open card and from `outcome` notes."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date

from sess.agents.texts import reply_of
from sess.base.files import fingerprint
from sess.base.markdown import without_escapes
from sess.base.notices import warn
from sess.base.text import markdown, one_line
from sess.cards.drafts import block_text
from sess.cards.finished import strongest
from sess.cards.folder import card_ids
from sess.cards.ids import mentioned_ids
from sess.cards.model import Card, Verdict
from sess.closeout.drafts import edit_text, masked
from sess.closeout.moves import Move, edit_move, unticked
from sess.closeout.plan import Facts, Plan
from sess.ledger.backlog.anchors import FormerIds
from sess.ledger.backlog.sweep import start_search, sweep
from sess.ledger.files.edits import Edit
from sess.ledger.gather import Situation
from sess.ledger.state.notes import Note


def propose(facts: Facts, plan: Plan) -> Iterator[Move]:
    situation, workspace = facts.situation, facts.situation.workspace
    search = start_search(workspace) if card_ids(workspace.root, workspace.settings.cards_dir) else None
    cards = facts.backlog.cards  # They are read while git searches the history.
    outcomes = _outcomes(situation.notes, cards)
    if not cards:
        return
    said = _own_words(situation)
    found = sweep(workspace, session_text=said, search=search, resolving=outcomes, cards=cards)
    noted = [card for card in cards if card.id in outcomes]
    found += [Verdict(card, "resolve", "The session noted its outcome") for card in noted]
    if plan.shape == "done":
        found += _worked_on(situation)
    verdicts = strongest(found)
    if plan.shape == "done":
        yield from _resolved_by_merge(situation, [card for card in cards if card.id not in verdicts])
    # A parked card is known to be unfinished, and gets a Progress block instead.
    parked = {card.id for card in situation.cards} if plan.shape == "park" else set()
    for card, verdict, evidence in verdicts.values():
        if verdict == "resolve":
            yield _resolve(situation, card, evidence, outcomes.get(card.id, ()))
        elif card.id not in parked:
            yield from _triage(card, evidence, facts.settled)


def _resolved_by_merge(situation: Situation, cards: Sequence[Card]) -> Iterator[Move]:
    """Offer to resolve the cards that this branch's commits close, once they are on the default branch."""
    workspace, checkout = situation.workspace, situation.checkout
    if not cards or not checkout.head or checkout.branch in workspace.settings.long_lived:
        return
    search = start_search(workspace, [checkout.head])
    for card, verdict, evidence in sweep(workspace, search=search, cards=cards):
        if verdict == "resolve":
            yield replace(_resolve(situation, card, evidence, ()), default=False, requires=("merge",))


def _outcomes(notes: Sequence[Note], cards: Sequence[Card]) -> dict[str, list[Note]]:
    """Return the `outcome` notes by the ID of their card."""
    open_ids = {card.id for card in cards}
    outcomes: dict[str, list[Note]] = {}
    for note in notes:
        if note.kind != "outcome":
            continue
        if named := mentioned_ids(note.card or "", open_ids):
            outcomes.setdefault(named[0], []).append(note)
        else:
            warn(f"Note {note.number} is the outcome of {note.card}, which is not an open card.")
    return outcomes


def _own_words(situation: Situation) -> list[str]:
    """Return the agent's replies and notes about its work, oldest first."""
    # A reply that only presents a close's plan repeats what the sweep found, and proves nothing.
    turns = [turn for turn in situation.digest.turns if turn.calls or not turn.sess_calls]
    former_ids = FormerIds(situation.workspace)
    said = [(turn.updated, former_ids.updated(reply_of(turn), turn.started)) for turn in turns]
    said += [(note.at, note.text) for note in situation.notes if note.kind in ("done", "decision")]
    return [text for _, text in sorted(said) if text]


def _worked_on(situation: Situation) -> Iterator[Verdict]:
    """Having done what was asked about a card suggests, but does not prove, that nothing is left of it."""
    if not situation.digest.files:
        return
    requests = [item for item in situation.ledger.items if item.kind == "request" and item.status == "done"]
    for card in situation.cards:
        if about_it := [item for item in requests if mentioned_ids(item.text, [card.id])]:
            yield Verdict(card, "triage", f'The session finished "{about_it[-1].text}"')


def _resolve(situation: Situation, card: Card, evidence: str, notes: Sequence[Note]) -> Move:
    edits = [masked(note.edit) for note in notes if note.edit]
    outcomes = [_outcome_line(note) for note in notes if note.text or note.stated_at]
    diffs = [f"{edit.path}:\n{edit_text(edit)}" for edit in edits]
    move = edit_move(
        f"resolve:{card.id}",
        f"Resolve {card.id}: {one_line(card.summary, 100)}",
        [*edits, Edit(card.path, delete=True)],
        evidence=evidence,
        draft="\n".join(outcomes + diffs) or None,
        settles=tuple(note.key for note in notes),
        reason=" ".join(outcomes) or evidence,
    )
    if any(file.path == card.path for file in situation.checkout.dirty):
        return unticked(move, "the card has uncommitted text, which history would not keep")
    return move


def _outcome_line(note: Note) -> str:
    place = f"(stated at {note.stated_at})" if note.stated_at else ""
    return one_line(f"Outcome: {note.text} {place}")


def _triage(card: Card, evidence: str, settled: Collection[str]) -> Iterator[Move]:
    """Offer to record the evidence, unless a close has offered it before or the card has it."""
    # The quotation in it stays the same while the remarks around it change.
    quoted = re.search(r'(?:\b[0-9a-f]{7} )?"[^"]*"', evidence)
    gist = quoted[0] if quoted else evidence
    key = fingerprint(f"{card.id} {gist}")
    recorded = " ".join(without_escapes(block.body) for block in card.blocks if block.kind == "verdict")
    if key in settled or gist in recorded:
        return
    # As a quotation, the evidence is not read back as the card's own words.
    body = f"Surface: this card may be finished or superseded. Check what is left.\n\n> {markdown(evidence)}"
    block = block_text("verdict", body, date.today().isoformat(), card)
    summary = f"Note on {card.id} that it may be finished: {one_line(card.summary, 80)}"
    move = edit_move(f"triage:{card.id}", summary, [Edit(card.path, append=block)], draft=block)
    yield replace(unticked(move, evidence), settles=(key,))
