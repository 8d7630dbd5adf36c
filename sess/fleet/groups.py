"""Each session's bucket and next step, and the groups and chains in which `sess list` prints them."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from sess.agents.client import Session
from sess.agents.clients import NAMES, client
from sess.base.config import Settings
from sess.base.errors import SessError
from sess.base.text import age, clip, code, listing, one_line
from sess.fleet.listing import Prerequisite, Row, build_rows, session_row
from sess.fleet.prompts import Prompt
from sess.fleet.sending import Delivery, send_message
from sess.fleet.state import read_again, read_states
from sess.repo.github.lookup import CACHE_SECONDS
from sess.repo.github.model import QUEUE_REMOVED, QUEUE_UNKNOWN, PullRequest
from sess.wording.next_steps import is_irreversible, is_rebasing, is_wait_on_person, polled_by, polled_pr
from sess.wording.pull_requests import says_deployed

Bucket = Literal["needs-you", "can-continue", "waiting", "working", "held", "done", "stale"]

# It quotes nothing: a reply may repeat a web page or a PR comment, and this arrives as the person's word.
CONTINUE_MESSAGE = "Continue with the next step you proposed."
_TITLES: dict[Bucket, str] = {
    "needs-you": "Needs you",
    "can-continue": "{agent} can continue",
    "waiting": "Waiting on something outside",
    "working": "Working",
    "done": "Done",
    "stale": "Stale",
}
_STEP_LIMIT = 69
_SUFFIX_LIMIT = 45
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


class Line(NamedTuple):
    """A row with its place in the list."""

    row: Row
    bucket: Bucket
    step: str
    parent: Row | None = None
    tree: str = ""  # What is drawn before its name.


class Group(NamedTuple):
    bucket: Bucket
    title: str
    lines: list[Line]


def read_groups(
    settings: Settings, *, caller: tuple[str, str] | None = None, max_age: float = CACHE_SECONDS
) -> list[Group]:
    """Return the live sessions as `sess list` shows them, without the one whose key is `caller`."""
    rows = build_rows(read_states(settings), settings, max_age)  # Others may wait on the caller's PR.
    return group_rows([row for row in rows if row.session.key != caller])


def continue_session(shown: Row, settings: Settings) -> Delivery:
    """Send the message, unless the session no longer makes the offer that the person was shown."""
    try:
        current = session_row(read_again(shown.session, settings), time.time())
    except SessError as error:
        return Delivery(False, "none", str(error))
    if current.status != "idle" or current.ending != shown.ending:
        return Delivery(False, "none", "It has moved on since the list was shown. Nothing was sent.")
    return send_message(shown.session, CONTINUE_MESSAGE, settings)


def group_rows(rows: Sequence[Row]) -> list[Group]:
    """Return the groups that have rows. Longer chains come first, as they hold up the most sessions."""
    nesting = _nesting(rows)
    chains = [list(_chain(row, rows, nesting)) for row in rows if row.session not in nesting]
    grouped: dict[Bucket, list[Line]] = {bucket: [] for bucket in _TITLES}
    for chain in sorted(chains, key=len, reverse=True):
        buckets = {line.bucket for line in chain}
        if chain[0].bucket == "held":  # Nothing in the list holds the root, so it waits on something outside.
            buckets.add("waiting")
        grouped[next(bucket for bucket in _TITLES if bucket in buckets)] += chain
    groups = []
    for bucket, lines in grouped.items():
        agents = {line.row.session.agent for line in lines}
        agent = client(NAMES[0]).nickname if agents == {NAMES[0]} else "Agent"
        groups.append(Group(bucket, _TITLES[bucket].format(agent=agent), lines))
    return [group for group in groups if group.lines]


def _nesting(rows: Sequence[Row]) -> dict[Session, Prerequisite]:
    """Return, for each nested session, its first blocker that a listed session owns, barring loops."""
    listed = {row.session for row in rows}
    nesting: dict[Session, Prerequisite] = {}
    for row in rows:
        for blocker in row.blockers:
            root = blocker.owner
            while root and root.session in nesting:
                root = nesting[root.session].owner
            if root and root.session in listed and root.session != row.session:
                nesting[row.session] = blocker
                break
    return nesting


def _chain(
    row: Row, rows: Sequence[Row], nesting: Mapping[Session, Prerequisite], tree: str = "", indent: str = ""
) -> Iterator[Line]:
    """Yield the row's line, and then the lines of all that are nested under it."""
    bucket, step = _while_busy(row) if row.status == "busy" else _at_rest(row)
    nested_by = nesting.get(row.session)
    step = _with_unshown_blockers(step, row, nested_by)
    yield Line(row, bucket, step, nested_by.owner if nested_by else None, tree)
    below = {session for session, by in nesting.items() if by.owner and by.owner.session == row.session}
    children = [other for other in rows if other.session in below]
    for child in children:
        branch, margin = ("└", "  ") if child is children[-1] else ("├", "│ ")
        if nesting[child.session].via == "reply":
            branch += "?"
        yield from _chain(child, rows, nesting, f"{indent}{branch} ", indent + margin)


