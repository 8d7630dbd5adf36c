"""What each live session is doing now. `list`, `needs` and every key that is sent rest on this reading."""

import os
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from sess.agents import broker
from sess.agents.client import Live, LiveStatus, Session, WaitingFor
from sess.agents.clients import client, live_sessions
from sess.agents.digest import Digest
from sess.agents.hooks.state import HookState, Key, hook_states
from sess.agents.reading import read_digest
from sess.agents.terminal import Screen, terminal
from sess.base import processes
from sess.base.config import Settings
from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.state import Store
from sess.fleet import tmux
from sess.fleet.activity import Activity, resolve_activity
from sess.fleet.prompts import last_turn
from sess.ledger.select_session import subject_of
from sess.ledger.state.notes import load_notes
from sess.ledger.state.session_flags import load_marks, set_mark
from sess.ledger.workspace import store_for
from sess.repo.checkout import worktree_root
from sess.wording.next_steps import WAIT_MARKER, marked_wait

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
    dismissed_at: float = 0  # A close or a park counts too.
    noted_wait: tuple[float, str] = (0, "")  # The time and the text of its last `sess note waiting`.
    settings: Settings = Settings()  # Those that it was read with.

    @property
    def live(self) -> Live:
        return self.session.live or Live(None, "unknown", 0)

    @property
    def name(self) -> str:
        return subject_of(self.session).name

    @property
    def short_id(self) -> str:
        return subject_of(self.session).short_id

    @property
    def prompted_at(self) -> float:
        return last_turn(self.digest).started

    @property
    def stated_wait(self) -> str | None:
        """What it has said that it waits for, by `WAITING:` or in a note."""
        if self.peer and self.peer.summary.lstrip().startswith(WAIT_MARKER):
            return self.peer.summary.partition(WAIT_MARKER)[2].strip()
        in_reply = marked_wait(self.activity.reply or "")
        noted_at, noted = self.noted_wait
        if in_reply is None and noted_at > self.prompted_at:
            return noted
        return in_reply

    @property
    def dismissed(self) -> bool:
        """Whether it was dismissed or closed since its last turn, prompt or failure began."""
        new_work = [self.prompted_at]
        if self.hook and self.hook.event == "prompted":
            new_work.append(self.hook.at)
        if self.activity.kind in ("asking", "failed"):
            new_work.append(self.activity.since)
        return self.dismissed_at > max(new_work)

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


def dismiss(session: Session) -> None:
    """Count the session as done until its next turn."""
    set_mark(_store_of(session), session.agent, session.id, "dismissed")


def read_states(settings: Settings) -> list[SessionState]:
    """Return the state of every live session. No git command is run."""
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
    partial = [_before_the_screen(session, settings) for session in sessions]
    oldest = time.time() - settings.state_stale_ms / 1000 if settings.state_stale_ms else 0
    hooks = {key: hook for key, hook in hook_states().items() if hook.at >= oldest}
    peers = _peers_by_agent_pid(all_live)
    panes = _find_panes(all_live, hooks)
    # The screens are read last, so that they are the newest source when a key follows.
    captures = tmux.capture([panes[session] for session in sessions if session in panes])
    states = []
    for state in partial:
        pane, hook = panes.get(state.session), hooks.get(state.session.key)
        screen = terminal(state.session.agent).read(captures[pane]) if pane in captures else Screen()
        activity = resolve_activity(state.live, state.digest, hook, screen)
        peer = peers.get(state.live.pid)
        states.append(state._replace(activity=activity, screen=screen, hook=hook, pane=pane, peer=peer))
    return states


def _before_the_screen(session: Session, settings: Settings) -> SessionState:
    """Return a state with only the slow parts read: the transcript, the marks and the notes."""
    store = _store_of(session)
    notes = load_notes(store, subject_of(session))
    try:
        digest = read_digest(session, quiet=True)
    except SessError as error:  # One unreadable transcript must not hide the other sessions.
        warn(str(error))
        digest = Digest()
    return SessionState(
        session,
        digest,
        Activity("unknown", 0, "agent"),
        dismissed_at=load_marks(store, session.agent, session.id).last("dismissed", "closed", "parked"),
        noted_wait=max(((note.at, note.text) for note in notes if note.kind == "waiting"), default=(0, "")),
        settings=settings,
    )


def _store_of(session: Session) -> Store:
    root = worktree_root(session.cwd) if session.cwd else None
    return store_for(root) if root else Store()


def _peers_by_agent_pid(sessions: Sequence[Session]) -> dict[int | None, broker.Peer]:
    """Return the broker's peers, each under the nearest agent process above it."""
    agent_pids = {session.pid for session in sessions}
    peers: dict[int | None, broker.Peer] = {}
    for peer in broker.list_peers():
        for pid in [peer.pid, *processes.ancestors(peer.pid)[:_PEER_DEPTH]]:
            if pid in agent_pids:
                peers[pid] = peer
                break
    return peers


def _find_panes(sessions: Sequence[Session], hooks: Mapping[Key, HookState]) -> dict[Session, tmux.Pane]:
    """Return each session's pane. A session with two possible panes gets none, as do two that share one."""
    list_panes = cache(tmux.list_panes)  # Each server is asked once.
    claims: set[tuple[Session, tmux.Pane]] = set()
    for (agent, pid), possible in _possible_sessions(sessions).items():
        reported = [hooks[session.key].tmux_socket for session in possible if session.key in hooks]
        pane = _pane_of(pid, reported, list_panes)
        if pane:
            shown = terminal(agent).shown_sessions(possible, pid, pane.title)
            claims.update((session, pane) for session in shown)
    counts = Counter(part for claim in claims for part in claim)
    proven = [(session, pane) for session, pane in claims if counts[session] == counts[pane] == 1]
    return {session: pane for session, pane in proven if session.live and session.live.seen}


def _possible_sessions(sessions: Sequence[Session]) -> dict[tuple[str, int], list[Session]]:
    """Return the sessions that each client's process may be showing: its own, or those that have none."""
    taken = {session.pid for session in sessions}
    free_pids = cache(lambda agent: set(terminal(agent).unproven_pids()) - taken)
    by_process: dict[tuple[str, int], list[Session]] = {}
    for session in sessions:
        if session.live and session.live.kind == "interactive":
            for pid in [session.pid] if session.pid else free_pids(session.agent):
                by_process.setdefault((session.agent, pid), []).append(session)
    return by_process


def _pane_of(
    pid: int, reported: Sequence[str], list_panes: Callable[[str], list[tmux.Pane]]
) -> tmux.Pane | None:
    """Return the pane whose process is the agent or its ancestor, if the agent has its foreground.

    A recorded pane id would prove nothing: ids repeat across servers, and variables are inherited.
    """
    sockets = [tmux.socket_in(processes.variables(pid, ["TMUX"]).get("TMUX")), *reported]
    sockets += [tmux.socket_in(os.environ.get("TMUX")), tmux.default_socket()]
    for socket in filter(None, sockets):
        panes = {pane.pid: pane for pane in list_panes(socket)}
        if not panes:
            continue
        for ancestor in [pid, *processes.ancestors(pid)]:
            if ancestor in panes:
                # A suspended agent is not in the foreground, nor is one inside an editor or another agent.
                agent = processes.process(pid)
                is_in_foreground = agent and processes.foreground_group(ancestor) == agent.group
                return panes[ancestor] if is_in_foreground else None
    return None
