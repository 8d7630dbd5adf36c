"""Which Gemini CLI sessions are running. Nothing on disk says so, and no process carries a session's id.

A hook names its process's session exactly. Without one, a process is given the chat that began when it
did, followed through each `/clear`. Chats that fit in more than one way are live, with no process.
"""

import os
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sess.agents.client import Live, WaitingFor
from sess.agents.gemini import storage
from sess.agents.gemini.hooks import PLAN_TOOL, QUESTION_TOOL, SHELL_TOOL
from sess.agents.gemini.storage import CLEARS, Chat, Tail, Typed, cleared_at
from sess.agents.hooks.state import HookState, hook_states
from sess.agents.screen_text import squash
from sess.base import processes

_CLOCK_SLACK = 2  # A process's start is known to about a second.
_LAUNCH_SECONDS = 45
_SWITCH_COMMANDS = ("/resume", "/chat")
_ID_FLAGS = ("--session-id", "--resume", "-r")
_TOOLS_THAT_WAIT: dict[str, WaitingFor] = {QUESTION_TOOL: "input needed", PLAN_TOOL: "permission prompt"}


class _Client(NamedTuple):
    """A running Gemini CLI."""

    pid: int
    started: float
    folder: Path
    arguments: Sequence[str]


class Running(NamedTuple):
    id: str
    folder: Path
    transcript: Path | None
    live: Live


def running_sessions() -> list[Running]:
    by_folder = defaultdict(list)
    for client in _clients():
        by_folder[client.folder].append(client)
    if not by_folder:
        return []
    hooks = {session_id: hook for (agent, session_id), hook in hook_states().items() if agent == "gemini"}
    sessions = {}
    for folder, clients in by_folder.items():
        for session in _sessions_in(folder, clients, hooks):
            sessions[session.id] = session
    return list(sessions.values())


def calling_session() -> Running | None:
    """Return the session of the client above this process, or the only one that runs this command."""
    ancestors = processes.ancestors()
    client_pid = next((pid for pid in ancestors if _is_client(processes.command_line(pid))), None)
    if client_pid is None:
        return None
    shells = [os.getpid(), *ancestors[: ancestors.index(client_pid)]]
    command_lines = "".join(map(_squashed_command_line, shells))
    folder = processes.working_folder(client_pid)
    possible = []
    for session in running_sessions():
        if session.live.pid == client_pid:
            return session
        if session.live.pid is None and session.folder == folder and _has_call_in(session, command_lines):
            possible.append(session)
    return possible[0] if len(possible) == 1 else None


def _has_call_in(session: Running, command_lines: str) -> bool:
    if session.transcript is None:
        return False
    for call in storage.read_tail(session.transcript).scheduled:
        match call:
            case {"args": {"command": str(command)}} if command and squash(command) in command_lines:
                return True
    return False


def _squashed_command_line(pid: int) -> str:
    return squash("".join(processes.command_line(pid)))


def _is_client(arguments: Sequence[str]) -> bool:
    """Return whether a command line runs the client's own binary, or its script under an interpreter."""
    if not arguments:
        return False
    program = os.path.basename(arguments[0])
    if not program.startswith(("node", "bun", "gemini")):
        return False
    script = next((argument for argument in arguments[1:] if not argument.startswith("-")), "")
    if script.endswith("/gemini-cli/dist/index.js"):
        return True
    return any(name in ("gemini", "gemini.js") for name in (program, os.path.basename(script)))


def _clients() -> list[_Client]:
    """Return the running clients. Each is a launcher and its child, and the child does the work."""
    command_lines = {pid: processes.command_line(pid) for pid in processes.all_pids()}
    found = []
    for pid, arguments in command_lines.items():
        process = processes.process(pid) if _is_client(arguments) else None
        if process is None:
            continue
        # For an instant, a hook or a command has the command line of the client that starts it.
        is_new = time.time() - process.started < 2 * _CLOCK_SLACK
        if not is_new or arguments != command_lines.get(process.parent):
            found.append(process)
    # A client that another's shell tool started leads a process group of its own.
    launchers = {process.parent for process in found if process.group != process.pid}
    clients = []
    for process in found:
        folder = processes.working_folder(process.pid)
        if folder and process.pid not in launchers:
            clients.append(
                _Client(process.pid, process.started - _CLOCK_SLACK, folder, command_lines[process.pid])
            )
    return clients


def _sessions_in(folder: Path, clients: Sequence[_Client], hooks: Mapping[str, HookState]) -> list[Running]:
    projects = [project for project, root in storage.projects_in(folder) if root == folder]
    chats = storage.chats_since(projects, min(client.started for client in clients))
    commands = []
    for project in projects:
        commands += [typed for typed in storage.input_history(project) if typed.text.startswith("/")]
    sessions = []
    without_hooks = []
    for client in clients:
        session_ids = _hooked_sessions(client, hooks)
        if not session_ids:
            without_hooks.append(client)
            continue
        current = session_ids[-1]
        chat, hook = chats.get(current), hooks[current]
        chats = {chat_id: other for chat_id, other in chats.items() if chat_id not in session_ids}
        own_commands = [command for command in commands if command.launch_id in session_ids]
        owner = None if _has_switched(own_commands, hook.at) else client
        sessions.append(Running(current, folder, chat.path if chat else None, _live(owner, chat, hook)))
    for chat, owner in _match_by_time(without_hooks, list(chats.values()), commands):
        sessions.append(Running(chat.id, folder, chat.path, _live(owner, chat, None)))
    return sessions


