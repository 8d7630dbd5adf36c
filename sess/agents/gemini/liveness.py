"""Which sessions are running. Nothing on disk says so, and no process carries a session's id.

A hook names its process's session exactly. Without one, a process is given the chat that began as it did,
followed through each `/clear`. Chats that fit in more than one way are live, with no process.
"""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sess.agents.client import Live, WaitingFor
from sess.agents.gemini import storage
from sess.agents.gemini.hooks import PLAN_TOOL, QUESTION_TOOL, SHELL_TOOL
from sess.agents.gemini.storage import CLEARS, Chat, Tail, Typed, cleared_at
from sess.agents.hooks.state import HookState, hook_states
from sess.agents.terminal import squash
from sess.base import processes

_CLOCK_SLACK = 2  # A process's start is known to about a second.
_LAUNCH_SECONDS = 45
_SWITCHES = ("/resume", "/chat")
_ID_FLAGS = ("--session-id", "--resume", "-r")
_ALWAYS_WAIT: dict[str, WaitingFor] = {QUESTION_TOOL: "input needed", PLAN_TOOL: "permission prompt"}


class _Client(NamedTuple):
    pid: int
    started: float
    folder: Path
    arguments: Sequence[str]


class Running(NamedTuple):
    id: str
    folder: Path
    transcript: Path | None
    live: Live


def _is_client(arguments: Sequence[str]) -> bool:
    """Its own binary, or its script under an interpreter and that one's options."""
    if not arguments or not os.path.basename(arguments[0]).startswith(("node", "bun", "gemini")):
        return False
    script = next((each for each in arguments[1:] if not each.startswith("-")), "")
    names = {os.path.basename(arguments[0]), os.path.basename(script)}
    return bool(names & {"gemini", "gemini.js"}) or script.endswith("/gemini-cli/dist/index.js")


def _clients() -> list[_Client]:
    """Each is a launcher and its child, which does the work."""
    lines = {pid: line for pid in processes.all_pids() if _is_client(line := processes.command_line(pid))}
    found = [each for each in map(processes.process, lines) if each and not _is_fork(each, lines)]
    # A client that another's shell tool started leads a process group of its own.
    launchers = {each.parent for each in found if each.group != each.pid}
    return [
        _Client(each.pid, each.started - _CLOCK_SLACK, folder, lines[each.pid])
        for each in found
        if each.pid not in launchers and (folder := processes.working_folder(each.pid))
    ]


def _is_fork(child: processes.Process, lines: Mapping[int, list[str]]) -> bool:
    """For an instant, a hook or a command has the command line of the client that starts it."""
    return lines[child.pid] == lines.get(child.parent) and time.time() - child.started < 2 * _CLOCK_SLACK


def _launch_id(client: _Client, rivals: Sequence[_Client], launched: Sequence[Chat]) -> str | None:
    words = [word for argument in client.arguments for word in argument.split("=", 1)]
    named = {value for flag, value in pairwise(words) if flag in _ID_FLAGS}
    if given := [chat.id for chat in launched if chat.id in named]:
        return given[0]
    born = {each.pid: [chat for chat in launched if _could_launch(each, chat)] for each in rivals}
    own = born.pop(client.pid)
    # A rival that has no chat in its own time was slow, and this one may be its.
    return own[0].id if len(own) == 1 and all(each and own[0] not in each for each in born.values()) else None


def _could_launch(client: _Client, chat: Chat) -> bool:
    return 0 <= chat.started - client.started < _LAUNCH_SECONDS


def _has_switched(commands: Sequence[Typed], since: float) -> bool:
    """Whether the person may have moved to some other chat, which nothing names."""
    return any(each.at > since and each.text.startswith(_SWITCHES) for each in commands)


def _lineage(
    client: _Client, rivals: Sequence[_Client], chats: Sequence[Chat], commands: Sequence[Typed]
) -> list[Chat]:
    """The chats that this process has had, the present one last. Empty where that cannot be proven."""
    launch_id = _launch_id(client, rivals, [chat for chat in chats if not cleared_at(chat, commands)])
    own = [each for each in commands if each.launch_id == launch_id and each.at > client.started]
    if _has_switched(own, client.started):
        return []
    lineage = [chat for chat in chats if chat.id == launch_id]
    for command in (each for each in own if each.text in CLEARS):
        begun = [chat for chat in chats if cleared_at(chat, [command]) and chat not in lineage]
        if not begun:
            return []
        lineage.append(min(begun, key=lambda chat: chat.started))
    return lineage


