"""The vocabulary of the ledger. Text in these is safe, single-line and not yet Markdown."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from sess.agents.client import Session
from sess.agents.digest import Check, Turn
from sess.base.state import file_key
from sess.repo.checkout import Dirty
from sess.repo.hunks import Hunk

Status = Literal[
    "done", "in-progress", "pending", "discussing", "blocked", "deferred", "proposed", "cancelled"
]
STATUSES: tuple[Status, ...] = get_args(Status)
FINISHED: tuple[Status, ...] = ("done", "cancelled")
UNDER_WAY: tuple[Status, ...] = ("in-progress", "pending", "blocked")
_URGENCY: tuple[Status, ...] = ("discussing", "in-progress", "blocked", "pending", "proposed", "deferred")

ItemKind = Literal[
    "request", "step", "question", "offer", "remainder", "plan", "job", "obstacle", "repository", "note"
]
Owner = Literal["mine", "shared", "unknown", "other"]

NO_AGENT = "none"
PERSON = "you"
INHERITED = "inherited:"  # Begins the key of an item from a carry or a handover.
INTERRUPTED = "Interrupted at: "
CHECK_FAILED = "Last check failed: "
API_ERROR = "Stopped by an API error"
REPOSITORY_STREAM = "Repository"


class Subject(NamedTuple):
    """Whose work a command is about: an agent's session, or with none, the person's own."""

    agent: str
    id: str
    short_id: str
    name: str
    session: Session | None = None
    is_caller: bool = False

    @property
    def live(self) -> bool:
        return bool(self.session and self.session.live)

    def as_json(self) -> dict[str, object] | None:
        fields = {"id": self.id, "agent": self.agent, "name": self.name, "live": self.live}
        return fields if self.session else None

    def document(self, name: str) -> str:
        """The name of one of its documents in the private state."""
        return session_document(self.agent, self.id, name)


def session_document(agent: str, session_id: str, name: str) -> str:
    return f"sessions/{file_key(f'{agent}-{session_id}')}/{name}"


class Item(Struct, frozen=True, gc=False):
    """One line of a status."""

    key: str  # Names its evidence, so that the item keeps its ID from call to call.
    kind: ItemKind
    status: Status
    text: str
    workstream: str = ""
    detail: str | None = None  # What the record says of it, in one line.
    words: str = ""  # For an open item, the whole passage that `text` comes from. It may be long Markdown.
    owner: str | None = None
    parent: str | None = None  # The key of the request that it belongs to.
    card: str | None = None
    turns: tuple[str, ...] = ()  # The IDs of the turns behind it.
    work: Sequence[Turn] = ()  # For a request, the turns whose record says what it came to.
    spoken_at: float = 0  # When the person last had a say in it.
    folded: bool = False  # Not worth a line of its own, unless an earlier report already gave it an ID.
    noted: bool = False  # Its status comes from a note.
    id: str = ""

    @property
    def is_open(self) -> bool:
        return self.status not in FINISHED

    @property
    def is_stalled(self) -> bool:
        """Blocked only by an API error, so that trying again is all it takes."""
        return self.status == "blocked" and (self.detail or "").startswith(API_ERROR)

    @property
    def rest(self) -> str:
        """What `words` says beyond `text`, on one line. It is empty once the item is finished."""
        if not self.is_open:
            return ""
        words = " ".join(self.words.split())
        opening = self.text.removesuffix("…")
        if words.casefold().startswith(opening.casefold()):
            return words[len(opening) :].lstrip(" .,;:!")
        return words


def by_priority(items: Sequence[Item]) -> list[Item]:
    """Return the open work, most important first. Within a status, the newest request leads its parts."""
    spoken_at = {item.key: item.spoken_at for item in items if item.kind == "request"}

    def rank(item: Item) -> tuple[float, float]:
        urgency: float = _URGENCY.index(item.status)
        is_up_to_others = item.kind == "step" or item.owner not in (None, PERSON)
        waits_on_others = item.status == "blocked" and is_up_to_others
        if item.kind == "job" or waits_on_others:
            urgency = _URGENCY.index("pending") + 0.5  # The reader can do nothing about it yet.
        return urgency, -spoken_at.get(item.parent or item.key, 0)

    return sorted((item for item in items if item.is_open and item.kind != "repository"), key=rank)


class Decision(Struct, frozen=True):
    text: str
    why: str = ""
    rejected: tuple[str, ...] = ()


class OwnedFile(NamedTuple):
    dirty: Dirty
    owner: Owner
    reason: str = ""  # Why it is shared, the hint for an unknown one, or whose it is.
    sessions: tuple[str, ...] = ()  # Names of the other sessions that changed it.
    hunks: tuple[Hunk, ...] = ()  # Of a shared file, those that are the subject's and can be committed alone.

    @property
    def path(self) -> str:
        return self.dirty.path


class Ledger(Struct):
    """Where a session stands."""

    topic: str = ""
    topic_source: str | None = None  # Set where the words are the client's, not the person's.
    outcome: str = ""
    next_move: str = ""  # For the person who reads the status; refers to item IDs.
    next_action: str = ""  # For a stranger who starts cold; stands on its own.
    next_is_close: bool = False  # No work comes first, so a close leaves this advice out of date.
    items: list[Item] = []
    state: list[str] = []  # Where the work stopped, a sentence each.
    decisions: list[Decision] = []
    instructions: list[str] = []  # Word for word.
    watch_outs: list[str] = []
    lessons: list[str] = []
    last_turn: Turn | None = None  # The last turn that is about the work, and not about `sess`.
    failures: list[Check] = []  # The checks that failed after the last edit.
    unfinished: list[Item] = []  # What stands in the way of a done-close.
    park_reason: str | None = None  # Why a close would park. None when the work is done.


class OpenItem(Struct, frozen=True):
    status: Status
    text: str
    detail: str | None = None
    owner: str | None = None
    card: str | None = None
    words: str = ""  # The whole request, or the passage of a reply, that `text` opens. It is Markdown.
