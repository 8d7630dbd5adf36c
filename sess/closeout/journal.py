"""The record of a close, written before and after every step, so that it can be finished or undone."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sess.base.files import fingerprint, locked
from sess.base.state import Document, file_key, to_stored
from sess.closeout.moves import Move
from sess.closeout.plan import Plan, plan_from_stored
from sess.ledger.model import NO_AGENT, Subject
from sess.ledger.workspace import Workspace

MoveResult = Literal["done", "declined", "failed", "not-run"]
_JOURNALS_KEPT = 50


@dataclass
class Step:
    """One picked move, or one of the commits that the commit rows come to."""

    moves: list[str]
    # `started` outlives a run only when that was killed. `empty` had nothing that it could do.
    state: Literal["waiting", "started", "done", "empty", "failed", "undone"] = "waiting"
    said: str = ""  # What came of it.
    facts: Document = field(default_factory=dict)  # What finishing or undoing it needs.


class Closer(NamedTuple):
    agent: str
    id: str
    name: str


@dataclass
class Journal:
    closer: Closer
    plan: Plan
    steps: list[Step]
    started: float = field(default_factory=time.time)
    state: Literal["open", "finished", "undoing", "undone"] = "open"
    replaced: "Journal | None" = None  # An unfinished close before this one, which a second undo reaches.

    def move_of(self, step: Step) -> Move:
        return next(move for move in self.plan.moves if move.id == step.moves[0])

    @property
    def picked(self) -> list[Move]:
        ids = {each for step in self.steps for each in step.moves}
        return [move for move in self.plan.moves if move.id in ids]

    @property
    def has_pushed(self) -> bool:
        return any(self.move_of(step).kind == "push" and step.state == "done" for step in self.steps)

    def commits(self) -> list[Step]:
        """The steps whose commit exists."""
        steps = [step for step in self.steps if self.move_of(step).kind == "commit"]
        return [step for step in steps if "commit" in step.facts and step.state != "undone"]

    def reversible_steps(self) -> list[Step]:
        """Last first. A step that failed or was killed may have got part of the way."""

        def left_traces(step: Step) -> bool:
            return "commit" in step.facts if self.move_of(step).kind == "commit" else bool(step.facts)

        return [
            step
            for step in reversed(self.steps)
            if step.state in ("done", "started") or (step.state == "failed" and left_traces(step))
        ]

    def paths_committed(self) -> set[str]:
        return {path for step in self.commits() for path in step.facts["paths"]}

    def said(self, move: Move) -> str | None:
        steps = [step for step in self.steps if move.id in step.moves and step.state in ("done", "empty")]
        return " ".join(step.said for step in steps if step.said) or None

    def settled_by(self, step: Step) -> Sequence[str]:
        is_commit = self.move_of(step).kind == "commit"
        return list(step.facts["notes"]) if is_commit else self.plan.settles.get(step.moves[0], ())

    def result(self, move: Move) -> MoveResult:
        states = {step.state for step in self.steps if move.id in step.moves}
        if not states:
            return "declined"
        if "failed" in states:
            return "failed"
        return "done" if states - {"empty"} == {"done"} else "not-run"


def one_close_at_a_time(workspace: Workspace, on_wait: Callable[[str], None]) -> AbstractContextManager[None]:
    return locked(workspace.git_dir, lambda: on_wait("Waiting for another close in this worktree…"))


def _folder(workspace: Workspace) -> str:
    return f"closes/{fingerprint(os.fsencode(workspace.root))}"


def _name(workspace: Workspace, who: Closer | Subject) -> str:
    # The person's own id is retired by a done-close, and their journal must outlast it.
    return f"{_folder(workspace)}/{file_key(who.agent if who.agent == NO_AGENT else f'{who.agent}-{who.id}')}"


def _stored(journal: Journal) -> Document:
    fields = {name: to_stored(value) for name, value in vars(journal).items()}
    replaced = journal.replaced and _stored(journal.replaced)
    return {**fields, "steps": [vars(step) for step in journal.steps], "replaced": replaced}


def _from_stored(stored: Document | None) -> Journal | None:
    if not stored:
        return None
    closer, plan = Closer(**stored["closer"]), plan_from_stored(stored["plan"])
    steps = [Step(**step) for step in stored["steps"]]
    return Journal(
        closer, plan, steps, stored["started"], stored["state"], _from_stored(stored.get("replaced"))
    )


def save_journal(workspace: Workspace, journal: Journal) -> None:
    workspace.store.save(_name(workspace, journal.closer), _stored(journal))


def load_journal(workspace: Workspace, subject: Subject) -> Journal | None:
    """That of the subject's last close in this worktree."""
    return _from_stored(workspace.store.load(_name(workspace, subject)))


def last_journal(workspace: Workspace, subject: Subject, *, named: bool) -> Journal | None:
    """The close that `--continue` and `undo` mean.

    Closing an ended session makes someone else the default subject, so from a terminal with no session
    named or running here, it is the newest close in this worktree.
    """
    if named or subject.is_caller or subject.live:
        return load_journal(workspace, subject)
    folder = _folder(workspace)
    names = {path.stem for place in workspace.store.locations(folder) for path in place.glob("*.json")}
    journals = filter(None, (_from_stored(workspace.store.load(f"{folder}/{name}")) for name in names))
    return max(journals, key=lambda journal: journal.started, default=None)


def trim_journals(workspace: Workspace) -> None:
    for place in workspace.store.locations(_folder(workspace)):
        with suppress(OSError):
            for old in sorted(place.glob("*.json"), key=os.path.getmtime)[:-_JOURNALS_KEPT]:
                old.unlink()
