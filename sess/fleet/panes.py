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
    by_process: dict[tuple[str, int], list[Session]] = {}
    unproven: dict[str, list[Session]] = {}
    for session in sessions:
        if session.live is None or session.live.kind != "interactive":
            continue
        if session.live.pid:
            by_process.setdefault((session.agent, session.live.pid), []).append(session)
        else:
            unproven.setdefault(session.agent, []).append(session)
    taken = {session.live.pid for session in sessions if session.live}
    for agent, possible in unproven.items():
        by_process |= {(agent, pid): possible for pid in terminal(agent).unproven_pids() if pid not in taken}
    return by_process


def _pane_of(
    pid: int, reported: Sequence[str], list_panes: Callable[[str], list[tmux.Pane]]
) -> tmux.Pane | None:
    """Look on the servers that the process or its hook events name, and then on the usual ones."""
    sockets = [tmux.socket_in(processes.variables(pid, ["TMUX"]).get("TMUX")), *reported]
    sockets += [tmux.socket_in(os.environ.get("TMUX")), tmux.default_socket()]
    for socket in filter(None, sockets):
        panes = {pane.pid: pane for pane in list_panes(socket)}
        for ancestor in [pid, *processes.ancestors(pid)] if panes else ():
            if ancestor in panes:
                # A suspended agent is not in the foreground, nor is one inside an editor or another agent.
                agent = processes.process(pid)
                is_in_foreground = agent and processes.foreground_group(ancestor) == agent.group
                return panes[ancestor] if is_in_foreground else None
    return None
