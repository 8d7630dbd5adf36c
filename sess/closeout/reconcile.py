"""Making the proposed moves fit together, so that their ticks are safe to accept all at once."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.text import listing
from sess.closeout.actions.files import WriteFiles
from sess.closeout.drafts import why_edits_fail, written_paths
from sess.closeout.moves import Move, unticked
from sess.closeout.moves.compose import MAIN_COMMIT
from sess.closeout.moves.table import kind_of, rank_of
from sess.closeout.plan import Plan


class Reconciler:
    """Takes the moves one at a time, and fits each to those that came before it."""

    def __init__(self, root: Path, foreign: Collection[str], other_plans: Sequence[Plan]) -> None:
        """`other_plans` are those of other sessions in the repository, which will run before this one."""
        self._root = root
        self._foreign = set(foreign)
        others: list[Move] = []
        for plan in other_plans:  # Worktrees share refs, and no files.
            others += [move for move in plan.moves if plan.root == str(root) or not move.paths]
        self._offered_by_others = [(move.id, move.action, move.paths) for move in others]
        self._edits_by_others = [edit for move in others if move.default for edit in move.edits]
        self._moves: dict[str, Move] = {}
        self._writers: dict[str, list[Move]] = defaultdict(list)

    @property
    def moves(self) -> tuple[Move, ...]:
        return tuple(sorted(self._moves.values(), key=rank_of))

    def add(self, move: Move) -> None:
        # Each session finds the same landed branches, finished cards and stray files.
        if move.id != MAIN_COMMIT and (move.id, move.action, move.paths) in self._offered_by_others:
            return
        move = self._with_unused_id(move)
        if move.edits:
            if error := self._try_together([move]):
                if kind_of(move).essential:
                    raise error
                warn(f"No row for {move.id}: {error.message}")
                return
            move = self._through_links(move)
            move = self._mind_foreign_changes(move)
            move = self._mind_other_sessions(move)
            move = self._mind_rivals(move)
        if not all(other in self._moves and self._moves[other].default for other in move.requires):
            move = replace(move, default=False)
        self._moves[move.id] = move
        for path in written_paths(move.edits):
            self._writers[path].append(move)

    def _mind_other_sessions(self, move: Move) -> Move:
        """Two sessions may both splice or append to a file if the edits fit, but neither may replace it."""
        earlier = [edit for edit in self._edits_by_others if edit.path in move.paths]
        if not earlier:
            return move
        shared = written_paths(earlier)
        edits = [*earlier, *(edit for edit in move.edits if edit.path in shared)]
        if any(edit.is_whole for edit in edits) or why_edits_fail(self._root, edits):
            return unticked(move, f"another session's close also writes {listing(shared)}")
        return move

    def _with_unused_id(self, move: Move) -> Move:
        separator = "-" if ":" in move.id else ":"
        move_id, number = move.id, 1
        while move_id in self._moves:
            number += 1
            move_id = f"{move.id}{separator}{number}"
        return replace(move, id=move_id)

    def _through_links(self, move: Move) -> Move:
        """An edit to a link changes its target, so that is the file to check, claim and commit."""
        edits = []
        for edit in move.edits:
            target = os.path.relpath(os.path.realpath(self._root / edit.path), self._root)
            edits.append(edit if edit.delete else structs.replace(edit, path=target))
        return replace(move, action=WriteFiles(tuple(edits)), paths=written_paths(edits))

    def _mind_foreign_changes(self, move: Move) -> Move:
        paths = [path for path in move.paths if path in self._foreign]
        if paths and move.default and not kind_of(move).own_text_only:
            return unticked(move, f"{listing(paths)} has uncommitted changes from elsewhere")
        return move

    def _mind_rivals(self, move: Move) -> Move:
        neighbours = {other.id: other for path in move.paths for other in self._writers[path]}
        rivals = [other for other in neighbours.values() if self._try_together([other, move])]
        move = replace(move, excludes=(*move.excludes, *(rival.id for rival in rivals)))
        if ticked := [rival.id for rival in rivals if rival.default]:
            return unticked(move, f"cannot be picked with {listing(ticked)}")
        return move

    def _try_together(self, moves: Sequence[Move]) -> SessError | None:
        """Return why these moves cannot all run, after the moves whose text they mend."""
        needed = {}
        for move in moves:
            for other in (*_mended_by(move, self._moves.values()), move):
                needed[other.id] = other
        ordered = in_running_order(list(needed.values()))
        return why_edits_fail(self._root, [edit for move in ordered for edit in move.edits])


def in_running_order(moves: Sequence[Move]) -> list[Move]:
    """Return the moves by kind, except that one which mends another's text comes after that one."""

    def place(move: Move) -> tuple[int, bool]:
        mended = _mended_by(move, moves)
        return max(rank_of(other) for other in (move, *mended)), bool(mended)

    return sorted(moves, key=place)


def _mended_by(move: Move, among: Iterable[Move]) -> list[Move]:
    """Return the moves that `move` requires and that write one of its files."""
    if not move.requires:  # As for each of a thousand prunes.
        return []
    return [other for other in among if other.id in move.requires and set(other.paths) & set(move.paths)]


def without_orphans(moves: Sequence[Move]) -> tuple[Move, ...]:
    """Return the moves, less each that requires a move which is not among them."""
    ids = {move.id for move in moves}
    kept = tuple(move for move in moves if ids.issuperset(move.requires))
    return kept if len(kept) == len(moves) else without_orphans(kept)
