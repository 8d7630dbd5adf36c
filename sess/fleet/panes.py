"""Proving which tmux pane is whose.

A recorded pane id proves nothing: ids repeat across servers, and variables are inherited. A pane is an
agent's when the pane's process is the agent or its ancestor, and the agent has the terminal's foreground.
"""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

from sess.agents.client import Session
from sess.agents.hooks.state import HookState
from sess.agents.terminal import terminal
from sess.base import processes
from sess.fleet import tmux


def find_panes(
    sessions: Sequence[Session], hooks: Mapping[tuple[str, str], HookState]
) -> dict[Session, tmux.Pane]:
    """Each server is asked once. A session with two possible panes gets none, as do two with the same one."""

    @cache
    def panes_by_pid(socket: str) -> dict[int, tmux.Pane]:
        return {pane.pid: pane for pane in tmux.list_panes(socket)}

    def pane_of(pid: int, hook: HookState | None) -> tmux.Pane | None:
        lineage = [pid, *processes.ancestors(pid)]
        for socket in _sockets(pid, hook):
            if pane := next(filter(None, map(panes_by_pid(socket).get, lineage)), None):
                return pane if _has_the_keys(pid, pane) else None
        return None

    found = {}
    for session in filter(_has_a_terminal, sessions):
        client, hook = terminal(session.agent), hooks.get(session.key)
        shown = {
            pane
            for pid in client.processes(session)
            if (pane := pane_of(pid, hook)) and client.shows(session, pid, pane.title)
        }
        if len(shown) == 1:
            found[session] = shown.pop()
    claims = Counter(found.values())
    return {session: pane for session, pane in found.items() if claims[pane] == 1}


def _has_a_terminal(session: Session) -> bool:
    return bool(session.live and session.live.seen and session.live.kind == "interactive")


def _sockets(pid: int, hook: HookState | None) -> list[str]:
    """Where to look. Only a process that does not say is looked for on the usual servers."""
    named = [tmux.socket_in(processes.variables(pid, ["TMUX"]).get("TMUX")), hook and hook.tmux_socket]
    usual = [tmux.socket_in(os.environ.get("TMUX")), tmux.default_socket()]
    return list(dict.fromkeys(filter(None, named if any(named) else usual)))


def _has_the_keys(pid: int, pane: tmux.Pane) -> bool:
    """Not so for a suspended agent, or for one inside an editor or another agent that runs in the pane."""
    agent = processes.process(pid)
    return agent is not None and processes.foreground_group(pane.pid) == agent.group
