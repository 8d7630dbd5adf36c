"""What can happen in a session, whichever client runs it. A reader turns records into these events.

Times are epoch seconds. Text is raw: the fold masks it, or keeps only its position. That position is
the record which gave the event, with the event's `id` as its key.
"""

from typing import Literal, NamedTuple

from msgspec import Struct

from sess.agents.changes import FileChanged as FileChanged
from sess.wording.api_errors import ErrorKind as ErrorKind

# A `skill` is any slash command that sets work going. A `relayed` message is another agent's or a program's.
PromptKind = Literal["typed", "skill", "shell", "relayed"]
TaskStatus = Literal["pending", "in-progress", "done", "cancelled"]
# `unknown`: the client records no result, so the call may not even have run.
CallOutcome = Literal["ok", "failed", "denied", "interrupted", "unknown"]
JobKind = Literal["shell", "subagent", "monitor", "cron", "wakeup"]

UNKNOWN_EXIT = -1  # The exit code of a command that ran to its end, where the client records none.


class Option(NamedTuple):
    label: str
    description: str = ""


class Question(NamedTuple):
    text: str
    header: str = ""
    options: tuple[Option, ...] = ()
    multi_select: bool = False


class _Event(Struct, gc=False):
    """A long transcript has many events, and a struct is built several times faster than a named tuple."""

    at: float


class Prompted(_Event):
    """A message came in. A relayed one becomes a turn only where the session has no other."""

    id: str
    text: str  # A skill is `/name arguments`; a shell escape is the bare command.
    kind: PromptKind = "typed"
    mid_turn: bool = False  # Typed while a turn ran, and taken into that turn.
    typed: str | None = None  # The text without what was pasted into it, where the record tells them apart.
    tentative: bool = False  # A client's own command, which is a request only if the agent goes to work.


class Woke(_Event):
    """The last turn goes on without a prompt, as when a background job reports."""


class Replied(_Event):
    """The agent said something."""

    text: str
    final: bool | None = None  # Whether this ends the turn. None: it does, unless more work follows.
    id: str = ""
    aside: bool = False  # A message for the person in mid-turn, which the closing words must not hide.


class TurnEnded(_Event):
    interrupted: bool = False


class Failed(_Event):
    """The turn ended on an API error that the client no longer retries."""

    kind: ErrorKind
    message: str


class CallStarted(_Event):
    id: str
    tool: str
    about: str = ""  # A path or a description.
    command: str | None = None  # Set for a shell call.
    cwd: str | None = None
    permitted: bool = False


class CallPermitted(_Event):
    """The call needed no approval, or got it."""

    id: str


class PermissionAsked(_Event):
    """A call that was taken as permitted waits for approval. One call can ask for each of its files."""

    id: str
    about: str = ""


class CallEnded(_Event):
    id: str
    outcome: CallOutcome = "ok"
    exit_code: int | None = None
    output: str = ""  # A shell call's. Examined for verdicts, never stored.
    feedback: str = ""  # What the person said when denying it.


class TaskListed(_Event):
    """The whole task list, replacing the last one."""

    tasks: tuple[tuple[str, TaskStatus], ...]


class TaskChanged(_Event):
    """One task was created or updated. A field that is None stays as it was."""

    id: str
    text: str | None = None
    status: TaskStatus | None = None
    blocked_by: tuple[str, ...] = ()


class Asked(_Event):
    """The agent put questions in a picker."""

    id: str
    questions: tuple[Question, ...]
    blocking: bool = True  # False where the turn goes on and a later prompt may answer.


class Answered(_Event):
    id: str
    answers: tuple[str, ...]  # One for each question, as text. Empty when the picker was dismissed.


class PlanDrafted(_Event):
    """The agent wrote its plan to a file, which a later call proposes without repeating it."""

    id: str
    text: str
    path: str


class PlanProposed(_Event):
    id: str
    text: str = ""  # Empty where it proposes the last draft.
    path: str | None = None


class PlanSettled(_Event):
    id: str
    approved: bool
    feedback: str = ""


class JobStarted(_Event):
    """Work goes on in the background."""

    id: str
    kind: JobKind
    what: str
    command: str | None = None
    output: str | None = None  # The file that takes its output.
    pid: int | None = None
    call: str | None = None  # The open shell call that goes on as this job, and ends when it does.


class JobEnded(_Event):
    id: str
    outcome: CallOutcome = "ok"


class Compacted(_Event):
    """The client replaced the conversation so far with a summary."""

    summary: str = ""
    id: str = ""


class Rewound(_Event):
    """The prompt `id` and all after it were taken back. The files that they changed may still differ."""

    id: str


class Forked(_Event):
    """All so far was copied from the session `parent`. The fork keeps all of it but the running jobs."""

    parent: str


class Measured(_Event):
    """How many tokens the context holds, and has room for. 0 where the record does not say."""

    tokens: int
    window: int = 0


class Observed(_Event):
    """Facts about the session as a whole. The last value given for each wins."""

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


class BySubagent(_Event):
    """The record's other events are a subagent's, where one stream holds its records and its parent's."""


class Damaged(_Event):
    """One part of a record could not be read, and the others could."""


Event = (
    Prompted
    | Woke
    | Replied
    | TurnEnded
    | Failed
    | CallStarted
    | CallPermitted
    | PermissionAsked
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
    | BySubagent
    | Damaged
)
