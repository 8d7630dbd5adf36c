"""A move: one row of the pick. It is plain data, so the same move is shown, saved, run and undone."""

from typing import Literal, NamedTuple, get_args

from sess.ledger.files.edits import Edit

# In running order.
Kind = Literal[
    "stop",
    "fix-now",
    "park-doc",
    "doc-update",
    "register",
    "terminology",
    "restatement",
    "volatile-id",
    "log",
    "triage",
    "progress",
    "ledger-write",
    "ledger-clear",
    "resolve",
    "commit",
    "merge",
    "prune",
    "push",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
Shape = Literal["done", "park"]


class Move(NamedTuple):
    id: str  # The kind, or `kind:subject`.
    kind: Kind
    summary: str
    default: bool = True
    paths: tuple[str, ...] = ()
    evidence: str | None = None  # Its proof, or why it is unticked.
    blast: str | None = None  # What it changes beyond the worktree's files.
    draft: str | None = None
    requires: tuple[str, ...] = ()  # Ids that must be picked with it.
    excludes: tuple[str, ...] = ()  # Ids that cannot be.
    edits: tuple[Edit, ...] = ()  # All that a move which writes files does.
    arguments: tuple[tuple[str, str], ...] = ()  # What any other move needs in order to run.


class Outcome(NamedTuple):
    """What came of running a move."""

    message: str
    undo: dict[str, str] = {}  # noqa: RUF012 - never changed
    acted: bool = True  # False where there was nothing that it could do.
