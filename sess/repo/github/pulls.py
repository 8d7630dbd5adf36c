"""Reading a pull request from GitHub's answer."""

from collections.abc import Collection, Iterator
from typing import Literal
from urllib.parse import quote

from sess.base.text import one_line
from sess.repo.github.model import QUEUE_UNKNOWN, PullRequest
from sess.repo.github.query import Node, is_whole, nodes
from sess.repo.github.trunk import trunk_status

_DECISIONS = {
    "APPROVED": "Approved",
    "CHANGES_REQUESTED": "Changes requested",
    "REVIEW_REQUIRED": "Review required",
}
_MERGE_QUEUE = {"QUEUED": "Waiting in", "AWAITING_CHECKS": "Testing in", "UNMERGEABLE": "Failing in"}
_ROLLUP: dict[str, Literal["passing", "pending", "failing"]] = {
    "SUCCESS": "passing",
    "PENDING": "pending",
    "EXPECTED": "pending",
    "FAILURE": "failing",
    "ERROR": "failing",
}
_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "CANCELLED", "ACTION_REQUIRED", "STARTUP_FAILURE")


def _login(node: Node) -> str:
    return one_line((node.get("author") or {}).get("login") or "ghost")


def _reviewers(node: Node, verdict: str) -> tuple[str, ...]:
    last = {_login(review): review["state"] for review in nodes(node, "latestOpinionatedReviews")}
    return tuple(login for login, state in last.items() if state == verdict)


def _review(node: Node) -> str:
    if node["isDraft"]:
        return "Draft"
    # There is no decision where the base requires no review, even after one was given.
    verdicts = (verdict for verdict in _DECISIONS if _reviewers(node, verdict))
    decision = node.get("reviewDecision") or max(verdicts, key="CHANGES_REQUESTED".__eq__, default="")
    return _DECISIONS.get(decision, "Not approved")


def _comments(node: Node) -> list[Node]:
    both_ends = (*nodes(node, "firstComments"), *nodes(node, "comments"))
    return list({comment["id"]: comment for comment in both_ends}.values())


def _open_threads(node: Node) -> list[Node]:
    return [thread for thread in nodes(node, "reviewThreads") if not thread["isResolved"]]


def _remarks(node: Node) -> Iterator[Node]:
    yield from _comments(node)
    yield from (review for review in nodes(node, "reviews") if review["body"].strip())
    for thread in _open_threads(node):
        yield from nodes(thread, "comments")


def _commenters(node: Node, ignored: Collection[str]) -> tuple[str, ...] | None:
    """None where nobody was found but not everything was read."""
    passed_over = {login.lower() for login in (*ignored, _login(node))}
    people = (
        _login(remark)
        for remark in _remarks(node)
        if (remark.get("author") or {}).get("__typename") == "User"
        and not remark["isMinimized"]
        and remark.get("state") != "PENDING"
    )
    found = tuple(dict.fromkeys(login for login in people if login.lower() not in passed_over))
    read_all = (
        is_whole(node, "reviews")
        and is_whole(node, "reviewThreads")
        and len(_comments(node)) >= node["comments"]["totalCount"]
        and all(is_whole(thread, "comments") for thread in _open_threads(node))
    )
    return found if found or read_all else None


def _queue(node: Node) -> str | None:
    if node["isDraft"]:
        return None
    if node.get("isInMergeQueue"):
        state = (node.get("mergeQueueEntry") or {}).get("state", "")
        return f"{_MERGE_QUEUE.get(state, 'In')} Merge Queue"
    if not node.get("comments"):
        return QUEUE_UNKNOWN
    drafted_at = next((event.get("createdAt") for event in nodes(node, "drafted")), None)
    return trunk_status(_comments(node), drafted_at)


def safe_url(url: str) -> str:
    """Nothing in it can end a Markdown link or a terminal's."""
    return quote(url, safe=":/%#?=&@")


def read_pull(node: Node, ignored: Collection[str] = ()) -> PullRequest:
    """`ignored` are the logins whose comments do not count: the user's, and machine accounts."""
    pr = PullRequest(
        url=safe_url(node["url"]),
        number=int(node["number"]),
        title=one_line(node["title"], 200),
        state=node["state"],
        head=node["headRefName"],
        head_oid=node["headRefOid"],
        base=node["baseRefName"],
        status=node["state"].capitalize(),
    )
    if pr.state != "OPEN":
        return pr
    rollup = next((each["commit"].get("statusCheckRollup") for each in nodes(node, "commits")), None) or {}
    failing = (
        one_line(check.get("name") or check["context"], 80)
        for check in nodes(rollup, "contexts")
        if (check.get("conclusion") or check.get("state")) in _FAILED
    )
    checks = _ROLLUP.get(rollup.get("state", ""))
    return pr._replace(
        status=_review(node),
        draft=node["isDraft"],
        mergeable=node["mergeable"],
        approvers=_reviewers(node, "APPROVED"),
        changes_requested_by=_reviewers(node, "CHANGES_REQUESTED"),
        commenters=_commenters(node, ignored),
        checks=checks,
        failing_checks=tuple(dict.fromkeys(failing)) if checks == "failing" else (),
    ).with_queue(_queue(node))
