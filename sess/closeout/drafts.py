"""Drafted edits: trying them out in memory, showing them, and making the rows of one plan fit together."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from sess.base.errors import SessError
from sess.base.files import inside, read_bytes
from sess.base.notices import warn
from sess.base.secrets import find_secrets, mask_secrets
from sess.base.text import listing
from sess.closeout.moves import KINDS, Move
from sess.ledger.files.edits import Edit, edited


class Overlay:
    """The worktree as it would be after some moves. Nothing is written."""

    def __init__(self, root: Path, contents: Mapping[str, bytes | None] | None = None) -> None:
        self.root = root
        self.contents = dict(contents or {})

    def read(self, path: str) -> bytes | None:
        return self.contents[path] if path in self.contents else read_bytes(inside(self.root, path))

    def try_out(self, move: Move) -> dict[str, bytes | None]:
        """The files that the move writes, as it leaves them. One that fails leaves no trace."""
        written: dict[str, bytes | None] = {}
        for edit in move.edits:
            current = written[edit.path] if edit.path in written else self.read(edit.path)
            written[edit.path] = edited(edit, current)
        self.contents.update(written)
        return written


def written_paths(edits: Sequence[Edit]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(edit.path for edit in edits))


def masked(edit: Edit) -> Edit:
    """A noted edit that adds no secret. One that it merely keeps is the file's own business."""
    added = edit.new or edit.append or ""
    if all(added[secret.start : secret.end] in (edit.old or "") for secret in find_secrets(added)):
        return edit
    return edit._replace(new=mask_secrets(added)) if edit.new else edit._replace(append=mask_secrets(added))


def edit_text(edit: Edit) -> str:
    """A splice or an append, as the lines of a diff."""
    removed = [f"- {line}" for line in (edit.old or "").splitlines()]
    return "\n".join(removed + [f"+ {line}" for line in (edit.new or edit.append or "").splitlines()])


def reconcile(root: Path, moves: Sequence[Move], foreign: Collection[str]) -> list[Move]:
    """The rows in running order, with distinct ids, and with ticks that are safe to accept together."""
    ordered = _with_distinct_ids(sorted(moves, key=lambda move: KINDS.index(move.kind)))
    rows: list[Move] = []
    exclusive: list[Move] = []
    writers: dict[str, list[Move]] = defaultdict(list)
    usable = [_through_links(root, move) for move in ordered if _applies(root, move, ordered)]
    for move in (_mind_foreign(move, foreign) for move in usable):
        suspects = rows if move.excludes else exclusive
        rivals = [row for row in suspects if row.id in move.excludes or move.id in row.excludes]
        rivals += [
            row for edit in move.edits for row in writers[edit.path] if _misfit(root, [row, move], usable)
        ]
        if rivals:
            move = move._replace(excludes=tuple(dict.fromkeys((*move.excludes, *(row.id for row in rivals)))))
        if ticked := sorted({row.id for row in rivals if row.default}):
            move = unticked(move, f"cannot be picked with {listing(ticked)}")
        rows.append(move)
        if move.excludes:
            exclusive.append(move)
        for path in written_paths(move.edits):
            writers[path].append(move)
    return rows


def in_running_order(moves: Sequence[Move]) -> list[Move]:
    """By kind, except that a row which mends another row's text comes after that row."""

    def rank(move: Move) -> tuple[int, bool]:
        mended = _mended_by(move, moves)
        return max(KINDS.index(each.kind) for each in (move, *mended)), bool(mended)

    return sorted(moves, key=rank)


def _mended_by(move: Move, among: Sequence[Move]) -> list[Move]:
    """The rows that it requires and that write one of its files."""
    required = (row for row in among if row.id in move.requires) if move.requires else ()
    return [row for row in required if set(written_paths(row.edits)) & set(written_paths(move.edits))]


def follow_requirements(moves: Sequence[Move]) -> list[Move]:
    """A row is ticked only when all that it requires is."""
    off = {move.id for move in moves if not move.default}
    while more := {move.id for move in moves if off.intersection(move.requires)} - off:
        off |= more
    return [move._replace(default=move.id not in off) for move in moves]


def without_orphans(moves: Sequence[Move]) -> list[Move]:
    """Less the rows that require one which is not on offer."""
    ids = {move.id for move in moves}
    kept = [move for move in moves if ids.issuperset(move.requires)]
    return kept if len(kept) == len(moves) else without_orphans(kept)


def _through_links(root: Path, move: Move) -> Move:
    """An edit to a link changes its target, so that is the file to check, claim and commit."""
    edits = [
        edit if edit.delete else edit._replace(path=os.path.relpath(os.path.realpath(root / edit.path), root))
        for edit in move.edits
    ]
    return move._replace(edits=tuple(edits), paths=written_paths(edits)) if edits else move


def unticked(move: Move, why: str) -> Move:
    evidence = "; ".join(filter(None, (move.evidence, why)))
    return move._replace(default=False, evidence=evidence) if move.default else move


def _with_distinct_ids(moves: Sequence[Move]) -> list[Move]:
    seen: dict[str, int] = {}
    rows = []
    for move in moves:
        seen[move.id] = number = seen.get(move.id, 0) + 1
        separator = "-" if ":" in move.id else ":"
        rows.append(move if number == 1 else move._replace(id=f"{move.id}{separator}{number}"))
    return rows


def _applies(root: Path, move: Move, among: Sequence[Move]) -> bool:
    if error := _misfit(root, [move], among):
        if move.kind == "ledger-write":  # Without its carry, a park would be one in name only.
            raise error
        warn(f"No row for {move.id}: {error.message}")
    return not error


def _mind_foreign(move: Move, foreign: Collection[str]) -> Move:
    # These two touch nothing but the session's own carry and its own region.
    if move.kind in ("ledger-write", "ledger-clear"):
        return move
    paths = [path for path in written_paths(move.edits) if path in foreign]
    return unticked(move, f"{listing(paths)} has uncommitted changes from elsewhere") if paths else move


def _misfit(root: Path, moves: Sequence[Move], among: Sequence[Move]) -> SessError | None:
    """Why these rows cannot all run, with the rows whose text they mend."""
    rows = {row.id: row for move in moves for row in (*_mended_by(move, among), move)}
    overlay = Overlay(root)
    try:
        for row in in_running_order(list(rows.values())):
            overlay.try_out(row)
    except SessError as error:
        return error
    return None
