"""What keeps a close from running, however the rows are picked."""

import os
from collections.abc import Sequence

from sess.base.errors import DecisionNeededError, SessError
from sess.closeout.moves import Move
from sess.ledger.workspace import Workspace
from sess.repo.checkout import Checkout

GIT_KINDS = ("commit", "merge", "prune", "push")


def check_no_operation(checkout: Checkout) -> None:
    """git itself would let a commit through in the middle of a conflicted rebase."""
    if operation := checkout.operation:
        command = operation.removeprefix("git ")
        leave = "git bisect reset" if command == "bisect" else f"git {command} --abort"
        raise SessError(
            f"A {operation} is under way, so nothing can be committed or closed.",
            f"Finish it or run `{leave}`. To stop here instead, run `sess handover`.",
        )


def check_git_writable(workspace: Workspace, moves: Sequence[Move]) -> None:
    needed = any(move.kind in GIT_KINDS for move in moves)
    if needed and not all(os.access(folder, os.W_OK) for folder in (workspace.git_dir, workspace.common_dir)):
        raise DecisionNeededError(
            "Cannot write to .git from here, as is usual in a sandbox, so git cannot commit or push.",
            "Ask for approval to run this command outside the sandbox (with escalated permissions), "
            "or run it in your own terminal.",
        )
