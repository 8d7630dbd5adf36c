"""Which pull requests a PR's body or an agent's reply says that it waits on."""

import re
from collections.abc import Collection
from typing import NamedTuple

from sess.base.markdown import without_code
from sess.wording.sentences import sentences

# A URL, `owner/repo#12`, `#12` or `PR 12`.
_REFERENCE = (
    r"(?:https?://(?P<host>[\w.-]{1,99})(?::\d{1,5})?/(?P<path>[\w.-]{1,99}/[\w.-]{1,100})/pull/"
    r"|(?<![\w/.&-])(?P<slug>[\w-]{1,99}/[\w.-]{1,100})?#|\bPR ?#?)(?P<number>[1-9]\d{0,8})\b"
)
_LINK_TEXT = r"\[[^\[\]]{0,200}\]\((?=http)"
_DEPENDS_ON = r"(?i)[\s>*_+-]{0,9}(?:\[[ x]\] |\d{1,2}\. )?[*_]{0,2}depends[ -]on\b"
_LIST_ITEM = r"\s*(?:[-*+]|\d+\.) "
_MOST_DEPENDENCIES = 20

_LISTED = r"(?:\S*\d\)?(?:,| and|, and) )*"  # The references that come earlier in the same list.
# The words before a reference in "stacked on #12", and those around it in "once #12 is live".
_WAITS_ON = (
    rf"(?i)\b(?:(?:wait(?:s|ing)|blocked|stack(?:s|ed)|depends) (?:on|for|by)|must follow) (?:PR )?{_LISTED}$"
)
_ONCE = r"(?i)\b(?:once|after|until) (?:PR )?$"
_IS_MERGED = r"\)? (?:merges|lands|(?:is|has) merged)"
_IS_DEPLOYED = r"\)? (?:deploys|(?:is|has|goes) (?:live|deployed))"
_NOT_ITS_OWN_WAIT = r"(?i)\b(?:not|no longer|was|were|session)\b|n't\b"
_CONDITION = r"(?i)\b(?:once|when|until|after|if)\b[^,.;]*"
_DEPLOY_IS_DONE = r"(?i)\b(?:is|has|been|was|it's) (?:now )?(?:live|deployed)"


class Reference(NamedTuple):
    """A pull request as a text names it."""

    number: int
    slug: str | None = None  # `owner/name`, in lower case.
    host: str | None = None

    def matches(self, number: int, url: str) -> bool:
        """Return whether this can be the PR with that number and URL."""
        address = re.match(r"\w+://([^/:]+)[^/]*/([^/]+/[^/]+)", url.lower())
        if number != self.number or address is None:
            return False
        return self.host in (None, address[1]) and self.slug in (None, address[2])


class Awaited(NamedTuple):
    reference: Reference
    needs_deploy: bool  # Being merged is not enough.


def find_references(text: str) -> list[Reference]:
    """Return the PRs that the text names. A Markdown link counts once, by its target."""
    return [_reference(match) for match in re.finditer(_REFERENCE, re.sub(_LINK_TEXT, "(", text))]


def declared_dependencies(body: str) -> list[Awaited]:
    """Return the PRs on the `Depends on` lines of a PR's body, or in a list below such a line."""
    shown = without_code(re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", body))
    awaited = []
    heading = ""  # A bare "Depends on:", while its list goes on.
    for line in shown.splitlines():
        if not line.strip():
            continue
        if re.match(_DEPENDS_ON, line.lstrip("# ")):
            heading = "" if find_references(line) else line
        elif not heading or not re.match(_LIST_ITEM, line):
            heading = ""
            continue
        needs_deploy = bool(re.search(r"(?i)\bdeploy", f"{heading} {line}"))
        awaited += [Awaited(reference, needs_deploy) for reference in find_references(line)]
    return awaited[:_MOST_DEPENDENCIES]


def awaited_in_reply(reply: str, own_number: int | None, other_sessions: Collection[str]) -> list[Awaited]:
    """Return the PRs that a reply says its own work waits on. A report on other work does not count."""
    awaited = []
    for sentence in sentences(re.sub(_LINK_TEXT, "", reply)):
        for match in re.finditer(_REFERENCE, sentence):
            before, after = sentence[: match.start()], sentence[match.end() :]
            needs_deploy = bool(re.match(_IS_DEPLOYED, after))
            cue = re.search(_WAITS_ON, before)
            if needs_deploy or re.match(_IS_MERGED, after):
                cue = cue or re.search(_ONCE, before)
            if cue and _is_about_own_work(before[: cue.start()], own_number, other_sessions):
                awaited.append(Awaited(_reference(match), needs_deploy))
    return awaited


def says_deployed(reply: str) -> bool:
    """Return whether a reply states that a deploy has happened. "Once it is live" does not."""
    return bool(re.search(_DEPLOY_IS_DONE, re.sub(_CONDITION, "", reply)))


def _reference(match: re.Match[str]) -> Reference:
    slug = match["path"] or match["slug"]
    host = match["host"]
    return Reference(int(match["number"]), slug.lower() if slug else None, host.lower() if host else None)


def _is_about_own_work(opening: str, own_number: int | None, other_sessions: Collection[str]) -> bool:
    """Return whether the words before "waits on" name neither another PR nor another session."""
    clause = re.split("[;,]", opening)[-1]
    if re.search(_NOT_ITS_OWN_WAIT, clause):
        return False
    if any(reference.number != own_number for reference in find_references(clause)):
        return False
    return not any(word in other_sessions for word in re.findall(r"[\w.-]+", opening))
