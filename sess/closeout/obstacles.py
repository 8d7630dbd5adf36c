"""What keeps a close from running, however its moves are picked."""

import os
from collections.abc import Iterable

from sess.base.errors import DecisionNeededError, SessError
from sess.closeout.actions.base import Action
from sess.ledger.workspace import Workspace
from sess.repo.checkout import Checkout


def check_no_operation(checkout: Checkout) -> None:
    """Refuse during a rebase or the like, where git itself might let a commit through."""
    if checkout.operation:
        command = checkout.operation.removeprefix("git ")
        leave = "git bisect reset" if command == "bisect" else f"git {command} --abort"
        raise SessError(
            f"A {checkout.operation} is under way, so nothing can be committed or closed.",
            f"Finish it or run `{leave}`. To stop here instead, run `sess handover`.",
        )


def check_git_writable(workspace: Workspace, actions: Iterable[Action]) -> None:
    is_writable = os.access(workspace.git_dir, os.W_OK) and os.access(workspace.common_dir, os.W_OK)
    if not is_writable and any(action.needs_git for action in actions):
        raise DecisionNeededError(
            "Cannot write to .git from here, as is usual in a sandbox, so git cannot commit or push.",
            "Ask for approval to run this command outside the sandbox (with escalated permissions), "
            "or run it in your own terminal.",
        )
