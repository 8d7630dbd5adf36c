"""Turning `--yes`, `--pick` and `--skip` into the moves to run, and refusing a pick that cannot work."""

from collections.abc import Mapping, Sequence

from sess.base.errors import UsageError
from sess.closeout.moves import Move
from sess.closeout.moves.table import KINDS, kind_of


def choose(moves: Sequence[Move], *, ticked: bool, pick: Sequence[str], skip: Sequence[str]) -> list[Move]:
    """Return the moves that the flags name, in the plan's order. `ticked` starts from the defaults."""
    ids = [move.id for move in moves]
    picks, skips = _split_names(ids, pick), _split_names(ids, skip)
    if both := sorted(set(picks) & set(skips)):
        raise UsageError(f"{both[0]} is both picked and skipped.", "Name it once.")
    chosen = {move.id for move in moves if ticked and move.default}
    for name in skips:
        named = _moves_named(moves, name)
        # A script may skip a kind, such as `push`, that this plan happens not to have.
        if not named and name not in KINDS:
            raise _no_such_move(ids, name)
        chosen -= {move.id for move in named}
    for name in picks:
        named = _moves_named(moves, name)
        if len(named) > 1:
            named = [move for move in named if move.default and move.id not in skips]
        if not named:
            raise _no_such_move(ids, name)
        chosen |= {move.id for move in named}
    return [move for move in moves if move.id in chosen]


def choose_for_all(
    moves_by_prefix: Mapping[str, Sequence[Move]], *, ticked: bool, pick: Sequence[str], skip: Sequence[str]
) -> list[list[Move]]:
    """Return the moves of each session that the flags name. A name without a prefix holds for all of them."""
    ids = [prefix + move.id for prefix, moves in moves_by_prefix.items() for move in moves]
    picks, skips = _split_names(ids, pick), _split_names(ids, skip)
    unused = {*picks, *(name for name in skips if name not in KINDS)}
    chosen = []
    for prefix, moves in moves_by_prefix.items():
        known = {name for name in (*picks, *skips) if _moves_named(moves, name.removeprefix(prefix))}
        unused -= known | {prefix + kind for kind in KINDS if prefix + kind in skips}
        own_skips = [name.removeprefix(prefix) for name in skips if name in known]
        own_picks = [name.removeprefix(prefix) for name in picks if name in known]
        # `--skip push --pick 1a2b3c4d/push` and its reverse mean what they say.
        own_picks = [name for name in own_picks if prefix + name in picks or prefix + name not in skips]
        own_skips = [name for name in own_skips if prefix + name in skips or prefix + name not in picks]
        chosen.append(choose(moves, ticked=ticked, pick=own_picks, skip=own_skips))
    if unused:
        raise _no_such_move(ids, min(unused))
    return chosen


def check_pick(picked: Sequence[Move]) -> None:
    ids = {move.id for move in picked}
    for move in picked:
        for other in move.requires:
            if other not in ids:
                raise UsageError(f"{move.id} requires {other}.", "Pick both or neither. Nothing was written.")
        for other in move.excludes:
            if other in ids:
                raise UsageError(f"{move.id} excludes {other}.", "Pick one of them. Nothing was written.")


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


def _no_such_move(ids: Sequence[str], name: str) -> UsageError:
    hint = f"Its rows are: {', '.join(ids)}." if ids else "It has no rows."
    return UsageError(f"The plan has no row `{name}`.", hint)
