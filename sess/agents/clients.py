"""The supported clients, and the questions that are put to all of them at once."""

import os
from functools import cache
from importlib import import_module
from pathlib import Path

from sess.agents.client import Client, Session

# Each names a package here whose `client` module defines `CLIENT`.
NAMES = ("claude", "codex", "gemini", "opencode")


@cache
def client(name: str) -> Client:
    found: Client = import_module(f"sess.agents.{name}.client").CLIENT
    return found


def all_clients() -> list[Client]:
    return [client(name) for name in NAMES]


def live_sessions() -> list[Session]:
    return [session for agent in all_clients() for session in agent.live_sessions()]


def stored_sessions(worktree: Path, since: float) -> list[Session]:
    return [session for agent in all_clients() for session in agent.stored_sessions(worktree, since)]


def in_agent_shell() -> bool:
    return any(agent.in_shell(os.environ) for agent in all_clients())


def calling_session() -> Session | None:
    """Return the session that runs this command. Where one agent started another, it is the newer one."""
    callers = [agent.caller(os.environ) for agent in all_clients()]
    found = [session for session in callers if session]
    return max(found, key=lambda session: session.updated, default=None)


def transcript_file(session: Session) -> Path | None:
    """Return the file that holds this session alone. A database of many may hold credentials too."""
    transcripts = client(session.agent).transcripts(session)
    if not transcripts or transcripts[0].key:
        return None
    return session.transcript
