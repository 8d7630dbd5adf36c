"""The rows that remove a finished worktree: one whose branch has landed."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from sess.agents.client import Session
from sess.agents.clients import live_sessions
from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.processes import all_pids, working_folder
from sess.base.text import listing, one_line
from sess.closeout.integration_model import sessions_in
from sess.closeout.moves import Move, Outcome
from sess.ledger.situation import Situation
from sess.ledger.workspace import Workspace
from sess.repo.worktree_removal import add_worktree, removal_obstacle, remove_worktree
from sess.repo.worktrees import Worktree, list_worktrees


def worktree_moves(
    situation: Situation, worktrees: Sequence[Worktree], proofs: Mapping[str, str]
) -> list[Move]:
    """One that cannot go is named in a warning, since nothing about it can be picked."""
    moves = []
    for worktree in worktrees:
        branch = worktree.branch
        if branch is None or branch not in proofs or (worktree.path / ".git").is_dir():
            continue
        if obstacle := _obstacle(worktree, situation.live):
            warn(one_line(f"{branch} has landed, but its worktree {worktree.path} stays: it {obstacle}."))
            continue
        moves.append(
            Move(
                f"prune:worktree:{branch}",
                "prune",
                f"Remove the worktree {worktree.path}",
                default=False,
                evidence=f"{branch}: {proofs[branch]}",
                blast=("its folder is already gone" if worktree.missing else "deletes that folder")
                + f"; {branch} stays until the next close",
                arguments=(
                    ("worktree", str(worktree.path)),
                    ("branch", branch),
                    ("tip", worktree.head or ""),
                ),
            )
        )
    return moves


def _obstacle(worktree: Worktree, live: Sequence[Session]) -> str | None:
    if present := sessions_in(worktree.path, live):
        return f"is in use by {listing(present)}"
    folders = {str(pid): working_folder(pid) for pid in all_pids()}
    if pids := [pid for pid, folder in folders.items() if folder and folder.is_relative_to(worktree.path)]:
        return f"is in use by process {listing(pids)}"
    return removal_obstacle(worktree)


def _find(workspace: Workspace, folder: Path) -> Worktree | None:
    return next((each for each in list_worktrees(workspace.git) if each.path == folder), None)


def run_removal(workspace: Workspace, move: Move) -> Outcome:
    arguments = dict(move.arguments)
    folder = Path(arguments["worktree"])
    if worktree := _find(workspace, folder):
        moved = (worktree.branch, worktree.head) != (arguments["branch"], arguments["tip"])
        if obstacle := "is on another commit now" if moved else _obstacle(worktree, live_sessions()):
            raise SessError(
                f"The worktree {folder} was not removed: it {obstacle}.", "Run `sess close` again."
            )
        remove_worktree(workspace.git, folder)
    return Outcome(f"Removed the worktree {folder}.")


def undo_removal(workspace: Workspace, move: Move) -> tuple[bool, str]:
    arguments = dict(move.arguments)
    folder = Path(arguments["worktree"])
    if _find(workspace, folder):
        return True, ""
    if not os.path.lexists(folder) and add_worktree(workspace.git, folder, arguments["branch"]):
        return True, f"Restored the worktree {folder}."
    return False, f"The worktree {folder} was not restored: its place or its branch has changed since."
