"""Reading a card's text: a title, fields, then blocks. Reading never fails; lint says what is amiss.

Cards are scanned by hand, because a Markdown parser would take several times as long to list a thousand.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sess.base.frontmatter import Frontmatter, YamlError, find_frontmatter, key_of, load_frontmatter
from sess.base.markdown import prose_lines, without_escapes
from sess.base.text import one_line, plain
from sess.cards.dates import find_date
from sess.cards.fields import USUAL_FIELDS, Field, read_fields
from sess.cards.ids import is_plausible, type_of
from sess.cards.model import BLOCK_KINDS, Block, Card

# The space after `#` may be missing before a word that a card's headings begin with.
HEADING = re.compile(
    r" {0,3}(?P<marks>#{1,6}+)(?:\s+|$|(?=(?i:BUG|DEBT|GAP|Plan|Progress|Amendment|Design|Verdict)\b))"
    r"(?P<text>.*)"
)
UNDERLINE = re.compile(r" {0,3}(?:={3,}|-{3,})\s*")
_BOLD_LINE = re.compile(r"(\*\*|__)(?P<text>(?:(?!\1).)++)\1\s*")
_TITLE = re.compile(
    r"(?i)[\W_]*+(?:card:?\s+)?(?P<type>BUG|DEBT|GAP)(?:[-‐‑–]|[\s_](?=\d+\b))(?P<suffix>[0-9a-z]++)"
    r"(?:\\?[*_`\])])*+(?:\s*+(?:[—–:：·|]|-{1,3}|&#8212;))?(?P<summary>.*)"
)
_WORD = re.compile(r"[^\W\d_]+")
_BOLD_LEVEL = 7  # A line that is bold from end to end ranks below every real heading.


class Title(NamedTuple):
    line: int
    id: str | None
    summary: str


class Outline(NamedTuple):
    """A card's parts with their line numbers, which lint needs."""

    title: Title | None
    fields: Mapping[str, Field]
    blocks: tuple[Block, ...]


class _Heading(NamedTuple):
    at: int  # The index of its line.
    level: int
    text: str
    body_at: int


def _block_kind(heading: str) -> str:
    """Return a heading's first word, or the kind that follows a date, as in `2 March 2026 — Plan`."""
    heading = heading[:80].lower()
    words: list[str] = _WORD.findall(heading)[:3]
    if not words:
        return ""
    for word in words[1:]:
        if word in BLOCK_KINDS and words[0] not in BLOCK_KINDS and find_date(heading.partition(word)[0]):
            return word
    return words[0]


def _is_dated_block(heading: str) -> bool:
    return _block_kind(heading) in BLOCK_KINDS and find_date(heading) is not None


def is_bold_block_heading(line: str) -> bool:
    """Return whether a line such as `**Plan — 2026-03-02**` would open a block."""
    bold = _BOLD_LINE.fullmatch(line)
    return bold is not None and _is_dated_block(bold["text"])


def _headings(lines: Sequence[str]) -> Iterator[_Heading]:
    for index, line in enumerate(lines):
        if not line or not line.lstrip(" ").startswith(("#", "**", "__", "---", "===")):
            continue
        if heading := HEADING.match(line):
            text = heading["text"].strip()
            if text.endswith("#"):
                text = re.sub(r"\s+#+$", "", text)
            yield _Heading(index, len(heading["marks"]), text, index + 1)
        elif bold := _BOLD_LINE.fullmatch(line):
            yield _Heading(index, _BOLD_LEVEL, bold["text"].strip(), index + 1)
        elif index and UNDERLINE.fullmatch(line):
            # A rule straight under a paragraph is far more common than an underlined heading.
            above = lines[index - 1].strip()
            stands_alone = index == 1 or not lines[index - 2].strip()
            if stands_alone and (_TITLE.match(above) or _is_dated_block(above)):
                yield _Heading(index - 1, 1 if "=" in line else 2, above, index + 1)


def _above_first_block(headings: Sequence[_Heading]) -> Sequence[_Heading]:
    for position, heading in enumerate(headings):
        if heading.level == 2 and _block_kind(heading.text) in BLOCK_KINDS:
            return headings[:position]
    return headings


