"""Where one turn served several requests, those that its work did not get to."""

from collections.abc import Sequence

from sess.agents.digest import Turn
from sess.base.sentences import find
from sess.ledger.story import replies
from sess.ledger.story.exchanges import Exchange
from sess.ledger.story.orders import CHANGE_VERBS, first_word, is_manner, names_nothing, subject_words
from sess.ledger.story.prose import coverage, keywords, lowered
from sess.ledger.story.work import Request

_BRIEF = 300  # Characters.
_UNHEEDED = "Typed while the agent worked; neither its reply nor its changes show it"
_TAKES_IT_IN = r"\b(?:both|as (?:you )?(?:asked|requested)|your (?:\w+ )?(?:message|note|request))\b"


def _reopen_leftovers(exchange: Exchange, finished: Sequence[Request]) -> None:
    """A "continue" takes up all that was left, and the work may have got to only some of it."""
    items = [each.item for each in finished if each.item.key.startswith("left:")]
    unreported = replies.passes_over(exchange.work.reply, [each.text for each in items]) if items[1:] else []
    for item in items:
        if item.text in unreported:
            item.status, item.result = "pending", ""


def _traces(turns: Sequence[Turn]) -> str:
    """The words in what these turns changed and ran."""
    paths = ("/".join(path.split("/")[-2:]) for turn in turns for path in turn.files[:40])
    commands = (check.command for turn in turns for check in turn.checks)
    deeds = (f"{turn.last_call} {'commit ' * bool(turn.commits)}{'push' * turn.pushed}" for turn in turns)
    return " ".join([*deeds, *(each for turn in turns for each in turn.commits), *commands, *paths])


def _is_heeded(ask: str, others: str, since: Sequence[Turn], reply: str) -> bool:
    words = (subject_words(ask) | keywords(first_word(ask))) - keywords(f"{others} update fix change")
    if words & (keywords(reply) | keywords(reply[2000:]) | keywords(_traces(since))):
        return True
    if not any(turn.calls for turn in since):
        return False
    # A word on how to do it needs no report, and a bare "Done." speaks for all that was asked.
    is_steering = not words or is_manner(ask) or names_nothing(ask)
    is_general = not keywords(reply) & keywords(others) and len(reply) < 40
    return is_steering or is_general or replies.claims_everything(reply) or bool(find(_TAKES_IT_IN, reply))


def _reopen_half_done(exchange: Exchange, request: Request) -> None:
    """Of several changes asked at once, a brief reply names some, and nothing shows the others."""
    orders, reply = exchange.intents[0].orders, exchange.work.reply
    if len(reply) > _BRIEF or len(exchange.work.files) >= len(orders):
        return
    for order in (each for each in orders[1:] if first_word(each) in CHANGE_VERBS):
        others = " ".join(each for each in orders if each != order)
        if keywords(reply) & keywords(others) and not _is_heeded(order, others, exchange.prompts, reply):
            request.shortfall = f"Neither the reply nor the changes show this part: {lowered(order)}"
            request.item.status, request.item.detail = "in-progress", request.shortfall


def _confine_shortfall(served: Sequence[Request]) -> None:
    """A reply that admits to one request being undone says no such thing of the others."""
    short = [each for each in served if each.shortfall and each.item.detail == each.shortfall]
    shares = [coverage(subject_words(each.item.text), keywords(each.shortfall or "")) for each in short]
    for request, share in zip(short, shares, strict=True):
        if request.has_result and share == 0 and max(shares) > 0.6:
            request.shortfall, request.item.status, request.item.detail = None, "done", None


def reopen_overlooked(exchange: Exchange, served: Sequence[Request]) -> None:
    if served[1:]:
        _confine_shortfall(served)
    finished = [each for each in served if each.item.status == "done" and not each.item.folded]
    _reopen_leftovers(exchange, finished)
    if finished and exchange.intents[0].orders:
        _reopen_half_done(exchange, finished[0])
    for number, turn in enumerate(exchange.prompts[1:], 1):
        for item in (each.item for each in finished if each.item.key == f"request:{turn.id}"):
            others = " ".join(each.item.text for each in served if each.item is not item)
            if not _is_heeded(item.text, others, exchange.prompts[number:], exchange.work.reply):
                item.status, item.detail, item.result = "pending", _UNHEEDED, ""
