"""The items for what the person asked for, each with the status that the record gives it."""

import time
from collections.abc import Collection, Sequence
from os.path import basename

from sess.agents.digest import Check, Turn
from sess.base.text import clip, count, listing, plain
from sess.ledger.items.checks import checks_in, command_of
from sess.ledger.items.evidence import Evidence
from sess.ledger.items.requests import Request
from sess.ledger.items.turns import Conversation
from sess.ledger.model import API_ERROR, CHECK_FAILED, FINISHED, INTERRUPTED, Item, Status
from sess.ledger.state.inheritance import is_briefing
from sess.wording.phrases import title
from sess.wording.prompts import OPENING_LIMIT, condition_in
from sess.wording.sentences import split_sentences

Standing = tuple[Status, str | None]  # A status, and the detail that explains it.


def _check_evidence(check: Check, edited_at: float) -> str:
    if check.passed:
        verdict = f"{command_of(check)} passed"
    else:
        when = time.strftime("%Y-%m-%d at %H:%M", time.localtime(check.at))
        verdict = f"{command_of(check)} failed on {when}"
    return f"{verdict}, and files changed after that" if edited_at > check.at else verdict


def _evidence_of(turns: Sequence[Turn]) -> str | None:
    """Return what finished work left in the record: its commits, its files and its last check."""
    facts = []
    commits = [subject for turn in turns for subject in turn.commits]
    if len(commits) == 1 and commits[0]:
        facts.append(f'committed "{clip(commits[0], 72)}"')
    elif commits:
        facts.append(f"made {count(len(commits), 'commit')}")
    if any(turn.pushed for turn in turns):
        facts.append("pushed")
    if names := list(dict.fromkeys(basename(path) for turn in turns for path in turn.files)):
        facts.append("changed " + plain(listing([f"`{name}`" for name in names])))
    if checks := checks_in(turns):
        facts.append(_check_evidence(checks[-1], max(turn.edited_at for turn in turns)))
    if not facts:
        return None
    sentence = "; ".join(facts)
    return sentence[0].upper() + sentence[1:]


def _interruption(request: Request) -> str:
    calls = [turn.last_call for turn in request.turns if turn.last_call]
    return INTERRUPTED + (calls[-1] if calls else "the start, before any step")


def _api_error(turn: Turn) -> str:
    if turn.error is None:
        return API_ERROR
    cause = clip(turn.error.message, 100)
    if turn.error.kind != "api_error":
        cause = f"{turn.error.kind.replace('_', ' ')}: {cause}"
    return f"{API_ERROR} ({cause})"


def _unfinished_turn(request: Request, conversation: Conversation) -> Standing:
    """Return the standing of a request whose turn is the last, and is running, interrupted or failed."""
    turn = request.turns[-1]
    if len(request.turns) == 1 and turn.mid_turn and turn.reply_at is None and not request.inherited:
        return "pending", "Typed while the agent worked, and no reply has followed"
    if conversation.state == "failed":
        return "blocked", _api_error(turn)
    facts = []
    if conversation.state == "interrupted":
        facts.append(_interruption(request))
    elif turn.last_call:
        facts.append(f"Now {turn.last_call}")
    checks = checks_in(request.turns)
    if checks and not checks[-1].passed:
        facts.append(CHECK_FAILED + command_of(checks[-1]))
    return "in-progress", ". ".join(facts) or None


def _touches(turn: Turn, paths: Collection[str]) -> bool:
    """Return whether a turn changed one of `paths`, or a file inside one. A move may name a folder."""
    folders = tuple(f"{path}/" for path in paths)
    return any(f"{path}/".startswith(folders) for path in turn.files)


def _passed_by(request: Request, evidence: Evidence, conversation: Conversation) -> Standing:
    """Return the standing of a request that was cut short, and that other turns have followed."""
    later = [turn for turn in conversation.turns if turn.started > request.turns[-1].started]
    # A scratch file elsewhere is no part of the work.
    files = {path for path in request.files if path.startswith(evidence.digest.cwd or "")}
    if not files:
        if not request.is_only_a_question and not any(turn.calls for turn in later):
            return "in-progress", _interruption(request)
        if request.has_result:
            return "done", _evidence_of(request.turns)
        return "cancelled", "Reason: it was interrupted, and other work followed"
    if evidence.uncommitted is None:
        is_uncommitted = not any(turn.commits for turn in [request.turns[-1], *later])
    else:
        is_uncommitted = not files.isdisjoint(evidence.uncommitted)
    if is_uncommitted and not any(_touches(turn, files) for turn in later):
        return "in-progress", _interruption(request)
    return "done", f"Interrupted, and later work took over its files. {_evidence_of(request.turns)}"


def _persons_verdict(turn: Turn) -> Standing:
    reading = turn.reading
    if reading.kind == "later":
        condition = condition_in(reading.opening)
        return "deferred", f"Resume when: {condition}" if condition else None
    if reading.kind == "no":
        return "cancelled", "Reason: declined"
    return "cancelled", f'Reason: you said "{reading.opening}"'


def standing_of(request: Request, evidence: Evidence, conversation: Conversation) -> Standing:
    """Return the status that the record gives a request with at least one turn."""
    turn = request.turns[-1]
    if request.verdict:
        return _persons_verdict(request.verdict)
    is_current = turn.started >= conversation.current[0].started
    if is_current and conversation.state != "ended":
        return _unfinished_turn(request, conversation)
    for failure in reversed(conversation.failures):
        if any(failure in own.checks for own in request.turns):
            return "in-progress", CHECK_FAILED + command_of(failure)
    if request.is_cut_short and not is_current:
        return _passed_by(request, evidence, conversation)
    return "done", _evidence_of(request.turns)


def whole_request(request: Request, evidence: Evidence) -> str:
    """Return the message that opened a request, unless its name already says more than that does."""
    first = request.turns[0]
    if first.reading.names_nothing or is_briefing(first) or request.key.startswith("ending:"):
        return ""
    return evidence.prompt_of(first)


def request_item(request: Request, evidence: Evidence, conversation: Conversation) -> Item:
    """Return the item for a request of this session. One that set no work going is folded."""
    status, detail = standing_of(request, evidence, conversation)
    folded = False
    if status == "cancelled":
        folded = request.verdict is None
    elif status == "done" and not request.has_result:
        folded = request.is_only_a_question or not any(turn.calls for turn in request.turns)
    return Item(
        request.key,
        "request",
        status,
        request.name,
        detail=detail,
        words="" if status in FINISHED else whole_request(request, evidence),
        turns=tuple(turn.id for turn in request.turns),
        spoken_at=(request.verdict or request.turns[-1]).started,
        folded=folded,
    )


def reminder_items(turn: Turn) -> list[Item]:
    """Return a deferred item for each "TODO:" or "remind me" in a message."""
    reading = turn.reading
    if turn.files and len(reading.reminders) == 1 and len(split_sentences(reading.opening)) == 1:
        return []  # The message says nothing else, and the agent took it as an order.
    items = []
    for reminder in reading.reminders:
        item = Item(
            f"deferred:{turn.id}:{reminder.text}",
            "request",
            "deferred",
            title(reminder.text, OPENING_LIMIT),
            detail=f"Resume when: {reminder.when}" if reminder.when else None,
            words=reminder.text,
            turns=(turn.id,),
            spoken_at=turn.started,
        )
        items.append(item)
    return items
