"""Telling apart two cards to which two clones gave the same ID."""

from sess.base.markdown import split_lines
from sess.cards.copies import words_of
from sess.cards.grammar import parse_card
from sess.cards.model import Card


def have_same_title(first: Card, second: Card) -> bool:
    """Return whether two versions of a card file have the same summary. One with no title matches any."""
    if "title" not in first.lines or "title" not in second.lines:
        return True
    return words_of(first.summary) == words_of(second.summary)


def colliding_cards(raw: str) -> tuple[str, str] | None:
    """Return the upper and the lower side of a conflicted file, if they are cards with different titles."""
    upper: list[str] = []
    lower: list[str] = []
    receivers_after = {"<<<<<<<": [upper], "|||||||": [], "=======": [lower], ">>>>>>>": [upper, lower]}
    receivers = [upper, lower]
    for line in split_lines(raw):
        marker = line.rstrip("\r\n").partition(" ")[0]
        in_conflict = len(receivers) < 2
        if marker == "<<<<<<<" or (in_conflict and marker in receivers_after):
            receivers = receivers_after[marker]
            continue
        for side in receivers:
            side.append(line)
    if have_same_title(parse_card("".join(upper)), parse_card("".join(lower))):
        return None
    return "".join(upper), "".join(lower)
