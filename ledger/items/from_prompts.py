"""The items for what the person asked for and what a resume brought, with the statuses of the record."""

import re
import time
from collections.abc import Iterator, Sequence
from os.path import basename

from msgspec.structs import asdict, replace

from sess.agents.digest import Check, Turn
from sess.base.text import clip, count, listing, plain
from sess.ledger.items.checks import checks_in, command_of
from sess.ledger.items.evidence import Evidence, is_resume
from sess.ledger.items.requests import Request, answers_a_carried_question
from sess.ledger.model import API_ERROR, CHECK_FAILED, FINISHED, INTERRUPTED, Item, Status
from sess.ledger.state.inheritance import is_briefing
from sess.wording.phrases import title
from sess.wording.prompts import OPENING_LIMIT, condition_in

Standing = tuple[Status, str | None]  # A status, and the detail that explains it.


def commits_made(turns: Sequence[Turn]) -> str:
    """Return words such as `committed "Fix the sign"` or `made 2 commits`, or "" if there are none."""
    subjects = [subject for turn in turns for subject in turn.commits]
    if len(subjects) == 1 and subjects[0]:
        return f'committed "{clip(subjects[0], 72)}"'
    return f"made {count(len(subjects), 'commit')}" if subjects else ""


def _results_of(turns: Sequence[Turn]) -> str:
    """Return what finished work left in the record: its commits, its files and its last check."""
    facts = [commits_made(turns)]
    if any(turn.pushed for turn in turns):
        facts.append("pushed")
    if names := dict.fromkeys(f"`{basename(path)}`" for turn in turns for path in turn.files):
        facts.append("changed " + plain(listing(list(names))))
    if checks := checks_in(turns):
        check = checks[-1]
        verdict = "passed"
        if not check.passed:
            verdict = time.strftime("failed on %Y-%m-%d at %H:%M", time.localtime(check.at))
        if any(turn.edited_at > check.at for turn in turns):
            verdict += ", and files changed after that"
        facts.append(f"{command_of(check)} {verdict}")
    sentence = "; ".join(filter(None, facts))
    return sentence[:1].upper() + sentence[1:]


def detail_of(item: Item) -> str:
    """Return the line below an item. It is worded on demand, since a long session shows few of its items."""
    if item.status != "done":
        return item.detail or ""
    return ". ".join(filter(None, (item.detail, _results_of(item.work))))


def _resume_when(condition: str | None) -> str | None:
    return f"Resume when: {condition}" if condition else None


def _interruption(request: Request) -> str:
    calls = [turn.last_call for turn in request.turns if turn.last_call]
    return INTERRUPTED + (calls[-1] if calls else "the start, before any step")


def _unfinished_turn(request: Request, evidence: Evidence) -> Standing:
    """Return the standing of a request whose turn is the last, and is running, interrupted or failed."""
    turn = request.turns[-1]
    is_new = len(request.turns) == 1 and not request.inherited
    is_unanswered = turn.mid_turn and turn.reply_at is None
    if is_new and is_unanswered:
        return "pending", "Typed while the agent worked, and no reply has followed"
    if turn.error:
        cause = f"{turn.error.kind.replace('_', ' ')}: {clip(turn.error.message, 100)}"
        return "blocked", f"{API_ERROR} ({cause.removeprefix('api error: ')})"
    facts = []
    if evidence.state == "interrupted":
        facts.append(_interruption(request))
    elif turn.last_call:
        facts.append(f"Now {turn.last_call}")
    checks = checks_in(request.turns)
    if checks and not checks[-1].passed:
        facts.append(CHECK_FAILED + command_of(checks[-1]))
    return "in-progress", ". ".join(facts) or None


def _passed_by(request: Request, evidence: Evidence) -> Standing:
    """Return the standing of a request that was cut short, and that other turns have followed."""
    later = [turn for turn in evidence.turns if turn.started > request.turns[-1].started]
    # A scratch file elsewhere is no part of the work.
    files = {path for path in request.files if path.startswith(evidence.digest.cwd or "")}
    if not files:
        only_talk_followed = not any(turn.calls for turn in later)
        if only_talk_followed and not request.is_only_a_question:
            return "in-progress", _interruption(request)
        if request.has_result:
            return "done", None
        return "cancelled", "Reason: it was interrupted, and other work followed"
    if evidence.uncommitted is None:
        is_uncommitted = not any(turn.commits for turn in [request.turns[-1], *later])
    else:
        is_uncommitted = not files.isdisjoint(evidence.uncommitted)
    places = tuple(f"{path}/" for path in files)  # A move may name a folder.
    was_taken_over = any(f"{path}/".startswith(places) for turn in later for path in turn.files)
    if is_uncommitted and not was_taken_over:
        return "in-progress", _interruption(request)
    return "done", "Interrupted, and later work took over its files"


