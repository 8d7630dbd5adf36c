"""Checks on cards: the grammar of one, the IDs of a folder, and history against a base."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping

from sess.base.text import listing
from sess.cards.counter import HighWater
from sess.cards.dates import find_date
from sess.cards.grammar import Outline
from sess.cards.ids import TYPES, id_of_file, number_of, type_of
from sess.cards.markup import quoted_spans
from sess.cards.model import BLOCK_KINDS
from sess.ledger.lint.rules import Problem, Rule

# Prior is optional.
_FIELDS = {
    "Logged": Rule.CARD_FIELD,
    "Problem": Rule.CARD_FIELD,
    "Source": Rule.CARD_FORM,
    "Area": Rule.CARD_FORM,
}


def file_id(path: str) -> str:
    return id_of_file(os.path.basename(path)) or ""


def title_line(parts: Outline) -> int:
    return parts.title.line if parts.title else 1


def _title(parts: Outline, path: str) -> Iterator[Problem]:
    card_id, title, line = file_id(path), parts.title, title_line(parts)
    if title is None or title.id is None or not title.summary:
        lack = "has no title" if title is None else f"has no {'summary' if title.id else 'ID'} in its title"
        yield Problem(Rule.CARD_TITLE, line, f"The card {lack}. Begin it with `# {card_id} — summary`.")
    if title and title.id and title.id != card_id:
        message = f"The title says {title.id} and the file name {card_id}. Correct one of them."
        yield Problem(Rule.ID_MISMATCH, line, message)
    elif os.path.basename(path) != f"{card_id}.md":
        yield Problem(Rule.CARD_FORM, line, f"A card is named for its ID alone. Rename it to {card_id}.md.")


def _fields(parts: Outline) -> Iterator[Problem]:
    for name, rule in _FIELDS.items():
        field = parts.fields.get(name)
        if field is None:
            yield Problem(
                rule, title_line(parts), f"The card has no {name}. Add `**{name}:** ...` under its title."
            )
        elif not field.value:
            yield Problem(rule, field.line, f"{name} is empty. Fill it in.")
        elif name == "Logged" and not find_date(field.value):
            message = f"`{field.value[:40]}` is not a date, or reads two ways. Write it as YYYY-MM-DD."
            yield Problem(Rule.CARD_FORM, field.line, message)


def _blocks(parts: Outline) -> Iterator[Problem]:
    for block in parts.blocks:
        name = block.kind.capitalize()
        if block.kind in BLOCK_KINDS and not block.date:
            message = f"This {name} has no clear date. Head it `## {name} — YYYY-MM-DD`."
            yield Problem(Rule.CARD_FORM, block.line, message)
        elif block.kind.upper() in TYPES and "**Logged:**" in block.body:
            yield Problem(Rule.CARD_FORM, block.line, "A second card begins here. Give it a file of its own.")


def grammar(parts: Outline, path: str, text: str) -> Iterator[Problem]:
    yield from _title(parts, path)
    yield from _fields(parts)
    yield from _blocks(parts)
    for span in quoted_spans(text.split("\n")):
        if span.last is None:
            message = (
                f"This is never closed, so Markdown hides the blocks below it. End it with {span.closer}"
            )
            yield Problem(Rule.CARD_FORM, span.first + 1, message)
            break


def duplicates(folder: Mapping[str, Outline]) -> dict[str, Problem]:
    """By path. A file holds an ID by its name or by its title, and BUG-12 is BUG-012."""
    holders: dict[object, dict[str, str]] = defaultdict(dict)
    for path, parts in folder.items():
        for card_id in filter(None, (file_id(path), parts.title and parts.title.id)):
            holders[type_of(card_id), number_of(card_id) or card_id][path] = card_id
    found = {}
    for paths in holders.values():
        named = listing(list(paths), 5)
        for path, card_id in paths.items() if len(paths) > 1 else ():
            message = f"{named} have the same ID, {card_id}. Keep it for one, and log the rest again."
            found[path] = Problem(Rule.DUPLICATE_ID, title_line(folder[path]), message)
    return found


def above_high_water(parts: Outline, path: str, high_water: HighWater) -> Iterator[Problem]:
    card_id = file_id(path)
    if (number_of(card_id) or 0) > high_water.count(type_of(card_id)):
        message = (
            f"{card_id} is above the README's high-water mark, and may be reused. Run `sess lint --fix`."
        )
        yield Problem(Rule.ABOVE_HIGH_WATER, title_line(parts), message)


def rewritten(text: str, before: str, base: str) -> Iterator[Problem]:
    old, new = before.rstrip().split("\n"), text.split("\n")
    for number, line in enumerate(old):
        if number >= len(new) or new[number].rstrip() != line.rstrip():
            message = f"This text has changed since {base}. Restore it, and append an Amendment instead."
            yield Problem(Rule.REWRITTEN_CARD, min(number + 1, len(new)), message)
            return
