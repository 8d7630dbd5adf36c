"""A session's bucket and next step. The rules are in the order of docs/reference/list.md."""

import re
from typing import Literal

from sess.base.text import age, code, listing, one_line
from sess.fleet.listing import Prerequisite, Row
from sess.fleet.prompts import Prompt
from sess.repo.github.model import QUEUE_REMOVED, QUEUE_UNKNOWN
from sess.wording.next_steps import is_irreversible, is_rebasing, is_wait_on_person, polled_by, polled_pr
from sess.wording.pull_requests import says_deployed

Bucket = Literal["needs-you", "can-continue", "waiting", "working", "held", "done", "stale"]

_STUCK_MINUTES = 60
_STALE_MINUTES = 2 * 24 * 60
_DISMISSED = "nothing; it was closed or dismissed"
_CONFLICTS = "rebase; the PR conflicts with its base"
_STEPS_AFTER_ERROR = {
    "rate_limited": "retry; it stopped on a rate limit",
    "usage_limit": "retry once its usage limit resets",
    "auth": "log in again, then retry",
    "billing": "fix the billing error, then retry",
    "context_full": "compact it or hand over; its context is full",
}


def step_while_busy(row: Row) -> tuple[Bucket, str]:
    pr, running = row.pr, row.running
    if pr and pr.state != "OPEN":
        then = "check its uncommitted changes" if row.dirty else "archive the worktree"
        return "done", f"PR {pr.state.lower()}; {then} once it stops"
    if row.dismissed:
        return "done", _DISMISSED
    if row.last_prompt.strip() in ("/exit", "/quit"):
        return "needs-you", "close its tab"
    if busy_base := _busy_base(row):
        return "held", f"rebase onto {busy_base.label} once it settles"
    if _needs_rebase(row):
        return "needs-you", _CONFLICTS
    if running is None:
        return "working", "working"
    label = one_line(re.sub(r"^cd \S+ && ", "", running.input) or running.tool, 42)
    if running.is_command and running.minutes > _STUCK_MINUTES:
        return "needs-you", f"check whether {code(label)} is stuck"
    awaited = polled_by(running.input)
    if awaited:
        number = polled_pr(running.input)
        if number is None and pr:
            number = pr.number
        return "waiting", f"{awaited} on #{number}" if number else awaited
    return "working", f"{code(label) if running.is_command else label} ({running.minutes} min)"


def step_at_rest(row: Row) -> tuple[Bucket, str]:
    is_blocked = row.prompt is not None or row.signing_blocked
    if _pr_has_ended(row) and row.dirty == 0 and not is_blocked:
        return "done", "archive the worktree"
    if row.dismissed:
        return "done", _DISMISSED
    step = _what_stopped_it(row) or _work_on_pr(row) or _decision(row)
    if step:
        return "needs-you", step
    if offer := _open_offer(row):
        if is_irreversible(offer, row.last_reply):
            return "needs-you", f"decide whether to {offer}"
        return "can-continue", offer
    if awaited := _awaited(row):
        return "waiting", awaited
    if busy_base := _busy_base(row):
        return "held", f"rebase onto {busy_base.label} once it settles"
    if row.blockers:
        return "held", f"waits on {row.blockers[0].label}"
    if row.status == "unknown":
        return "needs-you", "look at it; its state cannot be read"
    if row.minutes > _STALE_MINUTES:
        return "stale", f"idle for {age(row.minutes * 60)}; resume or close it"
    is_unused = row.is_new and not row.last_reply
    return "needs-you", "give it a task" if is_unused else "read its last reply and decide what's next"


def _pr_has_ended(row: Row) -> bool:
    return row.pr is not None and row.pr.state != "OPEN"


def _open_offer(row: Row) -> str:
    """Return the step that the last reply offers, unless something outside should come first."""
    if row.status != "idle" or row.ending.kind != "offer":
        return ""
    is_in_a_queue = row.pr is not None and row.pr.queue is not None  # A push would take it out.
    return "" if is_in_a_queue or _busy_base(row) else row.ending.text


