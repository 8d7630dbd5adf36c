"""The Plan of a card that the session works on, as one item for each step.

A park writes these statuses onto the card, so a step is done only where a reply plainly reports it.
"""

from collections.abc import Iterator, Sequence
from itertools import dropwhile

from sess.agents.digest import Turn
from sess.cards.ids import mentioned_ids
from sess.cards.plan import plan_steps
from sess.ledger.items.evidence import Evidence, has_result
from sess.ledger.model import Item, Status
from sess.wording.cards import closed_cards, names_remainder, step_reports
from sess.wording.endings import read_ending
from sess.wording.phrases import title
from sess.wording.prompts import OPENING_LIMIT, asked_to_finish
from sess.wording.sentences import sentences


def _has_reserve(turn: Turn, reply: str, evidence: Evidence) -> bool:
    if any(failure in turn.checks for failure in evidence.failures):
        return True
    return any(map(names_remainder, sentences(reply))) or read_ending(reply).kind != "none"


def _steps_done_in(turn: Turn, card_id: str, labels: Sequence[str], evidence: Evidence) -> Sequence[str]:
    """Return the steps that a turn's reply reports done, or that it finished as asked and without reserve."""
    opening, reply = turn.reading.opening, evidence.reply_of(turn)
    if card_id in closed_cards(reply):
        return labels
    if len(evidence.cards) > 1 and not mentioned_ids(f"{opening} {reply}", [card_id]):
        return []
    reports = step_reports(reply, labels)
    asked = asked_to_finish(opening)  # Such as "step 2" or "BUG-012".
    if asked and not _has_reserve(turn, reply, evidence):
        if asked.casefold() == card_id.casefold() and not reports:
            return labels
        reports |= step_reports(f"{asked} done", labels)
    return [label for label, report in reports.items() if report.done]


def card_step_items(evidence: Evidence) -> Iterator[Item]:
    """Yield the steps of each card's Plan."""
    card_ids = {card.id for card in evidence.cards}
    # Before a card was named, "step 2" was another plan's.
    since_named = list(dropwhile(lambda turn: card_ids.isdisjoint(turn.reading.card_ids), evidence.turns))
    for card in evidence.cards:
        steps = plan_steps(card)
        labels, done = [step.label for step in steps], {step.label for step in steps if step.done}
        for turn in since_named or evidence.turns:
            if len(done) < len(labels) and turn.state == "ended" and has_result(turn):
                done.update(_steps_done_in(turn, card.id, labels, evidence))
        for step in steps:
            key, text = f"card:{card.id}:{step.label}", title(step.text, OPENING_LIMIT)
            status: Status = "done" if step.label in done else "pending"
            yield Item(key, "step", status, text, words=step.text, card=card.id)
