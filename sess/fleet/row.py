"""The facts that `sess list` judges a session by."""

from pathlib import Path
from typing import NamedTuple

from sess.agents.client import LiveStatus, Session, WaitingFor
from sess.repo.github.model import Lookup, PullRequest, State
from sess.wording.endings import Ending


class Running(NamedTuple):
    """The tool call that the current turn waits on."""

    tool: str
    input: str
    minutes: int
    is_command: bool = True


class Edge(NamedTuple):
    """A PR, or a branch without one, that a session's work follows."""

    via: str  # `stack`, `body`, or `reply` where it is inferred from the last reply.
    number: int | None
    url: str | None
    state: State | None
    base: str | None = None
    merged: int | None = None  # Minutes ago.
    deploy: bool = False
    owner: "Row | None" = None  # The live session that works on it.

    @property
    def label(self) -> str:
        return f"#{self.number}" if self.number else str(self.base)


class Row(NamedTuple):
    session: Session
    name: str
    status: LiveStatus
    idle: int = 0  # Minutes since the status changed.
    waiting: WaitingFor | None = None
    prompt: str | None = None  # What the open prompt asks of the person, as a next step.
    error: str | None = None  # The kind of API error that ended its turn.
    worktree: Path | None = None
    clone: Path | None = None
    branch: str | None = None
    dirty: int | None = None
    lookup: Lookup = Lookup("not-applicable")
    signing_blocked: bool = False
    running: Running | None = None
    asked: str = ""  # The start of the last prompt.
    replied: str = ""  # The end of the last reply.
    ending: Ending = Ending("none")
    declared_wait: str | None = None  # From a `WAITING:` line or a note.
    dismissed: bool = False
    is_new: bool = False  # Just started or cleared, and given no prompt since.
    edges: tuple[Edge, ...] = ()

    @property
    def pr(self) -> PullRequest | None:
        return self.lookup.pr

    @property
    def dependencies(self) -> list[Edge]:
        return [edge for edge in self.edges if edge.state in ("OPEN", None)]
