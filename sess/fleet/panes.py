"""Proving which tmux pane is which session's.

A recorded pane id proves nothing: ids repeat across servers, and variables are inherited. A pane is an
agent's when the pane's process is the agent or its ancestor, and the agent has the terminal's foreground.
"""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from sess.agents.client import Session
from sess.agents.hooks.state import HookState
from sess.agents.terminal import terminal
from sess.base import processes
from sess.fleet import tmux


def find_panes(
    sessions: Sequence[Session], hooks: Mapping[tuple[str, str], HookState]
) -> dict[Session, tmux.Pane]:
    """Return each session's pane. A session with two possible panes gets none, as do two that share one."""
    list_panes = cache(tmux.list_panes)  # Each server is asked once.
    found = {}
    for session in sessions:
        if not session.live or not session.live.seen or session.live.kind != "interactive":
            continue
        client = terminal(session.agent)
        possible = set()
        for pid in client.candidate_pids(session):
            pane = _pane_of(pid, _sockets(pid, hooks.get(session.key)), list_panes)
            if pane and (client.shows_session is None or client.shows_session(session, pid, pane.title)):
                possible.add(pane)
        if len(possible) == 1:
            found[session] = possible.pop()
    claims = Counter(found.values())
    return {session: pane for session, pane in found.items() if claims[pane] == 1}


def _sockets(pid: int, hook: HookState | None) -> list[str]:
    """Return the servers that the process or its hook events name, or else the usual ones."""
    sockets = [tmux.socket_in(processes.variables(pid, ["TMUX"]).get("TMUX"))]
    if hook:
        sockets.append(hook.tmux_socket)
    if not any(sockets):
        sockets = [tmux.socket_in(os.environ.get("TMUX")), tmux.default_socket()]
    return [socket for socket in sockets if socket]


def _pane_of(pid: int, sockets: list[str], list_panes: Callable[[str], list[tmux.Pane]]) -> tmux.Pane | None:
    for socket in sockets:
        panes = {pane.pid: pane for pane in list_panes(socket)}
        if not panes:
            continue
        for ancestor in [pid, *processes.ancestors(pid)]:
            if ancestor in panes:
                return panes[ancestor] if _is_in_foreground(pid, panes[ancestor]) else None
    return None


def _is_in_foreground(pid: int, pane: tmux.Pane) -> bool:
    """Return False for a suspended agent, and for one inside an editor or another agent in the pane."""
    agent = processes.process(pid)
    return agent is not None and processes.foreground_group(pane.pid) == agent.group
