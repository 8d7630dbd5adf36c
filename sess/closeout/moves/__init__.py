"""A move is one line of the pick. It is plain data, so the same move is shown, saved, run and undone.

The modules here propose moves, and `table.py` lists them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sess.closeout.actions import AnyAction
from sess.closeout.actions.files import WriteFiles
from sess.closeout.drafts import written_paths
from sess.ledger.files.edits import Edit


@dataclass(frozen=True)
class Move:
    id: str  # Its kind, or `kind:subject`.
    summary: str
    action: AnyAction
    default: bool = True  # Whether it is ticked.
    paths: tuple[str, ...] = ()
    evidence: str | None = None  # Its proof and its cautions.
    blast: str | None = None  # What it changes beyond the worktree's files.
    draft: str | None = None
    requires: tuple[str, ...] = ()  # The ids of the moves that must be picked with it.
    excludes: tuple[str, ...] = ()  # The ids of those that cannot be.
    refs: tuple[str, ...] = ()  # The refs that must not move between the plan and the run.
    settles: tuple[str, ...] = ()  # The keys of the notes and evidence that it uses up.
    reason: str = ""  # What the commit message must say about it.
    partial: tuple[str, ...] = ()  # The paths of which it commits only some hunks.

    @property
    def kind(self) -> str:
        return self.id.partition(":")[0]

    @property
    def edits(self) -> tuple[Edit, ...]:
        return self.action.edits if isinstance(self.action, WriteFiles) else ()


def edit_move(move_id: str, summary: str, edits: Sequence[Edit], **fields: Any) -> Move:
    """Return a move that applies these edits. `fields` are the other fields of `Move`."""
    return Move(move_id, summary, WriteFiles(tuple(edits)), paths=written_paths(edits), **fields)


def cautioned(move: Move, caution: str) -> Move:
    """Return the move with one more remark in its evidence."""
    return replace(move, evidence=f"{move.evidence}; {caution}" if move.evidence else caution)


def unticked(move: Move, why: str) -> Move:
    """Return the move unticked, with the reason in its evidence."""
    return replace(cautioned(move, why), default=False)
