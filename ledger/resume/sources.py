"""The candidates that one worktree has: in its files, in the state folder, and in ended sessions."""

import html
import os
import re
from collections.abc import Collection, Iterator, Sequence
from typing import cast

from msgspec.structs import replace

from sess.agents import clients
from sess.agents.client import Session
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.base.files import TextFile, fingerprint, inside, read_text
from sess.base.notices import warn
from sess.base.text import one_line
from sess.ledger.files import regions
from sess.ledger.files.header import Header
from sess.ledger.files.index import LEGACY_CARRY, list_carries, list_handovers, named_for, split_name
from sess.ledger.files.parse import carry_stamp, conflict_line, parse_body, parse_document
from sess.ledger.gather import gather
from sess.ledger.handover.layout import beside_conversation
from sess.ledger.handover.snapshots import Snapshot, header_for, load_summaries, recall_whole
from sess.ledger.handover.summary import label_for, summarise
from sess.ledger.past_session import PastSession
from sess.ledger.resume.candidate import Candidate, CandidateKind
from sess.ledger.select_session import subject_of
from sess.ledger.state.session_flags import load_marks
from sess.ledger.summary import Summary
from sess.ledger.workspace import Workspace
from sess.repo.history import last_committed


def short_id_of(header: Header) -> str:
    if header.agent in clients.NAMES:
        return clients.client(header.agent).short_id(header.session)
    return header.session[:8]


def _conflict(path: str, text: str, lines_above: int = 0) -> SessError | None:
    if line := conflict_line(text):
        message = f"{path}:{lines_above + line}: it holds merge conflict markers."
        return SessError(message, "Keep either side, and delete the other.")
    return None


def unread_file(workspace: Workspace, kind: CandidateKind, path: str) -> Candidate:
    """Return a carry or a handover with only what its file name says."""
    if kind == "handover" or path == LEGACY_CARRY:
        return Candidate(workspace, kind, path, path.lower().removesuffix(".md"))
    label, short_id = split_name(path)
    return Candidate(workspace, kind, path, one_line(label), short_id)


def with_text(unread: Candidate, text: str) -> Candidate:
    """Return a carry or a hand-written handover with its content. Raises if that cannot be read."""
    path = unread.path or ""
    if conflict := _conflict(path, text):
        raise conflict
    header, body, sections, summary = parse_document(text, path)
    if not any(re.search(r"\w", "".join(section.lines)) for section in sections):
        raise SessError(f"{path} is empty.", "Delete it.")
    header = header or Header()
    read = unread._replace(header=header, summary=summary, body=body, sections=sections)
    read = read._replace(written=header.written_at or 0, stamp=carry_stamp(path, text))
    if read.kind == "handover":
        return read._replace(stamp=fingerprint(text))
    short_id = short_id_of(header)
    if short_id and named_for(path, short_id):
        label = one_line(os.path.basename(path)[: -len(f"-{short_id}.md")])
        return read._replace(label=label, short_id=short_id)
    if read.short_id:  # Someone took it by renaming it, so its name is more recent than its header.
        return read._replace(header=header._replace(session="", agent=""))
    return read._replace(short_id=short_id)


def _with_passages(edited: Summary, whole: Summary) -> Summary:
    """Return an edited region's summary, with the passages that the region had left to its conversation."""
    words = {item.text: item.words for item in whole.open_items}
    items = [replace(item, words=item.words or words.get(item.text, "")) for item in edited.open_items]
    if edited.next_action == beside_conversation(whole).next_action:
        edited = replace(edited, next_action=whole.next_action)
    return replace(edited, open_items=tuple(items))


def _with_region(unread: Candidate, path: str, file: TextFile, region: regions.Region) -> Candidate:
    header, stamp = region.header, region.stamp
    # A region may begin by closing a code fence that was left open above it.
    body = re.sub(r"\A\s*(?:`{3,}|~{3,})\n", "", region.body)
    if not file.encoding.startswith("utf"):  # A legacy code page stores the characters it lacks by number.
        body = re.sub(r"(?<!\\)&#\d{3,7};", lambda entity: html.unescape(entity[0]), body)
    stamp_as_written, summary = recall_whole(unread.workspace.store, header)
    if stamp != stamp_as_written:
        summary = _with_passages(parse_body(body, header).summary, summary)
    return unread._replace(
        label=header.label or unread.label,
        short_id=short_id_of(header),
        header=header,
        summary=summary,
        body=body,
        stamp=stamp,
        written=header.written_at or 0,
        problem=_conflict(path, region.body, region.line),
    )