def _by_process(
    clients: Sequence[_Client], chats: Sequence[Chat], commands: Sequence[Typed]
) -> Iterator[tuple[Chat, _Client | None]]:
    lineages = {client.pid: _lineage(client, clients, chats, commands) for client in clients}
    yield from ((lineages[client.pid][-1], client) for client in clients if lineages[client.pid])
    unproven = [client for client in clients if not lineages[client.pid]]
    if unproven:
        since = min(client.started for client in unproven)
        taken = {chat.id for lineage in lineages.values() for chat in lineage}
        left = [chat for chat in chats if chat.id not in taken and _stirred(chat) >= since]
        # A chat that began later may be that of a run that has since ended.
        is_sure = len(unproven) == len(left) == 1 and left[0].started < since + _LAUNCH_SECONDS
        yield from ((chat, unproven[0] if is_sure else None) for chat in left)


def _stirred(chat: Chat) -> float:
    return max(chat.started, storage.read_tail(chat.path).at)


def _hooked(client: _Client, hooks: dict[str, HookState]) -> list[str]:
    """The sessions whose hooks this process ran, the present one last."""
    own = [key for key, hook in hooks.items() if hook.pid == client.pid and hook.at >= client.started]
    return sorted(own, key=lambda key: (hooks[key].state != "DONE", hooks[key].at))


def _running_in(folder: Path, clients: Sequence[_Client], hooks: dict[str, HookState]) -> Iterator[Running]:
    projects = [project for project, root in storage.projects_in(folder) if root == folder]
    chats = storage.chats_since(projects, min(client.started for client in clients))
    typed = (each for project in projects for each in storage.input_history(project))
    commands = [each for each in typed if each.text.startswith("/")]
    unhooked = []
    for client in clients:
        own = {key: chats.pop(key, None) for key in _hooked(client, hooks)}
        if not own:
            unhooked.append(client)
            continue
        key, chat = [*own.items()][-1]
        is_sure = not _has_switched([each for each in commands if each.launch_id in own], hooks[key].at)
        yield Running(key, folder, chat and chat.path, _live(client if is_sure else None, chat, hooks[key]))
    for chat, owner in _by_process(unhooked, list(chats.values()), commands):
        yield Running(chat.id, folder, chat.path, _live(owner, chat, None))


def _live(client: _Client | None, chat: Chat | None, hook: HookState | None) -> Live:
    """The status is unknown wherever a turn's own record, a hook or the screen would say it better."""
    tail = storage.read_tail(chat.path) if chat else Tail(0)
    if client is None:
        return Live(None, "unknown", tail.at)
    is_headless = any(each.partition("=")[0] in ("-p", "--prompt") for each in client.arguments)
    live = Live(client.pid, "unknown", client.started, kind="headless" if is_headless else "interactive")
    if tail.at < client.started:  # Resumed, and whatever a crash left open is void.
        return live._replace(status="idle")
    if tail.scheduled and (reason := _ALWAYS_WAIT.get(str(tail.scheduled[0].get("name")))):
        return live._replace(status="waiting", since=tail.at, waiting_for=reason)
    if tail.scheduled and hook and hook.state == "ASK" and hook.at >= tail.at:
        return _after_asking(live, hook)
    return live


def _after_asking(live: Live, hook: HookState) -> Live:
    """No hook tells of an approval, but an edit then ends at once, and a command shows as a process."""
    waiting = live._replace(status="waiting", since=hook.at, waiting_for="permission prompt")
    if hook.tool != SHELL_TOOL:
        return waiting if hook.tool == "edit" else live
    children = filter(None, map(processes.process, processes.children(live.pid or 0)))
    fresh = [each.pid for each in children if each.started > hook.at - _CLOCK_SLACK]
    if any(squash(hook.text) in _squashed_line(pid) for pid in fresh):
        return live._replace(status="busy", since=hook.at)
    return live if fresh else waiting


def _squashed_line(pid: int) -> str:
    return squash("".join(processes.command_line(pid)))


def running_sessions() -> list[Running]:
    by_folder: dict[Path, list[_Client]] = {}
    for client in _clients():
        by_folder.setdefault(client.folder, []).append(client)
    states = hook_states() if by_folder else {}
    hooks = {key: state for (agent, key), state in states.items() if agent == "gemini"}
    found = [each for folder, clients in by_folder.items() for each in _running_in(folder, clients, hooks)]
    return list({each.id: each for each in found}.values())


def calling_session() -> Running | None:
    """That of the client above this process, or else the only one whose open call is this command."""
    above = processes.ancestors()
    client = next((pid for pid in above if _is_client(processes.command_line(pid))), None)
    if client is None:
        return None
    running = running_sessions()
    if proven := [each for each in running if each.live.pid == client]:
        return proven[0]
    shells = "".join(map(_squashed_line, [os.getpid(), *above[: above.index(client)]]))
    fitting = [
        each
        for each in running
        if each.live.pid is None and each.folder == processes.working_folder(client) and _runs(each, shells)
    ]
    return fitting[0] if len(fitting) == 1 else None


def _runs(session: Running, shells: str) -> bool:
    calls = storage.read_tail(session.transcript).scheduled if session.transcript else ()
    commands = (given.get("command") for call in calls if isinstance(given := call.get("args"), dict))
    return any(isinstance(command, str) and squash(command) in shells for command in commands if command)
