"""Reading a carry or a handover back into a summary, whether `sess` or a person wrote it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from sess.base.text import one_line, plain, unmarkdown
from sess.cards.markup import unquoted_lines
from sess.ledger.files.header import Header, find_frontmatter, header_from, load_fields
from sess.ledger.files.regions import fence_after
from sess.ledger.files.sections import UNCOMMITTED
from sess.ledger.model import STATUSES, Decision, OpenItem, Status
from sess.ledger.state.summary import FileNote, Summary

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
_SLOT_NAMES = {
    "".join(filter(str.isalpha, it.lower())).removesuffix("s") for it in CARRY_SLOTS + HANDOVER_SLOTS
}
# What a section holds, by the words of its heading. The first that fits decides.
_ROLES = {
    "anchor": r"^(?:anchor|goal)\b",
    "read_first": r"^read first\b",
    "opener": r"\bopener\b|\bresume prompt\b",
    "instructions": r"^(?:standing )?instructions?\b|\bstanding instructions?\b",
    "next": r"\bnext (?:steps?|actions?)\b|^(?:what s )?next$|^what s next\b|下一步",
    "items": r"^(?:open (?:items?|work|tasks|questions)|to ?dos?|remaining|pending|build queue)\b",
    "decisions": r"\bdecisions?\b",
    "watch_outs": r"\b(?:watch ?outs?|gotchas?|risks?|pitfalls?|caveats?|known (?:issues|limitations))\b",
    "lessons": r"^lessons?\b",
    "files": r"^(?:files (?:modified|changed)|(?:modified|changed) files|files$)",
    "completed": r"^(?:completed|done)\b",
    "state": r"^(?:current |tl dr )?(?:state|status)\b",
}
_LINES_READ = 5000  # Of one section, into the summary. The text itself is never cut.
_BULLET = r"([ \t]*+)(?:[-*+•]|\d{1,4}[.)])[ \t]+(.*)"
_LABELLED = r"\*\*([^*]{1,40})\*\*:?[ \t]*(.*)"
# A slot's name in any dress: `- **State:** x`, `_State_ — x`, `#State`, or alone on its line.
_LOOSE_LABEL = (
    r" {0,3}(?:[-*+•] +|\d[.)] +|#)?"
    r"[*_]{0,2}([A-Za-z][A-Za-z ‑-]{3,24}?)[*_]{0,2} ?(?:[:：]|[—–-] |$)[*_]{0,2}(.*)"
)
_CODE = r"(`++)((?:[^`]++|(?!\1(?!`))`++)++)\1(?!`)"
LEFT_OUT = " more left out; see "
_OWN_REMARK = rf"_(?:None\.|[\d,]+{LEFT_OUT}.*)_"


class Section(NamedTuple):
    title: str
    role: str | None
    line: int
    level: int  # 1 to 6 for a heading, 7 for a label such as `**State:**`.
    lines: list[str]


class Document(NamedTuple):
    header: Header | None  # None without frontmatter.
    body: str
    sections: list[Section]
    summary: Summary


_Opening = tuple[str, int, str]  # A section's title, its level and the rest of its first line.


class _Entry(NamedTuple):
    text: str
    details: list[str]


def _words(title: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", title[:200].lower()))


def role_of(title: str) -> str | None:
    words = _words(title)
    return next((role for role, pattern in _ROLES.items() if re.search(pattern, words)), None)


def conflict_line(text: str) -> int | None:
    """The first line of a merge conflict, if there is one. Markers in a code fence are an example."""
    text = "\n".join(unquoted_lines(text))
    opening = re.search(r"^<{7}(?: |$)", text, re.MULTILINE)
    if opening and re.search(r"^(?:={7}$|>{7}(?: |$))", text[opening.end() :], re.MULTILINE):
        return text.count("\n", 0, opening.start()) + 1
    return None


def _opening(line: str, following: str, has_headings: bool) -> _Opening | None:
    if line[:2] in ("", "- "):
        return None
    if match := re.match(r" {0,3}(#{1,6})(?:[ \t]|(?<=##)(?=\w))(.*)", line):
        return match[2].strip().removesuffix(" #"), len(match[1]), ""
    if (match := re.match(_LABELLED, line)) and role_of(match[1]) and len(match[1].split()) <= 3:
        return match[1].strip(" :"), 7, match[2]
    if re.fullmatch(r"(?:={3,}|-{3,})\s*", following) and line[:1].isalpha() and role_of(line):
        return line.strip(), 2, ""
    title, colon, rest = line.partition(":")
    if colon and not has_headings and title[:1].isalpha() and _is_slot(title):
        return title, 7, rest.strip()
    return None


def _loose_opening(line: str, following: str) -> _Opening | None:
    if (match := re.match(_LOOSE_LABEL, line)) and _is_slot(match[1]):
        return match[1], 7, match[2].strip()
    return _opening(line, following, has_headings=False)


def _split(
    lines: Sequence[str], first_line: int, opens: Callable[[str, str], _Opening | None]
) -> list[Section]:
    sections, fence = [Section("", None, first_line, 0, [])], ""
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), first_line):
        opening = None if fence else opens(line, following)
        fence = fence_after(fence, line)
        if opening is None:
            sections[-1].lines.append(line)
            continue
        title, level, rest = opening
        is_title = level == 1 and len(sections) == 1 and len(title.split()) > 1 and not _is_slot(title)
        sections.append(Section(title, None if is_title else role_of(title), number, level, [rest]))
    for section, after in zip_longest(sections, sections[1:]):
        # In `## Next step: ship it`, with nothing below, the heading holds the text.
        if section.role and not any(section.lines) and (after is None or after.level <= section.level):
            section.lines[0] = section.title.partition(": ")[2]
    return sections


def _role_count(sections: Sequence[Section]) -> int:
    return len({section.role for section in sections if section.role})


def split_sections(body: str, first_line: int = 1) -> list[Section]:
    """Each heading or known label with the lines up to the next. Nothing in a code fence is a heading."""
    lines = [line.rstrip() for line in plain(body).replace("\N{NO-BREAK SPACE}", " ").split("\n")]
    has_headings = sum(line.startswith("## ") for line in lines) >= len(CARRY_SLOTS)
    sections = _split(lines, first_line, partial(_opening, has_headings=has_headings))
    # Only as a last resort, since a list item under a slot may well begin with "State:".
    loose = _split(lines, first_line, _loose_opening) if _role_count(sections) < 2 else []
    return loose if _role_count(loose) > 2 else sections


def _is_slot(title: str) -> bool:
    return len(title) < 30 and _words(title).replace(" ", "").removesuffix("s") in _SLOT_NAMES


def slot_text(sections: Sequence[Section], slot: str) -> tuple[Section, str] | None:
    """One of `CARRY_SLOTS` or `HANDOVER_SLOTS`, with its text and that of the sections under it."""
    for number, section in enumerate(sections):
        if section.role == role_of(slot):
            lines = list(section.lines)
            for inner in sections[number + 1 :]:
                if inner.level <= section.level:
                    break
                lines += inner.lines
            return section, "\n".join(lines).strip()
    return None


def _entries(lines: Sequence[str]) -> Iterator[_Entry]:
    """List items and paragraphs, with wrapped lines joined and nested items as details."""
    groups: list[list[list[str]]] = []
    margin, ended, fence = None, True, ""
    for line in lines:
        was_open, fence = fence, fence_after(fence, line)
        text = line.strip().removeprefix("> ")
        bullet = None if was_open else re.match(_BULLET, line)
        if bool(was_open) != bool(fence) or re.fullmatch(rf"[-=_*>\s]*|{_OWN_REMARK}|<!--.*-->", text):
            ended = ended or not (was_open or fence)
            continue
        if bullet and margin is not None and len(bullet[1]) > margin:
            groups[-1].append([bullet[2]])
        elif bullet or ended:
            groups.append([[bullet[2] if bullet else text]])
            margin = len(bullet[1]) if bullet else None
        else:
            groups[-1][-1].append(text)
        ended = False
    for first, *details in groups:
        yield _Entry(" ".join(first), [" ".join(detail) for detail in details])


def _plain(text: str) -> str:
    """Without escapes, and without the bold marks and link targets that a person may have typed."""
    text = one_line(text, 64_000)
    pieces = re.split(
        r"(?<![\\`])(`[^`]+`)", re.sub(r"(?<![\\`])\[(`[^`]{1,200}`)\]\([^()\s]{1,300}\)", r"\1", text)
    )
    pieces[::2] = [re.sub(r"(?<![\\*])\*\*(?!\*)", "", prose) for prose in pieces[::2]]
    return unmarkdown("".join(pieces))


def _label(text: str) -> tuple[str, str]:
    """`**Owner:** x` as ("owner", "x"). Text with no label has an empty one."""
    match = re.match(_LABELLED, text) or re.match(r"[^\w\[\\`]{0,4}\[([\w -]{1,12})\] +(.*)", text)
    return ("-".join(match[1].lower().strip(" :").split()), match[2]) if match else ("", text)


def _details(entry: _Entry, wanted: str, known: Sequence[str]) -> list[str]:
    """The details with the label `wanted`; with an empty one, those that have none of the `known`."""
    labelled = [(*_label(detail), detail) for detail in entry.details]
    if wanted:
        return [_plain(rest) for label, rest, _ in labelled if label == wanted]
    return [_plain(whole) for label, _, whole in labelled if label not in known]


def _open_item(entry: _Entry) -> OpenItem:
    label, rest = _label(entry.text)
    statuses: dict[str, Status] = {status: status for status in STATUSES}
    status = {**statuses, "x": statuses["done"]}.get(label)
    if entry.text.startswith(("~~", "✅")) and not status:
        status = "done"
    text = rest if status or not label else entry.text
    detail, owner, card = (
        "; ".join(_details(entry, key, ("owner", "card"))) for key in ("", "owner", "card")
    )
    return OpenItem(status or "pending", _plain(text), detail or None, owner or None, card or None)


def _decision(entry: _Entry) -> Decision:
    why = [*_details(entry, "why", ()), *_details(entry, "", ("why", "rejected"))]
    return Decision(_plain(entry.text), "; ".join(why), tuple(_details(entry, "rejected", ())))


def _code_span(text: str) -> tuple[str, str] | None:
    """The content of the code span that opens `text`, and what follows it."""
    match = re.match(_CODE, text)
    if match is None:
        return None
    padded = match[2].startswith(" ") and match[2].endswith(" ")
    return match[2][1:-1] if padded else match[2], text[match.end() :]


def _file(entry: _Entry) -> FileNote | None:
    if (span := _code_span(entry.text)) is None:
        return None
    change, flagged = re.subn(rf" _\({UNCOMMITTED}[^()]{{0,40}}\)_$", "", span[1])
    return FileNote(span[0], _plain(change.strip().removeprefix("—")), bool(flagged))


def _instruction(entry: _Entry) -> str:
    span = _code_span(entry.text)
    return one_line(span[0]) if span and not span[1] else _line(entry)


def _line(entry: _Entry) -> str:
    return "; ".join(map(_plain, [entry.text, *entry.details]))


def _first_action(steps: Sequence[OpenItem]) -> str:
    """One that ends in a colon only introduces the next."""
    texts = [step.text for step in steps[:2]]
    return " ".join(texts if texts and texts[0].endswith(":") else texts[:1])


def _by_role(sections: Sequence[Section]) -> dict[str, list[_Entry]]:
    """A subheading that has no role of its own continues the section above it."""
    found: dict[str, list[_Entry]] = {role: [] for role in _ROLES}
    current = None
    for section in sections:
        is_nested = bool(current and current.role and current.level < section.level < 7)
        # Of stacked updates the last says what is next, but a subheading that speaks of it does not.
        role = None if section.role == "next" and is_nested and found["next"] else section.role
        if role == "next":
            found["next"].clear()
        if role or not current or section.level <= current.level:
            current = section
        if current.role and len(found[current.role]) < _LINES_READ:
            found[current.role] += _entries(section.lines[:_LINES_READ])
    return found


def summary_from(sections: Sequence[Section], header: Header | None) -> Summary:
    found = _by_role(sections)
    lines = {role: tuple(map(_line, entries)) for role, entries in found.items()}
    repository = [entry for entry in found["items"] if _label(entry.text)[0] == "repository"]
    steps = [item for item in map(_open_item, found["next"]) if item.status != "done"]
    items = [_open_item(entry) for entry in found["items"] if _label(entry.text)[0] != "repository"]
    title = next((_plain(it.title) for it in sections if it.level == 1 and not _is_slot(it.title)), "")
    title = re.sub(r"(?i)^(?:carry|handover|handoff)(?:: | [—–-] |$)", "", title)
    opener = " ".join(line for section in sections if section.role == "opener" for line in section.lines)
    by_sess = bool(header and header.label)
    work = tuple(item for item in items or ([] if by_sess else steps) if item.status != "done")
    return Summary(
        label=header.label if header else "",
        topic=title or next(iter(lines["anchor"]), ""),
        completed=lines["completed"],
        current_state=lines["state"],
        open_items=work,
        repository_items=tuple(_plain(_label(entry.text)[1]) for entry in repository),
        decisions=tuple(map(_decision, found["decisions"])),
        instructions=tuple(map(_instruction, found["instructions"])),
        watch_outs=lines["watch_outs"],
        lessons=lines["lessons"],
        files=tuple(filter(None, map(_file, found["files"]))),
        cards=header.cards if header else (),
        next_action=" ".join(lines["next"]) if by_sess else _first_action([*steps, *work]),
        opener=one_line(re.sub(r"^`{3,}(?:text)? | `{3,}+$", "", opener.strip())),
    )


def parse_body(body: str, header: Header | None, first_line: int = 1) -> Document:
    sections = split_sections(body, first_line)
    return Document(header, body, sections, summary_from(sections, header))


def parse_document(text: str, name: object) -> Document:
    """A whole file with line feeds. Raises `FormatError` or `NewerFormatError` for its frontmatter."""
    block = find_frontmatter(text)
    if block is None:
        return parse_body(text, None)
    header = header_from(load_fields(block, name), name)
    return parse_body(text[block.end :], header, text.count("\n", 0, block.end) + 1)
