"""Splitting a carry or a handover into its sections, whether `sess` or a person wrote it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sess.base.markdown import without_code
from sess.base.text import plain
from sess.ledger.files.header import Header, find_header, header_from, load_fields
from sess.ledger.files.markup import parser, without_markup
from sess.ledger.files.read_lists import read_summary
from sess.ledger.summary import Summary
from sess.wording.headings import role_of

CARRY_SLOTS = ("Anchor", "Read first", "State", "Next step", "Watch-outs")
HANDOVER_SLOTS = (
    "Completed This Session",
    "Current State",
    "Open Items",
    "Key Decisions",
    "Standing Instructions",
    "Files Modified",
    "Next Action",
    "Session Opener",
)
_LABEL_LEVEL = 7  # A label such as `**State:**` ranks below every heading.
_BOLD_LABEL = r"(\*\*|__)(?P<title>[^*_]{1,40})\1:?[ \t]*(?P<rest>.*)"
_PLAIN_LABEL = r"(?P<title>[A-Za-z][^:]{3,28}):(?P<rest>.*)"
# A slot's name however it is typed: `- **State:** x`, `_State_ — x`, `#State`, or alone on its line.
_LOOSE_LABEL = (
    r" {0,3}(?:[-*+•] +|\d[.)] +|#)?[*_]{0,2}(?P<title>[A-Za-z][A-Za-z ‑-]{3,24}?)[*_]{0,2}"
    r" ?(?:[:：]|[—–-] |$)[*_]{0,2}(?P<rest>.*)"
)


class Section(NamedTuple):
    title: str
    role: str | None  # What it holds, such as "next". See `sess.wording.headings`.
    line: int
    level: int  # 1 to 6 for a heading, 7 for a label, and 0 for the text above the first of either.
    lines: list[str]  # The first is what follows the title on its own line.


class Document(NamedTuple):
    header: Header | None  # None for a file without frontmatter.
    body: str
    sections: list[Section]
    summary: Summary


class _Title(NamedTuple):
    text: str
    level: int
    rest: str = ""
    is_underlined: bool = False


def conflict_line(text: str) -> int | None:
    """Return the first line of a merge conflict, if there is one. Markers in a code fence are an example."""
    text = without_code(text)
    opening = re.search(r"^<{7}(?: |$)", text, re.MULTILINE)
    if opening and re.search(r"^(?:={7}$|>{7}(?: |$))", text[opening.end() :], re.MULTILINE):
        return text.count("\n", 0, opening.start()) + 1
    return None


def _letters(title: str) -> str:
    return "".join(filter(str.isalpha, title.lower())).removesuffix("s")


def _is_slot(title: str) -> bool:
    return len(title) < 30 and _letters(title) in map(_letters, CARRY_SLOTS + HANDOVER_SLOTS)


def _headings_and_prose(lines: Sequence[str]) -> tuple[dict[int, _Title], list[int]]:
    """Return the headings by line index, and the indexes of the lines that are in a paragraph."""
    headings = {}
    prose: list[int] = []
    tokens = parser().parse("\n".join(lines))
    for index, token in enumerate(tokens):
        first, end = token.map or (0, 0)
        if token.type == "paragraph_open":
            prose += range(first, end)
        elif token.type == "heading_open" and lines[first].lstrip().startswith("#"):
            headings[first] = _Title(without_markup(tokens[index + 1].content), int(token.tag[1]))
        elif token.type == "heading_open" and token.level == 0:
            text = without_markup(lines[end - 2])
            prose += range(first, end - 2)
            # People end a paragraph with `---` to draw a rule, which Markdown takes for an underline.
            if lines[end - 1] != "---" or (role_of(text) and len(text.split()) <= 3):
                headings[end - 2] = _Title(text, int(token.tag[1]), is_underlined=True)
            else:
                prose.append(end - 2)
    return headings, prose


def _label(line: str, slot_patterns: Sequence[str]) -> _Title | None:
    """Return the label that opens `line`: a bold one with a role, or a slot's name in one of the patterns."""
    for pattern in slot_patterns:
        match = re.match(pattern, line)
        if match and _is_slot(match["title"]):
            return _Title(match["title"], _LABEL_LEVEL, match["rest"].strip())
    match = re.match(_BOLD_LABEL, line)
    if match and role_of(match["title"]) and len(match["title"].split()) <= 3:
        return _Title(match["title"].strip(" :"), _LABEL_LEVEL, match["rest"])
    return None


