"""Checks on any ledger file: merge conflicts and secrets."""

import re
from collections.abc import Iterator

from sess.base.markdown import prose_lines
from sess.cards.conflicts import colliding_cards
from sess.ledger.lint.files import LintedFile, Problem


def conflict_lines(text: str) -> list[int]:
    """Return the first line of each merge conflict. Markers in a code fence are an example."""
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return []
    lines = []
    is_open = False
    for number, line in enumerate(prose_lines(text), 1):
        if re.match(r"(?:<{7}|>{7})(?: |$)", line):
            if not is_open:
                lines.append(number)
            is_open = line.startswith("<")
    return lines


def conflicts(file: LintedFile) -> Iterator[Problem]:
    lines = conflict_lines(file.text)
    if lines and file.kind == "card" and colliding_cards(file.text):
        advice = f"Run `sess card renumber {file.card_id}`, which gives yours a fresh ID and loses neither."
        yield Problem(lines[0], f"Two different cards have the ID {file.card_id}. {advice}")
        return
    advice = {
        "card": "Keep the text of both sides, and delete the markers.",
        "readme": "Keep the higher high-water mark of each type, and delete the markers.",
    }.get(file.kind, "Keep one side whole, and delete the markers.")
    for line in lines:
        yield Problem(line, f"A merge conflict is unresolved. {advice}")


def _secret_problems(file: LintedFile, *, certain: bool) -> Iterator[Problem]:
    verb = "holds" if certain else "may hold"
    line, counted_to = 1, 0
    for secret in file.secrets:
        if secret.certain == certain:
            line += file.text.count("\n", counted_to, secret.start)
            counted_to = secret.start
            message = (
                f"This line {verb} a secret ({secret.kind}). Remove it, and revoke it if it was ever pushed."
            )
            yield Problem(line, message, secret.start - file.text.rfind("\n", 0, secret.start))


def secrets(file: LintedFile) -> Iterator[Problem]:
    return _secret_problems(file, certain=True)


def possible_secrets(file: LintedFile) -> Iterator[Problem]:
    return _secret_problems(file, certain=False)
