"""Which OpenCode sessions are running. Nothing on disk says so, and one process can hold several.

Our plugin names the process of each session. Without it, a process is given the newest session that was
active in its folder since it started. A key is sent only to a pane whose title also shows the session.
"""

import os
from collections.abc import Mapping
from contextlib import suppress

from sess.agents.client import Session
from sess.agents.client_processes import ClientProcess, calling_shell, client_processes, live_in, runs_command
from sess.agents.hooks.state import HookState, hook_states_of
from sess.agents.opencode import database
from sess.agents.opencode.client import CLIENT
from sess.agents.opencode.database import SessionRow
from sess.agents.records import WRONG_SHAPE
from sess.base import processes
from sess.base.files import is_same_folder
from sess.base.text import plain

_PROGRAMS = ("opencode", "opencode.exe", ".opencode", "opencode-cli")
_HEADLESS_COMMAND = "run"
_HOOK_LEAD = 60  # With the plugin, a session's records are never this much newer than its last event.


def live_sessions() -> list[Session]:
    clients = running_clients()
    if not clients:
        return []
    named = " ".join(map(_named_session, clients))
    rows = database.sessions("updated >= ? OR instr(?, id)", clients[-1].started * 1000, named)
    rows.sort(key=lambda row: row.updated, reverse=True)
    hooks = hook_states_of("opencode")
    running: dict[SessionRow, Session] = {}
    silent = []
    for client in clients:
        reported = [row for row in rows if row.id in hooks and hooks[row.id].came_from(client)]
        at_work = [row for row in reported if hooks[row.id].state in ("RUNNING", "ASK")]
        for row in reported[:1] + at_work:
            running[row] = _session(row, client, is_proven=True)
        if not reported:
            silent.append(client)
    for client in sorted(silent, key=lambda client: not _named_session(client)):
        possible = [row for row in rows if row not in running and _may_be_in(client, row, hooks.get(row.id))]
        is_proven = sum(other.folder == client.folder for other in silent) == 1
        by_name = [row for row in possible if row.id == _named_session(client)]
        if by_name and not is_proven:
            possible, is_proven = by_name, True
        if possible:
            running[possible[0]] = _session(possible[0], client, is_proven=is_proven)
    return list(running.values())


def calling_session(environment: Mapping[str, str]) -> Session | None:
    """Return the session that our plugin names, or else the one whose open shell call runs this process."""
    session_id, pid = environment.get("OPENCODE_SESSION_ID"), environment.get("OPENCODE_PID", "")
    if session_id:
        return next(map(CLIENT.session_in, database.sessions("id = ?", plain(session_id))), None)
    if not pid.isdecimal():
        return None
    client, shell = processes.process(int(pid)), calling_shell(int(pid))
    if client is None or shell is None:
        return None
    active = database.sessions("updated >= ?", (client.started - 1) * 1000)
    commands = {row: _commands_under_way(row) for row in active}
    possible = [row for row in active if any(runs_command(shell, command) for command in commands[row])]
    if not possible:  # The shell has replaced itself with the command's last program.
        folder = processes.working_folder(client.pid) or ""
        possible = [row for row in active if commands[row] and is_same_folder(row.directory, folder)]
    if len(possible) > 1:
        possible = [row for row in possible if "sess" in " ".join(commands[row])]
    return CLIENT.session_in(possible[0]) if len(possible) == 1 else None


def was_cut_off(session: Session) -> bool | None:
    """The database is the same after an exit as after a crash. Only our plugin reports an exit."""
    return None


def running_clients() -> list[ClientProcess]:
    """Return the clients, without the language servers that they run with their own binary."""
    found = client_processes(lambda arguments: os.path.basename(arguments[0]) in _PROGRAMS)
    return [client for client in found if client.launcher is None]


def _named_session(client: ClientProcess) -> str:
    return "" if "--fork" in client.arguments else client.option("-s", "--session")


def _may_be_in(client: ClientProcess, row: SessionRow, hook: HookState | None) -> bool:
    """Return whether a session can be in a client whose plugin has reported none."""
    if row.id == _named_session(client):
        return True
    if hook and hook.at >= max(client.started, row.updated - _HOOK_LEAD):  # Another process has had it.
        return False
    if row.updated < client.started or not is_same_folder(row.directory, client.folder):
        return False
    return row.is_headless == (_HEADLESS_COMMAND in client.arguments) or row.created < client.started


def _session(row: SessionRow, client: ClientProcess, *, is_proven: bool) -> Session:
    live = live_in(client.pid, client.started, row.updated, [_HEADLESS_COMMAND])
    return CLIENT.session_in(row, live if is_proven else live._replace(pid=None))


def _commands_under_way(row: SessionRow) -> list[str]:
    """Return the commands of the open shell calls of a session and its subagents."""
    commands = []
    with suppress(OSError, *WRONG_SHAPE):
        for session_id in [row.id, *database.subagent_ids(row.file, row.id)]:
            for part in database.last_response(row.file, session_id):
                match part:
                    case {"tool": "bash", "state": {"status": "running", "input": {"command": str(command)}}}:
                        commands.append(command)
    return commands