def _standing_of(request: Request, evidence: Evidence) -> Standing:
    """Return the status that the record gives a request that has a verdict or a turn."""
    if request.verdict:
        said = request.verdict.reading
        if said.kind == "later":
            return "deferred", _resume_when(condition_in(said.opening))
        if said.kind == "no":
            return "cancelled", "Reason: declined"
        return "cancelled", f'Reason: you said "{said.opening}"'
    is_current = request.turns[-1].started >= evidence.current_since
    if is_current and evidence.state != "ended":
        return _unfinished_turn(request, evidence)
    for failure in reversed(evidence.failures):
        if any(failure in turn.checks for turn in request.turns):
            return "in-progress", CHECK_FAILED + command_of(failure)
    if request.is_cut_short and not is_current:
        return _passed_by(request, evidence)
    return "done", None


def whole_request(request: Request, evidence: Evidence) -> str:
    """Return the message that opened a request, unless its name already says more than that does."""
    first = request.turns[0]
    is_an_offer = request.key.startswith("ending:")
    if is_an_offer or first.reading.names_nothing or is_briefing(first):
        return ""
    return evidence.prompt_of(first)


def request_item(request: Request, evidence: Evidence) -> Item:
    """Return the item for a request. One that set no work going is folded."""
    turn_ids = tuple(turn.id for turn in request.turns)
    item = Item(request.key, "request", "pending", request.name, turns=turn_ids, work=request.turns)
    if request.inherited:
        item = replace(item, **asdict(request.inherited))
        if item.status == "discussing":
            return _carried_question(replace(item, kind="question"), evidence)
        return _carried_work(item, request, evidence)
    status, detail = _standing_of(request, evidence)
    folded = status == "cancelled" and request.verdict is None
    if status == "done" and not request.has_result:
        folded = request.is_only_a_question or not any(turn.calls for turn in request.turns)
    words = "" if status in FINISHED else whole_request(request, evidence)
    spoken_at = (request.verdict or request.turns[-1]).started
    return replace(item, status=status, detail=detail, words=words, spoken_at=spoken_at, folded=folded)


def _carried_question(item: Item, evidence: Evidence) -> Item:
    """Return an inherited question, as done once the person has answered it."""
    for turn in evidence.turns:
        if answers_a_carried_question(turn, evidence.inheritance):
            answer = f'Answered: "{turn.reading.opening}"'
            return replace(item, status="done", detail=answer, turns=(turn.id,), spoken_at=turn.started)
    return item


def _pass_of(failed: str, evidence: Evidence) -> Check | None:
    """Return the last run since the resume of a command that had failed, if that run passed."""
    for check in reversed(checks_in(evidence.digest.turns)):
        is_as_wide = set(re.findall(r"\w+", check.name)) <= set(re.findall(r"\w+", failed))
        if is_as_wide or command_of(check) in failed:
            return check if check.passed and check.at >= evidence.inheritance.at else None
    return None


def _carried_work(item: Item, request: Request, evidence: Evidence) -> Item:
    """Return inherited work as this session has left it. The turn that resumes settles nothing by ending."""
    failed = re.match(f"{CHECK_FAILED}(`.+?`)", item.detail or "")
    own_turns = [turn for turn in request.turns if not is_resume(turn)]
    if own_turns:
        item = replace(item, spoken_at=own_turns[-1].started)
    if request.verdict or any(turn.calls for turn in own_turns):
        status, detail = _standing_of(request, evidence)
        if status == "cancelled" and not request.verdict:
            return item  # It was interrupted again, and is no less open for that.
        awaits_a_pass = status == "done" and failed and not request.has_result
        if not awaits_a_pass:
            return replace(item, status=status, detail=detail)
    if failed and (passed := _pass_of(failed[1], evidence)):
        return replace(item, status="done", detail=f"{command_of(passed)} passed", work=())
    return item


def reminder_items(turn: Turn) -> Iterator[Item]:
    """Yield a deferred item for each "TODO:" or "remind me" in a message."""
    for text, when in turn.reading.reminders:
        item = Item(f"deferred:{turn.id}:{text}", "request", "deferred", title(text, OPENING_LIMIT))
        yield replace(item, detail=_resume_when(when), words=text, turns=(turn.id,), spoken_at=turn.started)
