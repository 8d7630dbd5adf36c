"""The high-water line in a cards folder's README, which holds the last ID used of each type."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sess.base.markdown import prose_lines, split_lines
from sess.cards.ids import mentions, number_of, suffix_of, type_of
from sess.wording.card_ids import Mention

# The marks may follow on the next lines of the paragraph, where a formatter has wrapped it.
_LINE = r"(?im)^[ \t*_>+-]*+ID\s+high[\s-]?water[\s-]?marks?[\s*_]*+[:：][*_]*(?P<marks>.*(?:\n[`·].*)*)"
_WIDTH = 3


class HighWater(NamedTuple):
    """The marks by card type. Offsets are into the README's text."""

    marks: Mapping[str, Mention]
    start: int  # Just after the label.
    end: int

    def last_number(self, card_type: str) -> int:
        if card_type not in self.marks:
            return 0
        return number_of(self.marks[card_type].id) or 0


def find_high_water(raw: str) -> HighWater | None:
    """Return the high-water line of a README, which may have any line ends."""
    lines = split_lines(raw)
    prose = prose_lines("\n".join(line.rstrip("\r\n") for line in lines))
    # Each line keeps its length, so that offsets hold in `raw`.
    searchable = "".join(f"{kept.ljust(len(line) - 1)}\n" for line, kept in zip(lines, prose, strict=False))
    match = re.search(_LINE, searchable)
    if match is None:
        return None
    start, end = match.span("marks")
    marks: dict[str, Mention] = {}
    for mention in mentions(match["marks"]):
        if number_of(mention.id) is not None:
            placed = Mention(mention.id, start + mention.start, start + mention.end)
            marks.setdefault(type_of(mention.id), placed)
    return HighWater(marks, start, end)


def next_counted_id(high_water: HighWater, card_type: str, used: Iterable[str]) -> str:
    """Return the ID that follows both the mark and every counted ID in `used`."""
    numbers = [number_of(card_id) or 0 for card_id in used if type_of(card_id) == card_type]
    number = max([high_water.last_number(card_type), *numbers]) + 1
    mark = high_water.marks.get(card_type)
    width = len(suffix_of(mark.id)) if mark else _WIDTH
    return f"{card_type}-{number:0{width}}"


def raised(raw: str, card_id: str) -> str:
    """Return a README with its mark at `card_id` or above, and every other character as it was."""
    high_water = find_high_water(raw)
    if high_water is None or high_water.last_number(type_of(card_id)) >= (number_of(card_id) or 0):
        return raw
    if mark := high_water.marks.get(type_of(card_id)):
        return raw[: mark.start] + card_id + raw[mark.end :]
    separator = " ·" if raw[high_water.start : high_water.end].strip() else ""
    return f"{raw[: high_water.start]} `{card_id}`{separator}{raw[high_water.start :]}"
