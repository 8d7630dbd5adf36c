"""The candidates that are in no file of the repository: offers, snapshots and ended sessions."""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from sess.agents.client import Session
from sess.agents.reading import read_digest
from sess.base.files import fingerprint
from sess.ledger.files.header import Header
from sess.ledger.gather import gather
from sess.ledger.handover.offers import open_offers
from sess.ledger.handover.snapshots import Snapshot, header_for, load_snapshots
from sess.ledger.handover.summary import label_for, summarise
from sess.ledger.past_session import PastSession
from sess.ledger.resume.candidate import Candidate, CandidateKind, short_id_of
from sess.ledger.select_session import subject_of
from sess.ledger.state.session_flags import load_marks
from sess.ledger.summary import Summary
from sess.ledger.workspace import Workspace


def worked_since(session: Session, moment: float) -> bool:
    """Whether the session did more after `moment` than talk and run `sess`. True if `moment` is 0."""
    if not moment:
        return True
    digest = read_digest(session)
    if any(turn.started > moment and turn.calls for turn in digest.turns):
        return True
    return any(touch.at > moment for touches in digest.files.values() for touch in touches)


def _candidate(kind: CandidateKind, workspace: Workspace, snapshot: Snapshot) -> Candidate:
    header = snapshot.header
    return Candidate(
        kind,
        workspace,
        None,
        header.label,
        short_id_of(header),
        header,
        snapshot.summary,
        stamp=fingerprint(f"{header.session} {snapshot.written}"),
        written=snapshot.written,
    )


def _let_go_at(workspace: Workspace, agent: str, session_id: str) -> float:
    return load_marks(workspace.store, agent, session_id).last("closed", "parked", "handed_over", "taken")


def _sketch(workspace: Workspace, past: PastSession, saved: Snapshot | None) -> Candidate:
    """Return a candidate with just enough to list it. There may be many, and a whole summary is slow."""
    session, standing = past.session, past.standing
    label = standing.inherited_label or label_for(standing.topic, past.branch)
    # The worktree may have moved on since the session ended, so its head and branch are not the session's.
    header = Header(kind="snapshot", session=session.id, agent=session.agent, label=label, branch=past.branch)
    summary = Summary(label=label, topic=standing.topic, next_action=standing.next_action)
    if saved:
        header = saved.header._replace(branch=past.branch or saved.header.branch)
        summary = replace(summary, cards=saved.summary.cards)
    snapshot = Snapshot(header, summary, session.updated)
    return _candidate("snapshot" if saved else "session", workspace, snapshot)._replace(ended=past)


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
    workspace: Workspace,
    live: Sequence[Session],
    ended: Sequence[PastSession],
    named: Collection[tuple[str, str]],
) -> Iterator[Candidate]:
    """Yield the worktree's sessions that ended with no handover or close after their last work."""
    running = {session.id for session in live}
    saved = {
        snapshot.header.session: snapshot for snapshot in load_snapshots(workspace.store, workspace.root)
    }
    for past in ended:
        if past.worktree != workspace.root:
            continue
        session = past.session
        snapshot = saved.pop(session.id, None)
        if not (snapshot or past.standing.open_work or session.key in named):
            continue
        if not worked_since(session, _let_go_at(workspace, session.agent, session.id)):
            continue
        if snapshot and snapshot.written >= session.updated:
            yield _candidate("snapshot", workspace, snapshot)
        else:
            yield _sketch(workspace, past, snapshot)
    for session_id, snapshot in saved.items():
        if session_id not in running and not _let_go_at(workspace, snapshot.header.agent, session_id):
            yield _candidate("snapshot", workspace, snapshot)


def offered(workspace: Workspace) -> Iterator[Candidate]:
    """Yield the repository's deferred items and private handovers."""
    for offer in open_offers(workspace):
        yield _candidate("deferred" if offer.header.kind == "deferred" else "handover", workspace, offer)
