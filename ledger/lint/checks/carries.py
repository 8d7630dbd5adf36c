"""Checks on carries and handovers: their frontmatter, their slots, their names and their age."""

import re
import time
from collections.abc import Iterator, Sequence

from sess.base.frontmatter import find_frontmatter
from sess.base.text import age
from sess.cards.ids import mentions
from sess.ledger.files.header import FORMAT, header_from
from sess.ledger.files.index import LEGACY_CARRY, carry_path, named_for, split_name
from sess.ledger.files.parse import CARRY_SLOTS, HANDOVER_SLOTS, Document, slot_text
from sess.ledger.lint.files import Keys, LintedFile, Problem
from sess.ledger.workspace import CARRY_FOLDER

_DAY = 24 * 60 * 60


def _wrong_keys(keys: Keys, kind: str) -> Iterator[Problem]:
    seen = set()
    for key, line in keys.key_lines:
        if key and key in seen:
            yield Problem(line, f"`{key}` is given twice. Keep one.")
        seen.add(key)
    header = header_from(keys.values, "")
    faults = {}
    if not re.fullmatch(rf"[“‘]?{FORMAT}(?:\.0)?[”’]?", str(keys.values.get("sess", ""))):
        faults["sess"] = f"`sess` must give the format's version. Write `sess: {FORMAT}`."
    if header.kind != kind:
        faults["kind"] = f"`kind` must say what this file is. Write `kind: {kind}`."
    if not header.session:
        faults["session"] = "`session` is missing. Give the id of the session that wrote it."
    if header.updated and header.written_at is None:
        faults["updated"] = "`updated` is not a time. Write it like 2026-01-31T09:30:00Z."
    for key in ("sess", "kind", "session", "agent", "updated", "branch", "head", "pr"):
        if isinstance(keys.values.get(key), list | dict):
            faults[key] = f"`{key}` takes a single value. Remove the nesting, or quote it."
    for key, message in faults.items():
        yield Problem(keys.line_of(key), message)


def _is_never_closed(file: LintedFile) -> bool:
    first_key = "sess" if file.kind == "handover" else r"[\w-]+"  # Other keys there are the person's own.
    return bool(re.match(rf"\s*+---[ \t]*+\n{first_key} ?:", file.text)) and not find_frontmatter(file.text)


def bad_frontmatter(file: LintedFile) -> Iterator[Problem]:
    if _is_never_closed(file):
        yield Problem(1, "The frontmatter is never closed. End it with a `---` line.")
    elif error := file.format_error:
        yield Problem(error.line, f"{error.problem[0].upper()}{error.problem[1:]}. {error.hint}")
    elif file.kind == "carry" and not file.headers and find_frontmatter(file.text):
        yield Problem(1, "The frontmatter has no `sess`, `kind` or `session`. Add them.")
    for line in file.damaged_markers:
        advice = "Restore it, or delete the region."
        yield Problem(line, f"This region marker is unreadable or has lost its partner. {advice}")
    for keys in file.headers:
        yield from _wrong_keys(keys, file.kind)


def no_frontmatter(carry: LintedFile) -> Iterator[Problem]:
    if find_frontmatter(carry.text) is None and not _is_never_closed(carry):
        _, session = split_name(carry.path)
        rename = "" if session else "End its name with the session's short id. "
        yield Problem(1, f"The carry has no frontmatter. {rename}Run `sess lint --fix`.")


def _required_slots(document: Document, kind: str) -> Sequence[str]:
    if kind == "handover":
        return HANDOVER_SLOTS
    # A hand-written carry that only points at a card needs no more than the pointer.
    has_own_content = any(slot_text(document.sections, slot) for slot in ("State", "Watch-outs"))
    if not has_own_content and any(mentions(document.body)):
        return ("Anchor", "Next step")
    return CARRY_SLOTS


def missing_slots(file: LintedFile) -> Iterator[Problem]:
    for document, _ in file.documents:
        titled = [section for section in document.sections if section.title]
        line = (titled or document.sections)[0].line
        for slot in _required_slots(document, file.kind):
            if slot_text(document.sections, slot) is None:
                yield Problem(line, f"The slot {slot} is missing. Add a `## {slot}` section.")


def empty_slots(file: LintedFile) -> Iterator[Problem]:
    for document, _ in file.documents:
        for slot in _required_slots(document, file.kind):
            if found := slot_text(document.sections, slot):
                section, text = found
                if not text.strip("-*: \t\n"):
                    yield Problem(section.line, f"The slot {slot} is empty. Fill it in, or write None.")


def session_mismatch(carry: LintedFile) -> Iterator[Problem]:
    for keys in carry.headers:
        session = header_from(keys.values, "").session
        # Clients differ in which end of an id is its short form.
        short_ids = (session, session[:8], session[-8:], session.replace("-", "")[:8])
        if session and not any(named_for(carry.path, short_id.strip("-")) for short_id in short_ids):
            label, named = split_name(carry.path)
            right_name = carry_path(label, session[:8]).rpartition("/")[2]
            cause = f"names the session {named}" if named else "names no session"
            message = f"The file name {cause}, but `session` is {session}. Rename it to {right_name}."
            yield Problem(keys.line_of("session"), message)


def stale(carry: LintedFile) -> Iterator[Problem]:
    if carry.folder != CARRY_FOLDER:
        return  # A carry anywhere else is a sample or an archive, and is not waiting to be resumed.
    for document, keys in carry.documents:
        written_at = document.header.written_at if document.header else None
        idle = time.time() - (written_at or carry.last_touched())
        if idle > carry.project.settings.lint_stale_days * _DAY:
            message = f"The carry has been idle for {age(idle)}. Take it with `sess resume`, or delete it."
            yield Problem(keys.line_of("updated"), message)


def present(file: LintedFile) -> Iterator[Problem]:
    is_carry = file.kind == "carry" or file.path == LEGACY_CARRY
    if is_carry and not file.is_sample:
        advice = "Finish it with `sess resume` and `sess close`, or discard it with `sess resume --drop`."
        yield Problem(1, f"This carry holds parked work, and none is allowed here. {advice}")
