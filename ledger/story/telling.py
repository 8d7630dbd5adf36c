"""From a digest to the conversation that it records."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from operator import itemgetter
from typing import NamedTuple

from sess.agents.digest import Digest, Turn, TurnState
from sess.agents.fold.limits import FULL_TURNS
from sess.agents.instructions import rules_in
from sess.base.cache import recall, remember
from sess.ledger.model import INHERITED, UNDER_WAY, Item
from sess.ledger.story import replies
from sess.ledger.story.conversation import Conversation
from sess.ledger.story.exchanges import Exchange, exchanges, grouped, is_briefing
from sess.ledger.story.failing import not_mended, still_failing
from sess.ledger.story.hearing import hear
from sess.ledger.story.intent import Intent
from sess.ledger.story.listening import lapse_loose_ends, record_dialogs, record_reply
from sess.ledger.story.overlooked import reopen_overlooked
from sess.ledger.story.prose import keywords, title
from sess.ledger.story.work import Request, judge
from sess.wording.endings import Ending

_WORTH_CACHING = 4  # Exchanges. Fewer are read faster than they are stored.
# Exchanges from the end. The second lies beyond the turns whose replies a new turn may shorten.
_CHECKPOINTS = (1, FULL_TURNS + 1)
_REPORTING_COMMANDS = frozenset(("close", "commit", "status", "handover"))


class Arrival(NamedTuple):
    """An item from outside the transcript, which the person's later word can still change."""

    at: float
    item: Item


class _Checkpoint(NamedTuple):
    stamp: object  # What the story was told from.
    turns: int
    story: Conversation


def _is_about_sess(story: Conversation, exchange: Exchange, intent: Intent) -> bool:
    """A request to run sess, or an answer to its pick. Such turns leave the ledger as it was."""
    work = exchange.work
    if work.files:
        return False
    if intent.kind == "sess":
        return not ("resume" in work.sess_calls or is_briefing(work.prompt)) or not work.calls
    is_reaction = intent.kind not in ("request", "question") or len(work.prompt) < 40
    if story.aside is not None and is_reaction and (work.sess_calls or not work.calls):
        return bool(work.sess_calls) or (
            story.aside.kind != "none" and intent.kind in ("assent", "refusal", "remark")
        )
    # Before a handover or a close, "later" is said of the session, and the work stays open.
    defers = intent.kind == "deferral" and {"handover", "close"}.isdisjoint(work.sess_calls)
    moves_items = defers or intent.kind in ("reversal", "praise") or (story.asked and is_reaction)
    return bool(work.sess_calls) and not work.calls and not moves_items


def _hear_all(story: Conversation, exchange: Exchange) -> list[Request]:
    served: dict[str, Request] = {}
    for turn, intent in zip(exchange.prompts, exchange.intents, strict=True):
        if not (turn.mid_turn and intent.kind == "sess"):
            for request in hear(story, turn, exchange, intent):
                request.item.status = "in-progress"
                served[request.item.key] = request
        if story.current:
            story.request_of_turn[turn.id] = story.current.item.key
    return [request for request in served.values() if request.item.status == "in-progress"]


def _heal(story: Conversation, exchange: Exchange, served: Sequence[Request]) -> None:
    """Later work can finish earlier work: its check passes, or the reply says that all of it is done."""
    if not (exchange.work.checks or exchange.has_result):
        return
    all_done = any(each.item.key.startswith(INHERITED) and each.item.status == "done" for each in served)
    all_done = all_done and replies.claims_everything(exchange.work.reply)
    for item in story.recent_items():
        request = story.requests.get(item.key)
        if request and request.failing and (item.detail or "").startswith("Last check"):
            request.failing = not_mended(request.failing, exchange.work.checks)
            if not request.failing and item.status == "in-progress":
                item.status, item.detail = "done", None
        elif all_done and item.key.startswith(INHERITED) and item.status in UNDER_WAY and not item.owner:
            item.status, item.detail = "done", None


def _follow_rules(story: Conversation, exchange: Exchange) -> None:
    work, first = exchange.work, exchange.intents[0]
    if story.instructions and first.kind in ("assent", "request", "praise"):
        for deed, happened in (("commit", work.commits), ("push", work.pushed), ("change", work.files)):
            if happened and (
                deed in ("change", *keywords(exchange.prompts[0].prompt)) or first.kind == "assent"
            ):
                story.release(deed)
    spoken = (
        turn.prompt for turn in exchange.prompts if turn.kind != "shell" and not is_briefing(turn.prompt)
    )
    for words in (*spoken, *work.feedback):
        for rule in rules_in(words):
            story.instruct(rule)


