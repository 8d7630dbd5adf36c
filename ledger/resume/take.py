"""Taking a candidate: who may, the carry's new name, and what the taker inherits."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from sess.agents import clients
from sess.agents.client import Session
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.base.files import fingerprint, inside, locked, read_bytes, read_text, write_atomic
from sess.base.state import Store
from sess.ledger.files.header import find_header, with_values
from sess.ledger.files.index import carry_path, is_own_carry
from sess.ledger.files.read_lists import LEFT_OUT
from sess.ledger.handover.carry import carry_stamp
from sess.ledger.handover.offers import record_taker
from sess.ledger.model import NO_AGENT, Subject
from sess.ledger.resume.candidate import Candidate
from sess.ledger.resume.candidates import inherited_by_author, predates_last_take
from sess.ledger.resume.from_state import worked_since
from sess.ledger.select_session import own_subject, subject_of
from sess.ledger.session_place import works_in
from sess.ledger.state.inheritance import Inheritance, Source, load_inheritance, save_inheritance
from sess.ledger.state.notes import CLOSE_KINDS, drop_notes, load_notes
from sess.ledger.state.session_flags import claim_files, load_marks, set_mark
from sess.ledger.summary import Summary, joined
from sess.ledger.workspace import Workspace


class _Renaming(NamedTuple):
    old: Path
    new: Path
    before: bytes
    after: bytes


def _inheritance_of(workspace: Workspace, subject: Subject) -> Inheritance:
    session = subject.session
    digest = read_digest(session) if session and works_in(session, workspace.root) else None
    return load_inheritance(workspace.store, subject, digest)


def _is_by(candidate: Candidate, subject: Subject) -> bool:
    if candidate.header.session:
        return candidate.header.session == subject.id
    return candidate.short_id.lower() == subject.short_id.lower()


def holder_of(candidate: Candidate, live: Sequence[Session], taker: Subject | None) -> Subject | None:
    """Return the other live session that wrote or took the candidate, and has not let go of it since."""
    workspace = candidate.workspace
    stamps = {version.stamp for version in candidate.with_older if version.stamp}
    for session in live:
        if taker and session.id == taker.id:
            continue
        subject = subject_of(session)
        if candidate.tip and not candidate.older and not _is_by(candidate, subject):
            continue  # Only what is in a worktree can be taken, and there may be hundreds of branches.
        inheritance = _inheritance_of(workspace, subject)
        has_taken_it = any(source.stamp in stamps for source in inheritance.sources)
        if has_taken_it or _is_by(candidate, subject):
            marks = load_marks(workspace.store, session.agent, session.id)
            let_go = marks.last("closed", "parked", "handed_over")
            if let_go < inheritance.at or worked_since(session, let_go):
                return subject
    return None


def check_free(candidate: Candidate, live: Sequence[Session], taker: Subject | None) -> None:
    holder = holder_of(candidate, live, taker)
    if holder:
        raise SessError(
            f"{candidate.name} is not free: the live session {holder.name} still works on it.",
            "Run `sess handover` or `sess close` there first, or read it with --peek.",
        )


def _free_carry_path(root: Path, label: str, taker: Subject, planned: Sequence[_Renaming]) -> str:
    reserved = {renaming.new for renaming in planned}
    path, number = carry_path(label, taker.short_id), 1
    while root / path in reserved or os.path.lexists(root / path):
        number += 1
        path = carry_path(f"{label[:55]}-{number}", taker.short_id)
    return path


def _plan_renaming(carry: Candidate, taker: Subject, planned: list[_Renaming]) -> tuple[str, str]:
    """Add to `planned`, and return the carry's new path and stamp. Only its session and agent change."""
    root, old = carry.workspace.root, carry.path or ""
    file = read_text(inside(root, old))
    if file is None or carry_stamp(old, file.text) != carry.stamp:
        raise SessError(f"{old} was taken or changed a moment ago.", "Run `sess resume` again.")
    if is_own_carry(old, taker):
        return old, carry.stamp
    new = _free_carry_path(root, carry.label, taker, planned)
    raw, block = file.raw, find_header(file.raw)
    if block:
        keys = with_values(block, {"session": taker.id, "agent": taker.agent}, file.newline)
        raw = raw[: block.start] + keys + raw[block.end :]
    contents = {str(root / old): None, str(root / new): fingerprint(file.encode(raw))}
    claim_files(carry.workspace.store, taker.agent, taker.id, contents)
    planned.append(_Renaming(root / old, inside(root, new), file.encode(file.raw), file.encode(raw)))
    return new, carry_stamp(new, file.text)


def _save_and_rename(
    store: Store, taker: Subject, inheritance: Inheritance, renamings: Sequence[_Renaming]
) -> None:
    """The inheritance is saved first, because a carry that names the taker is never inherited from again."""
    before = load_inheritance(store, taker)
    save_inheritance(store, taker, inheritance)
    try:
        for renaming in renamings:
            renaming.new.parent.mkdir(exist_ok=True)
            if renaming.after != renaming.before:
                write_atomic(renaming.old, renaming.after)
            renaming.old.rename(renaming.new)  # Last, since it alone needs no free space.
    except (SessError, OSError):
        with suppress(SessError):
            if all(read_bytes(renaming.old) == renaming.before for renaming in renamings):
                save_inheritance(store, taker, before)
        raise


