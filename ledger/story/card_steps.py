"""The Plan of an anchoring card, as far as this session has taken it.

A park writes these statuses onto the card, so a step is done only on plain words, never on a mere start.
"""

import re
from collections.abc import Sequence

from sess.base.sentences import find, pattern
from sess.cards.ids import mentioned_ids
from sess.cards.model import Card
from sess.cards.plan import plan_steps
from sess.ledger.model import INHERITED, UNDER_WAY, Item
from sess.ledger.story import replies, shortfalls
from sess.ledger.story.conversation import Conversation
from sess.ledger.story.prose import coverage, keywords, sentences, title
from sess.ledger.story.steps import apply_claims, apply_rulings, left_something
from sess.ledger.story.work import Request
from sess.wording.cards import is_hedged

_ASKS_FOR_ALL = (
    r"(?:fix|finish|complete|implement|resolve|do|close)(?: up| out| off| the rest of)?(?: the)?(?: card)? "
)
_FINISHED = r"(?:done|finished|fixed|complete|resolved|implemented)"
_STEP = r"\b(?:steps?|phases?|part|half|first|plan for)\b"


def _says_finished(sentence: str, name: str) -> bool:
    claim = (
        rf"{name}`?:? (?:is |has been )?(?:now |all |fully )*{_FINISHED}\b|"
        rf"^(?:i(?:'ve| have)? )?{_FINISHED} `?{name}"
    )
    return bool(find(claim, sentence)) and not (is_hedged(sentence) or find(_STEP, sentence))


def _finishes(request: Request, card: Card, story: Conversation) -> bool:
    name, text, reply = rf"(?:{re.escape(card.id)}\b|the card)", request.item.text, request.reply
    if request.item.status != "done" or left_something(request, story):
        return False
    changed_more = any(not path.endswith(card.path) for path in request.files)
    if changed_more and any(_says_finished(each, name) for each in sentences(reply)):
        return True
    if not mentioned_ids(text, [card.id]) or find(_STEP, text) or not changed_more:
        return False
    asks_for_all = pattern(rf"{_ASKS_FOR_ALL}`?{name}").match(text)
    first, *later = (each.text for each in plan_steps(card))
    is_a_start = later and replies.passes_over(reply, [first, *later]) == later
    is_whole = replies.claims_everything(reply) or (
        asks_for_all and not (shortfalls.sounds_partial(reply) or is_a_start)
    )
    return bool(is_whole or (asks_for_all and request.confirmed))


def _is_finished(card: Card, requests: Sequence[Request], story: Conversation) -> bool:
    names = keywords(card.id), keywords("the card")
    called_done = any(each.status == "done" and each.words in names for each in story.rulings)
    return called_done or any(_finishes(request, card, story) for request in requests)


def _claims(card: Card, requests: Sequence[Request], is_only_card: bool) -> list[str]:
    """What replies reported of it. A finished "do step 2" reports as much."""
    claims: list[str] = []
    for request in requests:
        item = request.item
        if is_only_card or mentioned_ids(item.text, [card.id]):
            asked = pattern(r"(?:do|implement|finish|complete) (steps? [\d, and–-]*\d)").match(item.text)
            claims += [] if request.plan else request.claims
            claims += [f"{asked[1]} done"] if asked and item.status == "done" and request.has_result else []
    return claims


def card_steps(card: Card, items: Sequence[Item], story: Conversation, *, is_only_card: bool) -> list[Item]:
    """Where an item of this session repeats a step, that item stands for it."""
    plan, requests = plan_steps(card), list(story.requests.values())[-100:]
    steps = [
        Item(
            f"card:{card.id}:{each.label}",
            "step",
            "done" if each.done else "pending",
            title(each.text),
            card=card.id,
        )
        for each in plan
    ]
    apply_rulings(steps, story)
    apply_claims(steps, [each.label for each in plan], _claims(card, requests, is_only_card))
    is_finished = bool(steps) and _is_finished(card, requests, story)
    own = [
        (keywords(item.text), item) for item in items[-100:] if item.kind != "question" and not item.folded
    ]
    shown = []
    for step in steps:
        twin = next((item for said, item in own if coverage(keywords(step.text), said) > 0.8), None)
        item = twin or step
        item.card = card.id
        is_planned = twin is None or twin.key.startswith(INHERITED)
        if is_planned and item.status in UNDER_WAY and (is_finished or step.status == "done"):
            item.status, item.detail = "done", None
        shown += [] if twin else [step]
    return shown
