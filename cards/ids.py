"""Card IDs: finding them in text and file names, and counting them on a README's high-water line."""

import re
from collections.abc import Collection, Iterable

from sess.base.errors import UsageError
from sess.base.markdown import prose_lines, split_lines
from sess.wording.card_ids import mentions as mentions

TYPES = ("BUG", "DEBT", "GAP")
_FILE_NAME = re.compile(r"(?ai)((?:BUG|DEBT|GAP)-[0-9a-z]++)(?:[-_ .].*)?\.md")
_LOOSE_ID = r"(?<![a-z0-9])(bug|debt|gap)[-_/]?([0-9a-z]+)"
# The marks may follow on the next lines of the paragraph, where a formatter has wrapped it.
_HIGH_WATER = r"(?im)^[ \t*_>+-]*+ID\s+high[\s-]?water[\s-]?marks?[\s*_]*+[:：][*_]*(.*(?:\n[`·].*)*)"


def parse_type(typed: str) -> str:
    """Return the type of card that a person typed, in any case."""
    card_type = typed.strip().upper()
    if card_type not in TYPES:
        raise UsageError(f"{typed!r} is not a type of card.", "The types are BUG, DEBT and GAP.")
    return card_type


def type_of(card_id: str) -> str:
    return card_id.partition("-")[0]


def suffix_of(card_id: str) -> str:
    return card_id.partition("-")[2]


def number_of(card_id: str) -> int:
    """Return the count in a counted ID, or 0 for a random one."""
    suffix = suffix_of(card_id)
    return int(suffix) if suffix.isdecimal() and len(suffix) < 19 else 0


def unpadded(card_id: str) -> str:
    """Return the ID without leading zeros, since BUG-12 and BUG-012 are the same card."""
    return f"{type_of(card_id)}-{suffix_of(card_id).lstrip('0')}"


def is_plausible(card_id: str) -> bool:
    """Return whether an ID that no file confirms is still unlikely to be a word or a placeholder."""
    return not suffix_of(card_id).isalpha()


def mentioned_ids(text: str, known: Collection[str]) -> list[str]:
    """Return those of the `known` IDs that `text` names, in order of first mention."""
    return list(dict.fromkeys(mention.id for mention in mentions(text) if mention.id in known))


def named_ids(name: str, known: Collection[str]) -> list[str]:
    """Return the `known` IDs in a branch name or an argument, where `bug12` and `bug/012` mean BUG-012."""
    if exact := mentioned_ids(name, known):
        return exact
    loose = {unpadded(f"{kind.upper()}-{suffix}") for kind, suffix in re.findall(_LOOSE_ID, name.lower())}
    return [card_id for card_id in known if unpadded(card_id) in loose]


def id_of_file(path: str) -> str:
    """Return the ID of the file `BUG-012.md`, `bug-012.md` or `BUG-012-login.md`. It is empty for no card."""
    name = path.rpartition("/")[2]
    match = _FILE_NAME.fullmatch(name)
    if not match:
        return ""
    card_id = f"{type_of(match[1]).upper()}-{suffix_of(match[1]).lower()}"
    return card_id if name == f"{card_id}.md" or is_plausible(card_id) else ""


def _high_water_line(raw: str) -> re.Match[str] | None:
    """Return the match whose group 1 holds the marks. Its offsets hold in `raw`, whatever the line ends."""
    lines = split_lines(raw)
    prose = prose_lines("\n".join(line.rstrip("\r\n") for line in lines))
    padded = [kept.ljust(len(line) - 1) for line, kept in zip(lines, prose, strict=False)]
    return re.search(_HIGH_WATER, "\n".join(padded))


def _marks_on(line: re.Match[str]) -> dict[str, str]:
    counted = [mention.id for mention in mentions(line[1]) if suffix_of(mention.id).isdecimal()]
    return {type_of(card_id): card_id for card_id in reversed(counted)}  # The first of each type wins.


def high_water_marks(raw: str) -> dict[str, str] | None:
    """Return the last ID used of each type, or None if this README has no high-water line."""
    line = _high_water_line(raw)
    return _marks_on(line) if line else None


def next_counted_id(mark: str, used: Iterable[str]) -> str:
    """Return the ID that follows both the mark and every counted ID of its type in `used`."""
    numbers = [number_of(card_id) for card_id in (mark, *used) if type_of(card_id) == type_of(mark)]
    return f"{type_of(mark)}-{max(numbers) + 1:0{len(suffix_of(mark))}}"


def raised(raw: str, card_id: str) -> str:
    """Return a README with its mark at `card_id` or above, and every other character as it was."""
    line = _high_water_line(raw)
    if line is None:
        return raw
    mark = _marks_on(line).get(type_of(card_id), "")
    if number_of(mark) >= number_of(card_id):
        return raw
    above, rest = raw[: line.start(1)], raw[line.start(1) :]
    if mark:
        return above + re.sub(rf"(?i){mark}(?![0-9a-z])", card_id, rest, count=1)
    separator = " ·" if line[1].strip() else ""
    return f"{above} `{card_id}`{separator}{rest}"
