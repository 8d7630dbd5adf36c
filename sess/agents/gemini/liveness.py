"""Which Gemini CLI sessions are running. Nothing on disk says so, and no process carries a session's id.

A hook names its process's session exactly. Without one, a process is given the chat that began when it
did, followed through each `/clear`. Chats that fit in more than one way are live, with no process.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sess.agents.client import Live, Session
from sess.agents.client_processes import ClientProcess, calling_shell, client_processes, live_in, runs_command
from sess.agents.gemini import client as storage
from sess.agents.gemini.client import CLEARS, CLIENT, Chat, Tail, Typed, cleared_at, read_tail
from sess.agents.gemini.hooks import SHELL_TOOL
from sess.agents.hooks.state import HookState, hook_states_of
from sess.base import processes

_LAUNCH_SECONDS = 45


def live_sessions() -> list[Session]:
    found = client_processes(_is_client)
    launchers = {client.launcher for client in found}  # A launcher's child does the work.
    clients = [client for client in found if client.pid not in launchers]
    sessions = {}
    for folder in sorted({client.folder for client in clients}):
        for session in _sessions_in(folder, [client for client in clients if client.folder == folder]):
            sessions[session.id] = session
    return list(sessions.values())


def calling_session(environment: Mapping[str, str]) -> Session | None:
    """Return the session of the client above this process, or the only one that runs this command."""
    client_pid = next((pid for pid in processes.ancestors() if _is_client(processes.command_line(pid))), None)
    if client_pid is None:
        return None
    shell, folder = calling_shell(client_pid), processes.working_folder(client_pid)
    possible = set()
    for session in live_sessions():
        if session.pid == client_pid:
            return session
        if session.pid is None and session.transcript and session.cwd == folder:
            for call in read_tail(session.transcript).scheduled:
                match call:
                    case {"args": {"command": str(command)}} if shell and runs_command(shell, command):
                        possible.add(session)
    return possible.pop() if len(possible) == 1 else None


def was_cut_off(session: Session) -> bool | None:
    """Only a typed command shows an exit. Ctrl-C and a crash leave the same files."""
    if session.transcript is None:
        return None
    history = storage.input_history(session.transcript.parent.parent)
    typed = [line.text for line in history if line.launch_id == session.id]
    return False if typed[-1:] in (["/quit"], ["/exit"]) else None


def _is_client(arguments: Sequence[str]) -> bool:
    """Return whether a command line runs the client's own binary, or its script under an interpreter."""
    program = os.path.basename(arguments[0]) if arguments else ""
    if not program.startswith(("node", "bun", "gemini")):
        return False
    script = next((argument for argument in arguments[1:] if not argument.startswith("-")), "")
    if script.endswith("/gemini-cli/dist/index.js"):
        return True
    return any(name in ("gemini", "gemini.js") for name in (program, os.path.basename(script)))


def _sessions_in(folder: Path, clients: Sequence[ClientProcess]) -> Iterator[Session]:
    def session(session_id: str, chat: Chat | None, live: Live) -> Session:
        stored = CLIENT.session_in(chat.path if chat else None, session_id, folder)
        return stored._replace(live=live, updated=max(stored.updated, live.since))

    projects = [project for project, root in storage.projects_in(folder) if root == folder]
    chats = storage.chats_since(projects, min(client.started for client in clients))
    typed = [line for project in projects for line in storage.input_history(project) if line.text[:1] == "/"]
    hooks = hook_states_of("gemini")
    without_hooks = []
    for client in clients:
        own = {session_id: hook for session_id, hook in hooks.items() if hook.came_from(client)}
        if not own:
            without_hooks.append(client)
            continue
        current = max(own, key=lambda session_id: (own[session_id].state != "DONE", own[session_id].at))
        chat, hook = chats.get(current), own[current]
        chats = {chat_id: other for chat_id, other in chats.items() if chat_id not in own}
        has_switched = _has_switched([line for line in typed if line.launch_id in own], hook.at)
        yield session(current, chat, _live(None if has_switched else client, chat, hook))
    for chat, owner in _match_by_time(without_hooks, list(chats.values()), typed).items():
        yield session(chat.id, chat, _live(owner, chat, None))


