"""Reading a card's text: a title, bold fields, then blocks. It never fails; lint says what is amiss."""

import re
from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple

from sess.base.text import one_line, plain
from sess.cards.dates import find_date
from sess.cards.ids import is_plausible, type_of
from sess.cards.markup import heading_of, is_underline, unquoted_lines
from sess.cards.model import BLOCK_KINDS, Block, Card

_USUAL_FIELDS = ("Logged", "Source", "Problem", "Area", "Prior")
_NAMES = f"(?i:{'|'.join(_USUAL_FIELDS)})"
_BOLD_LABEL = r"(?:\*\*|__)(\w[\w -]{0,30})(?:[:：] ?(?:\*\*|__)|(?:\*\*|__)\s?[:：])"
# The usual names are known with less markup: `Area:`, `*Area:*`, `**Area** —`.
_KNOWN_LABEL = rf"[*_]{{0,2}}({_NAMES})(?:[*_]?\s?[:：][*_]?|(?<=\w)(?:\*\*|__)(?:\s[—–-])?(?=\s|$))"
_FIELD = re.compile(rf"\s*+(?:[-*+]\s++)?(?:{_BOLD_LABEL}|{_KNOWN_LABEL})")
_TABLE_ROW = re.compile(rf"\s*+\|[\s*_]*+({_NAMES})[\s*_:]*+\|(.*)")
_SECOND_FIELD = re.compile(rf"{_BOLD_LABEL}|(?<=[·•|]\s){_KNOWN_LABEL}")
_TITLE = re.compile(
    r"(?i)[\W_]*+(?:card:?\s+)?(BUG|DEBT|GAP)(?:[-‐‑–]|[\s_](?=\d+\b))([0-9a-z]++)[*_`\])]*+"
    r"(?:\s*+(?:[—–:：·|]|-{1,3}))?(.*)"
)
_FIRST_WORD = re.compile(r"[^\W\d_]+")
_BOLD_LINE = 7  # The level of a line that is bold from end to end.
_KEY = re.compile(r"[\w-]+\s*:")


class Title(NamedTuple):
    line: int
    id: str | None
    summary: str


class Field(NamedTuple):
    line: int
    value: str


class Outline(NamedTuple):
    title: Title | None
    fields: Mapping[str, Field]
    blocks: tuple[Block, ...]


class _Heading(NamedTuple):
    at: int  # The index of its line.
    level: int
    text: str
    body_at: int


def _kind(heading: str) -> str:
    """Its first word, or the first after a date that leads it."""
    words: list[str] = [word.lower() for word in _FIRST_WORD.findall(heading[:80])[:3]] or [""]
    is_dated_first = words[0] not in BLOCK_KINDS and any(map(str.isdigit, heading[:12]))
    kinds = (word for word in words if word in BLOCK_KINDS and find_date(heading.lower().partition(word)[0]))
    return next(kinds, words[0]) if is_dated_first else words[0]


def _is_dated_block(heading: str) -> bool:
    return _kind(heading) in BLOCK_KINDS and find_date(heading) is not None


def _frontmatter_length(lines: Sequence[str]) -> int:
    if lines[0].rstrip() != "---":
        return 0
    end = next((index for index in range(1, len(lines)) if lines[index].rstrip() in ("---", "...")), 0)
    inner = lines[1:end]
    is_yaml = any(map(_KEY.match, inner)) and not any(line.startswith("**") for line in inner)
    return end + 1 if is_yaml else 0


def _headings(lines: Sequence[str]) -> Iterator[_Heading]:
    for index, line in enumerate(lines):
        start = line[:4]
        if "#" in start and (heading := heading_of(line)):
            yield _Heading(index, *heading, index + 1)
        elif ("--" in start or "==" in start) and index and is_underline(line):
            # A rule straight under a paragraph is far more common than an underlined heading.
            above = lines[index - 1].strip()
            stands_alone = index == 1 or not lines[index - 2].strip()
            if stands_alone and (_TITLE.match(above) or _is_dated_block(above)):
                yield _Heading(index - 1, 1 if "=" in line else 2, above, index + 1)
        elif start[:2] == "**" and line.count("**") == 2 and line.rstrip().endswith("**"):
            yield _Heading(index, _BOLD_LINE, line.strip("* "), index + 1)


def _openers(headings: Sequence[_Heading]) -> list[_Heading]:
    """H2 headings, and above the first such block also dated blocks of a lower rank."""
    first = _first_block(headings)
    return [each for each in headings if each.level <= 2 or (each.at < first and _is_dated_block(each.text))]