def _sections(lines: Sequence[str], titles: dict[int, _Title], first_line: int) -> list[Section]:
    sections = [Section("", None, first_line, 0, [])]
    for index, line in enumerate(lines):
        title, above = titles.get(index), titles.get(index - 1)
        if title is None:
            sections[-1].lines.append("" if above and above.is_underlined else line)
            continue
        names_the_file = title.level == 1 and len(sections) == 1 and " " in title.text
        role = None if names_the_file and not _is_slot(title.text) else role_of(title.text)
        sections.append(Section(title.text, role, first_line + index, title.level, [title.rest]))
    for section, following in zip(sections, [*sections[1:], sections[0]], strict=True):
        if section.role and not any(section.lines) and following.level <= section.level:
            section.lines[0] = section.title.partition(": ")[2]  # As in `## Next step: ship it`.
    return sections


def _role_count(sections: Sequence[Section]) -> int:
    return len({section.role for section in sections if section.role})


def split_sections(body: str, first_line: int = 1) -> list[Section]:
    """Return each heading or known label, with the lines up to the next one."""
    text = plain(body).replace("\N{NO-BREAK SPACE}", " ")
    text = re.sub(r"(?m)^(#{2,6})(?=\w)", r"\1 ", text)
    lines = [line.rstrip() for line in text.split("\n")]
    headings, prose = _headings_and_prose(lines)

    def split(*slot_patterns: str) -> list[Section]:
        titles = dict(headings)
        for index in prose:
            label = _label(lines[index], slot_patterns)
            if label:
                titles[index] = label
        return _sections(lines, titles, first_line)

    # Under a full set of headings, a line that begins "State:" is only text.
    has_headings = sum(heading.level == 2 for heading in headings.values()) >= len(CARRY_SLOTS)
    sections = split() if has_headings else split(_PLAIN_LABEL)
    if _role_count(sections) < 2:
        loose = split(_LOOSE_LABEL)
        if _role_count(loose) > 2:
            return loose
    return sections


def slot_text(sections: Sequence[Section], slot: str) -> tuple[Section, str] | None:
    """Return a slot's section, and its text together with that of the sections under it."""
    for index, section in enumerate(sections):
        if section.role == role_of(slot):
            lines = list(section.lines)
            for inner in sections[index + 1 :]:
                if inner.level <= section.level:
                    break
                lines += inner.lines
            return section, "\n".join(lines).strip()
    return None


def _text_by_role(sections: Sequence[Section]) -> dict[str, str]:
    """Return the Markdown under each role. A subheading with no role continues the section above it."""
    texts: dict[str, list[str]] = {}
    current = sections[0]
    for section in sections:
        role = section.role
        if role == "next" and "next" in texts:
            # Of stacked updates the last says what is next, but a subheading that speaks of it does not.
            if current.role and current.level < section.level < _LABEL_LEVEL:
                role = None
            else:
                del texts["next"]
        if role or section.level <= current.level:
            current = section
        if current.role:
            texts.setdefault(current.role, []).append("\n".join(section.lines))
    return {role: "\n\n".join(parts) for role, parts in texts.items()}


def _topic(sections: Sequence[Section]) -> str:
    for section in sections:
        if section.level == 1 and not _is_slot(section.title):
            return re.sub(r"(?i)^(?:carry|handover|handoff)(?:: | [—–-] |$)", "", section.title)
    return ""


def parse_body(body: str, header: Header | None, first_line: int = 1) -> Document:
    """Parse the text below the frontmatter, a handover's region or a card's Progress block."""
    sections = split_sections(body, first_line)
    summary = read_summary(_text_by_role(sections), _topic(sections), header or Header())
    return Document(header, body, sections, summary)


def parse_document(text: str, name: object) -> Document:
    """Parse a whole file that has line feeds. Raises `FormatError` or `NewerFormatError` for its header."""
    block = find_header(text)
    if block is None:
        return parse_body(text, None)
    header = header_from(load_fields(block, name), name)
    return parse_body(text[block.end :], header, text.count("\n", 0, block.end) + 1)
