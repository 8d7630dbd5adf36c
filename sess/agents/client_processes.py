"""Finding a client's running processes, for the clients that keep no record of which sessions are live."""

import os
import re
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sess.agents.client import Live, Session
from sess.base import processes

_CLOCK_SLACK = 2  # Seconds. A process's start is known to about one.
_SANDBOX_PROGRAMS = ("bwrap", "codex")
_SHELL_TOOL_VARIABLES = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")


class ClientProcess(NamedTuple):
    pid: int
    started: float  # A little early, so that nothing that it did is older.
    folder: Path
    arguments: Sequence[str]
    launcher: int | None  # The client's process of which this one is a part.

    def option(self, *flags: str) -> str:
        """Return what follows one of these flags on the command line, or an empty string."""
        words = [word for argument in self.arguments for word in argument.split("=", 1)]
        return next((value for flag, value in pairwise(words) if flag in flags), "")

    def children_since(self, moment: float) -> list[int]:
        children = filter(None, map(processes.process, processes.children(self.pid)))
        return [child.pid for child in children if child.started > moment - _CLOCK_SLACK]


def client_processes(is_client: Callable[[Sequence[str]], bool]) -> list[ClientProcess]:
    """Return the processes whose command line fits, the newest first."""
    command_lines = {pid: processes.command_line(pid) for pid in processes.all_pids()}
    fitting = {pid: words for pid, words in command_lines.items() if words and is_client(words)}
    found = []
    for pid, arguments in fitting.items():
        process, folder = processes.process(pid), processes.working_folder(pid)
        if process is None or folder is None:
            continue
        is_new = time.time() - process.started < 2 * _CLOCK_SLACK
        if is_new and arguments == fitting.get(process.parent):
            continue  # For an instant, a hook or a command has the command line of the client that starts it.
        # A client that another's shell tool started leads a process group of its own.
        is_part = process.parent in fitting and process.group != pid
        launcher = process.parent if is_part else None
        found.append(ClientProcess(pid, process.started - _CLOCK_SLACK, folder, arguments, launcher))
    return sorted(found, key=lambda client: client.started, reverse=True)


def live_in(pid: int, started: float, updated: float, headless_words: Sequence[str]) -> Live:
    """Return the state of a session in a process, leaving its status to the transcript, hooks and screen.

    A session whose last record, at `updated`, is older than the process was reopened. It is idle, whatever
    a crash left open.
    """
    live = Live(pid, "idle" if updated < started else "unknown", started)
    if any(word.partition("=")[0] in headless_words for word in processes.command_line(pid)):
        return live._replace(kind="headless")
    return live


def sessions_above(sessions: Sequence[Session]) -> list[Session]:
    """Return the sessions of the nearest client above this process."""
    for pid in processes.ancestors():
        found = [session for session in sessions if session.pid == pid]
        if found:
            return found
    return []


def calling_shell(client_pid: int) -> int | None:
    """Return the client's child that runs this process, or None if the client is not above it."""
    for child, parent in pairwise([os.getpid(), *processes.ancestors()]):
        if parent == client_pid:
            return child
    return None


def runs_command(pid: int, command: str) -> bool:
    """Return whether a shell has the command on its command line, however it is quoted there."""
    letters = re.sub(r"\W", "", command)
    return bool(letters) and letters in re.sub(r"\W", "", "".join(processes.command_line(pid)))


def are_processes_hidden() -> bool:
    """Return whether this command runs in an agent's sandbox, from which no client's process shows."""
    if not processes.all_pids():  # Codex's sandbox on macOS forbids listing them.
        return True
    if not processes.in_private_namespace():
        return False
    init = processes.process(1)
    if init is None or init.name.startswith(_SANDBOX_PROGRAMS):
        return True
    return bool(processes.variables(1, _SHELL_TOOL_VARIABLES))
