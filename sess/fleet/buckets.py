"""A session's bucket and next step. Each rule returns a step or None, and the first step decides."""

import re
from collections.abc import Callable
from typing import Literal

from sess.base.text import age, code, listing, one_line
from sess.fleet.row import Prerequisite, Row, RunningCall
from sess.repo.github.model import QUEUE_REMOVED, QUEUE_UNKNOWN
from sess.wording.next_steps import is_irreversible, is_rebasing, is_wait_on_person, polled_by, polled_pr
from sess.wording.pull_requests import says_deployed

Bucket = Literal["needs-you", "can-continue", "waiting", "working", "held", "done", "stale"]
Rules = tuple[tuple[Bucket, Callable[[Row], str | None]], ...]

_STUCK_MINUTES = 60
_STALE_MINUTES = 2 * 24 * 60
_STEPS_AFTER_ERROR = {
    "rate_limited": "retry; it stopped on a rate limit",
    "usage_limit": "retry once its usage limit resets",
    "auth": "log in again, then retry",
    "billing": "fix the billing error, then retry",
    "context_full": "compact it or hand over; its context is full",
}


def next_step(row: Row) -> tuple[Bucket, str]:
    """Return the session's bucket and its next step."""
    is_busy = row.status == "busy"
    for bucket, rule in _WHILE_BUSY if is_busy else _AT_REST:
        step = rule(row)
        if step:
            return bucket, step
    if is_busy and row.running:
        return "working", f"{_call_label(row.running)} ({row.running.minutes} min)"
    if is_busy:
        return "working", "working"
    if row.is_new and not row.last_reply:
        return "needs-you", "give it a task"
    return "needs-you", "read its last reply and decide what's next"


def _pr_is_finished(row: Row) -> bool:
    return row.pr is not None and row.pr.state != "OPEN"


def _pr_conflicts(row: Row) -> bool:
    return row.pr is not None and row.pr.mergeable == "CONFLICTING"


def _busy_base(row: Row) -> Prerequisite | None:
    """Return the base that the PR conflicts with, if another session is still changing that base."""
    if _pr_conflicts(row):
        for base in row.prerequisites:
            if base.via == "stack" and base.owner and base.owner.status == "busy":
                return base
    return None


def _call_label(call: RunningCall) -> str:
    label = one_line(re.sub(r"^cd \S+ && ", "", call.input) or call.tool, 42)
    return code(label) if call.is_command else label


def _dismissed(row: Row) -> str | None:
    return "nothing; it was closed or dismissed" if row.dismissed else None


def _finished_while_busy(row: Row) -> str | None:
    if row.pr is None or row.pr.state == "OPEN":
        return None
    then = "check its uncommitted changes" if row.dirty else "archive the worktree"
    return f"PR {row.pr.state.lower()}; {then} once it stops"


def _exited(row: Row) -> str | None:
    return "close its tab" if row.last_prompt.strip() in ("/exit", "/quit") else None


def _conflicts_with_busy_base(row: Row) -> str | None:
    base = _busy_base(row)
    return f"rebase onto {base.label} once it settles" if base else None


def _conflicts(row: Row) -> str | None:
    if not _pr_conflicts(row) or _busy_base(row):
        return None
    if row.running and is_rebasing(row.running.input):
        return None
    return "rebase; the PR conflicts with its base"


def _stuck(row: Row) -> str | None:
    if row.running and row.running.is_command and row.running.minutes > _STUCK_MINUTES:
        return f"check whether {_call_label(row.running)} is stuck"
    return None


def _polls_github(row: Row) -> str | None:
    call = row.running.input if row.running else ""
    awaited = polled_by(call)
    number = polled_pr(call)
    if number is None and row.pr:
        number = row.pr.number
    return f"{awaited} on #{number}" if awaited and number else awaited


def _finished_and_clean(row: Row) -> str | None:
    if _pr_is_finished(row) and row.dirty == 0 and not row.prompt and not row.signing_blocked:
        return "archive the worktree"
    return None


def _prompt_open(row: Row) -> str | None:
    prompt = row.prompt
    if prompt is None:
        return None
    if prompt.kind == "permission":
        subject = one_line(prompt.about.replace(f"{row.session.cwd}/", "") or prompt.tool, 45)
        return f"approve the {code(subject)} prompt" if subject else "answer its permission prompt"
    if prompt.kind == "plan":
        return "approve or reject its plan"
    if prompt.kind == "dialog":
        return "close its open dialog"
    return f"answer: {prompt.questions[0].text}" if prompt.questions else "answer its question"


def _signing_blocked(row: Row) -> str | None:
    return "unlock commit signing; its last commit failed to sign" if row.signing_blocked else None


def _finished_but_dirty(row: Row) -> str | None:
    return "commit or discard the uncommitted changes" if _pr_is_finished(row) and row.dirty else None


def _stopped_on_error(row: Row) -> str | None:
    return _STEPS_AFTER_ERROR.get(row.error, "retry; it stopped on an API error") if row.error else None