def _has_switched(typed: Sequence[Typed], since: float) -> bool:
    """Return whether the person may have moved to another chat. Nothing records which one."""
    return any(line.at > since and line.text.startswith(("/resume", "/chat")) for line in typed)


def _match_by_time(
    clients: Sequence[ClientProcess], chats: Sequence[Chat], typed: Sequence[Typed]
) -> dict[Chat, ClientProcess | None]:
    """Return the chats that may be live, each with its client where that can be proven."""
    first_chats = [chat for chat in chats if not cleared_at(chat, typed)]
    owners: dict[Chat, ClientProcess | None] = {}
    unmatched, taken = [], []
    for client in clients:
        first = _first_chat(client, clients, first_chats)
        if first and (history := _followed_through_clears(first, client, chats, typed)):
            taken += history
            owners[history[-1]] = client
        else:
            unmatched.append(client)
    if not unmatched:
        return owners
    since = min(client.started for client in unmatched)
    free = [chat for chat in chats if chat not in taken]
    active = [chat for chat in free if max(chat.started, read_tail(chat.path).at) >= since]
    # A chat that began much later may belong to a run that has since ended.
    is_proven = len(unmatched) == len(active) == 1 and active[0].started < since + _LAUNCH_SECONDS
    return owners | dict.fromkeys(active, unmatched[0] if is_proven else None)


def _first_chat(client: ClientProcess, clients: Sequence[ClientProcess], chats: list[Chat]) -> Chat | None:
    """Return the chat that a client started with: the one it names, or the only one that began with it."""

    def begun_with(process: ClientProcess) -> list[Chat]:
        return [chat for chat in chats if 0 <= chat.started - process.started < _LAUNCH_SECONDS]

    for chat in chats:
        if chat.id == client.option("--session-id", "--resume", "-r"):
            return chat
    own = begun_with(client)
    if len(own) != 1:
        return None
    for theirs in (begun_with(other) for other in clients if other != client):
        if not theirs or own[0] in theirs:  # One with no chat was slow to start, and this chat may be its.
            return None
    return own[0]


def _followed_through_clears(
    first: Chat, client: ClientProcess, chats: Sequence[Chat], typed: Sequence[Typed]
) -> list[Chat]:
    """Return the chats that a client has had, the present one last. Empty where that cannot be proven."""
    own = [line for line in typed if line.launch_id == first.id and line.at > client.started]
    if _has_switched(own, client.started):
        return []
    history = [first]
    for clear in (line for line in own if line.text in CLEARS):
        begun = [chat for chat in chats if cleared_at(chat, [clear]) and chat not in history]
        if not begun:
            return []
        history.append(min(begun, key=lambda chat: chat.started))
    return history


def _live(client: ClientProcess | None, chat: Chat | None, hook: HookState | None) -> Live:
    tail = read_tail(chat.path) if chat else Tail(0)
    if client is None:
        return Live(None, "unknown", tail.at)
    live = live_in(client.pid, client.started, tail.at, ("-p", "--prompt"))
    if live.status == "idle" or not tail.scheduled:
        return live
    if hook is None or hook.state != "ASK" or hook.at < tail.at:
        return live
    # No hook reports an approval, but an edit then ends at once, and a command shows as a process.
    new_children = client.children_since(hook.at) if hook.tool == SHELL_TOOL else []
    if any(runs_command(pid, hook.text) for pid in new_children):
        return live._replace(status="busy", since=hook.at)
    if hook.tool in ("edit", SHELL_TOOL) and not new_children:
        return live._replace(status="waiting", since=hook.at, waiting_for="permission prompt")
    return live
