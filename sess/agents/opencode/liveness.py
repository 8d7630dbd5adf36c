"""Which OpenCode sessions are running. Nothing on disk says so, and one process can hold several.

Our plugin names the process of each session. Without it, a process is given the newest session that was
active in its folder since it started. A key is sent only to a pane whose title also shows the session.
"""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from sess.agents.client import Live, Session
from sess.agents.hooks.state import HookState, hook_states
from sess.agents.opencode import database
from sess.agents.opencode.database import SessionRow
from sess.agents.opencode.tools import QUESTION_TOOL, Call
from sess.agents.records import WRONG_SHAPE, first_text
from sess.base import processes

_PROGRAMS = ("opencode", "opencode.exe", ".opencode", "opencode-cli")
_CLOCK_SLACK = 1  # A process's start is known to about a second.
_HOOK_LEAD = 60  # With the plugin, a session's records are never this much newer than its last event.


class _Client(NamedTuple):
    """A running OpenCode."""

    pid: int
    started: float
    folder: str
    arguments: Sequence[str]

    @property
    def is_headless(self) -> bool:
        return "run" in self.arguments[1:3]

    @property
    def named_session(self) -> str:
        words = [word for argument in self.arguments for word in argument.split("=", 1)]
        named = [value for flag, value in pairwise(words) if flag in ("-s", "--session")]
        return named[0] if named and "--fork" not in words else ""


def _clients() -> list[_Client]:
    """Return the running clients, the newest first."""
    found = {}
    for pid in processes.all_pids():
        arguments = processes.command_line(pid)
        if arguments and os.path.basename(arguments[0]) in _PROGRAMS:
            found[pid] = arguments
    clients = []
    for pid, arguments in found.items():
        process, folder = processes.process(pid), processes.working_folder(pid)
        if process is None or folder is None or process.name not in _PROGRAMS:
            continue
        # The client runs language servers with its own binary. Its shell tool starts a new process group.
        if process.parent not in found or process.group == pid:
            clients.append(_Client(pid, process.started - _CLOCK_SLACK, str(folder), arguments))
    return sorted(clients, key=lambda client: client.started, reverse=True)


def _running_calls(row: SessionRow, session_id: str) -> list[Call]:
    """Return the open calls of a session, or of one of its subagents."""
    with suppress(OSError, *WRONG_SHAPE):
        response = database.last_response(row.file, session_id)
        parts = response.parts if response else []
        calls = [Call.of(part, row.updated, "") for part in parts if part.get("type") == "tool"]
        return [call for call in calls if call.status == "running"]
    return []


def _live(row: SessionRow, client: _Client, is_proven: bool) -> Live:
    """Return a session's state. It is unknown wherever the transcript, a hook or the screen knows better."""
    pid = client.pid if is_proven else None
    live = Live(pid, "unknown", client.started, kind="headless" if client.is_headless else "interactive")
    if row.updated < client.started:  # It was reopened, and whatever a crash left open is void.
        return live._replace(status="idle")
    for call in _running_calls(row, row.id):
        if call.tool == QUESTION_TOOL:
            return live._replace(status="waiting", since=call.started, waiting_for="input needed")
    return live


def _reported_by(
    client: _Client, rows: Sequence[SessionRow], hooks: Mapping[str, HookState]
) -> list[SessionRow]:
    """Return the newest session that the client's plugin reported, and any other that is still at work."""
    own = []
    for row in rows:
        hook = hooks.get(row.id)
        if hook and hook.pid == client.pid and hook.at >= client.started:
            own.append(row)
    return own[:1] + [row for row in own[1:] if hooks[row.id].state in ("RUNNING", "ASK")]


def _may_be_in(client: _Client, row: SessionRow, hook: HookState | None) -> bool:
    """Return whether a session can be in a client whose plugin has reported none."""
    if row.id == client.named_session:
        return True
    if hook and hook.at >= max(client.started, row.updated - _HOOK_LEAD):  # Another process has had it.
        return False
    if row.updated < client.started or os.path.realpath(row.directory) != client.folder:
        return False
    return row.is_headless == client.is_headless or row.created < client.started


def running_sessions() -> list[tuple[SessionRow, Live]]:
    clients = _clients()
    if not clients:
        return []
    named = " ".join(client.named_session for client in clients)
    rows = database.sessions("updated >= ? OR instr(?, id)", clients[-1].started * 1000, named)
    rows.sort(key=lambda row: row.updated, reverse=True)
    hooks = {session_id: hook for (agent, session_id), hook in hook_states().items() if agent == "opencode"}
    running: dict[SessionRow, Live] = {}
    silent = []
    for client in clients:
        reported = _reported_by(client, rows, hooks)
        running |= {row: _live(row, client, is_proven=True) for row in reported}
        if not reported:
            silent.append(client)
    for client in sorted(silent, key=lambda client: not client.named_session):
        possible = [row for row in rows if row not in running and _may_be_in(client, row, hooks.get(row.id))]
        is_alone = sum(other.folder == client.folder for other in silent) == 1
        if not is_alone:
            possible.sort(key=lambda row: row.id != client.named_session)
        if possible:
            is_proven = is_alone or possible[0].id == client.named_session
            running[possible[0]] = _live(possible[0], client, is_proven)
    return list(running.items())


def candidate_pids(session: Session) -> list[int]:
    """Return the processes that may be showing a session."""
    if session.live and session.live.pid:
        return [session.live.pid]
    folder = os.path.realpath(session.cwd or "")
    return [client.pid for client in _clients() if client.folder == folder]


def _letters(command: str) -> str:
    """Return the part of a command that no quoting changes."""
    return re.sub(r"\W", "", command)


def _commands_under_way(row: SessionRow) -> list[str]:
    calls = _running_calls(row, row.id)
    if any(call.tool == "task" for call in calls):
        for subagent in database.subagent_ids(row.file, row.id):
            calls += _running_calls(row, subagent)
    return [call.arguments["command"] for call in calls if first_text(call.arguments, ["command"])]


def calling_row(client_pid: str) -> SessionRow | None:
    """Return the session whose open shell call runs this process, for a client without our plugin."""
    lineage = [os.getpid(), *processes.ancestors()]
    client = processes.process(int(client_pid)) if client_pid.isdecimal() else None
    if client is None or client.pid not in lineage:
        return None
    active = database.sessions("updated >= ?", (client.started - _CLOCK_SLACK) * 1000)
    commands = {row: _commands_under_way(row) for row in active}
    shell = lineage[lineage.index(client.pid) - 1]
    command_line = _letters("".join(processes.command_line(shell)))
    # A shell has the command on its command line, unless it has replaced itself with the last program.
    exact = [row for row in active if any(_letters(command) in command_line for command in commands[row])]
    folder = str(processes.working_folder(client.pid))
    possible = exact or [row for row in active if commands[row] and os.path.realpath(row.directory) == folder]
    if len(possible) > 1:
        possible = [row for row in possible if "sess" in " ".join(commands[row])]
    return possible[0] if len(possible) == 1 else None