def _title(headings: Sequence[_Heading]) -> Title | None:
    """Return the first heading that begins with an ID, so that another title may stand above it."""
    for heading in sorted(headings, key=lambda heading: heading.level == _BOLD_LEVEL):
        if match := _TITLE.match(heading.text):
            card_id = f"{match['type'].upper()}-{match['suffix'].lower()}"
            if is_plausible(card_id) or card_id in heading.text:
                return Title(heading.at + 1, card_id, without_escapes(match["summary"].strip()))
    for heading in headings:
        if heading.level == 1:
            return Title(heading.at + 1, None, without_escapes(heading.text))
    return None


def _blocks(openers: Sequence[_Heading], lines: Sequence[str]) -> Iterator[Block]:
    ends = [opener.at for opener in openers[1:]] + [len(lines)]
    for opener, end in zip(openers, ends, strict=False):
        body = "\n".join(lines[opener.body_at : end]).strip("\n")
        heading = without_escapes(opener.text)
        yield Block(_block_kind(heading), heading, find_date(heading), body, opener.at + 1)


def card_frontmatter(text: str) -> Frontmatter | None:
    """Return a card's frontmatter. Bold fields between two rules are the card itself, and not YAML."""
    block = find_frontmatter(text)
    if block is None or text[: block.start].strip() or any(line.startswith("**") for line in block.lines):
        return None
    return block


def frontmatter_problem(text: str) -> tuple[int, str] | None:
    """Return the line and the message if a card's frontmatter is not valid YAML."""
    block = card_frontmatter(text)
    if block is None:
        return None
    try:
        load_frontmatter(block)
    except YamlError as error:
        line = block.line + min(error.line, len(block.lines))
        return line, f"The frontmatter {error.problem}. {error.hint}"
    return None


def _frontmatter_fields(block: Frontmatter) -> dict[str, Field]:
    """Return the usual fields that are written as keys. A line that is not valid YAML is taken as it is."""
    fields = {}
    for index, line in enumerate(block.lines):
        name = (key_of(line) or "").capitalize()
        if name in USUAL_FIELDS:
            fields[name] = Field(block.line + index + 1, line.partition(":")[2].strip(" \"'\n"))
    try:
        values = load_frontmatter(block) if fields else {}
    except YamlError:
        return fields
    for name, field in fields.items():
        value = values.get(name.lower())
        if isinstance(value, list):
            value = ", ".join(map(str, value))
        if isinstance(value, str):
            fields[name] = Field(field.line, value.strip())
    return fields


def outline(text: str) -> Outline:
    """Return the title, the fields and the blocks of a card whose lines end in line feeds."""
    if "\x1b" in text:
        text = plain(text)
    lines, prose = text.split("\n"), prose_lines(text)
    frontmatter = card_frontmatter(text)
    if frontmatter:
        length = frontmatter.line + len(frontmatter.lines) + 1
        prose[:length] = [""] * length
    headings = list(_headings(prose))
    above = _above_first_block(headings)
    title = _title(above)
    start = title.line if title else 0
    # An H2 heading opens a block. Until the first Plan or the like, so does a dated heading of lower rank.
    openers = [heading for heading in above if heading.level <= 2 or _is_dated_block(heading.text)]
    openers += [heading for heading in headings[len(above) :] if heading.level <= 2]
    openers = [opener for opener in openers if opener.at >= start]
    blocks = tuple(_blocks(openers, lines))

    end = openers[0].at if openers else len(lines)
    fields = read_fields(lines[start:end], prose[start:end], start + 1)
    for block in blocks:
        name = block.heading.strip("*_: ").capitalize()
        if name in USUAL_FIELDS:
            fields.setdefault(name, Field(block.line, block.body.strip()))
    if frontmatter:
        for name, field in _frontmatter_fields(frontmatter).items():
            fields.setdefault(name, field)
    return Outline(title, fields, blocks)


def card_from(parts: Outline, card_id: str, path: str) -> Card:
    """Return the card with these parts. The file's name gives the ID, whatever the title says."""
    fields = {name: field.value for name, field in parts.fields.items()}
    summary = one_line(parts.title.summary) if parts.title else ""
    logged = find_date(fields.get("Logged", ""))
    return Card(card_id, type_of(card_id), summary, path, logged, fields, parts.blocks)


def parse_card(text: str, card_id: str, path: str) -> Card:
    return card_from(outline(text), card_id, path)