def _authors_sources(candidate: Candidate) -> list[Source]:
    """Return what the candidate's session had taken. Other work loses its stamp, so it is never replaced."""
    sources = inherited_by_author(candidate).sources
    if not predates_last_take(candidate):
        return list(sources)
    authors = {source.session for source in sources if source.stamp == candidate.stamp and source.session}
    kept = []
    for source in sources:
        is_this_work = source.stamp == candidate.stamp or (
            source.kind != "carry" and source.session in authors
        )
        kept.append(source if is_this_work else source._replace(stamp=""))
    return kept


def _sources(candidate: Candidate, taker: Subject) -> tuple[list[Source], list[_Renaming]]:
    """Return what the candidate's session had inherited and then what it left, and the carries to rename."""
    header = candidate.header
    sources: list[Source] = []
    renamings: list[_Renaming] = []
    if header.session not in ("", taker.id) and candidate.kind != "deferred":
        sources += _authors_sources(candidate)
    for version in reversed(candidate.with_older):
        path, stamp = version.path, version.stamp
        if version.kind == "carry":
            path, stamp = _plan_renaming(version, taker, renamings)
        absolute = str(candidate.workspace.root / path) if path else ""
        # Deferred items bring none of their session's files with them.
        session = "" if version.kind == "deferred" else header.session
        sources.append(Source(version.kind, absolute, header.agent, session, stamp))
    return sources, renamings


def _merged(earlier: Summary, taken: Summary) -> Summary:
    """Return what a session inherits in all, when it takes more work."""
    texts = {item.text for item in taken.open_items}
    return Summary(
        label=earlier.label or taken.label,
        topic=earlier.topic or taken.topic,
        open_items=joined([item for item in earlier.open_items if item.text not in texts], taken.open_items),
        decisions=joined(earlier.decisions, taken.decisions),
        answers=joined(earlier.answers, taken.answers),
        instructions=joined(earlier.instructions, taken.instructions),
        watch_outs=joined(earlier.watch_outs, taken.watch_outs),
        lessons=joined(earlier.lessons, taken.lessons),
        cards=joined(earlier.cards, taken.cards),
        next_action=taken.next_action or earlier.next_action,
        conversation=earlier.conversation if earlier.conversation.messages else taken.conversation,
    )


def _claim_listed_files(candidate: Candidate, taker: Subject) -> None:
    """With no transcript to say whose they are, uncommitted files pass on if untouched since."""
    workspace, header = candidate.workspace, candidate.header
    if header.agent in clients.NAMES and clients.client(header.agent).find(header.session):
        return
    listed = {file.path for file in candidate.summary.files if file.uncommitted}
    dirty = {file.path for file in workspace.checkout().dirty}
    contents: dict[str, str | None] = {}
    for name in listed & dirty:
        path = workspace.root / name
        if not os.path.lexists(path):
            contents[str(path)] = None
        elif path.is_file() and path.lstat().st_mtime < candidate.written + 1:
            contents[str(path)] = fingerprint(path.read_bytes())
    claim_files(workspace.store, taker.agent, taker.id, contents)


def _relieve_person(candidate: Candidate, passed_on: Sequence[Source]) -> None:
    """Remove from the person's own ledger what an agent took, or their next close would park it again."""
    store, person = candidate.workspace.store, own_subject(candidate.workspace)
    held = {source.stamp for source in load_inheritance(store, person).sources if source.stamp}
    holds_their_notes = candidate.header.session == person.id and not predates_last_take(candidate)
    if held and held <= {source.stamp for source in passed_on}:
        save_inheritance(store, person, Inheritance())
    if holds_their_notes and LEFT_OUT not in candidate.body:
        marks = load_marks(store, person.agent, person.id)
        written = min(marks.last("parked", "handed_over"), candidate.written + 1)
        notes = [note for note in load_notes(store, person) if note.kind not in (*CLOSE_KINDS, "relay")]
        drop_notes(store, person, [note.number for note in notes if note.at <= written])


def take(candidate: Candidate, summary: Summary, taker: Subject, *, by_prompt: bool = False) -> str | None:
    """Make the work the taker's, and return its path now.

    With `by_prompt`, the taker is a session about to be launched, and its client will give it another id.
    """
    workspace, header = candidate.workspace, candidate.header
    with locked(workspace.common_dir):
        check_free(candidate, clients.live_sessions(), taker)
        _, inherited, earlier_sources = _inheritance_of(workspace, taker)
        is_own = header.session == taker.id
        is_new = not is_own and candidate.stamp not in {source.stamp for source in earlier_sources}
        sources, renamings = _sources(candidate, taker)
        path = sources[-1].path
        if by_prompt:
            sources.append(Source("launch", "", taker.agent, taker.id))
        if is_new:
            inherited = _merged(
                inherited, replace(summary, label=candidate.label if candidate.short_id else "")
            )
            _claim_listed_files(candidate, taker)
        elif is_own:  # It still has its own items, but a `--next` is only in the file.
            inherited = replace(inherited, next_action=summary.next_action)
        inheritance = Inheritance(time.time(), inherited, joined(earlier_sources, sources))
        _save_and_rename(workspace.store, taker, inheritance, renamings)
        for version in candidate.with_older:
            if version.is_offer:
                record_taker(workspace, version.header, taker)
        if is_new and header.session and candidate.kind != "deferred":
            set_mark(workspace.store, header.agent, header.session, "taken")
        if taker.agent != NO_AGENT:
            _relieve_person(candidate, sources)
    return os.path.relpath(path, workspace.root) if path else None
