"""The supported clients, and the questions that are put to all of them at once."""

import os
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from sess.agents.client import Client, Session
from sess.agents.config_folders import config_folders


class _Traces(NamedTuple):
    """What shows that a client is used here, without importing it."""

    folder_variable: str
    default_folder: str  # In the home folder.
    other_variables: tuple[str, ...]  # Such as those that it sets for its shell.


# Each names a package here whose `client` module defines `CLIENT`.
_CLIENTS = {
    "claude": _Traces("CLAUDE_CONFIG_DIR", ".claude", ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID")),
    "codex": _Traces("CODEX_HOME", ".codex", ("CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_SANDBOX")),
    "gemini": _Traces("GEMINI_CLI_HOME", ".gemini", ("GEMINI_CLI",)),
    "opencode": _Traces(
        "XDG_DATA_HOME", ".local/share/opencode", ("OPENCODE", "OPENCODE_DB", "OPENCODE_SESSION_ID")
    ),
    "copilot": _Traces("COPILOT_HOME", ".copilot", ("COPILOT_CLI", "COPILOT_AGENT_SESSION_ID")),
    "cursor": _Traces("CURSOR_DATA_DIR", ".cursor", ("CURSOR_AGENT", "CURSOR_CONVERSATION_ID")),
}
NAMES = tuple(_CLIENTS)


@cache
def client(name: str) -> Client:
    found: Client = import_module(f"sess.agents.{name}.client").CLIENT
    return found


def all_clients() -> list[Client]:
    return [client(name) for name in NAMES]


def clients_in_use() -> list[Client]:
    """Return the clients that have left a trace here. The others have no sessions, and are not imported."""
    in_use = []
    for name, traces in _CLIENTS.items():
        has_variable = any(map(os.environ.get, traces.other_variables))
        if has_variable or config_folders(traces.folder_variable, traces.default_folder):
            in_use.append(client(name))
    return in_use


def live_sessions() -> list[Session]:
    return [session for agent in clients_in_use() for session in agent.live_sessions()]


def stored_sessions(worktree: Path, since: float) -> list[Session]:
    return [session for agent in clients_in_use() for session in agent.stored_sessions(worktree, since)]


def in_agent_shell() -> bool:
    return any(agent.in_shell(os.environ) for agent in clients_in_use())


def calling_session() -> Session | None:
    """Return the session that runs this command. Where one agent started another, it is the newer one."""
    callers = [agent.caller(os.environ) for agent in clients_in_use()]
    found = [session for session in callers if session]
    return max(found, key=lambda session: session.updated, default=None)


def transcript_file(session: Session) -> Path | None:
    """Return the file that holds this session alone. A database of many may hold credentials too."""
    transcripts = client(session.agent).transcripts(session)
    if not transcripts or transcripts[0].key:
        return None
    return session.transcript
