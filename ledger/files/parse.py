"""Reading a carry or a handover into its sections and a summary, whether `sess` or a person wrote it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from sess.base.files import fingerprint
from sess.base.markdown import without_code
from sess.base.text import code, one_line, plain
from sess.ledger.files.header import Header, find_header, header_from, load_fields, raw_value
from sess.ledger.files.index import split_name
from sess.ledger.files.markup import LEFT_OUT, parse_tree, parser, plain_text, without_markup
from sess.ledger.model import STATUSES, Decision, OpenItem, Status
from sess.ledger.summary import FileNote, Summary
from sess.wording.headings import role_of

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

# The heading of each part, in the order in which `sess` writes them.
HANDOVER_HEADINGS = {
    "completed": "## Completed This Session",
    "state": "## Current State",
    "watch_outs": "### Watch-outs",
    "items": "## Open Items",
    "decisions": "## Key Decisions",
    "lessons": "### Lessons",
    "instructions": "## Standing Instructions",
    "files": "## Files Modified",
    "conversation": "## Conversation",
    "next": "## Next Action",
    "opener": "## Session Opener",
}
CARRY_HEADINGS = {
    "anchor": "## Anchor",
    "read_first": "## Read first",
    "state": "## State",
    "items": "### Open items",
    "completed": "### Completed",
    "decisions": "### Decisions",
    "files": "### Files changed",
    "next": "## Next step",
    "watch_outs": "## Watch-outs",
    "instructions": "### Standing instructions",
    "lessons": "### Lessons",
}
# The sections that a file must have. A handover of the first release has no Conversation.
CARRY_SLOTS = re.findall(r"(?m)^## (.*)", "\n".join(CARRY_HEADINGS.values()))
HANDOVER_SLOTS = re.findall(r"(?m)^## (?!Conversation)(.*)", "\n".join(HANDOVER_HEADINGS.values()))
_LABEL_LEVEL = 7  # A label such as `**State:**` ranks below every heading.
_BOLD_LABEL = r"(\*\*|__)(?P<title>[^*_]{1,40})\1:?[ \t]*(?P<rest>.*)"
# A slot's name however it is typed: `- **State:** x`, `_State_ — x`, `#State`, or alone on its line.
_SLOT_LABEL = (
    r"(?P<indent> {0,3}(?:[-*+•] +|\d[.)] +|#)?)[*_]{0,2}(?P<title>[A-Za-z][A-Za-z ‑-]{3,24}?)[*_]{0,2}"
    r" ?(?:[:：]|[—–-] |$)[*_]{0,2} *(?P<rest>.*)"
)
_TAG = r"[^\w\[`]{0,4}\[([\w -]{1,12})\] +(.*)"  # A checkbox, or a status in brackets.
_STATUS_BY_LABEL: dict[str, Status] = {"x": "done", **{status: status for status in STATUSES}}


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


class _Entry(NamedTuple):
    """A paragraph or a list item, as plain text."""

    text: str
    label: str  # Such as "owner" for `**Owner:** ops`, or "x" for a ticked box. Empty if it has none.
    rest: str  # The text after the label or the code span that opens it.
    code: str | None  # The content of that code span.
    children: list["_Entry"]

    @property
    def line(self) -> str:
        """The entry and all that is nested in it."""
        return "; ".join([self.text, *(child.line for child in self.children)])

    @property
    def verbatim(self) -> str:
        """The entry, which may be set as code to keep it word for word."""
        if self.code is None or self.rest or self.children:
            return self.line
        return one_line(self.code)

    def labelled(self, label: str) -> list[str]:
        return [child.rest for child in self.children if child.label == label]

    def other_than(self, *labels: str) -> list[str]:
        return [child.line for child in self.children if child.label not in labels]


def conflict_line(text: str) -> int | None:
    """Return the first line of a merge conflict, if there is one. Markers in a code fence are an example."""
    text = without_code(text)
    opening = re.search(r"(?m)^<{7}(?: |$)", text)
    if opening and re.search(r"(?m)^(?:={7}$|>{7}(?: |$))", text[opening.end() :]):
        return text.count("\n", 0, opening.start()) + 1
    return None


def carry_stamp(path: str, text: str) -> str:
    """Return a fingerprint of a carry that stays the same when a take changes the carry's session."""
    block = find_header(text)
    content = raw_value(block, "updated") + text[block.end :] if block else text
    return fingerprint(split_name(path)[0] + content)


def _letters(title: str) -> str:
    return "".join(filter(str.isalpha, title.lower())).removesuffix("s")