def _read(story: Conversation, exchange: Exchange) -> None:
    work, intents = exchange.work, exchange.intents
    _follow_rules(story, exchange)
    story.failing = still_failing(story.failing, work.checks)
    if all(_is_about_sess(story, exchange, intent) for intent in intents):
        story.aside = exchange.ending
        return
    if all(turn.kind == "shell" for turn in exchange.prompts):
        return
    if story.aside and story.aside.kind == "offer" and not story.asked and intents[0].kind == "assent":
        story.asked = story.add_loose_end(f"offer:{work.id}", "offer", "proposed", title(story.aside.text))
    story.aside, story.last_work = None, work
    story.changed_at = work.updated if exchange.has_result else story.changed_at
    served, ending = _hear_all(story, exchange), exchange.ending
    lapse_loose_ends(story, exchange, ending, served)
    record_dialogs(story, work)
    # After a close or a status, the rest of the reply is about sess.
    ends_on_sess = work.state == "ended" and bool(_REPORTING_COMMANDS.intersection(work.sess_calls))
    for request in served:
        judge(request, exchange, Ending("none") if ends_on_sess else ending)
    reopen_overlooked(exchange, served)
    _heal(story, exchange, served)
    if ends_on_sess:
        story.aside = ending
    elif work.state == "ended":
        record_reply(story, work, ending)


def _admit(story: Conversation, arrivals: deque[Arrival], until: float) -> None:
    while arrivals and arrivals[0].at <= until:
        story.items.append(replace(arrivals.popleft().item))


def _stamp(
    turns: Sequence[Turn], arrivals: Sequence[Arrival], instructions: Sequence[str], told: int
) -> object:
    """Changes when a rewind, a late subagent or a note alters what the first turns mean."""
    turns = turns[:told]
    known = [each for each in arrivals if each.at <= turns[-1].started]
    sizes = sum(len(turn.files) + len(turn.reply) for turn in turns)  # An aging reply is shortened.
    return turns[-1].id, sum(turn.updated for turn in turns), sizes, known, list(instructions)


def _resume(key: str, turns: Sequence[Turn], stamp: Callable[[int], object]) -> _Checkpoint | None:
    saved = (recall("stories", f"{key}-{back}", _Checkpoint) for back in _CHECKPOINTS)
    return next(
        (each for each in saved if each and each.turns < len(turns) and each.stamp == stamp(each.turns)), None
    )


def tell(
    cache_key: str,
    digest: Digest,
    last_state: TurnState,
    arrivals: Sequence[Arrival] = (),
    instructions: Sequence[str] = (),
) -> Conversation:
    """`last_state` is what to make of a last turn that the transcript leaves running."""
    turns = digest.turns
    stamp = partial(_stamp, turns, arrivals, instructions)
    saved = _resume(cache_key, turns, stamp) if len(turns) > _WORTH_CACHING else None
    story = saved.story if saved else Conversation(digest.cwd or "", instructions=list(instructions))
    told = saved.turns if saved else 0
    admitted = {item.key for item in story.items} if arrivals else set()
    waiting = deque(
        sorted((each for each in arrivals if each.item.key not in admitted), key=lambda each: each.at)
    )
    heard_until = turns[told - 1].started if told else -inf
    rules = deque(
        sorted(
            ((at, rule) for rule, at in digest.dropped_rules.items() if at > heard_until), key=itemgetter(0)
        )
    )
    remaining = grouped(turns[told:])
    for back, exchange in zip(range(len(remaining), 0, -1), exchanges(remaining, last_state), strict=True):
        if back in _CHECKPOINTS and len(remaining) - back >= _WORTH_CACHING:
            remember("stories", f"{cache_key}-{back}", _Checkpoint(stamp(told), told, story))
        while rules and rules[0][0] <= exchange.prompts[-1].started:
            story.instruct(rules.popleft()[1])
        _admit(story, waiting, exchange.prompts[-1].started)
        _read(story, exchange)
        told += len(exchange.prompts)
    _admit(story, waiting, inf)
    return story
