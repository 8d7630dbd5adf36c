"""A plan is all that one close would do. Its moves are proposed from the facts of a review."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sess.base.errors import SessError
from sess.closeout.actions.base import check_git_writable
from sess.closeout.backlog import Backlog
from sess.closeout.jobs import Running
from sess.closeout.message import Style
from sess.closeout.moves import Move
from sess.ledger.gather import Situation
from sess.ledger.model import OpenItem, OwnedFile
from sess.ledger.workspace import Workspace
from sess.repo.branches import DefaultBranch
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
    anyway: bool = False  # Close as done although work is left.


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


@dataclass
class Plan:
    """The proposers fill it in. Once it is frozen, it is only ever copied."""

    root: str
    wishes: Wishes
    shape: Shape
    reason: str | None = None  # Why it parks.
    branch: str | None = None
    head: str | None = None
    moves: tuple[Move, ...] = ()
    basis: CommitBasis = field(default_factory=CommitBasis)
    undelivered: Undelivered | None = None
    deferred: dict[str, OpenItem] = field(default_factory=dict)  # By the id of the move that would log it.
    label: str = ""  # What `sess resume` takes after a park.
    pr_url: str | None = None  # Of the branch's open pull request.
    compare_url: str | None = None  # Where a person could open one.
    docs_checked: int = 0
    reading_list: tuple[dict[str, str], ...] = ()
    own_work: tuple[str, ...] = ()  # The dirty files that the session's change would be incomplete without.
    foreign: tuple[str, ...] = ()  # The dirty files that no move may claim for the session.
    refs: dict[str, str] = field(default_factory=dict)  # Where each move's refs pointed; empty for absent.
    contents: dict[str, str | None] = field(default_factory=dict)  # The `content_id` of the files.
    hash: str = ""

    @property
    def ticked(self) -> list[Move]:
        return [move for move in self.moves if move.default]

    @property
    def parks(self) -> bool:
        return self.shape == "park" and not self.wishes.commit_only

    def deferred_without_card(self, picked: Sequence[Move]) -> list[OpenItem]:
        picked_ids = {move.id for move in picked}
        return [item for move_id, item in self.deferred.items() if move_id not in picked_ids]


class Review(NamedTuple):
    """A session as it stood at one moment, with its running jobs and the plan for closing it."""

    situation: Situation
    jobs: list[Running]
    plan: Plan

    @property
    def workspace(self) -> Workspace:
        return self.situation.workspace

    @property
    def session_id(self) -> str:
        return self.situation.subject.id

    @property
    def gate(self) -> list[Running]:
        """Return the jobs that will end by themselves. Nothing is picked while one can still change files."""
        return [job for job in self.jobs if not job.standing]

    @property
    def why_busy(self) -> str | None:
        """Return why there can be no moves for now."""
        if self.gate:
            return f"it is still working ({self.gate[0].what})"
        operation = self.situation.checkout.operation
        return f"a {operation} is under way" if operation else None

    @property
    def why_held(self) -> str | None:
        """Return what must be settled before any move can be picked."""
        if self.plan.undelivered and not self.plan.wishes.anyway:
            return self.why_busy or "it has open items, and --done needs --anyway for that"
        return self.why_busy

    @property
    def obstacle(self) -> SessError | None:
        """Return what would keep the plan from running, so that it can be said before the pick."""
        try:
            self.check_no_operation()
            check_git_writable(self.workspace, [move.action for move in self.plan.moves])
        except SessError as error:
            return error
        return None

    def check_no_operation(self) -> None:
        """Refuse during a rebase or the like, where git itself might let a commit through."""
        if operation := self.situation.checkout.operation:
            command = operation.removeprefix("git ")
            leave = "git bisect reset" if command == "bisect" else f"git {command} --abort"
            raise SessError(
                f"A {operation} is under way, so nothing can be committed or closed.",
                f"Finish it or run `{leave}`. To stop here instead, run `sess handover`.",
            )


class Facts(NamedTuple):
    """What the proposers know. It is gathered once for each plan, and gathering it writes nothing."""

    situation: Situation  # Without the notes that earlier closes have used up.
    jobs: list[Running]
    offered: Sequence[OwnedFile]  # The dirty files that some move may commit.
    settled: set[str]  # The keys of the notes and the evidence that earlier closes have used up.
    backlog: Backlog
    default_branch: DefaultBranch | None
    earlier: Sequence[Review]  # The closes in this repository that `close --all` runs before this one.

    def closes_here(self, plan: Plan) -> list[Review]:
        """Return the closes that add commits to this branch, ending with that of `plan`."""
        earlier = [close for close in self.earlier if close.plan.root == plan.root]
        return [*earlier, Review(self.situation, self.jobs, plan)]
