"""The work that followed a prompt, and what it means for the request behind it."""

from dataclasses import dataclass, field
from typing import Literal

from sess.agents.digest import Check, Turn
from sess.agents.events import Failed
from sess.base.sentences import find
from sess.base.text import clip
from sess.ledger.model import API_ERROR, INHERITED, Item, Status
from sess.ledger.story import outlook, replies, shortfalls
from sess.ledger.story.exchanges import Exchange
from sess.ledger.story.failing import (
    asks_for_a_failure,
    asks_for_a_pass,
    command_of,
    is_test,
    not_mended,
    still_failing,
)
from sess.ledger.story.orders import DEED_VERBS, first_word, subject_words
from sess.ledger.story.prose import coverage, keywords
from sess.wording.endings import Ending

INTERRUPTED = "Interrupted at: "
EXCUSE = "which the agent called pre-existing or unrelated"
_MOST_CLAIMS = 12
_SEARCH = r"(?:`|[|&;] )(?:git )?(?:grep|rg|diff|find|ls|cat|which|test|pgrep|pkill|lsof)\b"
_LOOKS_INTO = ("check", "debug", "diagnose", "explain", "find", "investigate", "look", "review", "see")


@dataclass(slots=True, repr=False, eq=False)
class Request:
    """An item that work has gone into."""

    item: Item
    opened_at: float
    grew_from: Literal["request", "remark", "question"] = "request"
    wants_change: bool = False  # An answer alone does not finish it.
    has_result: bool = False
    failing: list[Check] = field(default_factory=list)
    shown_by: Check | None = None  # The test that fails because it was asked to.
    excused: tuple[Check, ...] = ()  # They fail, and the reply says that they did so before.
    files: frozenset[str] = frozenset()
    plan: tuple[str, ...] = ()  # The steps of its approved plan.
    orders: tuple[str, ...] = ()  # What the person asked for, where that was several things.
    last_call: str = ""
    reply: str = ""
    claims: tuple[str, ...] = ()  # What its replies have reported as done.
    shortfall: str | None = None  # What the last reply admitted to be undone.
    confirmed: bool = False
    halted_by: str = ""  # The person's words on interrupting it, until work on it goes on.

    @property
    def was_interrupted(self) -> bool:
        return (self.item.detail or "").startswith(INTERRUPTED)

    @property
    def is_delivered(self) -> bool:
        """Whether its reply reports the work itself, so that a closing question is an afterthought."""
        report = replies.result_of(self.reply)
        has_its_verb = keywords(first_word(report)) == keywords(f"{first_word(self.item.text)}ed")
        is_named = coverage(subject_words(self.item.text), keywords(report)) >= (0.2 if has_its_verb else 0.4)
        is_whole = not (self.failing or self.shortfall or shortfalls.sounds_partial(self.reply))
        return self.has_result and is_whole and (is_named or replies.reports_success(self.reply))


def failure_detail(request: Request) -> str | None:
    return f"Last check failed: {command_of(request.failing[-1])}" if request.failing else None


def _lacks_result(request: Request, work: Turn) -> bool:
    if not request.wants_change or request.has_result or any(check.passed for check in work.checks):
        return False
    # Work through the shell or an outside tool leaves no file behind, so there the reply has to do.
    return not (work.calls and replies.claims_result(work.reply))


def _only_advances(work: Turn) -> bool:
    """Inherited work is larger than one prompt, so a result alone does not show that it is done."""
    return "handover" in work.sess_calls or shortfalls.sounds_partial(work.reply)


def _only_invites_more(request: Request, ending: Ending) -> bool:
    return request.has_result and outlook.is_open_invitation(ending.text)


def _cause(error: Failed) -> str:
    kind, message = error.kind.replace("_", " "), clip(error.message, 100)
    return message if kind == "api error" else f"{kind}: {message}"


