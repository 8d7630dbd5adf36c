"""The Plan of a card that the session works on, as one item for each step.

A park writes these statuses onto the card, so a step is done only where a reply plainly reports it.
"""

from collections.abc import Sequence

from sess.cards.ids import mentioned_ids
from sess.cards.model import Card
from sess.cards.plan import plan_steps
from sess.ledger.items.evidence import Evidence
from sess.ledger.items.turns import Conversation, has_result
from sess.ledger.model import Item
from sess.wording.cards import closed_cards, steps_called_done
from sess.wording.phrases import title
from sess.wording.prompts import OPENING_LIMIT


def _reported_steps(
    card: Card, labels: Sequence[str], replies: Sequence[str], is_only_card: bool
) -> set[str]:
    done: set[str] = set()
    for reply in replies:
        if card.id in closed_cards(reply):
            return set(labels)
        if is_only_card or mentioned_ids(reply, [card.id]):
            done.update(steps_called_done(reply, labels))
    return done


def card_step_items(evidence: Evidence, conversation: Conversation) -> list[Item]:
    """Return the steps of each card's Plan."""
    plans = [(card, plan_steps(card)) for card in evidence.cards]
    replies = []
    if any(not step.done for _, steps in plans for step in steps):
        reporting = [turn for turn in conversation.turns if turn.state == "ended" and has_result(turn)]
        replies = [evidence.reply_of(turn) for turn in reporting]
    items = []
    for card, steps in plans:
        reported = _reported_steps(card, [step.label for step in steps], replies, len(plans) == 1)
        for step in steps:
            key, text = f"card:{card.id}:{step.label}", title(step.text, OPENING_LIMIT)
            is_done = step.done or step.label in reported
            items.append(
                Item(key, "step", "done" if is_done else "pending", text, words=step.text, card=card.id)
            )
    return items