_SLOT_NAMES = set(map(_letters, CARRY_SLOTS + HANDOVER_SLOTS))


def _is_label(title: str) -> bool:
    return len(title.split()) <= 3 and role_of(title) is not None


def _openings(lines: list[str]) -> dict[int, Section]:
    """Return a section, not yet filled, for each line that is a heading or a label. Blanks each underline."""
    found, unindented, indented = {}, {}, {}
    for block, inline in pairwise(parser().parse("\n".join(lines))):
        if inline.type != "inline" or not block.map:
            continue
        first, end = block.map
        # People end a paragraph with `---` to draw a rule, which Markdown takes for an underline.
        is_rule = lines[end - 1] == "---" and not _is_label(inline.content)
        is_heading = block.type == "heading_open" and "\n" not in inline.content and not is_rule
        is_nested = block.level > 0 and not lines[first].lstrip().startswith("#")  # As in a quotation.
        if is_heading and not is_nested:
            title = without_markup(inline.content)
            found[first] = Section(title, role_of(title), 0, int(block.tag[1]), [""])
            lines[end - 1] = ""
            continue
        for index in range(first, end):
            bold = re.match(_BOLD_LABEL, lines[index])
            slot = re.match(_SLOT_LABEL, lines[index])
            if bold and _is_label(bold["title"]):
                found[index] = _label_section(bold)
            elif not slot or _letters(slot["title"]) not in _SLOT_NAMES:
                continue
            elif slot["indent"]:
                indented[index] = _label_section(slot)
            else:
                unindented[index] = _label_section(slot)
    # Under a full set of headings "State:" is only text, and so is a list item under other labels.
    if sum(section.level == 2 for section in found.values()) < len(CARRY_SLOTS):
        found |= unindented
    if len({section.role for section in found.values() if section.role}) < 2:
        found |= indented
    return found


def _label_section(label: re.Match[str]) -> Section:
    return Section(label["title"].strip(" :"), role_of(label["title"]), 0, _LABEL_LEVEL, [label["rest"]])


def split_sections(body: str, first_line: int = 1) -> list[Section]:
    """Return each heading or known label, with the lines up to the next one."""
    text = re.sub(r"(?m)^(#{2,6})(?=\w)", r"\1 ", plain(body).replace("\N{NO-BREAK SPACE}", " "))
    lines = [line.rstrip() for line in text.split("\n")]
    openings = _openings(lines)
    sections = [Section("", None, first_line, 0, [])]
    for index, line in enumerate(lines):
        if index not in openings:
            sections[-1].lines.append(line)
            continue
        section = openings[index]._replace(line=first_line + index)
        names_the_file = section.level == 1 and len(sections) == 1 and " " in section.title
        if names_the_file and _letters(section.title) not in _SLOT_NAMES:
            section = section._replace(role=None)
        sections.append(section)
    for section, following in pairwise([*sections, sections[0]]):
        if section.role and not any(section.lines) and following.level <= section.level:
            section.lines[0] = section.title.partition(": ")[2]  # As in `## Next step: ship it`.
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


def _entry(inline: "SyntaxTreeNode") -> _Entry:
    text = one_line(plain_text(inline))
    nodes = [node for node in inline.children if node.type != "text" or node.content]
    opening = nodes[0].type if nodes else ""
    if opening == "code_inline":
        return _Entry(text, "", one_line("".join(map(plain_text, nodes[1:]))), nodes[0].content, [])
    label, rest = "", text
    if opening == "strong":
        label = one_line(plain_text(nodes[0]))
        rest = text.removeprefix(label).removeprefix(":").strip()
    elif tag := re.match(_TAG, text):
        label, rest = tag.groups()
        text = text if label.strip() else rest  # An empty checkbox says nothing.
    return _Entry(text, "-".join(label.lower().strip(" :").split()), rest, None, [])


def _entries(parent: "SyntaxTreeNode") -> Iterator[_Entry]:
    for node in parent.children:
        if node.type == "inline":
            entry = _entry(node)
            if not re.fullmatch(rf"|None\.|[\d,]+{LEFT_OUT}.*", entry.text):
                yield entry
        elif node.type == "fence" and node.content.strip():
            yield _Entry(code(one_line(node.content)), "", "", node.content, [])
        elif node.type == "list_item":
            inner = list(_entries(node))
            if inner:
                yield inner[0]._replace(children=inner[0].children + inner[1:])
        else:
            yield from _entries(node)


