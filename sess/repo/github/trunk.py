"""A PR's place in the Trunk merge queue, which only the comments of Trunk's bot tell."""

import re
from collections.abc import Sequence

from sess.repo.github.model import QUEUE_REMOVED
from sess.repo.github.query import Node

_BOT = {"__typename": "Bot", "login": "trunk-io"}
_NOT_QUEUED = "Not queued"
_QUEUED = "In Trunk Queue"

# The first that fits decides. "failed" alone means nothing: a PR may be told that one ahead of it failed.
_STATUSES = (
    ("in this repository is managed by trunk", _NOT_QUEUED),
    ("removed from the merge queue|will not be merged", QUEUE_REMOVED),
    ("stacked pr.*(?:failed testing|was cancell?ed)", QUEUE_REMOVED),
    ("running tests", "Testing in Trunk Queue"),
    ("waiting to start tests|returned to waiting", "Waiting in Trunk Queue"),
    ("will be merged soon", "Passed Trunk Queue"),
    ("submitted to merge", "Submitted to Trunk Queue"),
    ("queued for merge as part of", _QUEUED),
    ("the required check.*has failed", "Failing in Trunk Queue"),
    ("merged successfully", _NOT_QUEUED),
)


def trunk_status(comments: Sequence[Node], drafted_at: str | None) -> str | None:
    """Return the queue status in the comment that Trunk wrote or edited last, or None if not queued."""
    from_trunk = [comment for comment in comments if comment.get("author") == _BOT]
    from_trunk.sort(key=_last_written)
    for comment in reversed(from_trunk):
        status = _status_in(comment)
        if status is None:
            continue
        # Turning a PR into a draft drops it from the queue, and Trunk leaves its comment as it was.
        was_drafted_since = drafted_at is not None and drafted_at > _last_written(comment)
        return None if status == _NOT_QUEUED or was_drafted_since else status
    return None


def _last_written(comment: Node) -> str:
    return str(comment.get("lastEditedAt") or comment["createdAt"])


def _status_in(comment: Node) -> str | None:
    """Return the status that one comment gives, or None if it is about something else."""
    body = comment["body"].lower()
    headline = _first_visible_line(body)
    if "<!-- trunk test analytics -->" in body or "an error occurred while submitting" in headline:
        return None
    status = next((status for pattern, status in _STATUSES if re.search(pattern, headline)), None)
    if status is None and comment.get("lastEditedAt"):
        status = _QUEUED  # Trunk edits only its status comment.
    offers_to_submit = re.search(r"^- \[ \] ", body, re.MULTILINE)
    if offers_to_submit and status not in (None, _NOT_QUEUED):
        return QUEUE_REMOVED
    return status


def _first_visible_line(body: str) -> str:
    for line in body.split("\n"):
        if not re.fullmatch(r"\s*(?:<!--.*-->\s*)?", line[:500]):
            return line[:500]
    return ""
