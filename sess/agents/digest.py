"""All that `sess` keeps of a session: its events, folded. Text in it is clipped and safe."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sess.agents.events import CallOutcome, Change, Failed, JobKind, Question, TaskStatus

GAP = "\n[…]\n"  # Stands for the middle of a text that was clipped.

TurnState = Literal["running", "ended", "interrupted", "failed"]


class Call(NamedTuple):
    """A tool call that has no result yet."""

    id: str
    tool: str
    about: str
    command: str | None
    cwd: str | None
    started: float
    permitted: bool = False
    by_subagent: bool = False


class Run(NamedTuple):
    """A finished shell command that could have changed files."""

    command: str
    started: float
    ended: float
    formats: bool  # A formatter or fixer, which rewrites files without naming them.
    stashes: bool = False  # It may rewrite files too, but only with what they held.
    restores: tuple[str, ...] = ()  # Absolute: the files and folders whose changes it discarded.


class Commit(NamedTuple):
    """A commit that a shell command made."""

    sha: str  # Abbreviated; empty where git printed none.
    subject: str
    started: float
    ended: float


class Check(NamedTuple):
    """A run of tests, a linter, a type checker or a build."""

    name: str  # The runner, such as `pytest` or `npm test`, and what it was narrowed to.
    command: str
    passed: bool | None  # None where a pipe hid the exit code and the output gave no verdict.
    at: float


class Touch(NamedTuple):
    """One change to one file."""

    at: float
    change: Change
    by: Literal["tool", "shell"]
    before: str | None = None
    after: str | None = None
    added: int = 0
    removed: int = 0
    near: str = ""
    shift: int | None = None
    began: float | None = None
    merged_from: float | None = None  # Where it stands for several, the time of the first.
    origin: str | None = None  # For a move, the absolute path that the file or folder had.
    source: str | None = None  # For a copy, the absolute path of its original.


class Task(NamedTuple):
    id: str  # Stable while the task exists, also where the client numbers none.
    text: str
    status: TaskStatus
    turn: str  # The turn that created it.
    blocked_by: tuple[str, ...] = ()

    @property
    def is_open(self) -> bool:
        return self.status in ("pending", "in-progress")


class Ask(NamedTuple):
    id: str
    at: float
    questions: tuple[Question, ...]
    blocking: bool = True
    answers: tuple[str, ...] | None = None  # None while open; empty when dismissed.


class Plan(NamedTuple):
    id: str
    at: float
    text: str
    approved: bool | None = None
    feedback: str = ""


class Job(NamedTuple):
    id: str
    kind: JobKind
    what: str
    started: float
    command: str | None = None
    output: str | None = None
    pid: int | None = None
    outcome: CallOutcome | None = None  # None until it reports back.


class Rule(NamedTuple):
    """A standing instruction, or words that may lift one."""

    text: str
    lifts: bool = False


@dataclass(slots=True)
class Turn:
    """One prompt and the work that followed. A prompt typed mid-turn shares its host's ending and reply."""

    id: str
    prompt: str
    kind: Literal["typed", "skill", "shell"]
    started: float
    mid_turn: bool = False
    state: TurnState = "running"
    updated: float = 0
    reply: str = ""  # The last thing that the agent said.
    error: Failed | None = None
    calls: int = 0  # Tool calls, not counting those that only run `sess`.
    last_call: str = ""  # The newest of them, as "editing calc.py" or "running `pytest`".
    ends_in_failure: bool = False  # That was a command, and it failed.
    sess_calls: tuple[str, ...] = ()  # The `sess` subcommands that it ran.
    files: tuple[str, ...] = ()  # Absolute.
    checks: tuple[Check, ...] = ()  # The last run of each.
    commits: tuple[str, ...] = ()  # Subjects; empty text where it cannot be read.
    pushed: bool = False
    asks: tuple[Ask, ...] = ()
    plans: tuple[Plan, ...] = ()
    feedback: tuple[str, ...] = ()  # What the person said when denying calls.


@dataclass(slots=True)
class Digest:
    """A session so far."""

    turns: list[Turn] = field(default_factory=list)
    dropped_turns: int = 0  # A very long session keeps only the notable ones among its older turns.
    turns_once_thinned: int = 0  # How many that left, the last time.
    dropped_rules: dict[Rule, float] = field(default_factory=dict)  # From the others, with when last said.
    tasks: dict[str, Task] = field(default_factory=dict)
    tasks_at: float = 0  # When the task list last changed.
    files: dict[str, list[Touch]] = field(default_factory=dict)  # By absolute path; subagents included.
    seen_dirty: dict[str, list[float]] = field(default_factory=dict)  # When `git status` listed each path.
    runs: list[Run] = field(default_factory=list)  # The newest few hundred.
    commits: list[Commit] = field(default_factory=list)  # Likewise.
    jobs: dict[str, Job] = field(default_factory=dict)
    open_calls: dict[str, Call] = field(default_factory=dict)
    open_sess_call: Call | None = None  # Kept apart: it is not work, though it may await permission.
    tool_calls: int = 0
    started: float = 0
    updated: float = 0
    cwd: str | None = None  # Where it started, or the worktree that it moved to.
    branch: str | None = None
    version: str | None = None
    title: str | None = None
    name: str | None = None
    recap: str | None = None
    recap_at: float = 0
    summary: str | None = None  # Of the last compaction.
    compacted_at: float = 0
    compactions: int = 0
    pr_url: str | None = None
    tokens: int | None = None
    window: int | None = None
    context_warning: bool = False  # Since the last compaction.
    predecessor: str | None = None
    cleared_at: float | None = None
    exited_at: float | None = None
    signing_failed: bool = False  # The last attempt to commit could not sign.
