"""The high-water line of a folder's README, which holds the last ID used of each type."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sess.cards.ids import mentions, number_of, type_of
from sess.cards.markup import unquoted_lines
from sess.wording.card_ids import Mention

_LABEL = r"(?i)[\s*_>+-]*+ID\s+high[\s-]?water[\s-]?marks?[\s*_]*+[:：][*_]*"
_WIDTH = 3


class HighWater(NamedTuple):
    line: int
    marks: Mapping[str, Mention]  # By type, placed within the line.
    label_end: int

    def count(self, card_type: str) -> int:
        return (number_of(self.marks[card_type].id) or 0) if card_type in self.marks else 0


def find_high_water(text: str) -> HighWater | None:
    for number, line in enumerate(unquoted_lines(text), 1):
        if label := re.match(_LABEL, line):
            counted = [each for each in mentions(line) if number_of(each.id) is not None]
            return HighWater(number, {type_of(each.id): each for each in reversed(counted)}, label.end())
    return None


def next_counted_id(high_water: HighWater, card_type: str, used: Iterable[str]) -> str:
    """One above the mark. Files only matter where someone forgot to raise it."""
    counts = [number_of(each) or 0 for each in used if type_of(each) == card_type]
    mark = high_water.marks.get(card_type)
    width = len(mark.id.partition("-")[2]) if mark else _WIDTH
    return f"{card_type}-{max([high_water.count(card_type), *counts]) + 1:0{width}}"


def raised(raw: str, card_id: str) -> str:
    """A README with its mark at `card_id` or above, and every other character as it was."""
    pieces = re.split(r"(\r\n|\r|\n)", raw)
    high_water = find_high_water("\n".join(pieces[::2]))
    if not high_water or high_water.count(type_of(card_id)) >= (number_of(card_id) or 0):
        return raw
    index = (high_water.line - 1) * 2
    line, mark = pieces[index], high_water.marks.get(type_of(card_id))
    if mark:
        pieces[index] = line[: mark.start] + card_id + line[mark.end :]
    else:
        label, rest = line[: high_water.label_end], line[high_water.label_end :]
        pieces[index] = f"{label} `{card_id}`{' ·' if rest.strip() else ''}{rest}"
    return "".join(pieces)
