"""A plan is all that one close would do."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from sess.closeout.message import Style
from sess.closeout.moves import Move
from sess.repo.partial import Part

Shape = Literal["done", "park"]


@dataclass(frozen=True)
class Wishes:
    """The flags that shape a plan, as opposed to those that pick from it."""

    commit_only: bool = False
    shape: Shape | None = None
    next_action: str | None = None
    include: tuple[str, ...] = ()  # Files or folders, relative to the repository's root.
    exclude: tuple[str, ...] = ()
    message: str | None = None
    draft: bool = False  # A pull request is opened as a draft.


@dataclass(frozen=True)
class CommitDraft:
    message: str
    paths: tuple[str, ...]
    notes: tuple[str, ...] = ()  # The keys of the `commit` notes that it uses up.


@dataclass(frozen=True)
class CommitBasis:
    """What the commits are composed from, once it is known which moves were picked."""

    style: Style = field(default_factory=Style)
    work: tuple[str, ...] = ()  # The dirty files of the `commit` move.
    work_message: str = ""
    noted: tuple[CommitDraft, ...] = ()
    left_out: tuple[str, ...] = ()  # Written by some move, yet ignored, excluded or holding others' changes.
    riders: tuple[str, ...] = ()  # They join a commit, but never cause one.
    resolved: tuple[CommitDraft, ...] = ()  # The reason for each card that `sess card resolve` deleted.
    removals: tuple[str, ...] = ()  # To be committed as gone, even where a file is on disk.
    parts: tuple[Part, ...] = ()  # For the files of `work` that go in by hunk.
    new_cards: tuple[str, ...] = ()  # The session's cards that git lacks. A carry goes in only with them.


@dataclass(frozen=True)
class Undelivered:
    """What stands in the way of a close that was asked to be done."""

    open: tuple[str, ...]
    expected: str


@dataclass(frozen=True)
class Deferred:
    """An item that was put off, and that must outlive a done-close."""

    text: str
    detail: str | None
    words: str  # The whole passage that `text` opens.
    move: str | None  # The id of the move that would put it on a card.


@dataclass
class Plan:
    """The proposers fill it in. After `make_plan` has returned it, it is only ever copied."""

    root: str
    wishes: Wishes
    shape: Shape
    reason: str | None = None  # Why it parks.
    branch: str | None = None
    head: str | None = None
    moves: tuple[Move, ...] = ()
    basis: CommitBasis = field(default_factory=CommitBasis)
    undelivered: Undelivered | None = None
    deferred: tuple[Deferred, ...] = ()
    label: str = ""  # What `sess resume` takes after a park.
    pr_url: str | None = None  # Of the branch's open pull request.
    compare_url: str | None = None  # Where a person could open one.
    docs_checked: int = 0
    reading_list: tuple[dict[str, str], ...] = ()
    own_work: tuple[str, ...] = ()  # The dirty files that the session's change would be incomplete without.
    foreign: tuple[str, ...] = ()  # The dirty files that no move may claim for the session.
    refs: dict[str, str] = field(default_factory=dict)  # Where each move's refs pointed; empty for absent.
    contents: dict[str, str | None] = field(default_factory=dict)  # The `content_id` of each move's files.

    @property
    def hash(self) -> str:
        encoded = json.dumps(msgspec.to_builtins(self), sort_keys=True).encode()
        return hashlib.sha256(encoded).hexdigest()[:8]

    @property
    def ticked(self) -> list[Move]:
        return [move for move in self.moves if move.default]

    def deferred_without_card(self, picked: Sequence[Move]) -> list[Deferred]:
        picked_ids = {move.id for move in picked}
        return [item for item in self.deferred if item.move not in picked_ids]
