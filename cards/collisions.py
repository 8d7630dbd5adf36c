"""Telling apart two cards to which two clones gave the same ID."""

import re

from sess.cards.copies import words_of
from sess.cards.grammar import parse_card
from sess.cards.model import Card

_CONFLICT = (
    r"(?m)^<{7}(?=\s).*\n(?P<upper>(?:(?![<|=]{7}\s).*\n)*+)"
    r"(?:(?![<=]{7}\s).*\n)*+"  # The common ancestor, which `merge.conflictStyle = diff3` adds.
    r"={7}\r?\n(?P<lower>(?:(?![<>]{7}\s).*\n)*+)>{7}.*\n?"
)


def have_same_title(first: Card, second: Card) -> bool:
    """Return whether two versions of a card file have the same summary. One with no title matches any."""
    if "title" not in first.lines or "title" not in second.lines:
        return True
    return words_of(first.summary) == words_of(second.summary)


def colliding_cards(raw: str) -> tuple[str, str] | None:
    """Return the upper and the lower side of a conflicted file, if they are cards with different titles."""
    upper, lower = re.sub(_CONFLICT, r"\g<upper>", raw), re.sub(_CONFLICT, r"\g<lower>", raw)
    return None if have_same_title(parse_card(upper), parse_card(lower)) else (upper, lower)
