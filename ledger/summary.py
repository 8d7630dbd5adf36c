"""The summary of a session: what a handover, a carry, a snapshot and an inheritance each hold."""

from collections.abc import Sequence
from typing import Literal, TypeVar

from msgspec import Struct

from sess.ledger.model import Decision, OpenItem

Entry = TypeVar("Entry")


class FileNote(Struct, frozen=True):
    path: str  # Relative to the worktree, or absolute for a file outside it.
    change: str  # Such as "edited (+3 -1), in `add`".
    uncommitted: bool = False

    @property
    def is_outside(self) -> bool:
        return self.path.startswith(("/", "~/")) or self.path[1:3] == ":/"

    @property
    def is_deleted(self) -> bool:
        return self.change.startswith(("deleted", "removed"))


class Message(Struct, frozen=True):
    """Quoted text: what the person or the agent said, or what a failing check printed."""

    role: Literal["person", "agent", "check"]
    turn: int  # Counted from 1, as `sess show` counts. 0 or less in an earlier session.
    text: str
    allowance: int = 0  # How many characters it gets before the next message gets any.
    about: str = ""  # Such as "before it was interrupted", or the command of a check.


class Quotations(Struct, frozen=True):
    """The parts of a transcript that are worth quoting. None of this is ever committed."""

    messages: tuple[Message, ...] = ()  # Most important first.
    turn_count: int = 0
    transcript: str | None = None
    plan_file: str | None = None

    def in_order(self) -> list[Message]:
        """Return the messages in the order of the turns."""
        roles = ("person", "check", "agent")
        return sorted(self.messages, key=lambda message: (message.turn, roles.index(message.role)))


class Summary(Struct, frozen=True):
    """What a successor needs to know about a session. The text is safe, and not yet Markdown."""

    label: str = ""  # A card ID or a slug. It names the carry, and is what `sess resume` takes.
    topic: str = ""
    completed: tuple[str, ...] = ()
    current_state: tuple[str, ...] = ()
    open_items: tuple[OpenItem, ...] = ()  # Most important first, without the repository's.
    repository_items: tuple[str, ...] = ()  # Uncommitted files, unpushed commits, the PR.
    decisions: tuple[Decision, ...] = ()
    instructions: tuple[str, ...] = ()
    watch_outs: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    files: tuple[FileNote, ...] = ()
    cards: tuple[str, ...] = ()
    next_action: str = ""
    opener: str = ""
    conversation: Quotations = Quotations()
    answers: tuple[Decision, ...] = ()  # Those of `decisions` that nobody noted, such as answers to a picker.


def joined(first: Sequence[Entry], second: Sequence[Entry]) -> tuple[Entry, ...]:
    """Return the entries of both lists, each once."""
    return tuple(dict.fromkeys([*first, *second]))
