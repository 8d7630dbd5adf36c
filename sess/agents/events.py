"""What can happen in a session, whichever client runs it. A reader turns records into these events.

Times are epoch seconds. Text is raw: the fold masks it, or keeps only its position. That position is
the record which gave the event, with the event's `id` as its key.
"""

from typing import Literal, NamedTuple

from sess.agents.changes import Change as Change
from sess.agents.changes import FileChanged as FileChanged

# A `skill` is any slash command that sets work going. A `relayed` message is another agent's or a program's.
PromptKind = Literal["typed", "skill", "shell", "relayed"]
TaskStatus = Literal["pending", "in-progress", "done", "cancelled"]
CallOutcome = Literal["ok", "failed", "denied", "interrupted"]
JobKind = Literal["shell", "subagent", "monitor", "cron", "wakeup"]
ErrorKind = Literal[
    "rate_limited", "usage_limit", "overloaded", "auth", "billing", "context_full", "api_error"
]

UNKNOWN_EXIT = -1  # The exit code of a command that ran to its end, where the client records none.


class Option(NamedTuple):
    label: str
    description: str = ""


class Question(NamedTuple):
    text: str
    header: str = ""
    options: tuple[Option, ...] = ()
    multi_select: bool = False


class Prompted(NamedTuple):
    """A message came in. A relayed one becomes a turn only where the session has no other."""

    at: float
    id: str
    text: str  # A skill is `/name arguments`; a shell escape is the bare command.
    kind: PromptKind = "typed"
    mid_turn: bool = False  # Typed while a turn ran, and taken into that turn.
    typed: str | None = None  # The text without what was pasted into it, where the record tells them apart.
    tentative: bool = False  # A client's own command, which is a request only if the agent goes to work.


class Woke(NamedTuple):
    """The last turn goes on without a prompt, as when a background job reports."""

    at: float


class Replied(NamedTuple):
    """The agent said something."""

    at: float
    text: str
    final: bool | None = None  # Whether this ends the turn. None: it does, unless more work follows.
    id: str = ""
    aside: bool = False  # A message for the person in mid-turn, which the closing words must not hide.


class TurnEnded(NamedTuple):
    at: float
    interrupted: bool = False


class Failed(NamedTuple):
    """The turn ended on an API error that the client no longer retries."""

    at: float
    kind: ErrorKind
    message: str


class CallStarted(NamedTuple):
    at: float
    id: str
    tool: str
    about: str = ""  # A path or a description.
    command: str | None = None  # Set for a shell call.
    cwd: str | None = None


class CallPermitted(NamedTuple):
    """The call needed no approval, or got it."""

    at: float
    id: str


class CallEnded(NamedTuple):
    at: float
    id: str
    outcome: CallOutcome = "ok"
    exit_code: int | None = None
    output: str = ""  # A shell call's. Examined for verdicts, never stored.
    feedback: str = ""  # What the person said when denying it.


class TaskListed(NamedTuple):
    """The whole task list, replacing the last one."""

    at: float
    tasks: tuple[tuple[str, TaskStatus], ...]


class TaskChanged(NamedTuple):
    """One task was created or updated. A field that is None stays as it was."""

    at: float
    id: str
    text: str | None = None
    status: TaskStatus | None = None
    blocked_by: tuple[str, ...] = ()


class Asked(NamedTuple):
    """The agent put questions in a picker."""

    at: float
    id: str
    questions: tuple[Question, ...]
    blocking: bool = True  # False where the turn goes on and a later prompt may answer.


class Answered(NamedTuple):
    at: float
    id: str
    answers: tuple[str, ...]  # One for each question, as text. Empty when the picker was dismissed.


class PlanDrafted(NamedTuple):
    """The agent wrote its plan to a file, which a later call proposes without repeating it."""

    at: float
    id: str
    text: str
    path: str


class PlanProposed(NamedTuple):
    at: float
    id: str
    text: str = ""  # Empty where it proposes the last draft.
    path: str | None = None


class PlanSettled(NamedTuple):
    at: float
    id: str
    approved: bool
    feedback: str = ""


class JobStarted(NamedTuple):
    """Work goes on in the background."""

    at: float
    id: str
    kind: JobKind
    what: str
    command: str | None = None
    output: str | None = None  # The file that takes its output.
    pid: int | None = None
    call: str | None = None  # The open shell call that goes on as this job, and ends when it does.


class JobEnded(NamedTuple):
    at: float
    id: str
    outcome: CallOutcome = "ok"


class Compacted(NamedTuple):
    """The client replaced the conversation so far with a summary."""

    at: float
    summary: str = ""
    id: str = ""


class Rewound(NamedTuple):
    """The prompt `id` and all after it were taken back. The files that they changed may still differ."""

    at: float
    id: str


class Forked(NamedTuple):
    """All so far was copied from the session `parent`. The fork keeps all of it but the running jobs."""

    at: float
    parent: str


class Measured(NamedTuple):
    """How many tokens the context holds, and has room for. 0 where the record does not say."""

    at: float
    tokens: int
    window: int = 0


class Observed(NamedTuple):
    """Facts about the session as a whole. The last value given for each wins."""

    at: float
    cwd: str | None = None
    branch: str | None = None
    version: str | None = None
    headless: bool | None = None
    title: str | None = None  # Written by the client's model.
    name: str | None = None  # Chosen by the person.
    recap: str | None = None
    pr_url: str | None = None
    context_warning: bool | None = None
    predecessor: str | None = None  # The session that this one replaced by a clear.
    cleared_at: float | None = None  # When that was, which a client may record without saying whom.
    exited_at: float | None = None  # When the person last told it to exit.


class Damaged(NamedTuple):
    """One part of a record could not be read, and the others could."""

    at: float


Event = (
    Prompted
    | Woke
    | Replied
    | TurnEnded
    | Failed
    | CallStarted
    | CallPermitted
    | CallEnded
    | FileChanged
    | TaskListed
    | TaskChanged
    | Asked
    | Answered
    | PlanDrafted
    | PlanProposed
    | PlanSettled
    | JobStarted
    | JobEnded
    | Compacted
    | Rewound
    | Forked
    | Measured
    | Observed
    | Damaged
)
