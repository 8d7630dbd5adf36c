"""The summary of a session: what a handover, a carry, a snapshot and an inheritance each hold."""

from typing import Any, NamedTuple

from sess.base.state import Document
from sess.ledger.model import Decision, OpenItem


class FileNote(NamedTuple):
    path: str
    change: str  # Such as "edited (+3 -1), in `add`".
    uncommitted: bool = False

    @property
    def is_deleted(self) -> bool:
        return self.change.startswith(("deleted", "removed"))


class Summary(NamedTuple):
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


def summary_from_stored(stored: Document) -> Summary:
    """Rebuild a summary from its JSON in the state folder. Keys that are missing take their defaults."""
    fields: dict[str, Any] = {}
    for name, value in stored.items():
        if name in Summary._fields:
            fields[name] = tuple(value) if isinstance(value, list) else value
    fields["open_items"] = tuple(OpenItem(**item) for item in stored.get("open_items", ()))
    fields["files"] = tuple(FileNote(**file) for file in stored.get("files", ()))
    fields["decisions"] = tuple(
        Decision(decision["text"], decision["why"], tuple(decision["rejected"]))
        for decision in stored.get("decisions", ())
    )
    return Summary(**fields)
