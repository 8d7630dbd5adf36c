"""Taking a candidate: who may, the carry's new name, and what the taker inherits."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from sess.agents import clients
from sess.agents.background import warn_if_possibly_open
from sess.agents.client import Session
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.base.files import fingerprint, inside, locked, read_bytes, read_text, write_atomic
from sess.base.state import Store
from sess.ledger.files.header import find_header, with_values
from sess.ledger.files.index import carry_path, is_own_carry
from sess.ledger.files.parse import carry_stamp
from sess.ledger.handover.snapshots import entrust_offer
from sess.ledger.model import NO_AGENT, Subject
from sess.ledger.resume.candidate import Candidate
from sess.ledger.resume.sources import worked_since
from sess.ledger.select_session import own_subject, subject_of
from sess.ledger.session_place import works_in
from sess.ledger.state.inheritance import Inheritance, Source, load_inheritance, save_inheritance
from sess.ledger.state.notes import CLOSE_KINDS, drop_notes, load_notes
from sess.ledger.state.session_flags import claim_files, load_marks, set_mark
from sess.ledger.summary import Summary, joined
from sess.ledger.workspace import Workspace

_Renamings = dict[Path, tuple[Path, bytes]]  # By a carry's new path, its old path and its new content.


def _inheritance_of(workspace: Workspace, subject: Subject) -> Inheritance:
    session = subject.session
    digest = read_digest(session) if session and works_in(session, workspace.root) else None
    return load_inheritance(workspace.store, subject, digest)


def holder_of(candidate: Candidate, live: Sequence[Session], taker: Subject | None) -> Subject | None:
    """Return the other live session that wrote or took the candidate, and has not let go of it since."""
    for session in live:
        if taker and session.id == taker.id:
            continue
        subject = subject_of(session)
        is_author = candidate.header.session == subject.id
        if not candidate.header.session:
            is_author = candidate.short_id.lower() == subject.short_id.lower()
        if candidate.is_only_on_a_branch and not is_author:
            continue  # Only what is in a worktree can have been taken, and there may be hundreds of branches.
        inheritance = _inheritance_of(candidate.workspace, subject)
        if is_author or any(source.stamp in candidate.stamps for source in inheritance.sources):
            marks = load_marks(candidate.workspace.store, session.agent, session.id)
            let_go = marks.last("closed", "parked", "handed_over")
            if let_go < inheritance.at or worked_since(session, let_go):
                return subject
    return None


def check_free(candidate: Candidate, live: Sequence[Session], taker: Subject | None) -> None:
    if holder := holder_of(candidate, live, taker):
        raise SessError(
            f"{candidate.name} is not free: the live session {holder.name} still works on it.",
            "Run `sess handover` or `sess close` there first, or read it with --peek.",
        )


def _plan_renaming(carry: Candidate, taker: Subject, planned: _Renamings) -> tuple[str, str]:
    """Add to `planned`, and return the carry's new path and stamp. Only its session and agent change."""
    root, old = carry.workspace.root, carry.path or ""
    file = read_text(inside(root, old))
    if file is None or carry_stamp(old, file.text) != carry.stamp:
        raise SessError(f"{old} was taken or changed a moment ago.", "Run `sess resume` again.")
    if is_own_carry(old, taker):
        return old, carry.stamp
    new, number = carry_path(carry.label, taker.short_id), 1
    while root / new in planned or os.path.lexists(root / new):
        number += 1
        new = carry_path(f"{carry.label[:55]}-{number}", taker.short_id)
    raw, block = file.raw, find_header(file.raw)
    if block:
        keys = with_values(block, {"session": taker.id, "agent": taker.agent}, file.newline)
        raw = raw[: block.start] + keys + raw[block.end :]
    contents = {str(root / old): None, str(root / new): fingerprint(file.encode(raw))}
    claim_files(carry.workspace.store, taker.agent, taker.id, contents)
    planned[inside(root, new)] = root / old, file.encode(raw)
    return new, carry_stamp(new, file.text)


def _save_and_rename(store: Store, taker: Subject, inheritance: Inheritance, renamings: _Renamings) -> None:
    """The inheritance is saved first, because a carry that names the taker is never inherited from again."""
    before = load_inheritance(store, taker)
    originals = {old: read_bytes(old) for old, _ in renamings.values()}
    save_inheritance(store, taker, inheritance)
    try:
        for new, (old, content) in renamings.items():
            new.parent.mkdir(exist_ok=True)
            if content != originals[old]:
                write_atomic(old, content)
            old.rename(new)  # Last, since it alone needs no free space.
    except (SessError, OSError):
        with suppress(SessError):
            if all(read_bytes(old) == original for old, original in originals.items()):
                save_inheritance(store, taker, before)
        raise


