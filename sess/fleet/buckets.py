"""A session's bucket and next step. Each rule gives a step or None, and the first that fits decides."""

import re
from collections.abc import Callable
from typing import Literal

from sess.base.sentences import find
from sess.base.text import age, code, listing, one_line
from sess.fleet.row import Edge, Row, Running
from sess.repo.github.model import QUEUE_REMOVED, QUEUE_UNKNOWN

Bucket = Literal["needs-you", "can-continue", "waiting", "working", "held", "done", "stale"]
Ladder = tuple[tuple[Bucket, Callable[[Row], str | None]], ...]

_STUCK_MINUTES = 60
_STALE_MINUTES = 2880
_REBASING = r"\bgit\b[^;&|\n]{0,80}? (?:rebase|merge|pull)(?![\w-])|^(?:rebas|merg)(?:e|ing)\b"
_SLEEPS_ON_GITHUB = r"(?s)^(?=.*\bsleep\b)(?=.*(?:\bgh (?:pr|run|api)\b|api\.github\.com))"
_POLLS_CI = (
    r"\bgh (?:pr checks|run watch)\b|\bci[-_]checks?[-_]status"
    r"|\bwait\w*[-_ ](?:(?:for|on)[-_ ])?(?:ci|checks)\b"
)
_POLLS_REVIEW = r"\bwait\w*[-_ ](?:(?:for|on|an?|the|pr)[-_ ]){0,3}review"
_PAST_THE_DEPLOY = r"\b(?:(?:is|has|been|was|it's) (?:now )?(?:live|deployed)|deploy\w* (?:is done|finished))"
_CANNOT_BE_UNDONE = (
    r"\bforce[- ]push|--force\b|reset --hard|\brm -\w*r|\b(?:to|on|in|against) prod(?:uction)?\b(?! code)"
    r"|\b(?:drop|delete|wipe|purge|destroy|truncate) (?:\S+ ){0,3}?"
    r"(?:table|database|db|data|backup|bucket|volume|cluster)s?\b"
    r"|\b(?:overwrite|discard) (?:\S+ ){0,2}?(?:local|uncommitted) "
    r"|\b(?:send|e-?mail|notify|charge|refund) (?:\S+ ){0,5}?(?:customers|users|subscribers)\b"
)
_ON_THE_PERSON = r"\b(?:you|your|yours|(?:user|human)(?:['’]s| to| input| approval| decision))\b|\buser$|\?$"
_WARNS = r"\b(?:can(?:['’]t|not) be undone|irreversibl[ey]|no backups?)\b"
_ERRORS = {
    "rate_limited": "retry; it stopped on a rate limit",
    "usage_limit": "retry once its usage limit resets",
    "auth": "log in again, then retry",
    "billing": "fix the billing error, then retry",
    "context_full": "compact it or hand over; its context is full",
}


def _finished(row: Row) -> str | None:
    """`merged` or `closed`."""
    return row.pr.state.lower() if row.pr and row.pr.state != "OPEN" else None


def _queue(row: Row) -> str | None:
    return row.pr.queue if row.pr else None


def _conflicts(row: Row) -> bool:
    return bool(row.pr and row.pr.mergeable == "CONFLICTING")


def _busy_base(row: Row) -> Edge | None:
    """The base that the PR conflicts with, where it can still move."""
    bases = (edge for edge in row.edges if edge.via == "stack" and edge.owner and edge.owner.status == "busy")
    return next(bases, None) if _conflicts(row) else None


def _runs(row: Row, pattern: str) -> bool:
    return bool(row.running and re.search(pattern, row.running.input, re.IGNORECASE))


def _shown(running: Running) -> str:
    text = one_line(re.sub(r"^cd \S+ && ", "", running.input) or running.tool, 42)
    return code(text) if running.is_command else text


def dismissed(row: Row) -> str | None:
    return "nothing; it was closed or dismissed" if row.dismissed else None


def finished_while_busy(row: Row) -> str | None:
    then = "check its uncommitted changes" if row.dirty else "archive the worktree"
    return f"PR {_finished(row)}; {then} once it stops" if _finished(row) else None


