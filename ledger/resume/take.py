"""Taking a candidate: who may, the carry's new name, and what the taker inherits."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from sess.agents import clients
from sess.agents.client import Session
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.base.files import fingerprint, inside, locked, read_bytes, read_text, write_atomic
from sess.base.state import Store
from sess.cards.model import Card
from sess.cards.plan import next_step
from sess.ledger.files.carry import POINTER, carry_stamp
from sess.ledger.files.header import find_frontmatter, with_values
from sess.ledger.files.index import carry_path, is_own_carry
from sess.ledger.files.parse import LEFT_OUT, parse_body
from sess.ledger.model import NO_AGENT, Subject
from sess.ledger.resume.candidates import Candidate, inherited_by_author, predates_last_take
from sess.ledger.resume.ended import worked_since
from sess.ledger.select_session import own_subject, subject_of, works_in
from sess.ledger.state.inheritance import Inheritance, Source, load_inheritance, save_inheritance
from sess.ledger.state.notes import CLOSE_KINDS, drop_notes, load_notes
from sess.ledger.state.session_flags import claim_files, load_marks, set_mark
from sess.ledger.state.summary import Summary
from sess.ledger.workspace import Workspace

T = TypeVar("T")


def _inheritance_of(workspace: Workspace, subject: Subject) -> Inheritance:
    session = subject.session
    digest = read_digest(session) if session and works_in(session, workspace.root) else None
    return load_inheritance(workspace.store, subject, digest)


def _is_by(candidate: Candidate, subject: Subject) -> bool:
    named = candidate.header.session
    return named == subject.id if named else candidate.short_id.lower() == subject.short_id.lower()


def holder_of(candidate: Candidate, live: Sequence[Session], taker: Subject | None) -> Subject | None:
    """The other live session that wrote or took it, and has not let go since."""
    workspace, stamps = candidate.workspace, {each.stamp for each in candidate.with_older if each.stamp}
    for session in (each for each in live if not taker or each.id != taker.id):
        subject = subject_of(session)
        inheritance = _inheritance_of(workspace, subject)
        if _is_by(candidate, subject) or any(source.stamp in stamps for source in inheritance.sources):
            let_go = load_marks(workspace.store, session.agent, session.id).last(
                "closed", "parked", "handed_over"
            )
            if let_go < inheritance.at or worked_since(session, let_go):
                return subject
    return None


class _Renaming(NamedTuple):
    old: Path
    new: Path
    before: bytes
    after: bytes


def _plan_renaming(carry: Candidate, taker: Subject, planned: list[_Renaming]) -> tuple[str, str]:
    """Its new path and stamp. Only the frontmatter's `session` and `agent` change inside it."""
    root, old = carry.workspace.root, carry.path or ""
    file = read_text(inside(root, old))
    if file is None or carry_stamp(old, file.text) != carry.stamp:
        raise SessError(f"{old} was taken or changed a moment ago.", "Run `sess resume` again.")
    if is_own_carry(old, taker):
        return old, carry.stamp
    labels = (f"{carry.label[:55]}-{number}" if number > 1 else carry.label for number in count(1))
    paths = (carry_path(label, taker.short_id) for label in labels)
    spoken_for = {each.new for each in planned}
    new = next(path for path in paths if root / path not in spoken_for and not os.path.lexists(root / path))
    raw, block = file.raw, find_frontmatter(file.raw)
    if block:
        keys = with_values(block, {"session": taker.id, "agent": taker.agent}, file.newline)
        raw = raw[: block.start] + keys + raw[block.end :]
    contents = {str(root / old): None, str(root / new): fingerprint(file.encode(raw))}
    claim_files(carry.workspace.store, taker.agent, taker.id, contents)
    planned.append(_Renaming(root / old, inside(root, new), file.encode(file.raw), file.encode(raw)))
    return new, carry_stamp(new, file.text)


def _rename(carry: _Renaming) -> None:
    carry.new.parent.mkdir(exist_ok=True)
    if carry.after != carry.before:
        write_atomic(carry.old, carry.after)
    carry.old.rename(carry.new)  # Last, since it alone needs no free space.


def _pass_on(store: Store, taker: Subject, inheritance: Inheritance, carries: Sequence[_Renaming]) -> None:
    """The inheritance comes first: a carry that names the taker is never inherited from again."""
    before = load_inheritance(store, taker)
    save_inheritance(store, taker, inheritance)
    try:
        for carry in carries:
            _rename(carry)
    except (SessError, OSError):
        with suppress(SessError):
            if all(read_bytes(carry.old) == carry.before for carry in carries):
                save_inheritance(store, taker, before)
        raise


def _earlier_sources(candidate: Candidate) -> list[Source]:
    """What its session had taken. Other work loses its stamp, so that the taker never replaces that."""
    sources = inherited_by_author(candidate).sources
    if not predates_last_take(candidate):
        return list(sources)
    authors = {it.session for it in sources if it.stamp == candidate.stamp and it.session}
    return [
        it
        if it.stamp == candidate.stamp or (it.kind != "carry" and it.session in authors)
        else it._replace(stamp="")
        for it in sources
    ]


