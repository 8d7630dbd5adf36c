"""Checks on carries and handovers: their slots, their names and their age."""

import time
from collections.abc import Iterator, Sequence

from sess.base.text import age
from sess.cards.ids import mentions
from sess.ledger.files.index import LEGACY_CARRY, carry_path, named_for, split_name
from sess.ledger.files.parse import CARRY_SLOTS, HANDOVER_SLOTS, Document, slot_text
from sess.ledger.lint.files import LintedFile, Problem
from sess.ledger.lint.targets import last_touched
from sess.ledger.workspace import CARRY_FOLDER

_DAY = 24 * 60 * 60


def _required_slots(document: Document, kind: str) -> Sequence[str]:
    if kind == "handover":
        return HANDOVER_SLOTS
    # A hand-written carry that only points at a card needs no more than the pointer.
    has_own_content = any(slot_text(document.sections, slot) for slot in ("State", "Watch-outs"))
    if not has_own_content and any(mentions(document.body)):
        return ("Anchor", "Next step")
    return CARRY_SLOTS


def missing_slots(file: LintedFile) -> Iterator[Problem]:
    for document, _ in file.stored.documents:
        titled = [section for section in document.sections if section.title]
        line = (titled or document.sections)[0].line
        for slot in _required_slots(document, file.kind):
            if slot_text(document.sections, slot) is None:
                yield Problem(line, f"The slot {slot} is missing. Add a `## {slot}` section.")


def empty_slots(file: LintedFile) -> Iterator[Problem]:
    for document, _ in file.stored.documents:
        for slot in _required_slots(document, file.kind):
            if found := slot_text(document.sections, slot):
                section, text = found
                if not text.strip("-*: \t\n"):
                    yield Problem(section.line, f"The slot {slot} is empty. Fill it in, or write None.")


def session_mismatch(carry: LintedFile) -> Iterator[Problem]:
    for document, keys in carry.stored.documents:
        session = document.header.session if document.header else ""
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
    project = carry.run.project
    for document, keys in carry.stored.documents:
        written_at = document.header.written_at if document.header else None
        idle = time.time() - (written_at or last_touched(project, carry.path))
        if idle > project.settings.lint_stale_days * _DAY:
            message = f"The carry has been idle for {age(idle)}. Take it with `sess resume`, or delete it."
            yield Problem(keys.line_of("updated"), message)


def present(file: LintedFile) -> Iterator[Problem]:
    is_carry = file.kind == "carry" or file.path == LEGACY_CARRY
    if is_carry and not file.folder.endswith(".example"):
        advice = "Finish it with `sess resume` and `sess close`, or discard it with `sess resume --drop`."
        yield Problem(1, f"This carry holds parked work, and none is allowed here. {advice}")