def _first_block(headings: Sequence[_Heading]) -> float:
    return next((each.at for each in headings if each.level == 2 and _kind(each.text) in BLOCK_KINDS), inf)


def _title(headings: Sequence[_Heading]) -> Title | None:
    """The first heading to begin with an ID, so that another title may stand above it."""
    end = _first_block(headings)
    above = sorted((each for each in headings if each.at < end), key=lambda each: each.level == _BOLD_LINE)
    for heading in above:
        if match := _TITLE.match(heading.text):
            card_id = f"{match[1].upper()}-{match[2].lower()}"
            if is_plausible(card_id) or card_id in match[0]:
                return Title(heading.at + 1, card_id, match[3].strip())
    return next((Title(each.at + 1, None, each.text) for each in above if each.level == 1), None)


def _labelled(line: str) -> list[tuple[str, str]]:
    """The fields that begin on a line, each with its value."""
    match = _FIELD.match(line)
    if not match:
        row = _TABLE_ROW.match(line) if "|" in line[:4] else None
        return [(row[1].capitalize(), row[2].strip().removesuffix("|"))] if row else []
    name, value = (match[1] or match[2]).strip().capitalize(), line[match.end() :]
    is_shared = name == "Logged" or (name == "Source" and "Logged" in value)
    if is_shared and (second := _SECOND_FIELD.search(value)):
        second_name = (second[1] or second[2]).strip().capitalize()
        return [
            (name, value[: second.start()].rstrip().rstrip("·•|,;—–-")),
            (second_name, value[second.end() :]),
        ]
    return [(name, value)]


def ends_a_field(line: str) -> bool:
    """Whether the line would be read as another field, or as a block of a lower rank."""
    return bool(_labelled(line)) or any(_is_dated_block(each.text) for each in _headings([line]))


def _fields(lines: Sequence[str], raw: Sequence[str], span: range) -> dict[str, Field]:
    """A value runs on to the next field. Where a name repeats, the first stands."""
    found: dict[str, tuple[int, list[str]]] = {}
    parts: list[str] = []
    for index in span:
        labelled = _labelled(lines[index])
        for name, value in labelled:
            parts = [value]
            found.setdefault(name, (index + 1, parts))
        if not labelled:
            parts.append(raw[index])
    return {name: Field(line, "\n".join(value).strip()) for name, (line, value) in found.items()}


def _fields_elsewhere(frontmatter: Sequence[str], blocks: Sequence[Block]) -> list[tuple[str, Field]]:
    """A usual field may also be a section of its own, or a key of the frontmatter."""
    found = [(block.heading.strip("*: "), Field(block.line, block.body.strip())) for block in blocks]
    for number, line in enumerate(frontmatter, 1):
        key, _, value = line.partition(":")
        found.append((key, Field(number, value.strip(" \"'"))))
    return [(name.capitalize(), field) for name, field in found if name.capitalize() in _USUAL_FIELDS]


def outline(text: str) -> Outline:
    text = plain(text) if "\x1b" in text else text
    raw, lines = text.split("\n"), unquoted_lines(text)
    skipped = _frontmatter_length(raw)
    lines[:skipped] = [""] * skipped
    headings = list(_headings(lines))
    title = _title(headings)
    start = title.line if title else 0
    openers = _openers([each for each in headings if each.at >= start])
    ends = [*(each.at for each in openers), len(lines)]
    blocks = tuple(
        Block(
            _kind(each.text),
            each.text,
            find_date(each.text),
            "\n".join(raw[each.body_at : end]).strip("\n"),
            each.at + 1,
        )
        for each, end in zip(openers, ends[1:], strict=True)
    )
    fields = _fields(lines, raw, range(start, ends[0]))
    for name, field in _fields_elsewhere(raw[:skipped], blocks):
        fields.setdefault(name, field)
    return Outline(title, fields, blocks)


def card_from(parts: Outline, card_id: str, path: str) -> Card:
    """The file's name gives the ID, whatever its title says."""
    fields = {name: field.value for name, field in parts.fields.items()}
    summary = one_line(parts.title.summary if parts.title else "")
    logged = find_date(fields.get("Logged", ""))
    return Card(card_id, type_of(card_id), summary, path, logged, fields, parts.blocks)


def parse_card(text: str, card_id: str, path: str) -> Card:
    return card_from(outline(text), card_id, path)


def skim_card(text: str, card_id: str, path: str) -> Card:
    """Enough for a list: the summary and the date are right, but fields and blocks may be left out."""
    if text.startswith(f"# {card_id} "):
        card = parse_card("\n".join(text.split("\n", 3)[:3]), card_id, path)
        if card.logged:
            return card
    return parse_card(text, card_id, path)
