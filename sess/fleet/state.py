"""What each live session is doing now. `list`, `needs` and every key sent rest on this reading."""

import re
import time
from collections.abc import Mapping, Sequence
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
from sess.fleet.evidence import Verdict, weigh
from sess.fleet.panes import find_panes
from sess.ledger.select_session import subject_of
from sess.ledger.state.notes import load_notes
from sess.ledger.state.session_flags import load_marks, set_mark
from sess.ledger.workspace import store_for
from sess.repo.checkout import worktree_root

WAIT_MARKER = "WAITING:"
_MARKED_LINE = rf"(?m)^[ *_>-]{{0,8}}{WAIT_MARKER}[*_]{{0,2}}(.*)"
_UNREPORTED = Live(None, "unknown", 0)
_STATUSES: dict[str, LiveStatus] = {"asking": "waiting", "working": "busy", "failed": "idle", "idle": "idle"}
_WAITS_FOR: dict[str, WaitingFor] = {"question": "input needed", "dialog": "dialog open"}
_PEER_DEPTH = 3  # A peer is the agent's child, or runs under a launcher or two.


class SessionState(NamedTuple):
    session: Session
    digest: Digest
    verdict: Verdict
    screen: Screen = Screen()
    hook: HookState | None = None
    pane: tmux.Pane | None = None  # Only one that is proven to be this session's.
    peer: broker.Peer | None = None
    waiting: str | None = None  # What it has said that it waits for.
    dismissed: bool = False  # Dismissed or closed, and nothing has happened since.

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
        merged = _STATUSES.get(self.verdict.activity, "unknown")
        return "shell" if (merged, self.live.status) == ("idle", "shell") else merged

    @property
    def waiting_for(self) -> WaitingFor | None:
        prompt = self.verdict.prompt
        return _WAITS_FOR.get(prompt.kind, "permission prompt") if prompt else None

    @property
    def is_blocked(self) -> bool:
        """Whether a key would go to a prompt."""
        return bool(self.verdict.prompt and self.verdict.prompt.blocking)


def fleet_settings(folder: Path, *, offline: bool = False) -> Settings:
    """Settings for a command that works outside a repository too."""
    return load_settings(worktree_root(folder), offline=offline)


def _store_of(session: Session) -> Store:
    root = worktree_root(session.cwd) if session.cwd else None
    return store_for(root) if root else Store()


def dismiss(session: Session) -> None:
    set_mark(_store_of(session), session.agent, session.id, "dismissed")


def read_states(settings: Settings, sessions: Sequence[Session] | None = None) -> list[SessionState]:
    """One for each session, of all the live ones unless others are given. It runs no git."""
    everyone = live_sessions() if sessions is None else sessions
    return _read(everyone, everyone, settings) if everyone else []


def read_again(session: Session, settings: Settings) -> SessionState:
    everyone = client(session.agent).live_sessions()
    same = [each for each in everyone if each.id == session.id]
    if not same:
        raise SessError(f"{subject_of(session).name} is not running.", "`sess list` shows the live sessions.")
    return _read(same, everyone, settings)[0]


def _read(sessions: Sequence[Session], everyone: Sequence[Session], settings: Settings) -> list[SessionState]:
    """Panes and peers are matched against `everyone`, since another session may have the better claim."""
    digests = list(map(_digest_of, sessions))
    hooks = _trusted_hooks(settings)
    peers = _peers_by_agent(everyone)
    marked = list(map(_marks_of, sessions))
    panes = find_panes(everyone, hooks)
    # The screens come last, so that they are the newest evidence when a key follows.
    captures = tmux.capture([panes[session] for session in sessions if session in panes])
    states = []
    for session, digest, (let_go, noted) in zip(sessions, digests, marked, strict=True):
        live, pane, hook = session.live or _UNREPORTED, panes.get(session), hooks.get(session.key)
        screen = terminal(session.agent).read(captures[pane]) if pane in captures else Screen()
        verdict = weigh(live, digest, hook, screen)
        state = SessionState(session, digest, verdict, screen, hook, pane, peers.get(live.pid))
        states.append(state._replace(waiting=_waiting(state, noted), dismissed=let_go > _last_stirred(state)))
    return states


def _digest_of(session: Session) -> Digest:
    """One unreadable transcript must not hide the other sessions."""
    try:
        return read_digest(session, quiet=True)
    except SessError as error:
        warn(str(error))
        return Digest()


def _trusted_hooks(settings: Settings) -> dict[tuple[str, str], HookState]:
    oldest = time.time() - settings.state_stale_ms / 1000 if settings.state_stale_ms else 0
    return {key: state for key, state in hook_states().items() if state.at >= oldest}


def _peers_by_agent(sessions: Sequence[Session]) -> Mapping[int | None, broker.Peer]:
    """Each peer belongs to the nearest agent above it."""
    agents = {session.live.pid for session in sessions if session.live}
    found: dict[int | None, broker.Peer] = {}
    for peer in broker.list_peers():
        lineage = [peer.pid, *processes.ancestors(peer.pid)[:_PEER_DEPTH]]
        if owner := next((pid for pid in lineage if pid in agents), None):
            found[owner] = peer
    return found


def _marks_of(session: Session) -> tuple[float, tuple[float, str]]:
    """When it was last dismissed or closed, and its last `waiting` note with the time."""
    store = _store_of(session)
    let_go = load_marks(store, session.agent, session.id).last("dismissed", "closed", "parked")
    notes = [
        (note.at, note.text) for note in load_notes(store, subject_of(session)) if note.kind == "waiting"
    ]
    return let_go, max(notes, default=(0, ""))


def _turn_began(state: SessionState) -> float:
    return max((turn.started for turn in state.digest.turns[-1:]), default=0)


def _last_stirred(state: SessionState) -> float:
    """The reply to a close does not undo it, but a prompt or a failure later in that turn does."""
    is_stuck = state.verdict.activity in ("asking", "failed")
    prompted = state.hook.at if state.hook and state.hook.event == "prompted" else 0
    return max(_turn_began(state), prompted, state.verdict.since if is_stuck else 0)


def _waiting(state: SessionState, noted: tuple[float, str]) -> str | None:
    if state.peer and state.peer.summary.lstrip().startswith(WAIT_MARKER):
        return state.peer.summary.partition(WAIT_MARKER)[2].strip()
    reply = state.verdict.reply or ""
    if WAIT_MARKER in reply and (marked := re.findall(_MARKED_LINE, reply)):
        return str(marked[-1]).strip(" *_")
    return noted[1] if noted[0] > _turn_began(state) else None
