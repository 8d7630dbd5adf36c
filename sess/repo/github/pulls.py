"""Reading GitHub's description of a pull request: its reviews, comments, checks and place in a queue."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote

from sess.base.text import one_line
from sess.repo.github.model import QUEUE_UNKNOWN, ChecksState, PullRequest
from sess.repo.github.response import Node, is_complete, nested, nodes
from sess.wording.pull_requests import Awaited, declared_dependencies
from sess.wording.trunk import place_in_queue

_DECISIONS = {
    "APPROVED": "Approved",
    "CHANGES_REQUESTED": "Changes requested",
    "REVIEW_REQUIRED": "Review required",
}
_MERGE_QUEUE_STATES = {"QUEUED": "Waiting in", "AWAITING_CHECKS": "Testing in", "UNMERGEABLE": "Failing in"}
_TRUNK_BOT = {"__typename": "Bot", "login": "trunk-io"}
_FAILED = {"FAILURE", "ERROR", "TIMED_OUT", "CANCELLED", "ACTION_REQUIRED", "STARTUP_FAILURE"}
_PASSED = {"SUCCESS", "SKIPPED", "NEUTRAL"}


class ListedPull(NamedTuple):
    """A pull request, with what decides whether it is a branch's own and what it waits on."""

    pr: PullRequest
    fork_owner: str | None  # In lower case. None if the PR comes from a branch of its own repository.
    recent_commits: Sequence[str]
    merge_commit: str | None
    merged_at: float | None
    awaited: Sequence[Awaited]  # What the `Depends on` lines of its body name.
    has_all_comments: bool

    def reported(self, machine_accounts: Collection[str]) -> PullRequest:
        """Return the PR without these commenters. If none is left but some did not load, they are None."""
        ignored = {login.lower() for login in machine_accounts}
        commenters = tuple(login for login in self.pr.commenters or () if login.lower() not in ignored)
        if commenters or self.has_all_comments:
            return self.pr._replace(commenters=commenters)
        return self.pr._replace(commenters=None)


def read_pull(pull: Node, viewer: str) -> ListedPull:
    """Return what GitHub says of a PR. `viewer` is the user's own login."""
    pr = PullRequest(
        url=quote(pull["url"], safe=":/%#?=&@"),  # Nothing in it can end a Markdown link or a terminal's.
        number=int(pull["number"]),
        title=one_line(pull["title"], 200),
        state=pull["state"],
        head=pull["headRefName"],
        head_oid=pull["headRefOid"],
        base=pull["baseRefName"],
        status=pull["state"].capitalize(),
    )
    commenters, has_all_comments = _commenters(pull, viewer)
    if pr.state == "OPEN":
        checks, failing_checks = _checks(pull)
        pr = pr._replace(
            status=_review_status(pull),
            draft=pull["isDraft"],
            mergeable=pull.get("mergeable"),
            approvers=_reviewers(pull, "APPROVED"),
            changes_requested_by=_reviewers(pull, "CHANGES_REQUESTED"),
            commenters=commenters,
            checks=checks,
            failing_checks=failing_checks,
        ).with_queue(_queue_status(pull))
    head_owner = nested(pull, "headRepositoryOwner", "login") or ""
    return ListedPull(
        pr=pr,
        fork_owner=head_owner.lower() if pull["isCrossRepository"] else None,
        recent_commits=[entry["commit"]["oid"] for entry in nodes(pull, "recent")],
        merge_commit=nested(pull, "mergeCommit", "oid"),
        merged_at=datetime.fromisoformat(pull["mergedAt"]).timestamp() if pull["mergedAt"] else None,
        awaited=declared_dependencies(pull.get("body", "")),
        has_all_comments=has_all_comments,
    )


def _author(node: Node) -> str:
    return one_line(nested(node, "author", "login") or "ghost")


def _reviewers(pull: Node, verdict: str) -> tuple[str, ...]:
    """Return the logins whose last review had this verdict."""
    verdicts = {_author(review): review["state"] for review in nodes(pull, "latestOpinionatedReviews")}
    return tuple(login for login in verdicts if verdicts[login] == verdict)


def _review_status(pull: Node) -> str:
    if pull["isDraft"]:
        return "Draft"
    if pull.get("reviewDecision") in _DECISIONS:
        return _DECISIONS[pull["reviewDecision"]]
    # GitHub gives no decision where the base requires no review, even after one was given.
    for verdict in ("CHANGES_REQUESTED", "APPROVED"):
        if _reviewers(pull, verdict):
            return _DECISIONS[verdict]
    return "Not approved"


