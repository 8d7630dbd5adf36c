"""Drafting a commit message in the style of the repository's log."""

import posixpath
import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from sess.base.text import clip, count, listing
from sess.ledger.story.prose import capitalised, lowered
from sess.repo.checkout import Dirty

_SUBJECT_LIMIT = 72
_LISTED_CHANGES = 8
_TYPES = "feat|fix|docs|style|refactor|perf|tests?|build|ci|chore|revert"
_CONVENTIONAL = rf"(?i)(?:{_TYPES})(?:\(([^()]+)\))?!?: +(.+)"
_AREA = r"([\w./-]+): +(.+)"
_TICKET = r"[A-Z][A-Z0-9]{1,9}-\d+"
# What a prompt adds for the agent's sake, and a log has no use for.
_ERRAND = (
    r"(?i)(?:[,;]|,? and|,? then) (?:then |please )?(?:(?:commit|push)(?: it| that| this| and push)?$"
    r"|(?:run the tests|make sure|let me know|tell me|close the session)\b.*)|,? (?:please|thanks)\W*$"
)
_VERB_TYPES = {
    "fix": "fix repair correct resolve handle prevent stop debug patch",
    "feat": "add implement create build support introduce allow enable make write show",
    "refactor": "refactor rename move extract simplify split clean restructure rewrite replace inline",
    "perf": "speed optimise optimize cache",
    "docs": "document",
}


class Style(NamedTuple):
    prefix: str = "none"  # `type` for Conventional Commits, or `area` for "parser: subject".
    scopes: tuple[str, ...] = ()  # Those that the log has used.
    lower_case: bool = False
    full_stop: bool = False
    ticket: str = ""  # Such as "[SHOP-12] ", where subjects open with the ticket that the branch names.


def style_of(subjects: Sequence[str], branch: str | None) -> Style:
    """What most of these subjects do."""

    def most(matches: Sequence[object]) -> bool:
        return sum(map(bool, matches)) * 2 > len(subjects)

    subjects = [each for each in subjects if not re.match(r'(?i)initial commit|init$|revert "|fixup!', each)]
    tickets = [re.match(rf"(\[?){_TICKET}(\]?:? +)", each) for each in subjects]
    subjects = [
        each[ticket.end() :] if ticket else each for each, ticket in zip(subjects, tickets, strict=True)
    ]
    style, texts = Style(), subjects
    for prefix, pattern in (("area", _AREA), ("type", _CONVENTIONAL)):
        if most(found := [re.match(pattern, each) for each in subjects]):
            style = Style(prefix, tuple(dict.fromkeys(match[1] for match in found if match and match[1])))
            texts = [match[2] for match in found if match]
    named = re.search(rf"\b{_TICKET}", (branch or "").upper())
    if named and most(tickets) and (sample := next(filter(None, tickets))):
        style = style._replace(ticket=f"{sample[1]}{named[0]}{sample[2]}")
    return style._replace(
        lower_case=sum(each[:1].islower() for each in texts) * 2 > len(texts),
        full_stop=most([each.endswith(".") for each in texts]),
    )


def draft_message(style: Style, changes: Sequence[str], paths: Sequence[str], kind: str | None = None) -> str:
    """The subject holds as many of `changes` as fit, and the body whatever it could not say."""
    changes = list(dict.fromkeys(re.sub(_ERRAND, "", each).rstrip(" .") or each for each in changes))
    opening = style.ticket + _opening(style, kind or _type_of(changes[0], paths), paths)
    room = _SUBJECT_LIMIT - len(opening) - style.full_stop
    text = _shortened(changes[0], room)
    rest = changes[1:] if text == changes[0] else changes
    while rest and len(text) + 2 + len(rest[0]) <= room:
        text += f"; {lowered(rest.pop(0))}"
    subject = opening + (lowered if style.lower_case else capitalised)(text) + "." * style.full_stop
    bullet = "- " if len(changes) > 1 else ""
    body = "\n".join(wrapped(each, bullet) for each in rest[:_LISTED_CHANGES])
    return f"{subject}\n\n{body}".strip()


def wrapped(text: str, bullet: str = "") -> str:
    indent = " " * len(bullet)
    return textwrap.fill(
        bullet + text,
        _SUBJECT_LIMIT,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def describe_files(files: Sequence[Dirty]) -> str:
    """All that can be said where nobody has said what the change is for."""
    if len(files) == 1 and files[0].renamed_from:
        return f"Rename {files[0].renamed_from} to {files[0].path}"
    changes = {file.change for file in files}
    verb = "Add" if changes == {"new"} else "Remove" if changes == {"deleted"} else "Update"
    names = list(dict.fromkeys(posixpath.basename(file.path) for file in files))
    if len(names) == len(files) <= 3 and len(listing(names)) < 50:
        return f"{verb} {listing(names)}"
    folder = posixpath.commonpath([posixpath.dirname(file.path) for file in files])
    if folder:
        return f"{verb} {count(len(files), 'file')} in {folder}"
    return (
        f"{verb} {names[0]} and {count(len(files) - 1, 'other file')}" if files[1:] else f"{verb} {names[0]}"
    )


def _shortened(text: str, room: int) -> str:
    """Cut at the end of a clause where there is one."""
    if len(text) <= room:
        return text
    breaks = [
        match.start() for match in re.finditer(r"[,;:] | \(| — | (?:and|so|because|but) ", text[: room + 9])
    ]
    fitting = [each for each in breaks if room // 3 <= each <= room and text[:each].count("`") % 2 == 0]
    return text[: fitting[-1]] if fitting else clip(text, room)


def _opening(style: Style, kind: str, paths: Sequence[str]) -> str:
    parts = [set(re.split(r"[/.]", path)) for path in paths]
    scope = next((each for each in style.scopes if all(set(each.split("/")) <= part for part in parts)), None)
    if style.prefix == "type":
        return f"{kind}({scope}): " if scope else f"{kind}: "
    if style.prefix == "area":
        return f"{scope or re.split(r'[/.]', paths[0].lstrip('.'))[0]}: "
    return ""


def _type_of(change: str, paths: Sequence[str]) -> str:
    if all(path.endswith((".md", ".rst", ".adoc")) or path.startswith("docs/") for path in paths):
        return "docs"
    if all(re.search(r"(?:^|[/_.])(?:tests?|specs?)(?:$|[/_.])", path) for path in paths):
        return "test"
    if all(path.startswith((".github/workflows/", ".gitlab-ci", ".circleci/")) for path in paths):
        return "ci"
    verb = change.partition(" ")[0].lower()
    return next((kind for kind, verbs in _VERB_TYPES.items() if verb in verbs.split()), "chore")