def _with_unshown_blockers(step: str, row: Row, nested_by: Prerequisite | None) -> str:
    """Return the step on one short line, with `; on #12` for each blocker that nothing else shows."""
    step = one_line(step, _STEP_LIMIT)
    suffix = ""
    for blocker in row.blockers:
        if blocker is not nested_by and not re.search(rf"{re.escape(blocker.label)}(?!\w)", step):
            suffix += f"; on {blocker.label}"
    suffix = one_line(suffix, _SUFFIX_LIMIT)
    return clip(step, _STEP_LIMIT - len(suffix)) + suffix


def _while_busy(row: Row) -> tuple[Bucket, str]:
    pr, running, busy_base = row.pr, row.running, _busy_base(row)
    command = running.input if running else ""
    if pr and pr.state != "OPEN":
        then = "check its uncommitted changes" if row.dirty else "archive the worktree"
        return "done", f"PR {pr.state.lower()}; {then} once it stops"
    if row.dismissed:
        return "done", _DISMISSED
    if row.last_prompt.strip() in ("/exit", "/quit"):
        return "needs-you", "close its tab"
    if busy_base:
        return "held", f"rebase onto {busy_base.label} once it settles"
    if pr and pr.mergeable == "CONFLICTING" and not is_rebasing(command):
        return "needs-you", _CONFLICTS
    if running is None:
        return "working", "working"
    label = one_line(re.sub(r"^cd \S+ && ", "", command) or running.tool, 42)
    if running.is_command and running.minutes > _STUCK_MINUTES:
        return "needs-you", f"check whether {code(label)} is stuck"
    awaited, number = polled_by(command), polled_pr(command) or (pr and pr.number)
    if awaited:
        return "waiting", f"{awaited} on #{number}" if number else awaited
    return "working", f"{code(label) if running.is_command else label} ({running.minutes} min)"


def _at_rest(row: Row) -> tuple[Bucket, str]:
    pr, busy_base = row.pr, _busy_base(row)
    if pr and pr.state != "OPEN" and row.dirty == 0 and not row.prompt and not row.signing_blocked:
        return "done", "archive the worktree"
    if row.dismissed:
        return "done", _DISMISSED
    step = _what_stopped_it(row) or (pr and _work_on_pr(row, pr)) or _decision(row)
    if step:
        return "needs-you", step
    is_free = not busy_base and (pr is None or pr.queue is None)  # A push would take a PR out of its queue.
    if row.status == "idle" and row.ending.kind == "offer" and row.ending.text and is_free:
        if is_irreversible(row.ending.text, row.last_reply):
            return "needs-you", f"decide whether to {row.ending.text}"
        return "can-continue", row.ending.text
    awaited = _awaited(row)
    if awaited:
        return "waiting", awaited
    if busy_base:
        return "held", f"rebase onto {busy_base.label} once it settles"
    if row.blockers:
        return "held", f"waits on {row.blockers[0].label}"
    if row.status == "unknown":
        return "needs-you", "look at it; its state cannot be read"
    if row.minutes > _STALE_MINUTES:
        return "stale", f"idle for {age(row.minutes * 60)}; resume or close it"
    is_unused = row.is_new and not row.last_reply
    return "needs-you", "give it a task" if is_unused else "read its last reply and decide what's next"


def _busy_base(row: Row) -> Prerequisite | None:
    """Return the base that the PR conflicts with, if another session is still changing that base."""
    if row.pr and row.pr.mergeable == "CONFLICTING":
        for base in row.prerequisites:
            if base.via == "stack" and base.owner and base.owner.status == "busy":
                return base
    return None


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
    if row.pr and row.pr.state != "OPEN" and row.dirty:
        return "commit or discard the uncommitted changes"
    return _STEPS_AFTER_ERROR.get(row.error, "retry; it stopped on an API error") if row.error else None


def _work_on_pr(row: Row, pr: PullRequest) -> str | None:
    is_rebasing_now = row.running and is_rebasing(row.running.input)
    if pr.mergeable == "CONFLICTING" and not _busy_base(row) and not is_rebasing_now:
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
    # A wait on the session's own background job counts only while that job runs.
    if row.ending.kind == "waiting" and (row.ending.awaits_outside or row.status == "shell"):
        return f"CI on #{pr.number}" if pr and row.ending.text == "CI" else row.ending.text
    return None if row.blockers else row.stated_wait
