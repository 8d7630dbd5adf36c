"""What a session is, and what `sess` asks of each client."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, cast

from sess.agents.config_folders import config_folders, folder_in_use
from sess.agents.folders import is_within, modified
from sess.agents.records import posix_path
from sess.base.text import one_line, plain

if TYPE_CHECKING:
    from sess.agents.readers import Reader

_NAME_LIMIT = 80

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

    @property
    def pid(self) -> int | None:
        return self.live.pid if self.live else None


class Stored(NamedTuple):
    """Where a client keeps one session, as far as can be told without reading it."""

    file: str
    modified: float  # None of its records is newer than this.
    version: str  # Changes whenever the session does.
    key: str = ""  # Which session, where one file holds several.
    title: str = ""  # Only where the client keeps the title outside the session's records.
    cwd: str = ""  # Where its place in the store says that it worked, in case its records do not.


class Transcript(NamedTuple):
    """One stream of a session's records: its own, or a subagent's."""

    file: str  # A file of JSON lines, a JSON document or a database.
    by_subagent: bool = False
    key: str = ""  # Which stream, where one file holds several.


def stored_files(paths: Iterable[str]) -> Iterator[Stored]:
    """Yield what the file system says of transcripts that are files, leaving out any that is gone."""
    for path in paths:
        with suppress(OSError):
            details = os.stat(path)
            yield Stored(path, details.st_mtime, f"{details.st_size} {details.st_ctime_ns}")


class Liveness(Protocol):
    """The functions of a client's `liveness` module."""

    def live_sessions(self) -> list[Session]:
        """Return the sessions that are running now."""

    def calling_session(self, environment: Mapping[str, str]) -> Session | None:
        """Return the session whose shell tool runs this process. The client's variables are set."""

    def was_cut_off(self, session: Session) -> bool | None:
        """Return whether an ended session's process died without exiting, or None if nothing tells."""


class Client(ABC):
    """One coding agent's program, and where it keeps its sessions.

    The modules `reader` and `liveness` beside its own do the rest, and are imported only when needed.
    docs/contributing/adding-a-client.md says how to write another.
    """

    name: str  # As in `--launch NAME`, and of its package.
    title: str  # As people call it.
    session_variables: tuple[str, ...]  # The variables that carry its session id into child processes.
    launch: str  # The command that starts it on a `{prompt}`, with the new session's `{id}` if it takes one.
    reopen: str  # The command that starts it on the stored session `{id}`.
    config: tuple[str, str] | None = None  # The variable and the default, if it has config folders.
    ids_start_with_time = False
    known_live_by: Literal["file", "process", "turn"] = "file"  # What shows that a session is still open.

    @abstractmethod
    def all_stored(self) -> Iterable[Stored]:
        """Return every stored session, in every config folder. There may be thousands, so read none."""

    @abstractmethod
    def read_stored(self, stored: Stored) -> Session | None:
        """Return that session, or None if it is only a part of another, as a subagent is."""

    @abstractmethod
    def from_transcript(self, path: Path) -> Session | None:
        """Return the session in a file, if this client wrote it."""

    @property
    def nickname(self) -> str:
        return self.title.split()[0]

    def short_id(self, session_id: str) -> str:
        """Return eight characters that tell its sessions apart."""
        return session_id[-8:] if self.ids_start_with_time else session_id[:8]

    def config_folder_of(self, transcript: Path | None) -> str | None:
        """Return the config folder that holds a transcript, or None for one that was copied elsewhere."""
        for folder in config_folders(*self.config) if self.config else ():
            if str(transcript).startswith(f"{folder}/"):
                return folder
        return None

    def launch_command(self, prompt: str, session_id: str) -> tuple[list[str], bool]:
        """Return the command that starts the client on `prompt`, and whether its session gets that id."""
        command = [word.format(prompt=prompt, id=session_id) for word in self.launch.split()]
        return command, "{id}" in self.launch

    def reopen_command(self, session: Session) -> list[str]:
        """Return the command that starts it on a stored session, when run in that session's folder."""
        command = [word.format(id=session.id) for word in self.reopen.split()]
        folder = self.config_folder_of(session.transcript)
        if not self.config or folder in (None, folder_in_use(*self.config)):
            return command
        variable, default_name = self.config
        if folder == os.path.expanduser(f"~/{default_name}"):
            return ["env", "-u", variable, *command]
        return ["env", f"{variable}={folder}", *command]

    def id_of(self, transcript: str) -> str:
        return os.path.basename(transcript).removesuffix(".jsonl")

    def subagent_files(self, transcript: Path, session_id: str) -> Iterable[str | Path]:
        return ()

    def session(
        self, session_id: str, cwd: str, title: str, file: str | Path | None, live: Live | None = None
    ) -> Session:
        """Return a session of this client, from values that its files gave and which may hold anything."""
        session_id = plain(session_id)
        cwd = posix_path(cwd.replace("\0", ""))
        short_id = self.short_id(session_id)
        untitled = f"{os.path.basename(cwd)}-{short_id[:2]}" if cwd else short_id
        name = one_line(title, _NAME_LIMIT) or one_line(untitled, _NAME_LIMIT)
        updated = max(modified(file or ""), live.since if live else 0)
        folder = Path(cwd) if cwd else None
        transcript = Path(file) if file else None
        return Session(self.name, session_id, name, folder, transcript, updated, live)

    def stored_near(self, worktree: Path) -> Iterable[Stored]:
        """Return the stored sessions that may have worked in or below a worktree."""
        return self.all_stored()

    def stored_sessions(self, worktree: Path, since: float) -> list[Session]:
        """Return the sessions that worked in or below `worktree` after `since`, with `live` left unset."""
        recent = [stored for stored in self.stored_near(worktree) if stored.modified >= since]
        sessions = filter(None, map(self.read_stored, recent))
        return [session for session in sessions if session.cwd and is_within(session.cwd, worktree)]

    def find(self, wanted: str) -> list[Session]:
        """Return the stored sessions whose id starts with `wanted` or whose short id is `wanted`."""
        found = []
        for stored in self.all_stored() if wanted else ():
            session_id = self.id_of(stored.file)
            if session_id.startswith(wanted) or self.short_id(session_id) == wanted:
                found.append(self.read_stored(stored))
        return [session for session in found if session]

    def transcripts(self, session: Session) -> list[Transcript]:
        """Return the session's own transcript, and then those of its subagents."""
        if session.transcript is None:
            return []
        subagents = self.subagent_files(session.transcript, session.id)
        return [Transcript(str(session.transcript)), *(Transcript(str(file), True) for file in subagents)]

    @cached_property
    def reader_type(self) -> type["Reader"]:
        return cast(type["Reader"], import_module(f"sess.agents.{self.name}.reader").READER)

    @cached_property
    def _liveness(self) -> Liveness:
        return cast(Liveness, import_module(f"sess.agents.{self.name}.liveness"))

    def live_sessions(self) -> list[Session]:
        return self._liveness.live_sessions()

    def caller(self, environment: Mapping[str, str]) -> Session | None:
        return self._liveness.calling_session(environment)

    def was_cut_off(self, session: Session) -> bool | None:
        return self._liveness.was_cut_off(session)

    def has_typed_exit(self, session: Session) -> bool:
        """Return whether a file other than the transcript shows the person's order to exit."""
        return False
