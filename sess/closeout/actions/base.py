"""What all actions have in common."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import msgspec

from sess.base.errors import DecisionNeededError, SessError
from sess.ledger.workspace import Workspace

if TYPE_CHECKING:
    from sess.closeout.journal import Journal

CLOSE_AFRESH = "Run `sess close` afresh."


@dataclass
class Context:
    """The close that an action is part of, and how this run of it may behave."""

    workspace: Workspace
    journal: "Journal"
    echo: Callable[[str], None] | None = None  # Shows a line. It is set when a person is at the terminal.
    allow_secrets: bool = False
    continues: bool = False  # Files then go as they are, since the person may have fixed what a hook refused.

    def save(self) -> None:
        """Write the journal, and with it all that the actions have recorded so far."""
        if self.journal.steps:  # A close that does nothing must not displace the last one that can be undone.
            self.journal.save(self.workspace)


class Outcome(NamedTuple):
    said: str | None = None  # What came of it, where the move's summary does not say.
    acted: bool = True  # False where there was nothing left to do.
    halt: SessError | None = None  # Why the close must stop, although the action succeeded.


class Action(msgspec.Struct, tag_field="action"):
    """One change, as data that the journal stores.

    The process may be killed at any moment. So `run` records in the action's own fields what `undo` will
    need, and saves the journal before it changes anything. Both methods are safe to call again.
    """

    needs_git: ClassVar[bool] = True  # Whether it writes to `.git`.
    publishes: ClassVar[bool] = False  # Whether it changes something beyond this machine.
    is_batched: ClassVar[bool] = False  # Whether neighbouring steps of this type run in one `run_batch`.

    def run(self, context: Context) -> Outcome:
        raise NotImplementedError

    def undo(self, context: Context) -> str | None:
        """Reverse the action and return None, or leave it and return the reason."""
        return self.why_it_stays(context)

    @classmethod
    def run_batch(cls, actions: Sequence[Self], context: Context) -> list[Outcome]:
        return [action.run(context) for action in actions]

    @classmethod
    def undo_batch(cls, actions: Sequence[Self], context: Context) -> list[str | None]:
        return [action.undo(context) for action in actions]

    def has_begun(self) -> bool:
        """Return whether a run that failed may have left something to undo."""
        return False

    def planned_files(self) -> Collection[str]:
        """Return the files that must still be as they were when the plan was shown."""
        return ()

    def why_it_stays(self, context: Context) -> str | None:
        """Return why `undo` will leave the action, as far as that can be told beforehand."""
        return None


def check_git_writable(workspace: Workspace, actions: Iterable[Action]) -> None:
    is_writable = os.access(workspace.git_dir, os.W_OK) and os.access(workspace.common_dir, os.W_OK)
    if not is_writable and any(action.needs_git for action in actions):
        raise DecisionNeededError(
            "Cannot write to .git from here, as is usual in a sandbox, so git cannot commit or push.",
            "Ask for approval to run this command outside the sandbox (with escalated permissions), "
            "or run it in your own terminal.",
        )
