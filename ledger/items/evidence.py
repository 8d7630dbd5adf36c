"""Everything that a ledger is built from."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sess.agents.client import Live
from sess.agents.digest import Digest, Turn
from sess.cards.model import Card
from sess.ledger.model import Item
from sess.ledger.state.inheritance import Inheritance
from sess.ledger.state.notes import Note


class Evidence(NamedTuple):
    """The facts about one session. The two functions give a turn's words, which stay in the transcript."""

    digest: Digest
    prompt_of: Callable[[Turn], str]
    reply_of: Callable[[Turn], str]
    has_session: bool = True  # False for the person's own work, which only notes describe.
    live: Live | None = None
    is_caller: bool = False  # The session itself is running this command.
    notes: Sequence[Note] = ()
    inheritance: Inheritance = Inheritance()
    cards: Sequence[Card] = ()  # Those that the session works on.
    ids: Mapping[str, int] = {}  # The number that each item's key has been given so far.
    uncommitted: frozenset[str] | None = None  # Absolute paths. None if the session's folder is not here.
    repository_items: Sequence[Item] = ()
    branch: str | None = None
    written_lessons: Sequence[str] = ()
    next_action: str | None = None  # Given on the command line.
