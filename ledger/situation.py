"""Everything known about one session in one worktree: what status, handover and close start from."""

from collections.abc import Sequence
from typing import NamedTuple

from sess.agents.client import Session
from sess.agents.digest import Digest
from sess.cards.model import Card
from sess.ledger.model import Ledger, OwnedFile, Subject
from sess.ledger.state.inheritance import Inheritance
from sess.ledger.state.notes import Note
from sess.ledger.workspace import Workspace
from sess.repo.checkout import Checkout
from sess.repo.github.model import Lookup


class Situation(NamedTuple):
    workspace: Workspace
    subject: Subject
    checkout: Checkout
    digest: Digest  # Empty with no session.
    live: Sequence[Session]  # Every live session on this machine.
    notes: tuple[Note, ...]
    inheritance: Inheritance
    files: tuple[OwnedFile, ...]
    cards: tuple[Card, ...]  # Those that the session is anchored to.
    pr: Lookup
    ledger: Ledger
