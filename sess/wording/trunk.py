"""Reading the comments in which Trunk's bot tells of a pull request's place in its merge queue."""

import re

# The first that fits decides. "failed" alone means nothing: a PR may be told that one ahead of it failed.
_PLACES = (
    ("in this repository is managed by trunk", ""),
    ("removed from the merge queue|will not be merged", "Removed from"),
    ("stacked pr.*(?:failed testing|was cancell?ed)", "Removed from"),
    ("running tests", "Testing in"),
    ("waiting to start tests|returned to waiting", "Waiting in"),
    ("will be merged soon", "Passed"),
    ("submitted to merge", "Submitted to"),
    ("queued for merge as part of", "In"),
    ("the required check.*has failed", "Failing in"),
    ("merged successfully", ""),
)
_VISIBLE_LINE = r"(?m)^(?![^\S\n]*+(?:<!--.{0,500}-->[^\S\n]*+)?$).{1,500}"


def place_in_queue(comment: str, *, was_edited: bool) -> str | None:
    """Return the words before "Trunk Queue": empty if not queued, and None if it is about something else."""
    body = comment.lower()
    headline = re.search(_VISIBLE_LINE, body)
    if not headline or "<!-- trunk test analytics -->" in body:
        return None
    if "an error occurred while submitting" in headline[0]:
        return None
    unknown = "In" if was_edited else None  # Trunk edits only its status comment.
    place = next((place for pattern, place in _PLACES if re.search(pattern, headline[0])), unknown)
    offers_to_submit = re.search(r"(?m)^- \[ \] ", body)
    return "Removed from" if place and offers_to_submit else place