def _lines_by_role(sections: Sequence[Section]) -> dict[str | None, list[str]]:
    """Return the Markdown under each role. A subheading with no role continues the section above it."""
    lines: dict[str | None, list[str]] = {}
    current = sections[0]
    for section in sections:
        is_subheading = current.role and current.level < section.level < _LABEL_LEVEL
        is_second_next_step = section.role == "next" and "next" in lines
        if is_second_next_step and is_subheading:
            pass  # It only speaks of the next step, as "Why the next step is risky" does.
        elif section.role or section.level <= current.level:
            current = section
            if is_second_next_step:  # Of updates that are stacked in one file, the last says what is next.
                lines["next"] = []
        lines.setdefault(current.role, []).extend([*section.lines, ""])
    return lines


def _open_items(entries: Sequence[_Entry]) -> list[OpenItem]:
    items = []
    for entry in entries:
        status = _STATUS_BY_LABEL.get(entry.label)
        is_done = status == "done" or entry.text.startswith(("~~", "✅"))
        if is_done or entry.label == "repository":
            continue
        quoted = [line for child in entry.children if child.label == "quoted" for line in child.other_than()]
        item = OpenItem(
            status=status or "pending",
            text=entry.rest if status else entry.text,
            detail="; ".join(entry.other_than("owner", "card", "quoted")) or None,
            owner="; ".join(entry.labelled("owner")) or None,
            card="; ".join(entry.labelled("card")) or None,
            words="\n".join(quoted),
        )
        items.append(item)
    return items


def _decision(entry: _Entry) -> Decision:
    reasons = entry.labelled("why") + entry.other_than("why", "rejected")
    return Decision(entry.text, "; ".join(reasons), tuple(entry.labelled("rejected")))


def _file_note(entry: _Entry) -> FileNote:
    change, is_flagged = re.subn(r" ?\(uncommitted[^()]{0,40}\)$", "", entry.rest)
    return FileNote(entry.code or "", change.removeprefix("—").strip(), bool(is_flagged))


def _topic(sections: Sequence[Section], anchors: Sequence[str]) -> str:
    """Return the file's title, or else its anchor."""
    title = next((section.title for section in sections if section.level == 1 and not section.role), "")
    title = re.sub(r"(?i)^(?:carry|handover|handoff)(?:: | [—–-] |$)", "", title)
    return title or "".join(anchors[:1])


def _summary(sections: Sequence[Section], header: Header) -> Summary:
    lines_by_role = _lines_by_role(sections)

    def entries(role: str) -> list[_Entry]:
        text = re.sub(r"(?m)^[ \t]*<!--.*-->$", "", "\n".join(lines_by_role.get(role, ())))
        return list(_entries(parse_tree(re.sub(r"(?m)^([ \t]*)•(?=[ \t])", r"\1-", text))))

    def lines(role: str) -> tuple[str, ...]:
        return tuple(entry.line for entry in entries(role))

    items = entries("items")
    open_items = _open_items(items)
    next_steps = lines("next")
    if not header.label:  # People list what remains under "Next steps", and often nowhere else.
        steps = _open_items(entries("next"))
        open_items = open_items or steps
        next_steps = tuple(step.text for step in steps or open_items)[:2]
        if next_steps and not next_steps[0].endswith(":"):  # With a colon, it only introduces the second.
            next_steps = next_steps[:1]
    return Summary(
        label=header.label,
        topic=_topic(sections, lines("anchor")),
        completed=lines("completed"),
        current_state=lines("state"),
        open_items=tuple(open_items),
        repository_items=tuple(entry.rest for entry in items if entry.label == "repository"),
        decisions=tuple(map(_decision, entries("decisions"))),
        instructions=tuple(entry.verbatim for entry in entries("instructions")),
        watch_outs=lines("watch_outs"),
        lessons=lines("lessons"),
        files=tuple(_file_note(entry) for entry in entries("files") if entry.code),
        cards=header.cards,
        next_action=" ".join(next_steps),
        opener=" ".join(entry.verbatim for entry in entries("opener")),
    )


def parse_body(body: str, header: Header | None, first_line: int = 1) -> Document:
    """Parse the text below the frontmatter, a handover's region or a card's Progress block."""
    sections = split_sections(body, first_line)
    return Document(header, body, sections, _summary(sections, header or Header()))


def parse_document(text: str, name: object) -> Document:
    """Parse a whole file that has line feeds. Raises `FormatError` or `NewerFormatError` for its header."""
    block = find_header(text)
    if block is None:
        return parse_body(text, None)
    header = header_from(load_fields(block, name), name)
    return parse_body(text[block.end :], header, text.count("\n", 0, block.end) + 1)
