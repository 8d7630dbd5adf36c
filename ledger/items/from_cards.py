"""The Plan of a card that the session works on, as one item for each step.

A park writes these statuses onto the card, so a step is done only where a reply plainly reports it.
"""

from collections.abc import Iterator, Sequence
from itertools import dropwhile

from msgspec.structs import replace

from sess.agents.digest import Turn
from sess.cards.ids import mentioned_ids
from sess.cards.plan import plan_steps
from sess.ledger.items.evidence import Evidence, has_result
from sess.ledger.model import Item, Status
from sess.wording.cards import closed_cards, names_remainder
from sess.wording.endings import read_ending
from sess.wording.phrases import coverage, keywords, repeats, title
from sess.wording.plan_steps import step_reports
from sess.wording.prompts import OPENING_LIMIT, asked_to_finish
from sess.wording.sentences import sentences


def _steps_done_in(turn: Turn, card_id: str, labels: Sequence[str], evidence: Evidence) -> Sequence[str]:
    """Return the steps that a turn's reply reports done, or that it was asked for and left no part of."""
    opening = turn.reading.opening
    reply = evidence.reply_of(turn)
    if card_id in closed_cards(reply):
        return labels
    if len(evidence.cards) > 1 and not mentioned_ids(f"{opening} {reply}", [card_id]):
        return []
    reports = step_reports(reply, labels)
    if asked := asked_to_finish(opening):  # Such as "step 2" or "BUG-012".
        still_fails = any(failure in turn.checks for failure in evidence.failures)
        leaves_work = any(map(names_remainder, sentences(reply))) or read_ending(reply).kind != "none"
        if not (still_fails or leaves_work):
            if asked.casefold() == card_id.casefold() and not reports:
                return labels
            reports |= step_reports(f"{asked} done", labels)
    return [label for label, report in reports.items() if report.done]


def _step_items(evidence: Evidence) -> Iterator[Item]:
    """Yield the steps of each card's Plan."""
    card_ids = {card.id for card in evidence.cards}
    # Before a card was named, "step 2" was another plan's.
    since_named = list(dropwhile(lambda turn: card_ids.isdisjoint(turn.reading.card_ids), evidence.turns))
    for card in evidence.cards:
        steps = plan_steps(card)
        labels = [step.label for step in steps]
        done = {step.label for step in steps if step.done}
        for turn in since_named or evidence.turns:
            if len(done) == len(labels):
                break
            if turn.state == "ended" and has_result(turn):
                done.update(_steps_done_in(turn, card.id, labels, evidence))
        for step in steps:
            key, text = f"card:{card.id}:{step.label}", title(step.text, OPENING_LIMIT)
            status: Status = "done" if step.label in done else "pending"
            yield Item(key, "step", status, text, words=step.text, card=card.id)


def add_card_steps(items: dict[str, Item], evidence: Evidence) -> None:
    """Add the steps of the cards' Plans. A request or a task that repeats a step takes its place."""
    own = [item for item in items.values() if item.kind in ("request", "step") and not item.folded]
    for step in _step_items(evidence):
        planned = keywords(step.text)
        for item in own:
            is_alike = repeats(item.text, planned) and coverage(keywords(item.text), planned) >= 0.5
            if is_alike or item.text == step.text:
                status = items[item.key].status if step.is_open else "done"
                items[item.key] = replace(item, status=status, card=step.card)
                break
        else:
            items[step.key] = step