def exited(row: Row) -> str | None:
    return "close its tab" if row.asked.strip() in ("/exit", "/quit") else None


def conflicts_with_a_busy_base(row: Row) -> str | None:
    return f"rebase onto {base.label} once it settles" if (base := _busy_base(row)) else None


def conflicts(row: Row) -> str | None:
    needs_rebase = _conflicts(row) and not _busy_base(row) and not _runs(row, _REBASING)
    return "rebase; the PR conflicts with its base" if needs_rebase else None


def stuck(row: Row) -> str | None:
    if row.running and row.running.is_command and row.running.minutes > _STUCK_MINUTES:
        return f"check whether {_shown(row.running)} is stuck"
    return None


def polls_ci_or_a_reviewer(row: Row) -> str | None:
    if not row.running or not _runs(row, f"{_SLEEPS_ON_GITHUB}|{_POLLS_CI}|{_POLLS_REVIEW}"):
        return None
    named = re.search(r"(?:\bpr (?:checks|view) |\.sh |#|/pulls?/)(\d+)\b", row.running.input)
    number = named[1] if named else row.pr and row.pr.number
    what = "review" if _runs(row, "review") and not _runs(row, _POLLS_CI) else "CI"
    return f"{what} on #{number}" if number else what


def working(row: Row) -> str:
    return f"{_shown(row.running)} ({row.running.minutes} min)" if row.running else "working"


def finished_and_clean(row: Row) -> str | None:
    is_clear = row.dirty == 0 and not row.waiting and not row.signing_blocked
    return "archive the worktree" if _finished(row) and is_clear else None


def prompt_open(row: Row) -> str | None:
    return (row.prompt or f"answer its {row.waiting}") if row.waiting else None


def signing_blocked(row: Row) -> str | None:
    return "unlock commit signing; its last commit failed to sign" if row.signing_blocked else None


def finished_but_dirty(row: Row) -> str | None:
    return "commit or discard the uncommitted changes" if _finished(row) and row.dirty else None


def stopped_on_an_error(row: Row) -> str | None:
    return _ERRORS.get(row.error, "retry; it stopped on an API error") if row.error else None


def changes_requested(row: Row) -> str | None:
    if not row.pr or row.pr.review != "Changes requested" or row.ending.kind == "waiting":
        return None
    return f"address the changes requested by {listing(row.pr.changes_requested_by) or 'its reviewer'}"


def removed_from_the_queue(row: Row) -> str | None:
    return "find out why Trunk removed the PR" if _queue(row) == QUEUE_REMOVED else None


def checks_failing(row: Row) -> str | None:
    if row.pr is None or row.pr.checks != "failing" or row.pr.draft:
        return None
    return f"fix the failing checks: {listing(row.pr.failing_checks, 2)}".removesuffix(": ")


def approved(row: Row) -> str | None:
    if not row.pr or row.pr.review != "Approved" or row.pr.queued or row.dependencies:
        return None
    if row.pr.queue == QUEUE_UNKNOWN:
        return "check whether Trunk queued it; its queue status did not load"
    if row.pr.commenters is None:
        return "check for reviewer comments, then enqueue; they did not load"
    if row.pr.commenters:
        return f"read the comments from {listing(row.pr.commenters, 2)}, then enqueue"
    return "enqueue or merge the approved PR"


def base_merged(row: Row) -> str | None:
    merged = (edge for edge in row.edges if (edge.via, edge.state) == ("stack", "MERGED"))
    return next((f"retarget the PR; its base {edge.label} merged" for edge in merged), None)


def dependency_closed(row: Row) -> str | None:
    closed = (edge for edge in row.edges if edge.state == "CLOSED")
    return next((f"decide what replaces {edge.label}, which closed unmerged" for edge in closed), None)


def asks(row: Row) -> str | None:
    return f"answer: {row.ending.text}" if row.ending.kind == "question" else None


