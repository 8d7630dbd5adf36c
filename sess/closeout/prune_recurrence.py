"""Noticing that landed branches pile up close after close, which is worth a card of its own."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from sess.base.errors import NewerFormatError
from sess.base.files import fingerprint
from sess.base.text import listing
from sess.closeout.debt import debt_move
from sess.closeout.moves import Move
from sess.ledger.workspace import Workspace

_ROW = "log:prune"
_CLOSES_IN_A_ROW = 3
_SUMMARY = "Merged branches are left behind for each close to prune"


def _document(workspace: Workspace) -> str:
    return f"prunes/{fingerprint(bytes(workspace.common_dir))}"


def _landed(moves: Sequence[Move]) -> dict[str, str]:
    rows = [dict(move.arguments) for move in moves if move.kind == "prune"]
    return {row["branch"]: row["tip"] for row in rows if "worktree" not in row}


def _streak(earlier: Sequence[Sequence[str]], moves: Sequence[Move]) -> list[Sequence[str]]:
    """The tips found by each of the closes in a row that found any. Seeing the same again adds nothing."""
    tips = sorted(_landed(moves).values())
    if not tips:
        return []
    return [*earlier, tips] if set(tips).difference(*earlier) else list(earlier)


def recurrence_move(workspace: Workspace, prunes: Sequence[Move], taken: Collection[str]) -> Move | None:
    try:
        closes = len(_streak(workspace.store.load(_document(workspace)).get("streak", []), prunes))
    except NewerFormatError:
        return None
    if closes < _CLOSES_IN_A_ROW:
        return None
    found = f"{closes} closes in a row found branches to prune, now {listing(list(_landed(prunes)))}"
    problem = f"{found}; whatever merges them does not delete them"
    return debt_move(workspace, _ROW, _SUMMARY, problem=problem, area="branch workflow", taken=taken)


def record_prunes(workspace: Workspace, moves: Sequence[Move]) -> None:
    """Once the card has been offered, the count starts again."""
    offered = any(move.id == _ROW for move in moves)
    with suppress(NewerFormatError), workspace.store.editing(_document(workspace)) as data:
        streak = [] if offered else _streak(data.get("streak", []), moves)
        if streak or data:
            data["streak"] = streak[-_CLOSES_IN_A_ROW:]
