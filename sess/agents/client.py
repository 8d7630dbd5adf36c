"""What a session is, and what `sess` asks of each client."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from sess.agents.events import Event
from sess.agents.positions import Position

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
    """One conversation with one client, live or stored."""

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


class Stored(NamedTuple):
    """Where a client keeps one session, as far as can be told without reading it."""

    file: str
    modified: float  # None of its records is newer than this.
    version: str  # Changes whenever the session does.
    key: str = ""  # Which session, where one file holds several.
    title: str = ""  # Only where the client keeps the title outside the session's records.


class Transcript(NamedTuple):
    """One stream of a session's records: its own, or a subagent's."""

    file: str  # A file of JSON lines, a JSON document or a database.
    by_subagent: bool = False
    key: str = ""  # Which stream, where one file holds several.


class Follower(Protocol):
    """Reads one transcript in order, and remembers how far it has come. It is cached between calls."""

    damaged: int  # How many records were skipped because they could not be read.
    oversized: int  # How many were skipped for their size.
    unknown: int  # How many were skipped because their kind is new.

    def is_unsupported(self) -> bool:
        """Return whether there were records, and none of them had a known shape."""

    def was_rewritten(self) -> bool:
        """Return whether records that were already read have changed, so that all must be read again."""

    def unread_size(self) -> int:
        """Return roughly how many bytes are still to be read."""

    def read_new(self) -> Iterator[tuple[Position, Sequence[Event]]]:
        """Yield the position and the events of each new record. This may raise `OSError`."""


class Client(Protocol):
    """One coding agent's program. docs/contributing/adding-a-client.md says how to write another."""

    name: str  # As in `--launch NAME`.
    title: str  # As people call it.
    nickname: str  # As in "Claude can continue".
    session_variables: tuple[str, ...]  # The variables that carry its session id into child processes.
    folder_variables: tuple[str, ...]  # The variables that tell it where to keep its sessions.

    def short_id(self, session_id: str) -> str:
        """Return eight characters that tell its sessions apart."""

    def live_sessions(self) -> list[Session]:
        """Return the sessions that are running now."""

    def stored_sessions(self, worktree: Path, since: float) -> list[Session]:
        """Return the sessions that worked in or below `worktree` after `since`, with `live` left unset."""

    def all_stored(self) -> Iterator[Stored]:
        """Yield every stored session, in every config folder. There may be thousands, so read none."""

    def read_stored(self, stored: Stored) -> Session | None:
        """Return that session, or None if it is only a part of another, as a subagent is."""

    def find(self, wanted: str) -> list[Session]:
        """Return the stored sessions whose id starts with `wanted` or whose short id is `wanted`."""

    def from_transcript(self, path: Path) -> Session | None:
        """Return the session in a file, if this client wrote it."""

    def in_shell(self, environment: Mapping[str, str]) -> bool:
        """Return whether this process runs in the client's shell tool."""

    def caller(self, environment: Mapping[str, str]) -> Session | None:
        """Return the session whose shell tool runs this process."""

    def transcripts(self, session: Session) -> list[Transcript]:
        """Return the session's own transcript, and then those of its subagents."""

    def follower(self, session: Session, transcript: Transcript) -> Follower:
        """Return a follower that has read nothing yet."""

    def record_at(self, position: Position) -> Mapping[str, Any]:
        """Return the record that a follower yielded at this position. This may raise `OSError`."""

    def text_in(self, record: Mapping[str, Any], position: Position) -> str:
        """Return the text that the position's part and key name within its record."""

    def launch_command(self, prompt: str, session_id: str) -> tuple[Sequence[str], bool]:
        """Return the command that starts the client on `prompt`, and whether its session gets that id."""

    def reopen_command(self, session: Session) -> list[str]:
        """Return the command that starts it on a stored session, when run in that session's folder."""

    def was_cut_off(self, session: Session) -> bool | None:
        """Return whether an ended session's process died without exiting, or None if nothing tells."""
