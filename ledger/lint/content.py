"""Checks that hold for any ledger file: conflicts, secrets and links."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from sess.base.secrets import find_secrets
from sess.cards.ids import id_of_file
from sess.cards.markup import unquoted_lines
from sess.ledger.lint.rules import Problem, Rule

_MARKER = re.compile(r"(?:<{7}|>{7})(?: |$)")
_LINK = re.compile(
    r"`[^`]*+`|\\.|(?<=[^\\]\])\((?=[^()\s]{0,200}[./])<?([^()<>\s]{1,1000}+)>?(?: \"[^\"]{0,200}\")?\)"
)
_NOT_A_PATH = re.compile(r"[/~#]|[A-Za-z][\w+.-]*+:(?!\d)|.*[*{}<>$|…]")


def conflicts(text: str) -> Iterator[Problem]:
    """One for each conflict. Markers that a code fence encloses are an example."""
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return
    is_open = False
    for number, line in enumerate(unquoted_lines(text), 1):
        if _MARKER.match(line):
            if not is_open:
                message = "A merge conflict is unresolved. Keep one side whole, and delete the markers."
                yield Problem(Rule.CONFLICT_MARKER, number, message)
            is_open = line.startswith("<")


def secrets(text: str) -> Iterator[Problem]:
    line, counted, line_start = 1, 0, 0
    for secret in find_secrets(text):
        line += text.count("\n", counted, secret.start)
        line_start = text.rfind("\n", counted, secret.start) + 1 or line_start
        counted = secret.start
        rule, verb = (Rule.SECRET, "holds") if secret.certain else (Rule.POSSIBLE_SECRET, "may hold")
        message = (
            f"This line {verb} a secret ({secret.kind}). Remove it, and revoke it if it was ever pushed."
        )
        yield Problem(rule, line, message, secret.start - line_start + 1)


def is_gone(reference: str, root: Path, folder: str) -> bool:
    """Whether a relative path names nothing, seen from the root and from the file's own `folder`."""
    if _NOT_A_PATH.match(reference):
        return False
    bare = re.split(r"[#?]|:\d|::", reference)[0]
    spellings = {reference, bare, unquote(bare)}
    return not any(
        os.path.lexists(os.path.normpath(root / base / each)) for base in (".", folder) for each in spellings
    )


def missing_file(reference: str, line: int, column: int) -> Problem:
    return Problem(
        Rule.MISSING_FILE, line, f"{reference} does not exist. Point at where it went, or drop it.", column
    )


def broken_links(text: str, root: Path, folder: str, first_line: int = 1) -> Iterator[Problem]:
    """A link to a card is exempt: resolving deletes a card, and those that cite it are append-only."""
    if "](" not in text:
        return
    for number, line in enumerate(unquoted_lines(text), first_line):
        for match in _LINK.finditer(line) if "](" in line else ():
            target = match[1]
            if (
                target
                and not id_of_file(os.path.basename(target.partition("#")[0]))
                and is_gone(target, root, folder)
            ):
                yield missing_file(target, number, match.start(1) + 1)