def _in_file(unread: Candidate, path: str) -> list[Candidate]:
    """Return a file's regions, or if it has none, the whole file as one candidate."""
    workspace = unread.workspace
    file = read_text(inside(workspace.root, path)) or TextFile()
    if unread.kind == "handover":
        found, damaged = regions.checked_scan(file.raw, path)
        if damaged:
            warn(f"{path}:{damaged[0]}: a sess marker is damaged, so its text is read as hand-written.")
        by_hand = regions.hand_written(file)
        candidates = [_with_region(unread, path, file, region) for region in found]
        if not by_hand.strip():
            return candidates
        if candidates:
            remark = f"\n## Outside this region\n\n{path} also holds text that was written by hand.\n"
            return [candidate._replace(body=candidate.body + remark) for candidate in candidates]
        file = TextFile(by_hand)
    whole = with_text(unread, file.text)
    # A file that names no date is as old as its last commit, or else as its last change.
    written = whole.written or last_committed(workspace.git, path) or os.path.getmtime(workspace.root / path)
    return [whole._replace(written=int(written))]  # Whole seconds, or it would outrank a later handover.


def candidates_in_files(workspace: Workspace) -> Iterator[Candidate]:
    """Yield each carry and handover. One that cannot be read is yielded too, with its `problem`."""
    files = [unread_file(workspace, "carry", path) for path in list_carries(workspace.root)]
    files += [unread_file(workspace, "handover", path) for path in list_handovers(workspace.root)]
    for unread in files:
        try:
            yield from _in_file(unread, unread.path or "")
        except SessError as error:
            yield unread._replace(problem=error)


def from_snapshot(workspace: Workspace, snapshot: Snapshot) -> Candidate:
    header, summary, written = snapshot
    kind = cast("CandidateKind", header.kind)
    candidate = Candidate(workspace, kind, None, header.label, short_id_of(header), header, summary)
    return candidate._replace(stamp=fingerprint(f"{header.session} {written}"), written=written)


def worked_since(session: Session, moment: float) -> bool:
    """Whether the session did more after `moment` than talk and run `sess`. True if `moment` is 0."""
    if not moment:
        return True
    digest = read_digest(session)
    if any(turn.started > moment and turn.calls for turn in digest.turns):
        return True
    if any(turn.started_by > moment and turn.calls for turn in digest.turns[-1:]):
        return True
    return any(touch.at > moment for touches in digest.files.values() for touch in touches)


def _sketch(workspace: Workspace, past: PastSession, saved: Snapshot | None) -> Candidate:
    """Return a candidate with just enough to list it. There may be many, and a whole summary is slow."""
    session, standing = past.session, past.standing
    label = standing.inherited_label or label_for(standing.topic, past.branch)
    # The worktree may have moved on since the session ended, so its head and branch are not the session's.
    header = saved.header if saved else Header("snapshot", session.id, session.agent, label=label)
    summary = Summary(label, standing.topic, cards=header.cards, next_action=standing.next_action)
    sketch = Snapshot(header._replace(branch=past.branch or header.branch), summary, session.updated)
    return from_snapshot(workspace, sketch)._replace(kind="snapshot" if saved else "session", ended=past)


def read_in_full(candidate: Candidate, live: Sequence[Session]) -> Candidate:
    """Return the candidate with the whole summary of its session, if it was only a sketch."""
    if candidate.ended is None:
        return candidate
    situation = gather(candidate.workspace.offline(), subject_of(candidate.ended.session), live)
    summary = summarise(situation)
    header = header_for("snapshot", situation, summary)
    header = header._replace(head=candidate.header.head, branch=candidate.header.branch)
    return candidate._replace(header=header, summary=summary)


def unclosed_sessions(
    workspace: Workspace, live: Sequence[Session], ended: Sequence[PastSession], named: Collection[str]
) -> Iterator[Candidate]:
    """Yield the worktree's sessions that ended with no handover or close after their last work."""

    def let_go_at(agent: str, session_id: str) -> float:
        return load_marks(workspace.store, agent, session_id).last("closed", "parked", "handed_over", "taken")

    saved = {snapshot.header.session: snapshot for snapshot in load_summaries(workspace, "snapshot")}
    for past in ended:
        if past.worktree != workspace.root:
            continue
        session, snapshot = past.session, saved.pop(past.session.id, None)
        is_wanted = snapshot or past.standing.open_work or session.id in named
        if not is_wanted or not worked_since(session, let_go_at(session.agent, session.id)):
            continue
        if snapshot and snapshot.written >= session.updated:
            yield from_snapshot(workspace, snapshot)
        else:
            yield _sketch(workspace, past, snapshot)
    running = {session.id for session in live}
    for session_id, snapshot in saved.items():
        if session_id not in running and not let_go_at(snapshot.header.agent, session_id):
            yield from_snapshot(workspace, snapshot)
