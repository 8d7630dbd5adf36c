"""Turning `--yes`, `--pick` and `--skip` into the moves to run."""

from collections.abc import Sequence

from sess.base.errors import UsageError
from sess.closeout.moves import Move
from sess.closeout.moves.table import KINDS, kind_of


def choose(
    plans: Sequence[tuple[str, Sequence[Move]]], *, ticked: bool, pick: Sequence[str], skip: Sequence[str]
) -> list[list[Move]]:
    """Return the named moves of each plan, given as its id prefix and its moves. `ticked` adds the defaults.

    A name without a session's prefix holds for all sessions, and the more specific of two names wins.
    """
    ids = [prefix + move.id for prefix, moves in plans for move in moves]
    picks, skips = _split_names(ids, pick), _split_names(ids, skip)
    if both := sorted(set(picks) & set(skips)):
        raise UsageError(f"{both[0]} is both picked and skipped.", "Name it once.")
    # A script may skip a kind, such as `push`, that a plan happens not to have.
    kinds = {prefix + kind for prefix, _ in plans for kind in KINDS}.union(KINDS)
    unused = set(picks) | (set(skips) - kinds)
    chosen = []
    for prefix, moves in plans:
        is_wanted = {move.id: ticked and move.default for move in moves}
        for name in sorted(skips + picks, key=lambda name: (name.startswith(prefix), ":" in name)):
            named = _moves_named(moves, name.removeprefix(prefix))
            if name in picks and len(named) > 1:
                named = [move for move in named if move.default]
            for move in named:
                unused.discard(name)
                is_wanted[move.id] = name in picks
        chosen.append([move for move in moves if is_wanted[move.id]])
    if unused:
        hint = f"Its rows are: {', '.join(ids)}." if ids else "It has no rows."
        name = min(unused)
        if any(_moves_named(moves, name) for _, moves in plans):
            raise UsageError(f"No `{name}` row is ticked, so name those to run.", hint)
        raise UsageError(f"The plan has no row `{name}`.", hint)
    return chosen


def _split_names(ids: Sequence[str], values: Sequence[str]) -> list[str]:
    """Split the values at their commas, except one that is an id: a branch or a path may have a comma."""
    names = []
    for value in values:
        names += [value] if value in ids else value.split(",")
    return [name.strip() for name in names if name.strip()]


def _moves_named(moves: Sequence[Move], name: str) -> list[Move]:
    """Return the move with that id, or else the moves of that kind."""
    if exact := [move for move in moves if move.id == name]:
        return exact
    return [move for move in moves if move.kind == name and not kind_of(move).exact_id_only]