def _busy_base(row: Row) -> Prerequisite | None:
    """Return the base that the PR conflicts with, if another session is still changing that base."""
    if row.pr and row.pr.mergeable == "CONFLICTING":
        for base in row.prerequisites:
            if base.via == "stack" and base.owner and base.owner.status == "busy":
                return base
    return None


def _needs_rebase(row: Row) -> bool:
    """Return whether the PR conflicts with a base that has settled, and no rebase is under way."""
    if row.pr is None or row.pr.mergeable != "CONFLICTING" or _busy_base(row):
        return False
    return row.running is None or not is_rebasing(row.running.input)


def _what_stopped_it(row: Row) -> str | None:
    match row.prompt:
        case Prompt(kind="permission", about=about, tool=tool):
            subject = one_line(about.replace(f"{row.session.cwd}/", "") or tool, 45)
            return f"approve the {code(subject)} prompt" if subject else "answer its permission prompt"
        case Prompt(kind="plan"):
            return "approve or reject its plan"
        case Prompt(kind="dialog"):
            return "close its open dialog"
        case Prompt(questions=questions):
            return f"answer: {questions[0].text}" if questions else "answer its question"
    if row.signing_blocked:
        return "unlock commit signing; its last commit failed to sign"
    if _pr_has_ended(row) and row.dirty:
        return "commit or discard the uncommitted changes"
    return _STEPS_AFTER_ERROR.get(row.error, "retry; it stopped on an API error") if row.error else None


def _work_on_pr(row: Row) -> str | None:
    pr = row.pr
    if pr is None:
        return None
    if _needs_rebase(row):
        return _CONFLICTS
    if pr.review == "Changes requested" and row.ending.kind != "waiting":
        return f"address the changes requested by {listing(pr.changes_requested_by) or 'its reviewer'}"
    if pr.queue == QUEUE_REMOVED:
        return "find out why Trunk removed the PR"
    if pr.checks == "failing":
        names = pr.failing_checks  # The token may not read them.
        noun = "check" if len(names) == 1 else "checks"
        return f"fix the failing {noun} {listing(names, 2)}" if names else "fix its failing checks"
    if pr.review != "Approved" or pr.queued or row.blockers:
        return None
    if pr.queue == QUEUE_UNKNOWN:
        return "check whether Trunk queued it; its queue status did not load"
    if pr.commenters is None:
        return "check for reviewer comments, then enqueue; they did not load"
    if pr.commenters:
        return f"read the comments from {listing(pr.commenters, 2)}, then enqueue"
    return "enqueue or merge the approved PR"


def _decision(row: Row) -> str | None:
    for base in row.prerequisites:
        if base.via == "stack" and base.state == "MERGED":
            return f"retarget the PR; its base {base.label} merged"
    for prerequisite in row.prerequisites:
        if prerequisite.state == "CLOSED":
            return f"decide what replaces {prerequisite.label}, which closed unmerged"
    if row.ending.kind == "question":
        return f"answer: {row.ending.text}"
    if row.stated_wait and is_wait_on_person(row.stated_wait):
        return f"answer: {row.stated_wait}"
    return None


def _awaited(row: Row) -> str | None:
    """Return what the session waits on outside."""
    pr = row.pr
    if pr and pr.queued:
        return f"the merge queue ({pr.queue})"
    if pr and pr.review in ("Review required", "Not approved"):
        return f"review of #{pr.number}"
    for merged in row.prerequisites:
        if merged.deploy and merged.state == "MERGED" and not says_deployed(row.last_reply):
            if merged.merged_minutes_ago is None:
                return f"deploy of {merged.label}"
            return f"deploy of {merged.label} (merged {age(merged.merged_minutes_ago * 60)} ago)"
    can_go_on_waiting = row.ending.awaits_outside or row.status == "shell"  # Its own job must still run.
    if row.ending.kind == "waiting" and can_go_on_waiting:
        return f"CI on #{pr.number}" if pr and row.ending.text == "CI" else row.ending.text
    return None if row.blockers else row.stated_wait