def _changes_requested(row: Row) -> str | None:
    if row.pr is None or row.pr.review != "Changes requested" or row.ending.kind == "waiting":
        return None
    return f"address the changes requested by {listing(row.pr.changes_requested_by) or 'its reviewer'}"


def _removed_from_queue(row: Row) -> str | None:
    return "find out why Trunk removed the PR" if row.pr and row.pr.queue == QUEUE_REMOVED else None


def _checks_failing(row: Row) -> str | None:
    if row.pr is None or row.pr.checks != "failing":
        return None
    names = row.pr.failing_checks
    if not names:  # The token may not read them.
        return "fix its failing checks"
    return f"fix the failing {'check' if len(names) == 1 else 'checks'} {listing(names, 2)}"


def _approved(row: Row) -> str | None:
    if row.pr is None or row.pr.review != "Approved" or row.pr.queued or row.blockers:
        return None
    if row.pr.queue == QUEUE_UNKNOWN:
        return "check whether Trunk queued it; its queue status did not load"
    if row.pr.commenters is None:
        return "check for reviewer comments, then enqueue; they did not load"
    if row.pr.commenters:
        return f"read the comments from {listing(row.pr.commenters, 2)}, then enqueue"
    return "enqueue or merge the approved PR"


def _base_merged(row: Row) -> str | None:
    for base in row.prerequisites:
        if base.via == "stack" and base.state == "MERGED":
            return f"retarget the PR; its base {base.label} merged"
    return None


def _prerequisite_closed(row: Row) -> str | None:
    for prerequisite in row.prerequisites:
        if prerequisite.state == "CLOSED":
            return f"decide what replaces {prerequisite.label}, which closed unmerged"
    return None


def _asks(row: Row) -> str | None:
    if row.ending.kind == "question":
        return f"answer: {row.ending.text}"
    if row.stated_wait and is_wait_on_person(row.stated_wait):
        return f"answer: {row.stated_wait}"
    return None


def _offers(row: Row) -> str | None:
    if row.status != "idle" or row.ending.kind != "offer" or _busy_base(row):
        return None
    if row.pr and row.pr.queue is not None:  # A push would take the PR out of the queue.
        return None
    return row.ending.text


def _offers_the_irreversible(row: Row) -> str | None:
    step = _offers(row)
    return f"decide whether to {step}" if step and is_irreversible(step, row.last_reply) else None


def _queued(row: Row) -> str | None:
    return f"the merge queue ({row.pr.queue})" if row.pr and row.pr.queued else None


def _awaits_review(row: Row) -> str | None:
    if row.pr and row.pr.review in ("Review required", "Not approved"):
        return f"review of #{row.pr.number}"
    return None


def _awaits_deploy(row: Row) -> str | None:
    for merged in row.prerequisites:
        if merged.deploy and merged.state == "MERGED" and not says_deployed(row.last_reply):
            if merged.merged_minutes_ago is None:
                return f"deploy of {merged.label}"
            return f"deploy of {merged.label} (merged {age(merged.merged_minutes_ago * 60)} ago)"
    return None


def _says_it_waits(row: Row) -> str | None:
    # A wait on the session's own background job counts only while that job runs.
    if row.ending.kind == "waiting" and (row.ending.awaits_outside or row.status == "shell"):
        if row.pr and row.ending.text == "CI":
            return f"CI on #{row.pr.number}"
        return row.ending.text
    return None if row.blockers else row.stated_wait


def _blocked(row: Row) -> str | None:
    return f"waits on {row.blockers[0].label}" if row.blockers else None


def _status_unknown(row: Row) -> str | None:
    return "look at it; its state cannot be read" if row.status == "unknown" else None


def _stale(row: Row) -> str | None:
    return f"idle for {age(row.minutes * 60)}; resume or close it" if row.minutes > _STALE_MINUTES else None


_WHILE_BUSY: Rules = (
    ("done", _finished_while_busy),
    ("done", _dismissed),
    ("needs-you", _exited),
    ("held", _conflicts_with_busy_base),
    ("needs-you", _conflicts),
    ("needs-you", _stuck),
    ("waiting", _polls_github),
)
_AT_REST: Rules = (
    ("done", _finished_and_clean),
    ("done", _dismissed),
    ("needs-you", _prompt_open),
    ("needs-you", _signing_blocked),
    ("needs-you", _finished_but_dirty),
    ("needs-you", _stopped_on_error),
    ("needs-you", _conflicts),
    ("needs-you", _changes_requested),
    ("needs-you", _removed_from_queue),
    ("needs-you", _checks_failing),
    ("needs-you", _approved),
    ("needs-you", _base_merged),
    ("needs-you", _prerequisite_closed),
    ("needs-you", _asks),
    ("needs-you", _offers_the_irreversible),
    ("can-continue", _offers),
    ("waiting", _queued),
    ("waiting", _awaits_review),
    ("waiting", _awaits_deploy),
    ("waiting", _says_it_waits),
    ("held", _conflicts_with_busy_base),
    ("held", _blocked),
    ("needs-you", _status_unknown),
    ("stale", _stale),
)
