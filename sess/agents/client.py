"""What a session is, and what `sess` asks of each client."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from sess.agents.events import Event

# `shell`: the turn is over and a background job still runs.
LiveStatus = Literal["busy", "idle", "waiting", "shell", "unknown"]
WaitingFor = Literal["input needed", "permission prompt", "dialog open"]


class Live(NamedTuple):
    """A running session, as its client reports it."""

    pid: int | None  # The process that a person types into; None where that cannot be proven.
    status: LiveStatus
    since: float
    waiting_for: WaitingFor | None = None
    kind: Literal["interactive", "background", "headless"] = "interactive"
    seen: bool = True  # False where a sandbox hides the process, which may or may not be running.


class Session(NamedTuple):
    agent: str
    id: str
    name: str
    cwd: Path | None
    transcript: Path | None  # None before the first prompt.
    updated: float
    live: Live | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.agent, self.id


class Reader(Protocol):
    """Turns one transcript's records into events, in order. It is cached by pickle between calls.

    A record is a line, or the whole of a `.json` file. One that makes `read` raise is skipped and counted.
    """

    @property
    def understood(self) -> int:
        """How many records so far had a shape that it knows."""

    def skim(self, line: bytes) -> Sequence[Event] | None:
        """The line's events, mostly none, where a glance tells them. None has it parsed and read."""

    def read(self, record: Mapping[str, Any]) -> Iterable[Event]: ...


class Client(Protocol):
    name: str  # As in `--launch NAME`.
    title: str  # As people call it.
    nickname: str  # As in "Claude can continue".
    session_variables: tuple[str, ...]  # The variables that carry its session id into child processes.

    def short_id(self, session_id: str) -> str:
        """Eight characters that tell its sessions apart."""

    def live_sessions(self) -> list[Session]: ...

    def stored_sessions(self, worktree: Path, since: float) -> list[Session]:
        """Those that worked in or below `worktree` after `since`, with `live` left unset."""

    def find(self, wanted: str) -> list[Session]:
        """Stored sessions whose id starts with `wanted` or whose short id is `wanted`."""

    def from_transcript(self, path: Path) -> Session | None:
        """The session in that file, if this client wrote it."""

    def in_shell(self, environment: Mapping[str, str]) -> bool:
        """Whether this process runs in the client's shell tool."""

    def caller(self, environment: Mapping[str, str]) -> Session | None:
        """The session whose shell tool runs this process."""

    def reader(self, session: Session, transcript: Path) -> Reader: ...

    def subagent_transcripts(self, session: Session) -> list[Path]: ...

    def launch_command(self, prompt: str, session_id: str) -> tuple[Sequence[str], bool]:
        """The command that starts it on `prompt`, and whether the new session will have that id."""
