"""A prompt in its context, and the ways in which it opens or continues a request."""

from typing import Literal, NamedTuple

from sess.agents.digest import Turn
from sess.ledger.model import INHERITED, PERSON, UNDER_WAY, Item
from sess.ledger.story import replies
from sess.ledger.story.conversation import Conversation
from sess.ledger.story.exchanges import Exchange
from sess.ledger.story.intent import Intent
from sess.ledger.story.orders import CHANGE_VERBS, first_word
from sess.ledger.story.prose import TITLE_LIMIT, lowered, title
from sess.ledger.story.work import Request

_MOST_ORDERS = 8


class Heard(NamedTuple):
    story: Conversation
    turn: Turn
    exchange: Exchange
    intent: Intent
    asked: Item | None


def new_request(heard: Heard, text: str, *, folded: bool = False) -> list[Request]:
    story, left = heard.story, heard.story.unfinished_request()
    if left and left.grew_from == "question" and not left.has_result and not heard.turn.mid_turn:
        story.settle(left.item, "cancelled", "Reason: the talk moved on", fold=True)
    return [
        story.take_up(story.add(f"request:{heard.turn.id}", "request", "in-progress", text, folded=folded))
    ]


def from_talk(heard: Heard, kind: Literal["remark", "question"]) -> list[Request]:
    """No item, unless work comes of it."""
    served = new_request(heard, heard.intent.text, folded=True)
    served[0].grew_from = kind
    return served


def from_orders(heard: Heard) -> list[Request]:
    """Several things asked at once are one request. Those that its title has no room for become steps."""
    first, *others = orders = heard.intent.orders[:_MOST_ORDERS]
    whole = "; ".join([first, *map(lowered, others)])
    fits = len(whole) <= TITLE_LIMIT
    served = new_request(heard, whole if fits else f"{title(first, 95)} (and {len(others)} more)")
    served[0].orders = () if fits else orders
    served[0].wants_change = any(first_word(each) in CHANGE_VERBS for each in orders)
    return served


def carry_on(heard: Heard) -> list[Request]:
    """Go on with whatever is unfinished. Where nothing is, the reply has to say what the work was."""
    story, work = heard.story, heard.exchange.work
    if request := story.unfinished_request():
        return [story.take_up(request.item)]
    waiting = [each for each in story.recent_items() if each.status in UNDER_WAY and each.owner != PERSON]
    promised = [each for each in reversed(waiting) if each.kind == "promise"]
    inherited = [each for each in reversed(waiting) if each.key.startswith(INHERITED)]
    inherited = [
        each for each in inherited if not each.owner and (each.status != "blocked" or each.is_stalled)
    ]
    inherited = [story.best_match(work.reply[:400], inherited, least=0.5) or each for each in inherited[:1]]
    if chosen := promised or inherited or [each for each in waiting if each.key in story.requests][:1]:
        return [story.take_up(each) for each in reversed(chosen)]
    current = story.current
    if (
        current and current.item.folded and heard.exchange.has_result
    ):  # "Do it", after a question about an offer.
        offers = [each for each, _ in story.loose_ends if each.kind == "offer" and each.status == "proposed"]
        if offer := story.best_match(
            f"{current.item.text} {current.reply} {work.reply[:300]}", offers[-1:], least=0.3
        ):
            return [story.take_up(offer)]
    if current and not current.item.folded and not (heard.exchange.has_result and current.has_result):
        return [story.take_up(current.item)] if work.calls or work.state != "ended" else []
    result = replies.result_of(work.reply)
    if heard.exchange.has_result and result and (current is None or replies.claims_result(result)):
        return new_request(heard, title(result.removeprefix("I ")))
    return [story.take_up(current.item)] if current else []
