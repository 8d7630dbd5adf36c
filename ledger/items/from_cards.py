"""The Plan of a card that the session works on, as one item for each step.

A park writes these statuses onto the card, so a step is done only where a reply plainly reports it.
"""

from collections.abc import Sequence

from sess.agents.digest import Turn
from sess.cards.ids import mentioned_ids
from sess.cards.model import Card
from sess.cards.plan import plan_steps
from sess.ledger.items.evidence import Evidence
from sess.ledger.items.turns import Conversation, has_result
from sess.ledger.model import Item
from sess.wording.cards import closed_cards, names_remainder, step_reports, steps_called_done
from sess.wording.endings import read_ending
from sess.wording.phrases import title
from sess.wording.prompts import OPENING_LIMIT, asked_to_finish
from sess.wording.sentences import sentences

_Report = tuple[str, str]  # The opening words of a request that changed something, and the reply to it.


def _finished_as_asked(opening: str, reply: str, card: Card, labels: Sequence[str]) -> Sequence[str]:
    """Return the steps that a request such as "do step 2" or "fix BUG-012" finished without reserve."""
    asked = asked_to_finish(opening)
    if not asked or any(map(names_remainder, sentences(reply))) or read_ending(reply).kind != "none":
        return []
    if asked.strip("`").casefold() != card.id.casefold():
        return steps_called_done(f"{asked} done", labels)
    return [] if step_reports(reply, labels) else labels


def _reported_steps(card: Card, labels: Sequence[str], reports: Sequence[_Report], is_only: bool) -> set[str]:
    done: set[str] = set()
    for opening, reply in reports:
        if card.id in closed_cards(reply):
            return set(labels)
        if is_only or mentioned_ids(f"{opening} {reply}", [card.id]):
            done.update(steps_called_done(reply, labels), _finished_as_asked(opening, reply, card, labels))
    return done


def _turns_since_named(turns: Sequence[Turn], cards: Sequence[Card]) -> Sequence[Turn]:
    """Return the turns from the first that names one of the cards. An earlier "step 2" is another plan's."""
    card_ids = {card.id for card in cards}
    for index, turn in enumerate(turns):
        if not card_ids.isdisjoint(turn.reading.card_ids):
            return turns[index:]
    return turns


def card_step_items(evidence: Evidence, conversation: Conversation) -> list[Item]:
    """Return the steps of each card's Plan."""
    plans = [(card, plan_steps(card)) for card in evidence.cards]
    reports: list[_Report] = []
    if any(not step.done for _, steps in plans for step in steps):
        for turn in _turns_since_named(conversation.turns, evidence.cards):
            has_failed = any(failure in turn.checks for failure in conversation.failures)
            if turn.state == "ended" and has_result(turn):
                reports.append(("" if has_failed else turn.reading.opening, evidence.reply_of(turn)))
    items = []
    for card, steps in plans:
        reported = _reported_steps(card, [step.label for step in steps], reports, len(plans) == 1)
        for step in steps:
            key, text = f"card:{card.id}:{step.label}", title(step.text, OPENING_LIMIT)
            is_done = step.done or step.label in reported
            items.append(
                Item(key, "step", "done" if is_done else "pending", text, words=step.text, card=card.id)
            )
    return items