def _verdict(request: Request, work: Turn, ending: Ending) -> tuple[Status, str | None]:
    failure = failure_detail(request)
    if work.state == "failed":
        return "blocked", API_ERROR + (f" ({_cause(work.error)})" if work.error else "")
    if work.state == "interrupted":
        point = INTERRUPTED + (request.last_call or "the start, before any step")
        return "in-progress", f"{point}. {failure}" if failure else point
    if work.state == "running":
        return "in-progress", failure or (f"Now {work.last_call}" if work.last_call else None)
    if failure or (ending.kind == "question" and not _only_invites_more(request, ending)):
        return "in-progress", failure
    if ending.kind == "waiting" and not ending.awaits_outside:
        return "in-progress", f"Waiting for {ending.text}"
    if request.shortfall:
        return "in-progress", request.shortfall
    if request.item.key.startswith(INHERITED) and _only_advances(work):
        return "in-progress", None
    if _lacks_result(request, work):
        lack = "Reported as still not working" if request.files else "No change is recorded for it yet"
        return "in-progress", None if ending.kind == "offer" or work.plans else lack
    if request.excused:
        return "done", f"{command_of(request.excused[-1])} fails, {EXCUSE}"
    return "done", request.shown_by and f"Fails, as asked: {command_of(request.shown_by)}"


def _ends_on_its_failure(request: Request, work: Turn) -> bool:
    """A search fails when it finds nothing, and to see a fault is the point of looking into it."""
    if not work.ends_in_failure or find(_SEARCH, work.last_call) or request.grew_from == "question":
        return False
    is_wanted = first_word(request.item.text) in _LOOKS_INTO or asks_for_a_failure(request.item.text)
    return not (is_wanted or request.shown_by or shortfalls.blames_earlier_work(work.reply))


def _shortfall(request: Request, work: Turn) -> str | None:
    """In a review or an explanation, "X is not implemented" is the answer that was asked for."""
    if work.state != "ended":
        return None
    is_change = (request.wants_change or request.has_result) and not request.shown_by
    reply, asked = work.reply, "; ".join(request.orders) or request.item.text
    failed = (
        shortfalls.gave_up(reply) or shortfalls.failed_step(reply, asked) or shortfalls.left_out(reply, asked)
    )
    if not failed and _ends_on_its_failure(request, work):
        failed = shortfalls.went_wrong(reply) or shortfalls.shortfall(reply, asked)
    if not (failed or request.has_result) and first_word(asked) in DEED_VERBS:
        failed = shortfalls.obstacle(reply)
    return failed or (shortfalls.shortfall(reply, asked) if is_change else None)


def _was_only_talk(request: Request, work: Turn, ending: Ending) -> bool:
    """A question that got its answer, or a remark that called for nothing. A bug report is neither."""
    if request.has_result or work.state != "ended":
        return False
    return request.grew_from == "question" or not (
        request.shortfall or (ending.kind == "question" and not outlook.is_open_invitation(ending.text))
    )


def _note_checks(request: Request, exchange: Exchange) -> None:
    failing = still_failing(request.failing, exchange.work.checks)
    asked = "\n".join([request.item.text, *(turn.prompt for turn in exchange.prompts)])
    is_wanted = failing and asks_for_a_failure(asked)
    request.shown_by = next(filter(is_test, reversed(failing)), None) if is_wanted else None
    request.failing = [each for each in failing if not (is_wanted and is_test(each))]
    if request.failing and shortfalls.blames_earlier_work(exchange.work.reply) and not asks_for_a_pass(asked):
        request.excused, request.failing = tuple(request.failing), []
    elif exchange.work.checks:
        request.excused = tuple(not_mended(request.excused, exchange.work.checks))


def judge(request: Request, exchange: Exchange, ending: Ending) -> None:
    work, item = exchange.work, request.item
    request.has_result |= exchange.has_result
    request.files |= frozenset(work.files)
    request.reply, request.confirmed = work.reply[:600], False
    request.halted_by = request.halted_by if exchange.is_only_talk() else ""
    request.last_call = work.last_call or request.last_call
    if exchange.has_result:
        request.claims = (*request.claims, *replies.claims_in(work.reply))[-_MOST_CLAIMS:]
    _note_checks(request, exchange)
    request.shortfall = _shortfall(request, work)
    item.status, item.detail = _verdict(request, work, ending)
    item.folded = item.folded and _was_only_talk(request, work, ending)
    if item.folded:
        item.status, item.detail = "done", None
    elif work.calls or not item.result:  # A word on a closing question says less than the report before it.
        item.result = replies.result_of(work.reply) or next(filter(None, reversed(work.commits)), "")
