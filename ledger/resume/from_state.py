"""The candidates that are in no file of the repository: offers, snapshots and sessions that just ended."""

import time
from collections.abc import Iterator, Sequence

from sess.agents import clients
from sess.agents.client import Session
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.base.files import fingerprint
from sess.base.notices import warn
from sess.ledger.gather import gather
from sess.ledger.handover.offers import open_offers
from sess.ledger.handover.snapshots import Snapshot, header_for, load_snapshots
from sess.ledger.handover.summary import summarise
from sess.ledger.resume.candidate import Candidate, CandidateKind, short_id_of
from sess.ledger.select_session import subject_of, works_in
from sess.ledger.situation import Situation
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import Workspace

_DAY = 24 * 60 * 60


def worked_since(session: Session, moment: float) -> bool:
    """Whether the session did more after `moment` than talk and run `sess`. True if `moment` is 0."""
    if not moment:
        return True
    digest = read_digest(session)
    if any(turn.started > moment and turn.calls for turn in digest.turns):
        return True
    return any(touch.at > moment for touches in digest.files.values() for touch in touches)


def gather_offline(workspace: Workspace, session: Session, live: Sequence[Session]) -> Situation:
    """Return a session's situation without asking GitHub."""
    offline = workspace._replace(settings=workspace.settings._replace(offline=True))
    return gather(offline, subject_of(session), live)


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


def _last_state(
    workspace: Workspace, session: Session, saved: Snapshot | None, live: Sequence[Session]
) -> Snapshot | None:
    """Return the saved snapshot, or a fresh one if the transcript goes further. None if nothing is left."""
    if not worked_since(session, _let_go_at(workspace, session.agent, session.id)):
        return None
    if saved and saved.written >= session.updated:
        return saved
    situation = gather_offline(workspace, session, live)
    if not saved and not situation.ledger.unfinished:
        return None
    summary = summarise(situation)
    # The worktree may have moved on since the session ended.
    head, branch = (saved.header.head, saved.header.branch) if saved else (None, None)
    header = header_for("snapshot", situation, summary)
    return Snapshot(
        header._replace(head=head, branch=situation.digest.branch or branch), summary, session.updated
    )


def unclosed_sessions(workspace: Workspace, live: Sequence[Session]) -> Iterator[Candidate]:
    """Yield the sessions that ended with no handover or close after their last work."""
    running = {session.id for session in live}
    saved = {
        snapshot.header.session: snapshot for snapshot in load_snapshots(workspace.store, workspace.root)
    }
    for session in clients.stored_sessions(workspace.root, time.time() - _DAY):
        if session.id in running or not works_in(session, workspace.root):
            continue
        try:
            state = _last_state(workspace, session, saved.get(session.id), live)
        except SessError as error:
            warn(str(error))
            continue
        was_saved = saved.pop(session.id, None)
        if state:
            yield _candidate("snapshot" if was_saved else "session", workspace, state)
    for session_id, snapshot in saved.items():
        if session_id not in running and not _let_go_at(workspace, snapshot.header.agent, session_id):
            yield _candidate("snapshot", workspace, snapshot)


def offered(workspace: Workspace) -> Iterator[Candidate]:
    """Yield the repository's deferred items and private handovers."""
    for offer in open_offers(workspace):
        yield _candidate("deferred" if offer.header.kind == "deferred" else "handover", workspace, offer)
