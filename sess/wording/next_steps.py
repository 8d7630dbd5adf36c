"""What a session's offer, stated wait or running call means for its next step."""

import re
from typing import Literal

WAIT_MARKER = "WAITING:"

_MARKED_LINE = rf"(?m)^[ *_>-]{{0,8}}{WAIT_MARKER}[*_]{{0,2}}(.*)"
_ON_THE_PERSON = (
    r"(?i)\b(?:you|your|yours|(?:user|human)(?:['’]s| to| input| approval| decision))\b|\buser$|\?$"
)
# A false match only makes the person say yes themselves, which is the safe direction.
_IRREVERSIBLE_STEP = (
    r"(?i)\bforce[- ]push|--force\b|reset --hard|\brm -\w*r"
    r"|\b(?:to|on|in|against) prod(?:uction)?\b(?! code)"
    r"|\b(?:drop|delete|wipe|purge|destroy|truncate) (?:\S+ ){0,3}?"
    r"(?:table|database|db|data|backup|bucket|volume|cluster)s?\b"
    r"|\b(?:overwrite|discard) (?:\S+ ){0,2}?(?:local|uncommitted) "
    r"|\b(?:send|e-?mail|notify|charge|refund) (?:\S+ ){0,5}?(?:customers|users|subscribers)\b"
)
_WARNING = r"(?i)\b(?:can(?:['’]t|not) be undone|irreversibl[ey]|no backups?)\b"
_REBASES = r"(?i)\bgit\b[^;&|\n]{0,80}? (?:rebase|merge|pull)(?![\w-])|^(?:rebas|merg)(?:e|ing)\b"
_POLLS_CI = r"(?i)\bgh (?:pr checks|run watch)\b|\bci[-_]check[-_]status|\bwait\w*[-_ ]for[-_ ]ci\b"
_POLLS_REVIEW = r"(?i)\bwait\w*[-_ ]for[-_ ](?:an? |the )?(?:pr[-_ ])?review\b(?! agent)"
_CALLS_GITHUB = r"\bgh (?:pr|run|api)\b|api\.github\.com"
_PR_NUMBER = r"(?:\bpr (?:checks|view) |\.sh |#|/pulls?/)(\d+)\b"


def marked_wait(text: str) -> str | None:
    """Return what the last line that starts with `WAITING:` says."""
    lines: list[str] = re.findall(_MARKED_LINE, text) if WAIT_MARKER in text else []
    return lines[-1].strip(" *_") if lines else None


def is_wait_on_person(awaited: str) -> bool:
    """Return whether a stated wait, such as "your pick of schema", is one that the person has to end."""
    return bool(re.search(_ON_THE_PERSON, awaited))


def is_irreversible(offered_step: str, reply: str) -> bool:
    """Return whether an offered step is hard to undo, by its own words or by a warning just before it."""
    return bool(re.search(_IRREVERSIBLE_STEP, offered_step) or re.search(_WARNING, reply[-300:]))


def is_rebasing(call: str) -> bool:
    """Return whether a command, or a tool call's description, rebases or merges."""
    return bool(re.search(_REBASES, call))


def polled_by(call: str) -> Literal["CI", "review"] | None:
    """Return what a command, or a tool call's description, waits for on GitHub."""
    if re.search(_POLLS_CI, call):
        return "CI"
    if re.search(_POLLS_REVIEW, call):
        return "review"
    if re.search(r"\bsleep\b", call) and re.search(_CALLS_GITHUB, call):
        return "review" if "review" in call.lower() else "CI"
    return None


def polled_pr(call: str) -> int | None:
    """Return the number of the PR that a polling command names."""
    match = re.search(_PR_NUMBER, call)
    return int(match[1]) if match else None