def _hooked_sessions(client: _Client, hooks: Mapping[str, HookState]) -> list[str]:
    """Return the ids of the sessions whose hooks this process ran, with the present one last."""
    ids = [key for key, hook in hooks.items() if hook.pid == client.pid and hook.at >= client.started]
    return sorted(ids, key=lambda key: (hooks[key].state != "DONE", hooks[key].at))


def _has_switched(commands: Sequence[Typed], since: float) -> bool:
    """Return whether the person may have moved to another chat. Nothing records which one."""
    return any(command.at > since and command.text.startswith(_SWITCH_COMMANDS) for command in commands)


def _match_by_time(
    clients: Sequence[_Client], chats: Sequence[Chat], commands: Sequence[Typed]
) -> list[tuple[Chat, _Client | None]]:
    """Return the chats that may be live, each with its client where that can be proven."""
    matches: list[tuple[Chat, _Client | None]] = []
    unmatched = []
    taken: set[str] = set()
    for client in clients:
        history = _chat_history(client, clients, chats, commands)
        taken.update(chat.id for chat in history)
        if history:
            matches.append((history[-1], client))
        else:
            unmatched.append(client)
    if not unmatched:
        return matches
    since = min(client.started for client in unmatched)
    left = [chat for chat in chats if chat.id not in taken and _last_active(chat) >= since]
    # A chat that began much later may belong to a run that has since ended.
    if len(unmatched) == len(left) == 1 and left[0].started < since + _LAUNCH_SECONDS:
        return [*matches, (left[0], unmatched[0])]
    return matches + [(chat, None) for chat in left]


def _last_active(chat: Chat) -> float:
    return max(chat.started, storage.read_tail(chat.path).at)


def _chat_history(
    client: _Client, clients: Sequence[_Client], chats: Sequence[Chat], commands: Sequence[Typed]
) -> list[Chat]:
    """Return the chats that a client has had, the present one last. Empty where that cannot be proven."""
    first = _first_chat(client, clients, [chat for chat in chats if not cleared_at(chat, commands)])
    if first is None:
        return []
    own = [command for command in commands if command.launch_id == first.id and command.at > client.started]
    if _has_switched(own, client.started):
        return []
    history = [first]
    for command in own:
        if command.text not in CLEARS:
            continue
        begun = [chat for chat in chats if cleared_at(chat, [command]) and chat not in history]
        if not begun:
            return []
        history.append(min(begun, key=lambda chat: chat.started))
    return history


def _first_chat(client: _Client, clients: Sequence[_Client], chats: Sequence[Chat]) -> Chat | None:
    """Return the chat that a client started with: the one it names, or the only one that began with it."""
    words = [word for argument in client.arguments for word in argument.split("=", 1)]
    named = {value for flag, value in pairwise(words) if flag in _ID_FLAGS}
    for chat in chats:
        if chat.id in named:
            return chat
    own = _begun_with(client, chats)
    if len(own) != 1:
        return None
    for other in clients:
        theirs = _begun_with(other, chats)
        # Another client with no chat of its own was slow to start, and this chat may be its.
        if other != client and (not theirs or own[0] in theirs):
            return None
    return own[0]


def _begun_with(client: _Client, chats: Sequence[Chat]) -> list[Chat]:
    return [chat for chat in chats if 0 <= chat.started - client.started < _LAUNCH_SECONDS]


def _live(client: _Client | None, chat: Chat | None, hook: HookState | None) -> Live:
    """Return a session's state. It is unknown wherever the transcript, a hook or the screen knows better."""
    tail = storage.read_tail(chat.path) if chat else Tail(0)
    if client is None:
        return Live(None, "unknown", tail.at)
    is_headless = any(argument.partition("=")[0] in ("-p", "--prompt") for argument in client.arguments)
    live = Live(client.pid, "unknown", client.started, kind="headless" if is_headless else "interactive")
    if tail.at < client.started:  # It was resumed, and whatever a crash left open is void.
        return live._replace(status="idle")
    if not tail.scheduled:
        return live
    waiting_for = _TOOLS_THAT_WAIT.get(str(tail.scheduled[0].get("name")))
    if waiting_for:
        return live._replace(status="waiting", since=tail.at, waiting_for=waiting_for)
    if hook and hook.state == "ASK" and hook.at >= tail.at:
        return _after_permission_hook(live, client.pid, hook)
    return live


def _after_permission_hook(live: Live, pid: int, hook: HookState) -> Live:
    """No hook reports an approval, but an edit then ends at once, and a command shows as a process."""
    waiting = live._replace(status="waiting", since=hook.at, waiting_for="permission prompt")
    if hook.tool != SHELL_TOOL:
        return waiting if hook.tool == "edit" else live
    children = map(processes.process, processes.children(pid))
    new_children = [child for child in children if child and child.started > hook.at - _CLOCK_SLACK]
    if any(squash(hook.text) in _squashed_command_line(child.pid) for child in new_children):
        return live._replace(status="busy", since=hook.at)
    return live if new_children else waiting
