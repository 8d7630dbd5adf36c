"""The record of a close, written before and after every step, so that it can be finished or undone."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeVar

from sess.base.files import fingerprint
from sess.base.state import file_key, from_stored, to_stored
from sess.closeout.actions import AnyAction
from sess.closeout.actions.base import Action
from sess.closeout.actions.commit import Commit
from sess.closeout.actions.files import WriteFiles
from sess.closeout.actions.publish import OpenPullRequest, Push, Target
from sess.closeout.actions.refs import Merge
from sess.closeout.migration import upgrade_journal
from sess.closeout.moves import Move
from sess.closeout.plan import Plan
from sess.ledger.model import NO_AGENT, Subject
from sess.ledger.workspace import Workspace

MoveResult = Literal["done", "declined", "failed", "not-run"]
ActionT = TypeVar("ActionT", bound=Action)


@dataclass
class Step:
    """One action of a close. Most carry out one move, but a commit may take the files of several."""

    moves: list[str]
    action: AnyAction
    settles: tuple[str, ...] = ()
    # `started` outlives a run only when that was killed. `empty` had nothing left to do.
    state: Literal["waiting", "started", "done", "empty", "failed", "undone"] = "waiting"
    said: str = ""  # What came of it.

    @property
    def has_run(self) -> bool:
        return self.state in ("done", "empty")


@dataclass(frozen=True)
class Closer:
    """The session that a close is for."""

    agent: str
    id: str
    name: str

    @classmethod
    def of(cls, subject: Subject) -> "Closer":
        return cls(subject.agent, subject.id, subject.name)

    def as_subject(self) -> Subject:
        return Subject(self.agent, self.id, self.id, self.name)


@dataclass
class Journal:
    closer: Closer
    plan: Plan
    steps: list[Step]
    started: float = field(default_factory=time.time)
    state: Literal["open", "finished", "undoing", "undone"] = "open"
    replaced: "Journal | None" = None  # An unfinished close before this one, which a second undo reaches.
    stays_open: bool = False  # None of the session's work could be committed, so it is not marked as closed.

    def save(self, workspace: Workspace) -> None:
        workspace.store.save(_document(workspace, self.closer), to_stored(self))

    @cached_property
    def _moves_by_id(self) -> dict[str, Move]:
        return {move.id: move for move in self.plan.moves}

    @cached_property
    def _steps_by_move(self) -> dict[str, list[Step]]:
        steps: dict[str, list[Step]] = {}
        for step in self.steps:
            for move_id in step.moves:
                steps.setdefault(move_id, []).append(step)
        return steps

    def move_of(self, step: Step) -> Move:
        return self._moves_by_id[step.moves[0]]

    @property
    def picked(self) -> list[Move]:
        return [move for move in self.plan.moves if move.id in self._steps_by_move]

    @property
    def steps_left(self) -> list[Step]:
        return [step for step in self.steps if not step.has_run]

    def actions(self, action_type: type[ActionT]) -> list[ActionT]:
        """Return the actions of that type, whether or not they have run, less those that were undone."""
        actions = [step.action for step in self.steps if step.state != "undone"]
        return [action for action in actions if isinstance(action, action_type)]

    def targets_of(self, push: Push) -> list[Target]:
        """Return the branches that the push sends as part of this close."""
        return [push.target, push.after_merge] if push.after_merge and self.actions(Merge) else [push.target]

    @property
    def has_pushed(self) -> bool:
        return any(push.went_out for push in self.actions(Push))

    def links(self) -> tuple[str | None, str | None]:
        """Return the URL of a published branch's pull request, or else that of the page that opens one."""
        requests = self.actions(OpenPullRequest)
        pushed = [push.target.branch for push in self.actions(Push) if push.went_out]
        has_asked_github = any(step.has_run and step.action in requests for step in self.steps)
        if self.plan.branch not in pushed and not has_asked_github:
            return None, None
        pr_url = requests[0].url if requests else self.plan.pr_url
        return pr_url, None if pr_url else self.plan.compare_url

    def commits(self) -> list[str]:
        """Return the ids of the commits that the close has made and not taken back."""
        return [action.commit for action in self.actions(Commit) if action.commit]

    def paths_written(self) -> set[str]:
        return {path for action in self.actions(WriteFiles) for path in action.backups}

    def reversible_steps(self) -> list[Step]:
        """Return the steps that `sess undo` looks at, last first. One that failed may have got part-way."""
        steps = [step for step in reversed(self.steps) if step.state in ("done", "started", "failed")]
        return [step for step in steps if step.state != "failed" or step.action.has_begun()]

    def said(self, move: Move) -> str | None:
        """Return what the move's steps reported as they ran, a line each, or None if they said nothing."""
        steps = self._steps_by_move.get(move.id, [])
        reports = [step.said for step in steps if step.has_run and step.said]
        return "\n".join(reports) or None

    def result(self, move: Move) -> MoveResult:
        states = {step.state for step in self._steps_by_move.get(move.id, [])}
        if not states:
            return "declined"
        if "failed" in states:
            return "failed"
        return "done" if states - {"empty"} == {"done"} else "not-run"

    @property
    def can_be_undone(self) -> bool:
        """A commit that an undo had to leave is tried again, since what was built upon it may be gone."""
        return self.state != "undone" or (bool(self.commits()) and not self.has_pushed)

    @property
    def has_ended_session(self) -> bool:
        """Return whether the session is now marked as closed or parked."""
        return self.state == "finished" and not self.plan.wishes.commit_only and not self.stays_open


def _worktree_key(workspace: Workspace) -> str:
    return fingerprint(bytes(workspace.root))


def _document(workspace: Workspace, session: Closer | Subject) -> str:
    # The person's own id is retired by a done-close, and their journal must outlast it.
    name = NO_AGENT if session.agent == NO_AGENT else f"{session.agent}-{session.id}"
    return f"closes/{_worktree_key(workspace)}/{file_key(name)}"


def _load(workspace: Workspace, document: str) -> Journal | None:
    stored = workspace.store.load(document)
    if not stored:
        return None
    upgraded = upgrade_journal(stored, lambda: workspace.store.load(f"merges/{_worktree_key(workspace)}"))
    return from_stored(upgraded, Journal)


def load_journal(workspace: Workspace, subject: Subject) -> Journal | None:
    """Load the journal of this session's last close in this worktree."""
    return _load(workspace, _document(workspace, subject))


def last_journal(workspace: Workspace, subject: Subject, *, named: bool) -> Journal | None:
    """Load the journal of the close that `--continue` and `undo` mean.

    Closing an ended session makes someone else the default subject. So from a terminal, with no session
    named or running here, it is the newest close in this worktree.
    """
    if named or subject.is_caller or subject.live:
        return load_journal(workspace, subject)
    names = workspace.store.documents_in(f"closes/{_worktree_key(workspace)}")
    journals = [_load(workspace, name) for name in names]
    return max(filter(None, journals), key=lambda journal: journal.started, default=None)
