"""What `sess` keeps of a session: its facts, and the positions of its texts.

`sess.agents.texts` fetches a text by its position. The few texts that a digest keeps are masked.
"""

from typing import Literal

from msgspec import Struct, field

from sess.agents.changes import Position, Run, Touch
from sess.agents.events import CallOutcome, Failed, JobKind, PromptKind, Question, TaskStatus
from sess.wording.prompts import PromptReading

TurnState = Literal["running", "ended", "interrupted", "failed"]


class Call(Struct, gc=False):
    """A tool call that has no result yet."""

    id: str
    tool: str
    about: str
    command: str | None
    cwd: str | None
    started: float
    permitted: bool = False
    by_subagent: bool = False
    only_sess: bool = False  # It only runs `sess`, which is not work.
    position: Position = Position("", "", 0)


class Commit(Struct, frozen=True, gc=False):
    """A commit that a shell command made."""

    sha: str  # Abbreviated; empty where git printed none.
    subject: str
    started: float
    ended: float


class Check(Struct, frozen=True, gc=False):
    """A run of tests, a linter, a type checker or a build."""

    name: str  # The runner, such as `pytest` or `npm test`, and what it was narrowed to.
    command: str  # Shortened to serve as a label.
    passed: bool | None  # None where a pipe hid the exit code and the output gave no verdict.
    at: float
    output_at: Position | None = None


class Task(Struct, frozen=True, gc=False):
    """An entry of the agent's own task list."""

    id: str  # Stable while the task exists, also where the client numbers none.
    text: str
    status: TaskStatus
    turn: str  # The turn that created it.
    blocked_by: tuple[str, ...] = ()
    changed_in: str = ""  # The turn that last changed it.

    @property
    def is_open(self) -> bool:
        return self.status in ("pending", "in-progress")


class Ask(Struct, gc=False):
    """Questions that the agent put in a picker."""

    id: str
    at: float
    questions: tuple[Question, ...]
    blocking: bool = True
    answers: tuple[str, ...] | None = None  # None while open; empty when dismissed.


class Plan(Struct, gc=False):
    """A plan that the agent proposed for approval."""

    id: str
    at: float
    approved: bool | None = None
    title: str = ""  # Its first heading, or else its first line.
    path: str | None = None  # The file that holds it, where the client keeps one.
    text_at: Position | None = None


class Denial(Struct, gc=False):
    """What the person said when they denied a call or rejected a plan."""

    at: float
    text_at: Position
    reading: PromptReading
    plan: str | None = None  # The id of the plan, if it was one.


class Job(Struct, gc=False):
    """Work that goes on in the background: a shell, a subagent, a monitor or a schedule."""

    id: str
    kind: JobKind
    what: str
    started: float
    command: str | None = None
    output: str | None = None  # The file that takes its output.
    pid: int | None = None
    outcome: CallOutcome | None = None  # None until it reports back.
    turn: str = ""  # The turn that started it.
    outlasted_wait: bool = False  # Nobody asked for the background: the client only stopped waiting.


class Turn(Struct, gc=False):
    """One prompt and the work that followed. A prompt typed mid-turn shares its host's ending and reply."""

    id: str
    kind: PromptKind | Literal["summary"]  # `summary`: only a compaction summary is left of its prompt.
    started: float
    mid_turn: bool = False
    state: TurnState = "running"
    updated: float = 0
    ended_by: float = 0  # Where a client dates only its prompts, the latest that the turn can have ended.
    reading: PromptReading = field(default_factory=PromptReading)
    pasted: bool = False  # The prompt is only pasted text or a plan, with no sentence that the person typed.
    prompt_at: Position | None = None
    reply_at: Position | None = None  # The last thing that the agent said.
    remarks_at: list[Position] = field(default_factory=list)  # What it said before that.
    asides_at: tuple[Position, ...] = ()  # Those of its messages that it addressed to the person mid-turn.
    error: Failed | None = None
    calls: int = 0  # Tool calls, not counting those that only run `sess`.
    last_call: str = ""  # The newest of them, as "editing calc.py" or "running `pytest`".
    ends_in_failure: bool = False  # That was a command, and it failed.
    sess_calls: tuple[str, ...] = ()  # The `sess` subcommands that it ran.
    files: tuple[str, ...] = ()  # Absolute.
    edited_at: float = 0  # When it last changed a file; 0 if it changed none.
    checks: tuple[Check, ...] = ()  # The last run of each, oldest first.
    commits: tuple[str, ...] = ()  # Subjects; empty text where it cannot be read.
    pushed: bool = False
    asks: tuple[Ask, ...] = ()
    plans: tuple[Plan, ...] = ()
    denials: tuple[Denial, ...] = ()

    @property
    def started_by(self) -> float:
        """The latest that it can have begun: a prompt that is dated to the minute may follow a close in it.

        A turn that ran `sess` may be the one that closed, so it counts from the start of its minute.
        """
        if self.sess_calls or not self.ended_by:
            return self.started
        return min(self.ended_by, self.started + 60)


class Digest(Struct):
    """A session so far."""

    turns: list[Turn] = field(default_factory=list)
    tasks: dict[str, Task] = field(default_factory=dict)
    files: dict[str, list[Touch]] = field(default_factory=dict)  # By absolute path; subagents included.
    runs: list[Run] = field(default_factory=list)
    commits: list[Commit] = field(default_factory=list)
    jobs: dict[str, Job] = field(default_factory=dict)
    open_calls: dict[str, Call] = field(default_factory=dict)
    open_sess_call: Call | None = None  # Kept apart: it is not work, though it may await permission.
    tool_calls: int = 0
    started: float = 0
    updated: float = 0
    cwd: str | None = None  # Where it started, or the worktree that it moved to.
    branch: str | None = None
    headless: bool = False  # It was started by a script, with no terminal for a person.
    title: str | None = None  # Written by the client's model.
    name: str | None = None  # Chosen by the person.
    recap: str | None = None
    recap_at: float = 0
    compactions: int = 0
    pr_url: str | None = None
    tokens: int | None = None
    window: int | None = None
    predecessor: str | None = None  # The session that this one replaced by a clear.
    forked_from: str | None = None  # The session whose history this one began with.
    forked_at: float = 0  # The time of the last record that it took over.
    secrets_at: list[Position] = field(default_factory=list)  # The messages that give away a secret.
    cleared_at: float | None = None
    exited_at: float | None = None
    signing_failed: bool = False  # The last attempt to commit could not sign.

    def turn_at(self, at: float) -> Turn | None:
        """Return the turn that was under way at that time."""
        for turn in reversed(self.turns):
            if turn.started <= at:
                return turn
        return None


class Unfinished(Struct):
    """What the fold needs, beside the digest, to go on from where it stopped. Its calls are not masked."""

    calls: dict[str, Call] = field(default_factory=dict)
    background_calls: dict[str, Call] = field(default_factory=dict)  # By the job that each goes on as.
    last_read: dict[str, Position] = field(default_factory=dict)  # The output that last showed each file.
    request: Turn | None = None  # It opens only if the agent goes to work on it.
    draft: Plan | None = None
