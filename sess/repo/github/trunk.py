"""A PR's place in the Trunk merge queue, which only Trunk's comments tell."""

import re
from collections.abc import Sequence

from sess.repo.github.model import QUEUE_REMOVED
from sess.repo.github.query import Node

_SUBMITTED = "Submitted to Trunk Queue"
_QUEUED = "In Trunk Queue"
_WAITING = "Waiting in Trunk Queue"

# In order. "failed" alone means nothing: a waiting PR may be told that one ahead of it failed.
_STATUSES = (
    ("in this repository is managed by trunk", None),
    ("removed from the merge queue|will not be merged", QUEUE_REMOVED),
    ("stacked pr.*(?:failed testing|was cancell?ed)", QUEUE_REMOVED),
    ("running tests", "Testing in Trunk Queue"),
    ("waiting to start tests|returned to waiting", _WAITING),
    ("will be merged soon", "Passed Trunk Queue"),
    ("submitted to merge", _SUBMITTED),
    ("queued for merge as part of", _QUEUED),
    ("the required check.*has failed", "Failing in Trunk Queue"),
    ("merged successfully", None),
)


def _says(comment: Node) -> list[str | None]:
    """The status that one comment gives, if it gives one."""
    body = comment["body"].lower()
    lines = (line for line in body.split("\n") if not re.fullmatch(r"\s*(?:<!--.*-->\s*)?", line[:500]))
    first = next(lines, "")[:500]
    if "<!-- trunk test analytics -->" in body or "an error occurred while submitting" in first:
        return []
    known = [status for pattern, status in _STATUSES if re.search(pattern, first)][:1]
    if known == [None] or not (known or comment.get("lastEditedAt")):
        return known
    offers_to_submit = re.search(r"^- \[ \] ", body, re.MULTILINE)
    return [QUEUE_REMOVED] if offers_to_submit else known or [_QUEUED]


def _written(comment: Node) -> str:
    return str(comment.get("lastEditedAt") or comment["createdAt"])


def trunk_status(comments: Sequence[Node], drafted_at: str | None) -> str | None:
    """Trunk edits one comment in place and adds replies, so the one written last decides."""
    own = [each for each in comments if each.get("author") == {"__typename": "Bot", "login": "trunk-io"}]
    for comment in sorted(own, key=_written)[::-1]:
        for status in _says(comment):
            # Turning a PR into a draft drops it from the queue, and Trunk leaves its comment as it was.
            return None if drafted_at and drafted_at > _written(comment) else status
    return None
