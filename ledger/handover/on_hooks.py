"""The snapshots and briefings that the hooks ask for. Nothing here writes in the worktree."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sess.agents import clients
from sess.agents.client import Session
from sess.agents.hooks.fields import Fields, text
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.base.state import Store
from sess.base.text import code, listing, one_line
from sess.ledger.files.index import list_carries, split_name
from sess.ledger.files.regions import read_handover
from sess.ledger.gather import Situation, gather
from sess.ledger.handover.due import own_command
from sess.ledger.handover.layout import compaction_briefing
from sess.ledger.handover.snapshots import header_for, save_summary
from sess.ledger.handover.summary import summarise
from sess.ledger.select_session import subject_of
from sess.ledger.state.retention import tidy_state
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import Workspace, open_workspace


def _session(event: Fields, live: Sequence[Session]) -> Session:
    """Return the event's session, with the event's own transcript if that file exists."""
    agent = text(event, "agent")
    session_id = text(event, "session")
    session = next((running for running in live if running.key == (agent, session_id)), None)
    unknown = Session(agent, session_id, "", None, None, 0)
    transcript = Path(text(event, "transcript"))
    if not transcript.is_file():
        return session or next(iter(clients.client(agent).find(session_id)), unknown)
    session = session or clients.client(agent).from_transcript(transcript) or unknown
    return session._replace(id=session_id, transcript=transcript)


def _workspace(event: Fields, home: Path | None = None) -> Workspace:
    """Open the session's `home` if possible, since the event's folder follows every `cd` of the agent."""
    folder = Path(text(event, "cwd"))
    try:
        workspace = open_workspace(home or folder, offline=True)
    except SessError:
        workspace = open_workspace(folder, offline=True)
    with suppress(SessError):
        Store().writable()
        return workspace
    return workspace._replace(store=Store())  # The store's fallback folder would appear in the worktree.


def _situation(event: Fields) -> Situation | None:
    live = clients.live_sessions()
    session = _session(event, live)
    if not read_digest(session).turns:
        return None
    return gather(_workspace(event, session.cwd), subject_of(session), live)


def take_snapshot(event: Fields) -> None:
    """Save the session's state, before a compaction or at its end, unless it has been closed."""
    try:
        if situation := _situation(event):
            marks = load_marks(situation.workspace.store, situation.subject.agent, situation.subject.id)
            if marks.last("closed", "parked") <= situation.digest.turns[-1].started:
                summary = summarise(situation)
                save_summary(situation.workspace, header_for("snapshot", situation, summary), summary)
    finally:
        tidy_state()


def _mention(root: Path) -> str:
    """Return the names of the work that waits. Its content may be a stranger's, so none is given."""
    labels = []
    with suppress(SessError):
        _, regions = read_handover(root)
        labels += [("handover", region.header.label or "work") for region in regions]
    labels += [("carry", split_name(path)[0]) for path in list_carries(root)]
    if not labels:
        return ""
    waiting = listing([f"{kind} {code(one_line(label, 40))}" for kind, label in labels])
    return (
        f"Work from an earlier session waits in this repository: {waiting}.\n"
        f"If the user wants to continue it, run {own_command('resume')}; otherwise leave it alone."
    )


def context_for(event: Fields, owed: str) -> str:
    """Return the text that is `owed` to the agent: a mention of waiting work, or a briefing."""
    if owed == "mention":
        return _mention(_workspace(event).root)
    situation = _situation(event)
    was_announced = owed == "briefing"
    if situation is None or not (was_announced or situation.digest.compactions):
        return ""
    summary = summarise(situation)
    header = header_for("snapshot", situation, summary)
    if not was_announced:  # No event came before this compaction either.
        with suppress(SessError):
            save_summary(situation.workspace, header, summary)
    return compaction_briefing(header, summary)
