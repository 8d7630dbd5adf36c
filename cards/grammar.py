"""Reading a card's text: a title, fields, then blocks. Reading never fails; lint says what is amiss.

Cards are scanned by hand, because a Markdown parser would take several times as long to list a thousand.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from sess.base.frontmatter import Frontmatter, YamlError, find_frontmatter, key_of, load_frontmatter
from sess.base.markdown import CODE_SPAN, prose_lines, without_escapes
from sess.base.text import one_line, plain
from sess.cards.dates import find_date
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

_USUAL_FIELDS = ("Logged", "Source", "Problem", "Area", "Prior")
_USUAL = f"(?i:{'|'.join(_USUAL_FIELDS)})"
_BOLD = r"(?:\*\*|__)"
_LINE_START = r"^[ \t]*+(?:[-*+][ \t]++)?"
# A bold label counts anywhere in a line, because a formatter that wraps prose runs the fields together.
_BOLD_LABEL = rf"{_BOLD}(?<![\w\\]..)(?P<bold>[^\W_][\w\s-]{{0,30}}?)(?:[:：] ?{_BOLD}|{_BOLD}\s?[:：])"
# The usual names are known with less markup: `Area:`, `*Area:*`, `**Area** —` and `| Area | … |`.
_PLAIN_LABEL = (
    rf"(?:{_LINE_START}|[·•|] (?!{_BOLD}))[*_]{{0,2}}(?P<plain>{_USUAL})"
    rf"(?:[*_]?\s?[:：](?:[*_](?!\S))?|{_BOLD}(?:\s[—–-])?(?!\S))"
)
_TABLE_LABEL = rf"^[ \t]*+\|[ *_]*+(?P<row>{_USUAL})[ *_:]*+\|"
# The opening group only saves time: it rules out most places in a line at once.
LABEL = rf"(?:^|(?=[*_·•|]))(?:(?:{_LINE_START})?{_BOLD_LABEL}|{_TABLE_LABEL}|{_PLAIN_LABEL})"
# What starts like the text after a code span and holds a field lies between two spans, past a stray backtick.
CODE = rf"(?!`[ ,.;)][^`]* {_BOLD}{_USUAL}:){CODE_SPAN}"

_CONFLICT = (
    r"(?m)^<{7}(?=\s).*\n(?P<upper>(?:(?![<|=]{7}\s).*\n)*+)"
    r"(?:(?![<=]{7}\s).*\n)*+"  # The common ancestor, which `merge.conflictStyle = diff3` adds.
    r"={7}\r?\n(?P<lower>(?:(?![<>]{7}\s).*\n)*+)>{7}.*\n?"
)

_Field = tuple[str, int, str]  # Its name, its line number and its value.


class _Heading(NamedTuple):
    at: int  # The index of its line.
    level: int
    text: str
    body_at: int


@lru_cache(maxsize=1024)  # Cards share the headings of their blocks.
def _block_kind(heading: str) -> str:
    """Return a heading's first word, or the kind that follows a date, as in `2 March 2026 — Plan`."""
    heading = heading[:80].lower()
    words: list[str] = _WORD.findall(heading)[:3] or [""]
    if words[0] in BLOCK_KINDS:
        return words[0]
    for word in words[1:]:
        if word in BLOCK_KINDS and find_date(heading.partition(word)[0]):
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
        if not line.lstrip(" ").startswith(("#", "**", "__", "---", "===")):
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


def _title(headings: Sequence[_Heading]) -> tuple[int, str | None, str]:
    """Return the title's line (0 if there is none), ID and summary. Another title may stand above it."""
    for heading in sorted(headings, key=lambda heading: heading.level == _BOLD_LEVEL):
        if match := _TITLE.match(heading.text):
            card_id = f"{match['type'].upper()}-{match['suffix'].lower()}"
            if is_plausible(card_id) or card_id in heading.text:
                return heading.at + 1, card_id, match["summary"]
    for heading in headings:
        if heading.level == 1:
            return heading.at + 1, None, heading.text
    return 0, None, ""


def _blocks(openers: Sequence[_Heading], lines: Sequence[str]) -> Iterator[Block]:
    ends = [opener.at for opener in openers[1:]] + [len(lines)]
    for opener, end in zip(openers, ends, strict=False):
        body = "\n".join(lines[opener.body_at : end]).strip("\n")
        heading = without_escapes(opener.text)
        yield Block(_block_kind(heading), heading, find_date(heading), body, opener.at + 1)


