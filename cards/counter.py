"""The high-water line in a cards folder's README, which holds the last ID used of each type."""

import re
from collections.abc import Iterable

from sess.base.markdown import prose_lines, split_lines
from sess.cards.ids import mentions, number_of, suffix_of, type_of

# The marks may follow on the next lines of the paragraph, where a formatter has wrapped it.
_HIGH_WATER = r"(?im)^[ \t*_>+-]*+ID\s+high[\s-]?water[\s-]?marks?[\s*_]*+[:：][*_]*(.*(?:\n[`·].*)*)"


def _high_water_line(raw: str) -> re.Match[str] | None:
    """Return the match whose group 1 holds the marks. Its offsets hold in `raw`, whatever the line ends."""
    lines = split_lines(raw)
    prose = prose_lines("\n".join(line.rstrip("\r\n") for line in lines))
    padded = [kept.ljust(len(line) - 1) for line, kept in zip(lines, prose, strict=False)]
    return re.search(_HIGH_WATER, "\n".join(padded))


def high_water_marks(raw: str) -> dict[str, str] | None:
    """Return the last ID used of each type, or None if this README has no high-water line."""
    line = _high_water_line(raw)
    if line is None:
        return None
    counted = [mention.id for mention in mentions(line[1]) if suffix_of(mention.id).isdecimal()]
    return {type_of(card_id): card_id for card_id in reversed(counted)}  # The first of each type wins.


def next_counted_id(mark: str, used: Iterable[str]) -> str:
    """Return the ID that follows both the mark and every counted ID of its type in `used`."""
    numbers = [number_of(card_id) for card_id in (mark, *used) if type_of(card_id) == type_of(mark)]
    return f"{type_of(mark)}-{max(numbers) + 1:0{len(suffix_of(mark))}}"


def raised(raw: str, card_id: str) -> str:
    """Return a README with its mark at `card_id` or above, and every other character as it was."""
    line = _high_water_line(raw)
    mark = (high_water_marks(raw) or {}).get(type_of(card_id), "")
    if line is None or number_of(mark) >= number_of(card_id):
        return raw
    above, rest = raw[: line.start(1)], raw[line.start(1) :]
    if mark:
        return above + re.sub(rf"(?i){mark}(?![0-9a-z])", card_id, rest, count=1)
    separator = " ·" if line[1].strip() else ""
    return f"{above} `{card_id}`{separator}{rest}"
