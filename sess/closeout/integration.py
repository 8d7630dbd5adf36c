"""The moves that change refs: merge, prune and push."""

from collections.abc import Collection, Sequence

from sess.closeout.merge import merge_move, run_merge, undo_merge
from sess.closeout.moves import Move, Outcome, Shape
from sess.closeout.prune import prune_moves, run_prune, undo_prune
from sess.closeout.prune_recurrence import record_prunes, recurrence_move
from sess.closeout.prune_worktrees import run_removal, undo_removal
from sess.closeout.push import push_moves, push_targets, run_push, undo_push
from sess.ledger.situation import Situation
from sess.ledger.workspace import Workspace
from sess.repo.branches import HEADS, expire_pruned, read_refs
from sess.repo.mainline import find_main_line


def integration_moves(
    situation: Situation, shape: Shape, *, will_commit: int, commits_code: bool, taken: Collection[str] = ()
) -> list[Move]:
    """In running order. `will_commit` counts the close's commits, and `taken` holds its new cards' IDs."""
    workspace = situation.workspace
    main = find_main_line(workspace.git, workspace.settings.main_branch)
    prunes = prune_moves(situation, main) if main else []
    log = recurrence_move(workspace, prunes, taken) if prunes else None
    merge, pushes = None, []
    if not situation.checkout.operation:
        will_commit = will_commit or int(bool(log and log.default))
        if main and (shape == "done" or will_commit):
            merge = merge_move(situation, shape, main, commits_code=commits_code)
        name = main.name if main else None
        pushes = push_moves(
            situation, shape, name, will_commit, commits_code=commits_code, merges=bool(merge)
        )
    return [move for move in (log, merge, *prunes, *pushes) if move]


def run_integration(workspace: Workspace, move: Move, *, interactive: bool, merges: bool = False) -> Outcome:
    """Safe to run again after it was killed at any point. `merges` tells whether the merge was picked."""
    if move.kind == "merge":
        return run_merge(workspace, move)
    if move.kind == "push":
        return run_push(workspace, move, interactive=interactive, merges=merges)
    return (run_removal if "worktree" in dict(move.arguments) else run_prune)(workspace, move)


def undo_integration(workspace: Workspace, move: Move, undo: dict[str, str]) -> tuple[bool, str]:
    """Whether it is undone, and what to say. `undo` is empty where the run was killed before it returned."""
    if move.kind == "merge":
        return undo_merge(workspace, move, undo)
    if move.kind == "push":
        return undo_push(workspace, move, undo)
    return (undo_removal if "worktree" in dict(move.arguments) else undo_prune)(workspace, move)


def pinned_refs(workspace: Workspace, moves: Sequence[Move]) -> dict[str, str]:
    """Where the refs that these moves rest on point now. An absent one maps to empty text."""
    names, merges = set(), any(move.kind == "merge" for move in moves)
    for move in moves:
        if move.kind in ("merge", "prune", "push"):
            arguments = dict(move.arguments)
            names.add(HEADS + arguments["branch"])
            if move.kind == "push":
                names.update(target.tracking_ref for target in push_targets(move, merges=merges))
            elif main := arguments.get("into"):
                names.add(HEADS + main)
    if any(move.kind == "prune" for move in moves):
        main_line = find_main_line(workspace.git, workspace.settings.main_branch)
        names.update(main_line.refs if main_line else ())
    refs = read_refs(workspace.git, HEADS, "refs/remotes/") if names else {}
    return {name: refs.get(name, "") for name in sorted(names)}


def record_integration(workspace: Workspace, moves: Sequence[Move]) -> None:
    """Housekeeping after a close has run."""
    record_prunes(workspace, moves)
    expire_pruned(workspace.git)
