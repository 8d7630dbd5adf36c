"""What a sentence or a commit message says against a push, and where a pull request is described."""

import re
from collections.abc import Collection

# A ban on forcing or on pushing tags is no ban on an ordinary push.
_BAN = re.compile(
    r"\b(?:never|not|don['’]?t|no|(?:ask|me)(?: first)? before)(?: ever| you|(?: \w+,?){1,2} or)? "
    r"push(?:ing)?\b(?! +(?:--?\w|with\b|tags))"
    r"(?: (?:\w+ )?(?:to|on|onto) (?:the )?`?(?P<place>[\w./-]+))?",
    re.IGNORECASE,
)
_UNFINISHED_SUBJECT = re.compile(
    r"^(?:fixup|squash|amend)!|\bwip\b|\bwork in progress\b"
    r"|\b(?:do not|don['’]?t) (?:push|merge)(?:\W*$|[:,!)\]]| +[-–—] )",
    re.IGNORECASE,
)
_DESCRIPTION_HEADING = re.compile(
    r"^#{1,4} \W*(?:summary|descri|overview|what\b|(?:proposed )?changes\b).*$", re.IGNORECASE | re.MULTILINE
)
_PARKED_BY_FIRST_RELEASE = "Work in progress."


def forbids_push(sentence: str, places: Collection[str]) -> bool:
    """Return whether the sentence forbids every push, or a push to one of these branches or remotes."""
    ban = _BAN.search(sentence)
    if ban is None:
        return False
    return not ban["place"] or ban["place"].rstrip(".") in (*places, "remote")


def marks_unfinished(message: str) -> bool:
    """Return whether a commit message marks its commit as unfinished, as "WIP" and "fixup!" do."""
    subject, *body = message.split("\n")
    return bool(_UNFINISHED_SUBJECT.search(subject)) or _PARKED_BY_FIRST_RELEASE in body


def description_heading_end(template: str) -> int:
    """Return where the heading ends under which a pull request template wants its description, or else 0."""
    heading = _DESCRIPTION_HEADING.search(template)
    return heading.end() if heading else 0
