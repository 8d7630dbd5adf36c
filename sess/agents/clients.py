"""The supported clients, and the questions that are put to all of them at once."""

import os
from functools import cache
from importlib import import_module
from pathlib import Path

from sess.agents.client import Client, Session

# Each names a package here whose `client` module defines `CLIENT`.
NAMES = ("claude", "codex", "gemini")


@cache
def client(name: str) -> Client:
    found: Client = import_module(f"sess.agents.{name}.client").CLIENT
    return found


def all_clients() -> list[Client]:
    return [client(name) for name in NAMES]


def live_sessions() -> list[Session]:
    return [session for each in all_clients() for session in each.live_sessions()]


def stored_sessions(worktree: Path, since: float) -> list[Session]:
    return [session for each in all_clients() for session in each.stored_sessions(worktree, since)]


def in_agent_shell() -> bool:
    return any(each.in_shell(os.environ) for each in all_clients())


def calling_session() -> Session | None:
    """The session that runs this command. Where one agent started another, that is the newer process."""
    found = [session for each in all_clients() if (session := each.caller(os.environ))]
    return max(found, key=lambda session: session.updated, default=None)
