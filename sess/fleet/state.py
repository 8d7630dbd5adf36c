"""What each live session is doing now. `list`, `needs` and every key that is sent rest on this reading."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sess.agents import broker
from sess.agents.client import Live, LiveStatus, Session, WaitingFor
from sess.agents.clients import client, live_sessions
from sess.agents.digest import Digest
from sess.agents.hooks.state import HookState, hook_states
from sess.agents.reading import read_digest
from sess.agents.terminal import Screen, terminal
from sess.base import processes
from sess.base.config import Settings, load_settings
from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.state import Store
from sess.fleet import tmux
from sess.fleet.activity import Activity, resolve_activity
from sess.fleet.panes import find_panes
from sess.ledger.select_session import subject_of
from sess.ledger.state.notes import load_notes
from sess.ledger.state.session_flags import load_marks, set_mark
from sess.ledger.workspace import store_for
from sess.repo.checkout import worktree_root
from sess.wording.next_steps import WAIT_MARKER, marked_wait

_UNREPORTED = Live(None, "unknown", 0)
_STATUSES: dict[str, LiveStatus] = {"asking": "waiting", "working": "busy", "failed": "idle", "idle": "idle"}
_WAITS_FOR: dict[str, WaitingFor] = {"question": "input needed", "dialog": "dialog open"}
_PEER_DEPTH = 3  # A peer is the agent's child, or runs under a launcher or two.


class SessionState(NamedTuple):
    session: Session
    digest: Digest
    activity: Activity
    screen: Screen = Screen()
    hook: HookState | None = None
    pane: tmux.Pane | None = None  # Only one that is proven to be this session's.
    peer: broker.Peer | None = None
    stated_wait: str | None = None  # What it has said that it waits for, by `WAITING:` or in a note.
    dismissed: bool = False  # It was dismissed or closed, and nothing has happened since.

    @property
    def live(self) -> Live:
        return self.session.live or _UNREPORTED

    @property
    def name(self) -> str:
        return subject_of(self.session).name

    @property
    def short_id(self) -> str:
        return subject_of(self.session).short_id

    @property
    def status(self) -> LiveStatus:
        status = _STATUSES.get(self.activity.kind, "unknown")
        if status == "idle" and self.live.status == "shell":
            return "shell"
        return status

    @property
    def waiting_for(self) -> WaitingFor | None:
        if self.activity.prompt is None:
            return None
        return _WAITS_FOR.get(self.activity.prompt.kind, "permission prompt")


class _StoredState(NamedTuple):
    """What `sess` itself has stored about a session."""

    dismissed_at: float  # A close or a park counts too.
    wait_noted_at: float
    noted_wait: str


def fleet_settings(folder: Path, *, offline: bool = False) -> Settings:
    """Return the settings for a command that also works outside a repository."""
    return load_settings(worktree_root(folder), offline=offline)


def dismiss(session: Session) -> None:
    """Count the session as done until its next turn."""
    set_mark(_store_of(session), session.agent, session.id, "dismissed")


def read_states(settings: Settings, sessions: Sequence[Session] | None = None) -> list[SessionState]:
    """Return the state of each given session, or of every live one. No git command is run."""
    if sessions is None:
        sessions = live_sessions()
    return _read(sessions, sessions, settings) if sessions else []


def read_again(session: Session, settings: Settings) -> SessionState:
    """Return the present state of one session. Raise `SessError` if it has ended."""
    all_live = client(session.agent).live_sessions()
    for current in all_live:
        if current.id == session.id:
            return _read([current], all_live, settings)[0]
    raise SessError(f"{subject_of(session).name} is not running.", "`sess list` shows the live sessions.")


def _read(sessions: Sequence[Session], all_live: Sequence[Session], settings: Settings) -> list[SessionState]:
    """Panes and peers are matched against `all_live`, since another session may have the better claim."""
    digests = {session: _digest_of(session) for session in sessions}
    stored = {session: _stored_state(session) for session in sessions}
    hooks = _fresh_hooks(settings)
    peers = _peers_by_agent_pid(all_live)
    panes = find_panes(all_live, hooks)
    # The screens are read last, so that they are the newest source when a key follows.
    captures = tmux.capture([panes[session] for session in sessions if session in panes])
    states = []
    for session in sessions:
        live, pane, hook = session.live or _UNREPORTED, panes.get(session), hooks.get(session.key)
        screen = terminal(session.agent).read(captures[pane]) if pane in captures else Screen()
        activity = resolve_activity(live, digests[session], hook, screen)
        state = SessionState(session, digests[session], activity, screen, hook, pane, peers.get(live.pid))
        dismissed = stored[session].dismissed_at > _last_new_work(state)
        states.append(state._replace(stated_wait=_stated_wait(state, stored[session]), dismissed=dismissed))
    return states


def _digest_of(session: Session) -> Digest:
    try:
        return read_digest(session, quiet=True)
    except SessError as error:  # One unreadable transcript must not hide the other sessions.
        warn(str(error))
        return Digest()


def _store_of(session: Session) -> Store:
    root = worktree_root(session.cwd) if session.cwd else None
    return store_for(root) if root else Store()


def _stored_state(session: Session) -> _StoredState:
    store = _store_of(session)
    dismissed_at = load_marks(store, session.agent, session.id).last("dismissed", "closed", "parked")
    waits = [
        (note.at, note.text) for note in load_notes(store, subject_of(session)) if note.kind == "waiting"
    ]
    return _StoredState(dismissed_at, *max(waits, default=(0, "")))


def _fresh_hooks(settings: Settings) -> dict[tuple[str, str], HookState]:
    oldest = time.time() - settings.state_stale_ms / 1000 if settings.state_stale_ms else 0
    return {key: hook for key, hook in hook_states().items() if hook.at >= oldest}


def _peers_by_agent_pid(sessions: Sequence[Session]) -> dict[int | None, broker.Peer]:
    """Return the broker's peers, each under the nearest agent process above it."""
    agent_pids = {session.live.pid for session in sessions if session.live}
    peers: dict[int | None, broker.Peer] = {}
    for peer in broker.list_peers():
        for pid in [peer.pid, *processes.ancestors(peer.pid)[:_PEER_DEPTH]]:
            if pid in agent_pids:
                peers[pid] = peer
                break
    return peers


def _last_prompt_at(state: SessionState) -> float:
    return state.digest.turns[-1].started if state.digest.turns else 0


def _last_new_work(state: SessionState) -> float:
    """Return when a turn, a prompt or a failure last began. The reply after a close does not count."""
    times = [_last_prompt_at(state)]
    if state.hook and state.hook.event == "prompted":
        times.append(state.hook.at)
    if state.activity.kind in ("asking", "failed"):
        times.append(state.activity.since)
    return max(times)


def _stated_wait(state: SessionState, stored: _StoredState) -> str | None:
    if state.peer and state.peer.summary.lstrip().startswith(WAIT_MARKER):
        return state.peer.summary.partition(WAIT_MARKER)[2].strip()
    in_reply = marked_wait(state.activity.reply or "")
    if in_reply is not None:
        return in_reply
    return stored.noted_wait if stored.wait_noted_at > _last_prompt_at(state) else None
