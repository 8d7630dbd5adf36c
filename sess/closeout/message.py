"""Drafting a commit message in the style of the repository's log."""

import posixpath
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from sess.base.text import count, listing, one_line, scrub
from sess.cards.ids import id_of_file
from sess.ledger.workspace import CARRY_FOLDER, Workspace
from sess.repo.checkout import Dirty
from sess.wording.commits import change_type, shortened
from sess.wording.phrases import capitalised, lowered

_LINE_LIMIT = 72
_VERBS = {"new": "Add", "deleted": "Remove"}
_TYPES = "feat|fix|docs|style|refactor|perf|tests?|build|ci|chore|revert"
# In both, group 1 is the scope and group 2 is the rest of the subject.
_PREFIXES = {
    "type": re.compile(rf"(?i)(?:{_TYPES})(?:\(([^()]+)\))?!?: +(.+)"),
    "area": re.compile(r"([\w./-]+): +(.+)"),
}
_TICKET = r"[A-Z][A-Z0-9]{1,9}-\d+"
_OPENING_TICKET = re.compile(rf"(\[?){_TICKET}(\]?:? +)")
_WRITTEN_BY_GIT = re.compile(r'(?i)initial commit|init$|revert "|fixup!')


@dataclass(frozen=True)
class Style:
    prefix: str = "none"  # `type` for Conventional Commits, or `area` for "parser: subject".
    scopes: tuple[str, ...] = ()  # Those that the log has used.
    lower_case: bool = False
    full_stop: bool = False
    ticket: str = ""  # Such as "[SHOP-12] ", where subjects open with the ticket that the branch names.


def _is_majority(some: Sequence[object], whole: Sequence[object]) -> bool:
    return len(some) * 2 > len(whole)


def _ticket_for(branch: str | None, subjects: Sequence[str]) -> str:
    """Return the branch's ticket as the log writes one, if most subjects open with a ticket."""
    tickets = [match for match in map(_OPENING_TICKET.match, subjects) if match]
    named = re.search(rf"\b{_TICKET}", (branch or "").upper())
    if named and _is_majority(tickets, subjects):
        return f"{tickets[0][1]}{named[0]}{tickets[0][2]}"
    return ""


def style_of(subjects: Sequence[str], branch: str | None) -> Style:
    """Return the style that most of these commit subjects follow."""
    subjects = [subject for subject in subjects if not _WRITTEN_BY_GIT.match(subject)]
    ticket = _ticket_for(branch, subjects)
    texts = [re.sub(f"^{_OPENING_TICKET.pattern}", "", subject) for subject in subjects]
    prefix = "none"
    scopes: list[str] = []
    for name, pattern in _PREFIXES.items():
        matches = [match for match in map(pattern.match, texts) if match]
        if _is_majority(matches, texts):
            prefix = name
            scopes = [match[1] for match in matches if match[1]]
            texts = [match[2] for match in matches]
            break
    return Style(
        prefix,
        tuple(dict.fromkeys(scopes)),
        lower_case=_is_majority([text for text in texts if text[:1].islower()], texts),
        full_stop=_is_majority([text for text in texts if text.endswith(".")], texts),
        ticket=ticket,
    )


def draft_message(style: Style, changes: Sequence[str], paths: Sequence[str], kind: str | None = None) -> str:
    """Return a message whose subject holds as many of `changes` as fit, and whose body has the rest.

    `kind` is the Conventional Commits type, where the caller knows it.
    """
    changes = list(dict.fromkeys(scrub(one_line(change)).rstrip(" .") for change in changes))
    opening = style.ticket + _prefix(style, kind or _type_of(changes[0], paths), paths)
    ending = "." if style.full_stop else ""
    room = _LINE_LIMIT - len(opening) - len(ending)
    first = _in_case_of(style, changes[0])
    subject = shortened(first, room)
    rest = changes
    if subject == first:
        rest = changes[1:]
        while rest and len(f"{subject}; {rest[0]}") <= room:
            subject += f"; {lowered(rest.pop(0))}"
    bullet = "- " if len(changes) > 1 else ""
    body = [wrapped(change, bullet) for change in rest]
    return "\n".join([opening + subject + ending, "", *body]).strip()


def _in_case_of(style: Style, change: str) -> str:
    """Return `change` with the first letter that the log's subjects have after their prefix."""
    if style.prefix != "none":
        change = change.removeprefix("Fix: ")
    if not style.lower_case:
        return capitalised(change)
    text = lowered(change)
    # An acronym keeps its capitals, and commitlint refuses those at the start.
    if text.lstrip("\"'`")[:1].isupper():
        return f"work on {text}"
    return text


def wrapped(text: str, bullet: str = "") -> str:
    """Return `text` as a paragraph or a list entry for a commit's body, without personal details."""
    return textwrap.fill(
        bullet + scrub(text),
        _LINE_LIMIT,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def describe_files(workspace: Workspace, files: Sequence[Dirty]) -> str:
    """Return a subject that names the files, for a change whose purpose nobody has stated."""
    if all(file.path.startswith(f"{CARRY_FOLDER}/") for file in files):
        return "Update the carry"
    work = [file for file in files if not workspace.is_ledger(file.path)]
    new_cards = list(filter(None, (id_of_file(file.path) for file in files if file.change == "new")))
    is_a_card_gone = any(id_of_file(file.path) and file.change == "deleted" for file in files)
    if new_cards and not work and not is_a_card_gone:
        return f"Log {listing(new_cards)}"
    files = work or files
    if len(files) == 1 and files[0].renamed_from:
        return f"Rename {files[0].renamed_from} to {files[0].path}"
    verbs = {_VERBS.get(file.change, "Update") for file in files}
    verb = verbs.pop() if len(verbs) == 1 else "Update"
    return f"{verb} {_name_files([file.path for file in files])}"


def _name_files(paths: Sequence[str]) -> str:
    names = list(dict.fromkeys(map(posixpath.basename, paths)))
    are_few_and_distinct = len(names) == len(paths) <= 3 and len(listing(names)) < 50
    if len(paths) == 1 or are_few_and_distinct:
        return listing(names)
    if folder := posixpath.commonpath(list(map(posixpath.dirname, paths))):
        return f"{count(len(paths), 'file')} in {folder}"
    return f"{names[0]} and {count(len(paths) - 1, 'other file')}"


def _scope_of(style: Style, paths: Sequence[str]) -> str | None:
    """Return the first of the log's scopes that is part of every path."""
    common = set.intersection(*(set(re.split(r"[/.]", path)) for path in paths))
    return next((scope for scope in style.scopes if common.issuperset(scope.split("/"))), None)


def _prefix(style: Style, kind: str, paths: Sequence[str]) -> str:
    scope = _scope_of(style, paths)
    if style.prefix == "type":
        return f"{kind}({scope}): " if scope and scope != kind else f"{kind}: "
    if style.prefix == "area":
        top_folder = re.split(r"[/.]", paths[0].lstrip("."))[0]
        return f"{scope or top_folder}: "
    return ""


def _type_of(change: str, paths: Sequence[str]) -> str:
    """Return the Conventional Commits type, from the kind of the files or else from the change's verb."""
    if all(path.endswith((".md", ".mdx", ".rst", ".adoc")) or path.startswith("docs/") for path in paths):
        return "docs"
    if all(re.search(r"(?:^|[/_.])(?:tests?|specs?)(?:$|[/_.])", path) for path in paths):
        return "test"
    if all(path.startswith((".github/workflows/", ".gitlab-ci", ".circleci/")) for path in paths):
        return "ci"
    return change_type(change)
