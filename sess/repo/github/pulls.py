"""Turning GitHub's description of a pull request into a `PullRequest`."""

from collections.abc import Collection
from urllib.parse import quote

from sess.base.text import one_line
from sess.repo.github.checks import read_checks
from sess.repo.github.model import QUEUE_UNKNOWN, PullRequest
from sess.repo.github.query import Node, is_complete, nested, nodes
from sess.repo.github.trunk import trunk_status

_DECISIONS = {
    "APPROVED": "Approved",
    "CHANGES_REQUESTED": "Changes requested",
    "REVIEW_REQUIRED": "Review required",
}
_MERGE_QUEUE_STATES = {"QUEUED": "Waiting in", "AWAITING_CHECKS": "Testing in", "UNMERGEABLE": "Failing in"}


def read_pull(pull: Node, ignored_logins: Collection[str] = ()) -> PullRequest:
    """Return the PR. Comments from `ignored_logins`, the user and machine accounts, do not count."""
    pr = PullRequest(
        url=safe_url(pull["url"]),
        number=int(pull["number"]),
        title=one_line(pull["title"], 200),
        state=pull["state"],
        head=pull["headRefName"],
        head_oid=pull["headRefOid"],
        base=pull["baseRefName"],
        status=pull["state"].capitalize(),
    )
    if pr.state != "OPEN":
        return pr
    checks, failing_checks = read_checks(pull)
    pr = pr._replace(
        status=_review_status(pull),
        draft=pull["isDraft"],
        mergeable=pull["mergeable"],
        approvers=_reviewers(pull, "APPROVED"),
        changes_requested_by=_reviewers(pull, "CHANGES_REQUESTED"),
        commenters=_commenters(pull, ignored_logins),
        checks=checks,
        failing_checks=failing_checks,
    )
    return pr.with_queue(_queue_status(pull))


def safe_url(url: str) -> str:
    """Return the URL with nothing in it that could end a Markdown link or a terminal's."""
    return quote(url, safe=":/%#?=&@")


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


def _commenters(pull: Node, ignored_logins: Collection[str]) -> tuple[str, ...] | None:
    """Return the people whose comments still show, or None if there are none but some did not load."""
    open_threads = [thread for thread in nodes(pull, "reviewThreads") if not thread["isResolved"]]
    comments = _comments(pull)
    comments += [review for review in nodes(pull, "reviews") if review["body"].strip()]
    for thread in open_threads:
        comments += nodes(thread, "comments")

    ignored = {login.lower() for login in (*ignored_logins, _author(pull))}
    logins = []
    for comment in comments:
        is_by_person = nested(comment, "author", "__typename") == "User"
        is_shown = not comment["isMinimized"] and comment.get("state") != "PENDING"
        if is_by_person and is_shown and _author(comment).lower() not in ignored:
            logins.append(_author(comment))
    if logins:
        return tuple(dict.fromkeys(logins))

    if not is_complete(pull, "reviews") or not is_complete(pull, "reviewThreads"):
        return None
    if len(_comments(pull)) < pull["comments"]["totalCount"]:
        return None
    return () if all(is_complete(thread, "comments") for thread in open_threads) else None


def _queue_status(pull: Node) -> str | None:
    if pull["isDraft"]:
        return None
    if pull.get("isInMergeQueue"):
        state = nested(pull, "mergeQueueEntry", "state")
        return f"{_MERGE_QUEUE_STATES.get(state, 'In')} Merge Queue"
    if not pull.get("comments"):
        return QUEUE_UNKNOWN
    draft_events = nodes(pull, "drafted")
    drafted_at = draft_events[-1].get("createdAt") if draft_events else None
    return trunk_status(_comments(pull), drafted_at)