def _comments(pull: Node) -> list[Node]:
    """Return the PR's first and last comments, each once."""
    both_ends = nodes(pull, "firstComments") + nodes(pull, "comments")
    return list({comment["id"]: comment for comment in both_ends}.values())


def _commenters(pull: Node, viewer: str) -> tuple[tuple[str, ...], bool]:
    """Return who has comments that still show, the user and the author aside, and whether all loaded."""
    comments = _comments(pull)
    loaded = [is_complete(pull, "reviews"), is_complete(pull, "reviewThreads")]
    loaded.append(len(comments) == nested(pull, "comments", "totalCount"))
    comments += [review for review in nodes(pull, "reviews") if review["body"].strip()]
    for thread in nodes(pull, "reviewThreads"):
        if not thread["isResolved"]:
            comments += nodes(thread, "comments")
            loaded.append(is_complete(thread, "comments"))
    logins = []
    for comment in comments:
        is_by_person = nested(comment, "author", "__typename") == "User"
        is_shown = not comment["isMinimized"] and comment.get("state") != "PENDING"
        if is_by_person and is_shown and _author(comment) not in (viewer, _author(pull)):
            logins.append(_author(comment))
    return tuple(dict.fromkeys(logins)), all(loaded)


def _queue_status(pull: Node) -> str | None:
    if pull["isDraft"]:
        return None
    if pull.get("isInMergeQueue"):
        state = nested(pull, "mergeQueueEntry", "state")
        return f"{_MERGE_QUEUE_STATES.get(state, 'In')} Merge Queue"
    if not pull.get("comments"):
        return QUEUE_UNKNOWN
    drafted_at = max((event["createdAt"] for event in nodes(pull, "drafted")), default="")
    return trunk_status(_comments(pull), drafted_at)


def _last_written(comment: Node) -> str:
    return str(comment.get("lastEditedAt") or comment["createdAt"])


def trunk_status(comments: Sequence[Node], drafted_at: str = "") -> str | None:
    """Return the queue status in the comment that Trunk wrote or edited last, or None if not queued."""
    for comment in sorted(comments, key=_last_written)[::-1]:
        # Turning a PR into a draft drops it from the queue, and Trunk leaves its comment as it was.
        if comment.get("author") == _TRUNK_BOT and _last_written(comment) >= drafted_at:
            place = place_in_queue(comment["body"], was_edited=bool(comment.get("lastEditedAt")))
            if place is not None:
                return f"{place} Trunk Queue" if place else None
    return None


def _outcome(run: Node) -> str | None:
    """Return a check run's conclusion or a commit status's state."""
    return run.get("conclusion") or run.get("state")


def _start_time(run: Node) -> str:
    """Return a key that sorts runs by their start. One that is still to start is the newest."""
    if run.get("startedAt"):
        return str(run["startedAt"])
    return "" if _outcome(run) else "9999"


def _checks(pull: Node) -> tuple[ChecksState | None, tuple[str, ...]]:
    """Return the state of the checks on a PR's last commit, and the names of those that fail.

    As in gh, only a check's newest run counts: https://github.com/cli/cli/blob/trunk/pkg/cmd/pr/checks/aggregate.go
    """
    commits = nodes(pull, "commits")
    overall = nested(commits[-1], "commit", "overall", "state") if commits else None
    if overall is None:
        return None, ()
    rollup = nested(commits[-1], "commit", "runs")
    newest: dict[tuple[str, ...], Node] = {}
    for run in nodes(rollup, "contexts"):
        # A commit status has a `context`. A check run has a name, and a suite that gives workflow and event.
        check = (run.get("context", ""), run.get("name", ""), repr(run.get("checkSuite")))
        newest[check] = max(run, newest.get(check, run), key=_start_time)
    outcomes = {overall}
    if newest and is_complete(rollup, "contexts"):
        outcomes -= _FAILED  # The overall state also counts runs that a later one replaced.
        outcomes.update(map(_outcome, newest.values()))
    if outcomes <= _PASSED:
        return "passing", ()
    if outcomes.isdisjoint(_FAILED):
        return "pending", ()
    failed = [run.get("name") or run["context"] for run in newest.values() if _outcome(run) in _FAILED]
    return "failing", tuple(one_line(name, 80) for name in dict.fromkeys(failed))