def _searchable(line: str, prose: str) -> str:
    """Return a line of the same length in which code and quotations can hold no label."""
    if not prose or prose.startswith(">"):
        return "." * len(line)
    if "`" not in line:
        return line
    return re.sub(CODE, lambda span: "." * len(span[0]), line)


def _labelled_fields(lines: Sequence[str], prose: Sequence[str], first_line: int) -> Iterator[_Field]:
    """Yield the fields that begin with a label. `prose` is `lines` with fenced code and comments emptied."""
    text = "\n".join(lines)
    labels = list(re.finditer(LABEL, "\n".join(map(_searchable, lines, prose)), re.MULTILINE))
    ends = [label.start() for label in labels[1:]] + [len(text)]
    line_starts = [0, *accumulate(len(line) + 1 for line in lines)]
    for label, end in zip(labels, ends, strict=False):
        index = bisect_right(line_starts, label.end()) - 1
        name = " ".join("".join(label.groups("")).split()).capitalize()
        written = text[label.end() : end].rstrip().removesuffix("|" if label["row"] else "")
        written = written.removesuffix("·").removesuffix("•")  # Between two fields on one line.
        if name == "Logged":
            written = written.rstrip("|,;—–-")
        shown = []
        for at, line in enumerate(written.split("\n"), index):
            shown.append(without_escapes(line) if prose[at] else line)
        yield name, first_line + index, "\n".join(shown)


def _section_fields(blocks: Sequence[Block]) -> Iterator[_Field]:
    for block in blocks:
        name = block.heading.strip("*_: ").capitalize()
        if name in _USUAL_FIELDS:
            yield name, block.line, block.body


def _frontmatter_fields(block: Frontmatter) -> Iterator[_Field]:
    """Yield the usual fields that are written as keys. Where the YAML is broken, a line is taken as it is."""
    if block.keys.isdisjoint(map(str.lower, _USUAL_FIELDS)):
        return
    values = {}
    with suppress(YamlError):
        values = load_frontmatter(block)
    for number, line in enumerate(block.lines, block.line + 1):
        name = (key_of(line) or "").capitalize()
        value = values.get(name.lower())
        if isinstance(value, list):
            value = ", ".join(map(str, value))
        if not isinstance(value, str):
            value = line.partition(":")[2].strip(" \"'\n")
        if name in _USUAL_FIELDS:
            yield name, number, value


def card_frontmatter(text: str) -> Frontmatter | None:
    """Return a card's frontmatter. Bold fields between two rules are the card itself, and not YAML."""
    block = find_frontmatter(text)
    if block is None or text[: block.start].strip():
        return None
    return None if any(line.startswith("**") for line in block.lines) else block


def parse_card(text: str, card_id: str = "", path: str = "") -> Card:
    """Return the card in a text whose lines end in line feeds."""
    if "\x1b" in text:
        text = plain(text)
    lines = text.split("\n")
    prose = prose_lines(text)
    frontmatter = card_frontmatter(text)
    if frontmatter:
        length = frontmatter.line + len(frontmatter.lines) + 1
        prose[:length] = [""] * length
    headings = list(_headings(prose))
    above = _above_first_block(headings)
    start, title_id, summary = _title(above)
    # An H2 heading opens a block. Above the first Plan or the like, so does a dated heading of lower rank.
    openers = [heading for heading in above if heading.level <= 2 or _is_dated_block(heading.text)]
    openers += [heading for heading in headings[len(above) :] if heading.level <= 2]
    openers = [heading for heading in openers if heading.at >= start]
    blocks = tuple(_blocks(openers, lines))

    end = openers[0].at if openers else len(lines)
    written = [*_labelled_fields(lines[start:end], prose[start:end], start + 1), *_section_fields(blocks)]
    if frontmatter:
        written += _frontmatter_fields(frontmatter)
    fields: dict[str, str] = {}
    numbers = {"title": start} if start else {}
    for name, number, value in written:
        fields.setdefault(name, value.strip())
        numbers.setdefault(name, number)
    summary = one_line(without_escapes(summary))
    logged = find_date(fields.get("Logged", ""))
    return Card(card_id, type_of(card_id), summary, path, logged, fields, blocks, text, title_id, numbers)


def colliding_cards(raw: str) -> tuple[str, str] | None:
    """Return the upper and the lower side of a conflicted file, if they are cards with different titles."""
    upper, lower = re.sub(_CONFLICT, r"\g<upper>", raw), re.sub(_CONFLICT, r"\g<lower>", raw)
    return None if parse_card(upper).has_title_of(parse_card(lower)) else (upper, lower)
