"""Reading a card's text: a title, bold fields, then blocks. It never fails; lint says what is amiss."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sess.base.lazy import regex
from sess.base.text import one_line, plain
from sess.cards.dates import find_date
from sess.cards.ids import is_plausible, type_of
from sess.cards.markup import heading_of, is_underline, unquoted_lines
from sess.cards.model import BLOCK_KINDS, Block, Card

_NAMES = "(?i:Logged|Source|Problem|Area|Prior)"
_BOLD_LABEL = r"(?:\*\*|__)(\w[\w -]{0,30})(?:[:：] ?(?:\*\*|__)|(?:\*\*|__)\s?[:：])"
FIELD = regex(rf"\s*+(?:[-*+]\s++)?(?:{_BOLD_LABEL}|({_NAMES})\s?[:：])")
_SECOND_FIELD = regex(rf"{_BOLD_LABEL}|(?<=[·•|]\s)({_NAMES})\s?[:：]")
_TITLE = regex(r"(?i)[\s*_`\[]*+(BUG|DEBT|GAP)[-‐‑–]([0-9a-z]++)[*_`\]]*+(?:\s*+(?:[—–:·|]|-{1,3}))?(.*)")
_FIRST_WORD = regex(r"[^\W\d_]+")
_KEY = regex(r"[\w-]+\s*:")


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
    word = _FIRST_WORD.search(heading)
    return word[0].lower() if word else ""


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
            if stands_alone and (_TITLE.match(above) or (_kind(above) in BLOCK_KINDS and find_date(above))):
                yield _Heading(index - 1, 1 if "=" in line else 2, above, index + 1)


def _title(headings: Sequence[_Heading], lines: Sequence[str]) -> Title | None:
    """The first heading to begin with an ID, so that another title may stand above it."""
    end = next(
        (each.at for each in headings if each.level == 2 and _kind(each.text) in BLOCK_KINDS), len(lines)
    )
    above = [each for each in headings if each.at < end]
    for heading in above:
        if match := _TITLE.match(heading.text):
            card_id = f"{match[1].upper()}-{match[2].lower()}"
            if is_plausible(card_id) or match[0].lstrip("*_`[").startswith(card_id):
                return Title(heading.at + 1, card_id, match[3].strip())
    return next((Title(each.at + 1, None, each.text) for each in above if each.level == 1), None)


def _labelled(line: str) -> list[tuple[str, str]]:
    match = FIELD.match(line)
    if not match:
        return []
    name, value = (match[1] or match[2]).strip().capitalize(), line[match.end() :]
    if name == "Logged" and (second := _SECOND_FIELD.search(value)):
        second_name = (second[1] or second[2]).strip().capitalize()
        return [
            (name, value[: second.start()].rstrip().rstrip("·•|,;—–-")),
            (second_name, value[second.end() :]),
        ]
    return [(name, value)]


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


def outline(text: str) -> Outline:
    text = plain(text) if "\x1b" in text else text
    raw, lines = text.split("\n"), unquoted_lines(text)
    skipped = _frontmatter_length(raw)
    lines[:skipped] = [""] * skipped
    headings = list(_headings(lines))
    title = _title(headings, lines)
    start = title.line if title else 0
    openers = [each for each in headings if each.at >= start and each.level <= 2]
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
    return Outline(title, _fields(lines, raw, range(start, ends[0])), blocks)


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