def _sources(candidate: Candidate, taker: Subject, renamings: list[_Renaming]) -> Iterator[Source]:
    """Oldest first: what its session had inherited, then what it left. Each carry adds to `renamings`."""
    workspace, header = candidate.workspace, candidate.header
    if header.session and header.session != taker.id:
        yield from _earlier_sources(candidate)
    for each in reversed(candidate.with_older):
        is_carry = each.kind == "carry"
        path, stamp = _plan_renaming(each, taker, renamings) if is_carry else (each.path, each.stamp)
        yield Source(
            each.kind, str(workspace.root / path) if path else "", header.agent, header.session, stamp
        )


def _joined(first: Sequence[T], second: Sequence[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys([*first, *second]))


def with_cards(summary: Summary, cards: Sequence[Card]) -> Summary:
    """A carry that points at its cards left its open items and watch-outs in their Progress blocks."""
    summary = summary._replace(cards=_joined(summary.cards, [card.id for card in cards]))
    if not summary.next_action.startswith(POINTER):
        return summary
    for card in cards:
        progress = card.latest("progress")
        held = parse_body(progress.body, None).summary if progress else Summary("", "")
        items = [item._replace(card=item.card or card.id) for item in held.open_items]
        summary = summary._replace(
            open_items=_joined(summary.open_items, items),
            watch_outs=_joined(summary.watch_outs, held.watch_outs),
        )
    return summary._replace(next_action=next(filter(None, map(next_step, cards)), summary.next_action))


def _merged(before: Summary, label: str, summary: Summary) -> Summary:
    known = {item.text for item in summary.open_items}
    return before._replace(
        label=before.label or label,
        topic=before.topic or summary.topic,
        next_action=summary.next_action or before.next_action,
        open_items=_joined(
            [item for item in before.open_items if item.text not in known], summary.open_items
        ),
        decisions=_joined(before.decisions, summary.decisions),
        instructions=_joined(before.instructions, summary.instructions),
        watch_outs=_joined(before.watch_outs, summary.watch_outs),
        lessons=_joined(before.lessons, summary.lessons),
        cards=_joined(before.cards, summary.cards),
    )


def _claim_listed_files(candidate: Candidate, taker: Subject) -> None:
    """With no transcript to say whose they are, uncommitted files pass on if untouched since."""
    workspace, header = candidate.workspace, candidate.header
    if header.agent in clients.NAMES and clients.client(header.agent).find(header.session):
        return
    listed = {file.path for file in candidate.summary.files if file.uncommitted}
    contents: dict[str, str | None] = {}
    for path in (workspace.root / each.path for each in workspace.checkout().dirty if each.path in listed):
        if not os.path.lexists(path):
            contents[str(path)] = None
        elif path.is_file() and path.lstat().st_mtime < candidate.written + 1:
            contents[str(path)] = fingerprint(path.read_bytes())
    claim_files(workspace.store, taker.agent, taker.id, contents)


def _relieve_person(candidate: Candidate, passed_on: Sequence[Source]) -> None:
    """The person's work never ends as a session does, so their next close would park all this again."""
    store, person = candidate.workspace.store, own_subject(candidate.workspace)
    held = {source.stamp for source in load_inheritance(store, person).sources if source.stamp}
    holds_notes = candidate.header.session == person.id and not predates_last_take(candidate)
    if held and held <= {source.stamp for source in passed_on}:
        save_inheritance(store, person, Inheritance())
    if holds_notes and LEFT_OUT not in candidate.body:
        wrote = load_marks(store, person.agent, person.id).last("parked", "handed_over")
        in_file = [
            note.number
            for note in load_notes(store, person)
            if note.at <= min(wrote, candidate.written + 1) and note.kind not in (*CLOSE_KINDS, "relay")
        ]
        drop_notes(store, person, in_file)


def take(candidate: Candidate, summary: Summary, taker: Subject, *, by_prompt: bool = False) -> str | None:
    """Make the work the taker's, and return its path now. With `by_prompt`, the taker's id is a stand-in."""
    workspace, header = candidate.workspace, candidate.header
    with locked(workspace.common_dir):
        if holder := holder_of(candidate, clients.live_sessions(), taker):
            raise SessError(
                f"{candidate.name} is not free: the live session {holder.name} still works on it.",
                "Run `sess handover` or `sess close` there first, or read it with --peek.",
            )
        inheritance = _inheritance_of(workspace, taker)
        is_new = header.session != taker.id and candidate.stamp not in {
            it.stamp for it in inheritance.sources
        }
        renamings: list[_Renaming] = []
        sources = list(_sources(candidate, taker, renamings))
        path = sources[-1].path
        if by_prompt:
            sources.append(Source("launch", "", taker.agent, taker.id))
        if is_new:
            merged = _merged(inheritance.summary, candidate.label if candidate.short_id else "", summary)
            inheritance = inheritance._replace(summary=merged)
            _claim_listed_files(candidate, taker)
        elif header.session == taker.id:  # It still has its own items, but a `--next` is only in the file.
            merged = inheritance.summary._replace(next_action=summary.next_action)
            inheritance = inheritance._replace(summary=merged)
        inheritance = inheritance._replace(at=time.time(), sources=_joined(inheritance.sources, sources))
        _pass_on(workspace.store, taker, inheritance, renamings)
        if is_new and header.session:
            set_mark(workspace.store, header.agent, header.session, "taken")
        if taker.agent != NO_AGENT:
            _relieve_person(candidate, sources)
    return os.path.relpath(path, workspace.root) if path else None
