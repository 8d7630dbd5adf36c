"""The facts about one session from which `sess list` decides its next step."""

from pathlib import Path
from typing import NamedTuple

from sess.agents.client import LiveStatus, Session, WaitingFor
from sess.fleet.prompts import Prompt
from sess.repo.github.model import Lookup, PullRequest, State
from sess.wording.endings import Ending


class RunningCall(NamedTuple):
    """The tool call that the current turn waits on."""

    tool: str
    input: str
    minutes: int
    is_command: bool = True


class Prerequisite(NamedTuple):
    """A PR, or a branch without one, that has to land before a session's own work."""

    via: str  # `stack`, `body`, or `reply` where it is inferred from the last reply.
    number: int | None
    url: str | None
    state: State | None  # None where GitHub did not answer.
    base: str | None = None
    merged_minutes_ago: int | None = None
    deploy: bool = False  # It must also be deployed.
    owner: "Row | None" = None  # The live session that works on it.

    @property
    def label(self) -> str:
        return f"#{self.number}" if self.number else str(self.base)


class Row(NamedTuple):
    session: Session
    name: str
    status: LiveStatus
    minutes: int = 0  # Since the status changed.
    waiting_for: WaitingFor | None = None
    prompt: Prompt | None = None
    error: str | None = None  # The kind of API error that ended its turn.
    worktree: Path | None = None
    clone: Path | None = None
    branch: str | None = None
    dirty: int | None = None  # How many files have uncommitted changes.
    lookup: Lookup = Lookup("not-applicable")
    signing_blocked: bool = False
    running: RunningCall | None = None
    last_prompt: str = ""  # Its start.
    last_reply: str = ""  # Its end.
    ending: Ending = Ending("none")
    stated_wait: str | None = None  # From a `WAITING:` line or a note.
    dismissed: bool = False
    is_new: bool = False  # It was just started or cleared, and has had no prompt since.
    prerequisites: tuple[Prerequisite, ...] = ()

    @property
    def pr(self) -> PullRequest | None:
        return self.lookup.pr

    @property
    def blockers(self) -> list[Prerequisite]:
        """The prerequisites that are not known to have merged or closed."""
        return [prerequisite for prerequisite in self.prerequisites if prerequisite.state in ("OPEN", None)]


def minutes_between(then: float, now: float) -> int:
    return max(int(now - then) // 60, 0) if then else 0
