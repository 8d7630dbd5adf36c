"""Turning `--yes`, `--pick` and `--skip` into the rows to run, and refusing a pick that cannot work."""

from collections.abc import Sequence

from sess.base.errors import UsageError
from sess.closeout.moves import KINDS, Move


def choose(moves: Sequence[Move], *, ticked: bool, pick: Sequence[str], skip: Sequence[str]) -> list[Move]:
    """The rows that the flags name, in running order. `ticked` starts from the defaults."""
    picks, skips = _names(moves, pick), _names(moves, skip)
    if both := sorted(set(picks) & set(skips)):
        raise UsageError(f"{both[0]} is both picked and skipped.", "Name it once.")
    chosen = {move.id for move in moves if ticked and move.default}
    for name in skips:
        # A script may skip a kind, such as `push`, that this plan happens not to have.
        if name not in KINDS or _rows(moves, name):
            chosen -= {move.id for move in _rows(moves, name) or _unknown(moves, name)}
    for name in picks:
        rows = _rows(moves, name)
        rows = rows if len(rows) == 1 else [move for move in rows if move.default and move.id not in skips]
        chosen |= {move.id for move in rows or _unknown(moves, name)}
    return [move for move in moves if move.id in chosen]


def check_pick(picked: Sequence[Move]) -> None:
    ids = {move.id for move in picked}
    for move in picked:
        if absent := [other for other in move.requires if other not in ids]:
            raise UsageError(f"{move.id} requires {absent[0]}.", "Pick both or neither. Nothing was written.")
        if rivals := [other for other in move.excludes if other in ids]:
            raise UsageError(f"{move.id} excludes {rivals[0]}.", "Pick one of them. Nothing was written.")


def _names(moves: Sequence[Move], values: Sequence[str]) -> list[str]:
    """Commas separate ids, except inside one: a branch or a path may have a comma."""
    ids = {move.id for move in moves}
    names = [name for value in values for name in ([value] if value in ids else value.split(","))]
    return [name.strip() for name in names if name.strip()]


def _rows(moves: Sequence[Move], name: str) -> list[Move]:
    """The row with that id, or else the rows of that kind. The commit rows are only ever named exactly."""
    exact = [move for move in moves if move.id == name]
    return exact or [move for move in moves if move.kind == name != "commit"]


def _unknown(moves: Sequence[Move], name: str) -> list[Move]:
    rows = ", ".join(move.id for move in moves)
    raise UsageError(
        f"The plan has no row `{name}`.", f"Its rows are: {rows}." if rows else "It has no rows."
    )
