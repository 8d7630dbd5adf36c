"""What can happen in a session, whichever client runs it. A reader turns records into these events.

Times are epoch seconds. Text is raw: the fold masks it, or keeps only its position. That position is
the record which gave the event, with the event's `id` as its key.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from sess.agents.changes import FileChange
from sess.wording.api_errors import ErrorKind, error_kind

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


class Message(NamedTuple):
    """A message in the person's role, without its wrappers."""

    text: str  # Empty if it held only context. A skill is `/name arguments`; a shell escape is the command.
    kind: PromptKind = "typed"
    typed: str | None = None  # The text less its pastes and tagged blocks, if it has any.

    @property
    def is_request(self) -> bool:
        return bool(self.text) and self.kind != "relayed"


class Event(Struct, gc=False):
    at: float


class Prompted(Event):
    """A message came in. A relayed one becomes a turn only where the session has no other."""

    id: str
    message: Message
    mid_turn: bool = False  # Typed while a turn ran, and taken into that turn.
    tentative: bool = False  # A client's own command, which is a request only if the agent goes to work.


class Woke(Event):
    """The last turn goes on without a prompt, as when a background job reports."""


class Replied(Event):
    text: str
    final: bool | None = None  # Whether this ends the turn. None: it does, unless more work follows.
    id: str = ""
    aside: bool = False  # A message for the person in mid-turn, which the closing words must not hide.


class TurnEnded(Event):
    interrupted: bool = False


class Failed(Event):
    """The turn ended on an API error that the client no longer retries."""

    kind: ErrorKind
    message: str

    @classmethod
    def of(cls, at: float, message: str, *codes: object) -> "Failed":
        """Tell the error's kind from its message, and from any name or status that the client gave it."""
        return cls(at, error_kind(" ".join([*map(str, codes), message[:2000]])), message)


class CallStarted(Event):
    id: str
    tool: str
    about: str = ""  # A path or a description.
    command: str | None = None  # Set for a shell call.
    cwd: str = ""
    permitted: bool = False


class PermissionChanged(Event):
    """A call may now run, or has stopped to ask for approval. One call can ask for each of its files."""

    id: str
    permitted: bool
    about: str = ""


class FilesChanged(Event):
    """The client recorded that a call, which has not ended yet, changed files."""

    id: str
    changes: Sequence[FileChange]


class CallEnded(Event):
    id: str
    outcome: CallOutcome = "ok"
    exit_code: int | None = None
    output: str = ""  # A shell call's. Examined for verdicts, never stored.
    feedback: str = ""  # What the person said when denying it.


class CallsAbandoned(Event):
    """The calls and the pickers that are still open will get no result."""


class TaskListed(Event):
    """The whole task list, replacing the last one."""

    tasks: Sequence[tuple[str, TaskStatus]]


class TaskChanged(Event):
    """One task was created or updated. An empty field stays as it was."""

    id: str
    text: str = ""
    status: TaskStatus | None = None
    blocked_by: tuple[str, ...] = ()


class Asked(Event):
    """The agent put questions in a picker."""

    id: str
    questions: Sequence[Question]
    blocking: bool = True  # False where the turn goes on and a later prompt may answer.


class Answered(Event):
    id: str
    answers: Sequence[str]  # One for each question, as text. All are empty when the picker was dismissed.


class PlanProposed(Event):
    id: str
    text: str = ""  # Empty where it proposes the last draft.
    path: str = ""
    is_draft: bool = False  # It is only written to a file so far.


class PlanSettled(Event):
    id: str
    approved: bool
    feedback: str = ""


class JobStarted(Event):
    """Work goes on in the background."""

    id: str
    kind: JobKind
    what: str
    command: str = ""
    output: str = ""  # The file that takes its output.
    pid: int | None = None
    call: str = ""  # The open shell call that goes on as this job, and has its result when the job ends.
    outlasted_wait: bool = False  # Nobody asked for the background: the client only stopped waiting.


class JobEnded(CallEnded):
    pass


class Compacted(Event):
    """The client replaced the conversation so far with a summary."""

    summary: str
    id: str = ""


class Rewound(Event):
    """The prompt `id` and all after it were taken back. The files that they changed may still differ."""

    id: str


class Forked(Event):
    """All so far was copied from the session `parent`. The fork keeps all of it but the running jobs."""

    parent: str


class Observed(Event):
    """Facts about the session as a whole. The last value given for each wins, and empty text is none."""

    cwd: str = ""
    branch: str = ""
    title: str = ""  # Written by the client's model.
    name: str = ""  # Chosen by the person.
    recap: str = ""
    pr_url: str = ""
    predecessor: str = ""  # The session that this one replaced by a clear.
    headless: bool | None = None
    cleared_at: float | None = None  # When that clear was, which a client may record without saying whom.
    exited_at: float | None = None  # When the person last told it to exit.


class BySubagent(Event):
    """The record's later events are a subagent's, where one stream holds its records and its parent's."""
