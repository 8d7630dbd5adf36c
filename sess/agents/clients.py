"""The supported clients, and the questions that are put to all of them at once."""

import os
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from msgspec import Struct

from sess.agents.client import Client, Session
from sess.agents.config_folders import config_folders, folder_in_use


class _Traces(Struct, frozen=True):
    """What shows that a client is used here, without importing it."""

    shell_variables: tuple[str, ...]  # It sets these for its shell tool.
    folder_variable: str
    default_folder: str  # In the home folder.
    subfolders: tuple[str, ...] = ()  # Its own, where the variable names a folder that other programs share.
    file_variables: tuple[str, ...] = ()


# Each names a package here whose `client` module defines `CLIENT`.
_CLIENTS = {
    "claude": _Traces(("CLAUDECODE", "CLAUDE_CODE_SESSION_ID"), "CLAUDE_CONFIG_DIR", ".claude"),
    "codex": _Traces(("CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_SANDBOX"), "CODEX_HOME", ".codex"),
    "gemini": _Traces(("GEMINI_CLI",), "GEMINI_CLI_HOME", ".gemini", (".gemini", ".cache/.gemini")),
    "opencode": _Traces(
        ("OPENCODE", "OPENCODE_SESSION_ID"),
        "XDG_DATA_HOME",
        ".local/share/opencode",
        ("opencode",),
        ("OPENCODE_DB",),
    ),
    "copilot": _Traces(("COPILOT_CLI", "COPILOT_AGENT_SESSION_ID"), "COPILOT_HOME", ".copilot"),
    "cursor": _Traces(("CURSOR_AGENT", "CURSOR_CONVERSATION_ID"), "CURSOR_DATA_DIR", ".cursor"),
}
NAMES = tuple(_CLIENTS)


@cache
def client(name: str) -> Client:
    found: Client = import_module(f"sess.agents.{name}.client").CLIENT
    return found


def all_clients() -> Iterator[Client]:
    return map(client, NAMES)


def folder_variables(name: str) -> tuple[str, ...]:
    """Return the variables that tell a client where to keep its sessions."""
    return _CLIENTS[name].folder_variable, *_CLIENTS[name].file_variables


def _is_in_shell(traces: _Traces) -> bool:
    return any(map(os.environ.get, traces.shell_variables))


def _is_in_use(traces: _Traces) -> bool:
    if _is_in_shell(traces) or any(map(os.environ.get, traces.file_variables)):
        return True
    if traces.subfolders and os.environ.get(traces.folder_variable):
        folder = folder_in_use(traces.folder_variable, traces.default_folder)
        return any(os.path.isdir(f"{folder}/{name}") for name in traces.subfolders)
    return bool(config_folders(traces.folder_variable, traces.default_folder))


def clients_in_use() -> list[Client]:
    """Return the clients that have left a trace here. The others have no sessions, and are not imported."""
    return [client(name) for name, traces in _CLIENTS.items() if _is_in_use(traces)]


def live_sessions() -> list[Session]:
    return [session for agent in clients_in_use() for session in agent.live_sessions()]


class LiveSessions(Sequence[Session]):
    """The live sessions, which are looked for on first use. A session's own `sess status` may need none."""

    @cached_property
    def _found(self) -> list[Session]:
        return live_sessions()

    def __getitem__(self, index: Any) -> Any:
        return self._found[index]

    def __len__(self) -> int:
        return len(self._found)


def stored_sessions(worktree: Path, since: float) -> list[Session]:
    return [session for agent in clients_in_use() for session in agent.stored_sessions(worktree, since)]


def in_agent_shell() -> bool:
    return any(map(_is_in_shell, _CLIENTS.values()))


def calling_session() -> Session | None:
    """Return the session that runs this command. Where one agent started another, it is the newer one."""
    callers = [client(name).caller(os.environ) for name, traces in _CLIENTS.items() if _is_in_shell(traces)]
    found = [session for session in callers if session]
    return max(found, key=lambda session: session.updated, default=None)


def transcript_file(session: Session) -> Path | None:
    """Return the file that holds this session alone. A database of many may hold credentials too."""
    transcripts = client(session.agent).transcripts(session)
    if not transcripts or transcripts[0].key:
        return None
    return session.transcript
