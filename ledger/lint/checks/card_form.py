"""Checks on the form of one card: its title, its fields and its blocks."""

import re
from collections.abc import Iterator, Sequence

from sess.base.markdown import code_fences, prose_lines
from sess.cards.dates import find_date
from sess.cards.ids import TYPES
from sess.cards.model import BLOCK_KINDS
from sess.ledger.lint.files import LintedFile, Problem


def title(card: LintedFile) -> Iterator[Problem]:
    found = card.outline.title
    if found is None:
        lack = "has no title"
    elif found.id is None:
        lack = "has no ID in its title"
    elif not found.summary:
        lack = "has no summary in its title"
    else:
        return
    yield Problem(card.title_line, f"The card {lack}. Begin it with `# {card.card_id} — summary`.")


def _missing_fields(card: LintedFile, names: Sequence[str]) -> Iterator[Problem]:
    for name in names:
        field = card.outline.fields.get(name)
        if field is None:
            yield Problem(card.title_line, f"The card has no {name}. Add `**{name}:** ...` under its title.")
        elif not field.value:
            yield Problem(field.line, f"{name} is empty. Fill it in.")


def required_fields(card: LintedFile) -> Iterator[Problem]:
    return _missing_fields(card, ("Logged", "Problem"))


def _odd_blocks(card: LintedFile) -> Iterator[Problem]:
    for block in card.outline.blocks:
        name = block.kind.capitalize()
        if block.kind in BLOCK_KINDS and not block.date:
            yield Problem(block.line, f"This {name} has no clear date. Head it `## {name} — YYYY-MM-DD`.")
        elif block.kind.upper() in TYPES and re.search(r"(?:\*\*|__)Logged:", block.body):
            yield Problem(block.line, "A second card begins here. Give it a file of its own.")


def _unclosed(text: str) -> Iterator[Problem]:
    message = "This is never closed, so Markdown hides the blocks below it. End it with"
    if "```" in text or "~~~" in text:
        for fence in code_fences(text.split("\n")):
            if fence.last is None:
                yield Problem(fence.first + 1, f"{message} {fence.closer.strip()}")
    if "<!--" in text:
        for number, line in enumerate(prose_lines(text), 1):
            if line.lstrip().startswith("<!--"):
                yield Problem(number, f"{message} -->")
                return


def departures(card: LintedFile) -> Iterator[Problem]:
    """Yield what is unusual about a card that can still be read."""
    has_other_id = card.outline.title and card.outline.title.id not in (None, card.card_id)
    if card.name != f"{card.card_id}.md" and not has_other_id:
        yield Problem(card.title_line, f"A card is named for its ID alone. Rename it to {card.card_id}.md.")
    yield from _missing_fields(card, ("Source", "Area"))
    logged = card.outline.fields.get("Logged")
    if logged and logged.value and not find_date(logged.value):
        message = f"`{logged.value[:40]}` is not a date, or reads two ways. Write it as YYYY-MM-DD."
        yield Problem(logged.line, message)
    yield from _odd_blocks(card)
    yield from _unclosed(card.text)
