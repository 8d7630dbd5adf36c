"""The form of carries and handovers: frontmatter, region markers and slots."""

import re
from collections.abc import Iterator, Mapping, Sequence

from sess.base.markdown import Frontmatter
from sess.cards.ids import mentions
from sess.ledger.files.header import FORMAT, find_header, header_from, load_fields
from sess.ledger.files.index import carry_path, named_for, split_name
from sess.ledger.files.parse import CARRY_SLOTS, Document, parse_body, slot_text
from sess.ledger.lint.rules import Problem, Rule

_STUB_SLOTS = ("Anchor", "Next step")
_SINGLE_VALUES = ("sess", "kind", "session", "agent", "updated", "branch", "head", "pr")


def _key_lines(block: Frontmatter) -> list[tuple[str, int]]:
    keys = (re.match(r"([\w-]+) ?:", line) for line in block.lines)
    return [(key[1].lower(), number) for number, key in enumerate(keys, block.line + 1) if key]


def _repeated_keys(block: Frontmatter) -> Iterator[Problem]:
    first = dict(reversed(_key_lines(block)))
    for key, line in _key_lines(block):
        if first[key] != line:
            yield Problem(Rule.BAD_FRONTMATTER, line, f"`{key}` is given twice. Keep one.")


def _unrecognised(text: str) -> Iterator[Problem]:
    """For a file in which none was found: an opening block that was meant as frontmatter."""
    if re.match(r"\s*+---[ \t]*+\n[\w-]+ ?:", text):
        if re.search(r"\n---[ \t]*$", text.lstrip(), re.MULTILINE):
            yield Problem(
                Rule.BAD_FRONTMATTER, 1, "The frontmatter has no `sess`, `kind` or `session`. Add them."
            )
        else:
            yield Problem(
                Rule.BAD_FRONTMATTER, 1, "The frontmatter is never closed. End it with a `---` line."
            )


def keys(fields: Mapping[str, object], kind: str, lines: Mapping[str, int], start: int) -> Iterator[Problem]:
    """`lines` places each key, and `start` the block or marker that holds them."""
    header = header_from(fields, "")
    faults = {
        key: f"`{key}` takes a single value. Remove the nesting, or quote it."
        for key in _SINGLE_VALUES
        if isinstance(fields.get(key), list | dict)
    }
    if not re.fullmatch(rf"[“‘]?{FORMAT}(?:\.0)?[”’]?", str(fields.get("sess", ""))):
        faults.setdefault("sess", f"`sess` must give the format's version. Write `sess: {FORMAT}`.")
    if header.kind != kind:
        faults.setdefault("kind", f"`kind` must say what this file is. Write `kind: {kind}`.")
    if not header.session:
        faults.setdefault("session", "`session` is missing. Give the id of the session that wrote it.")
    if header.updated and header.written_at is None:
        faults.setdefault("updated", "`updated` is not a time. Write it like 2026-01-31T09:30:00Z.")
    for key, message in faults.items():
        yield Problem(Rule.BAD_FRONTMATTER, lines.get(key, start), message)


def frontmatter(text: str, path: str, kind: str) -> tuple[Document, dict[str, int], list[Problem]]:
    """The parsed file, the line of each key, and what is wrong with them."""
    block = find_header(text)
    if block is None:
        return parse_body(text, None), {}, list(_unrecognised(text))
    fields, lines = load_fields(block, path), dict(_key_lines(block))
    document = parse_body(text[block.end :], header_from(fields, path), text.count("\n", 0, block.end) + 1)
    return document, lines, [*_repeated_keys(block), *keys(fields, kind, lines, block.line)]


def session_in_name(path: str, session: str, line: int) -> Iterator[Problem]:
    """Clients differ in which end of an id is its short form."""
    short_ids = (session, session[:8], session[-8:], session.replace("-", "")[:8])
    if session and not any(named_for(path, each.strip("-")) for each in short_ids):
        label, named = split_name(path)
        fitting = carry_path(label, session[:8]).rpartition("/")[2]
        cause = f"names the session {named}" if named else "names no session"
        message = f"The file name {cause}, but `session` is {session}. Rename it to {fitting}."
        yield Problem(Rule.SESSION_MISMATCH, line, message)


def carry_slots(document: Document) -> Sequence[str]:
    """A hand-written carry that only points at a card needs no more than the pointer."""
    has_own_content = any(slot_text(document.sections, slot) for slot in ("State", "Watch-outs"))
    is_stub = not has_own_content and any(mentions(document.body))
    return _STUB_SLOTS if is_stub else CARRY_SLOTS


def slots(document: Document, wanted: Sequence[str]) -> Iterator[Problem]:
    start = next((each.line for each in document.sections if each.title), document.sections[0].line)
    for slot in wanted:
        found = slot_text(document.sections, slot)
        if found is None:
            yield Problem(Rule.MISSING_SLOT, start, f"The slot {slot} is missing. Add a `## {slot}` section.")
        elif not found[1].strip("-*: \t\n"):
            yield Problem(
                Rule.EMPTY_SLOT, found[0].line, f"The slot {slot} is empty. Fill it in, or write None."
            )