def _authors_sources(candidate: Candidate) -> list[Source]:
    """Return what the candidate's session had taken. Other work loses its stamp, so it is never replaced."""
    sources = list(candidate.inherited().sources)
    if candidate.predates_last_take():
        authors = {source.session for source in sources if source.stamp == candidate.stamp} - {""}
        for index, source in enumerate(sources):
            is_by_its_author = source.kind != "carry" and source.session in authors
            if source.stamp != candidate.stamp and not is_by_its_author:
                sources[index] = source._replace(stamp="")
    return sources


def _sources(candidate: Candidate, taker: Subject, renamings: _Renamings) -> list[Source]:
    """Return what the candidate's session had inherited and then what it left. Adds to `renamings`."""
    # Deferred items bring none of their session's files with them.
    session = "" if candidate.kind == "deferred" else candidate.header.session
    sources = [] if session in ("", taker.id) else _authors_sources(candidate)
    for version in reversed(candidate.with_older):
        path, stamp = version.path, version.stamp
        if version.kind == "carry":
            path, stamp = _plan_renaming(version, taker, renamings)
        absolute = str(candidate.workspace.root / path) if path else ""
        sources.append(Source(version.kind, absolute, candidate.header.agent, session, stamp))
    return sources


def _merged(earlier: Summary, taken: Summary) -> Summary:
    """Return what a session inherits in all, when it takes more work."""
    texts = {item.text for item in taken.open_items}
    return Summary(
        label=earlier.label or taken.label,
        topic=earlier.topic or taken.topic,
        open_items=joined([item for item in earlier.open_items if item.text not in texts], taken.open_items),
        next_action=taken.next_action or earlier.next_action,
        conversation=earlier.conversation if earlier.conversation.messages else taken.conversation,
        decisions=joined(earlier.decisions, taken.decisions),
        answers=joined(earlier.answers, taken.answers),
        instructions=joined(earlier.instructions, taken.instructions),
        watch_outs=joined(earlier.watch_outs, taken.watch_outs),
        lessons=joined(earlier.lessons, taken.lessons),
        cards=joined(earlier.cards, taken.cards),
    )


def _claim_listed_files(candidate: Candidate, taker: Subject) -> None:
    """With no transcript to say whose they are, uncommitted files pass on if untouched since."""
    workspace, header = candidate.workspace, candidate.header
    if header.agent in clients.NAMES and clients.client(header.agent).find(header.session):
        return
    listed = {file.path for file in candidate.summary.files if file.uncommitted}
    contents: dict[str, str | None] = {}
    for path in (workspace.root / file.path for file in workspace.checkout().dirty if file.path in listed):
        if not os.path.lexists(path):
            contents[str(path)] = None
        elif path.is_file() and path.lstat().st_mtime < candidate.written + 1:
            contents[str(path)] = fingerprint(path.read_bytes())
    claim_files(workspace.store, taker.agent, taker.id, contents)


def _relieve_person(candidate: Candidate, passed_on: Sequence[Source]) -> None:
    """Remove from the person's own ledger what an agent took, or their next close would park it again."""
    store = candidate.workspace.store
    person = own_subject(candidate.workspace)
    held = {source.stamp for source in load_inheritance(store, person).sources if source.stamp}
    holds_their_notes = candidate.header.session == person.id and not candidate.predates_last_take()
    if held and held <= {source.stamp for source in passed_on}:
        save_inheritance(store, person, Inheritance())
    if holds_their_notes:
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
        earlier = _inheritance_of(workspace, taker)
        stamps_taken = {source.stamp for source in earlier.sources}
        is_new = header.session != taker.id and candidate.stamp not in stamps_taken
        renamings: _Renamings = {}
        sources = _sources(candidate, taker, renamings)
        inherited = earlier.summary
        path = sources[-1].path
        if by_prompt:
            sources.append(Source("launch", "", taker.agent, taker.id))
        if is_new:
            label = candidate.label if candidate.short_id else ""
            inherited = _merged(inherited, replace(summary, label=label))
            _claim_listed_files(candidate, taker)
        elif header.session == taker.id:  # It still has its own items, but a `--next` is only in the file.
            inherited = replace(inherited, next_action=summary.next_action)
        head = workspace.checkout().head or ""
        inheritance = Inheritance(time.time(), inherited, joined(earlier.sources, sources), head)
        _save_and_rename(workspace.store, taker, inheritance, renamings)
        for version in candidate.with_older:
            if version.path is None and version.kind in ("handover", "deferred"):
                entrust_offer(workspace, version.header, taker)
        if is_new and header.session and candidate.kind != "deferred":
            set_mark(workspace.store, header.agent, header.session, "taken")
        if is_new and candidate.kind in ("session", "snapshot"):  # Its session never said that it let go.
            warn_if_possibly_open(header.agent, candidate.name)
        if taker.agent != NO_AGENT:
            _relieve_person(candidate, sources)
    return os.path.relpath(path, workspace.root) if path else None
