"""Sessions that ended with no handover or close after their last work."""

import time
from collections.abc import Iterator, Sequence

from sess.agents import clients
from sess.agents.client import Session
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.base.notices import warn
from sess.ledger.gather import gather
from sess.ledger.handover.snapshots import Snapshot, header_for, load_snapshots
from sess.ledger.handover.summary import summarise
from sess.ledger.select_session import subject_of, works_in
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import Workspace

_DAY = 24 * 60 * 60
_TRANSCRIPTS_READ = 5


def worked_since(session: Session, moment: float) -> bool:
    """Whether it did more after `moment` than talk and run `sess`. True where there is no such moment."""
    if not moment:
        return True
    digest = read_digest(session)
    return any(turn.started > moment and turn.calls for turn in digest.turns) or any(
        touch.at > moment for touches in digest.files.values() for touch in touches
    )


def _let_go_at(workspace: Workspace, agent: str, session_id: str) -> float:
    return load_marks(workspace.store, agent, session_id).last("closed", "parked", "handed_over", "taken")


def _current(
    workspace: Workspace, session: Session, saved: Snapshot | None, live: Sequence[Session]
) -> Snapshot | None:
    """Its snapshot, or its state read afresh where the transcript goes further."""
    if not worked_since(session, _let_go_at(workspace, session.agent, session.id)):
        return None
    if saved and saved.written >= session.updated:
        return saved
    offline = workspace._replace(settings=workspace.settings._replace(offline=True))
    situation = gather(offline, subject_of(session), live)
    if not (saved or situation.ledger.unfinished):
        return None
    summary = summarise(situation)
    then = saved.header if saved else None
    header = header_for("snapshot", situation, summary)._replace(
        head=then.head if then else None, branch=situation.digest.branch or (then.branch if then else None)
    )
    return Snapshot(header, summary, session.updated)


def unclosed_sessions(workspace: Workspace, live: Sequence[Session]) -> Iterator[tuple[Snapshot, bool]]:
    """Each one's last state, and whether a snapshot of it was saved. Without one, it must have open work."""
    running = {session.id for session in live}
    snapshots = load_snapshots(workspace.store, workspace.root)
    saved = {each.header.session: each for each in snapshots if each.header.session not in running}
    recent = clients.stored_sessions(workspace.root, time.time() - _DAY)
    ended = [each for each in recent if each.id not in running and works_in(each, workspace.root)]
    for session in sorted(ended, key=lambda each: each.updated, reverse=True)[:_TRANSCRIPTS_READ]:
        try:
            if snapshot := _current(workspace, session, saved.get(session.id), live):
                yield snapshot, session.id in saved
            saved.pop(session.id, None)
        except SessError as error:
            warn(str(error))
    for snapshot in saved.values():
        if not _let_go_at(workspace, snapshot.header.agent, snapshot.header.session):
            yield snapshot, True