def waits_on_the_person(row: Row) -> str | None:
    is_theirs = row.declared_wait and re.search(_ON_THE_PERSON, row.declared_wait, re.IGNORECASE)
    return f"answer: {row.declared_wait}" if is_theirs else None


def offers(row: Row) -> str | None:
    is_free = row.status == "idle" and _queue(row) is None and not _busy_base(row)
    return row.ending.text if is_free and row.ending.kind == "offer" else None


def offers_what_cannot_be_undone(row: Row) -> str | None:
    """`--act` must not say yes to it along with the rest."""
    if not (step := offers(row)):
        return None
    is_final = find(_CANNOT_BE_UNDONE, step) or find(_WARNS, row.replied[-300:])
    return f"decide whether to {step}" if is_final else None


def queued(row: Row) -> str | None:
    return f"the merge queue ({row.pr.queue})" if row.pr and row.pr.queued else None


def awaits_review(row: Row) -> str | None:
    if row.pr and row.pr.review in ("Review required", "Not approved"):
        return f"review of #{row.pr.number}"
    return None


def awaits_a_deploy(row: Row) -> str | None:
    edge = next((edge for edge in row.edges if edge.deploy and edge.state == "MERGED"), None)
    stated = re.sub(r"(?i)\b(?:once|when|until|after|if)\b[^,.;]*", "", row.replied)
    if not edge or re.search(_PAST_THE_DEPLOY, stated, re.IGNORECASE):
        return None
    ago = "" if edge.merged is None else f" (merged {age(edge.merged * 60)} ago)"
    return f"deploy of {edge.label}{ago}"


def says_it_waits(row: Row) -> str | None:
    """A wait on its own background job counts while that job runs."""
    if row.ending.kind == "waiting" and (row.ending.awaits_outside or row.status == "shell"):
        return f"CI on #{row.pr.number}" if row.pr and row.ending.text == "CI" else row.ending.text
    return None if row.dependencies else row.declared_wait


def has_a_dependency(row: Row) -> str | None:
    return next((f"waits on {edge.label}" for edge in row.dependencies), None)


def state_unknown(row: Row) -> str | None:
    return "look at it; its state cannot be read" if row.status == "unknown" else None


def stale(row: Row) -> str | None:
    return f"idle for {age(row.idle * 60)}; resume or close it" if row.idle > _STALE_MINUTES else None


def awaits_direction(row: Row) -> str:
    return (
        "give it a task" if row.is_new and not row.replied else "read its last reply and decide what's next"
    )


BUSY: Ladder = (
    ("done", finished_while_busy),
    ("done", dismissed),
    ("needs-you", exited),
    ("held", conflicts_with_a_busy_base),
    ("needs-you", conflicts),
    ("needs-you", stuck),
    ("waiting", polls_ci_or_a_reviewer),
    ("working", working),
)
AT_REST: Ladder = (
    ("done", finished_and_clean),
    ("done", dismissed),
    ("needs-you", prompt_open),
    ("needs-you", signing_blocked),
    ("needs-you", finished_but_dirty),
    ("needs-you", stopped_on_an_error),
    ("needs-you", conflicts),
    ("needs-you", changes_requested),
    ("needs-you", removed_from_the_queue),
    ("needs-you", checks_failing),
    ("needs-you", approved),
    ("needs-you", base_merged),
    ("needs-you", dependency_closed),
    ("needs-you", asks),
    ("needs-you", waits_on_the_person),
    ("needs-you", offers_what_cannot_be_undone),
    ("can-continue", offers),
    ("waiting", queued),
    ("waiting", awaits_review),
    ("waiting", awaits_a_deploy),
    ("waiting", says_it_waits),
    ("held", conflicts_with_a_busy_base),
    ("held", has_a_dependency),
    ("needs-you", state_unknown),
    ("stale", stale),
    ("needs-you", awaits_direction),
)


def judge(row: Row) -> tuple[Bucket, str]:
    ladder = BUSY if row.status == "busy" else AT_REST
    return next((bucket, step) for bucket, rule in ladder if (step := rule(row)))
