"""The actions that move or delete refs: merge, delete a branch, and remove a branch's worktree."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from sess.agents.client import Session
from sess.agents.clients import live_sessions
from sess.base.errors import SessError
from sess.base.files import fingerprint, locked
from sess.base.processes import all_pids, working_folder
from sess.base.text import listing, one_line
from sess.closeout.actions.base import CLOSE_AFRESH, Action, Context, Outcome
from sess.ledger.workspace import Workspace
from sess.repo import worktrees
from sess.repo.branches import HEADS, branches_in_operation, commit_of, is_ancestor, read_refs
from sess.repo.checkout import locate, operation_in, worktree_root
from sess.repo.merge import build_merge, drop_scratch_worktree, fast_forward, rewind
from sess.repo.pruning import Branch, delete_branches, new_kept_ref, restore_branches
from sess.repo.worktrees import Worktree, checked_out_in


class Merge(Action, tag="merge"):
    branch: str
    into: str
    before: str | None = None  # The tip of `into` before and after the merge, recorded before it moves.
    after: str | None = None

    def run(self, context: Context) -> Outcome:
        git = context.workspace.git
        # Closes in other worktrees share the target. This close may hold the lock on `common_dir` already.
        with locked(context.workspace.common_dir / "objects"):
            target, tip = commit_of(git, HEADS + self.into), commit_of(git, HEADS + self.branch)
            if target is None or tip is None:
                raise SessError(f"{self.branch if target else self.into} no longer exists.", CLOSE_AFRESH)
            if not is_ancestor(git, tip, target):
                self._merge(context, target, tip)
        if self.after is None:
            return Outcome(f"Nothing to merge: {self.into} has all of {self.branch}.", acted=False)
        return Outcome(f"Merged {self.branch} into {self.into}, which is now at {self.after[:7]}.")

    def undo(self, context: Context) -> str | None:
        git = context.workspace.git
        drop_scratch_worktree(git, scratch_folder(context.workspace))
        if self.before is None or self.after is None:
            return None
        current = commit_of(git, HEADS + self.into)
        if current is None or not is_ancestor(git, self.after, current):
            return None  # The branch never moved, or has been moved back.
        if current != self.after:
            return f"{self.into} has moved since"
        for published in read_refs(git, f"refs/remotes/*/{self.into}").values():
            if is_ancestor(git, self.after, published):
                return "it has been pushed"
        worktree = checked_out_in(git, self.into)
        if obstacle := self.obstacle(context.workspace, worktree, context.journal.closer.id):
            return obstacle
        if not rewind(git, self.into, self.after, self.before, worktree):
            return f"its files in {worktree} have changed since"
        return None

    def _merge(self, context: Context, target: str, tip: str) -> None:
        git = context.workspace.git
        worktree = checked_out_in(git, self.into)
        if obstacle := self.obstacle(context.workspace, worktree, context.journal.closer.id):
            raise SessError(f"{self.branch} was not merged: {obstacle}.", "Continue when that has changed.")
        folder = scratch_folder(context.workspace)
        self.before, self.after = target, build_merge(git, folder, target, tip, self.branch)
        context.save()
        fast_forward(git, self.into, self.after, worktree, self.branch)

    def obstacle(self, workspace: Workspace, worktree: Path | None, closer_id: str) -> str | None:
        """Return why the target, which is checked out in `worktree`, must not move now."""
        if self.into in branches_in_operation(workspace.common_dir):
            return f"{self.into} is being rebased or bisected"
        if worktree is None:
            return None
        if not worktree.is_dir():
            return f"{self.into} is checked out in {worktree}, which is gone (see `git worktree prune`)"
        if operation := operation_in(locate(worktree).git_dir):
            return f"a {operation} is under way in {worktree}"
        if sessions := _sessions_in(worktree, live_sessions(), besides=closer_id):
            return f"{listing(sessions)} is working in {worktree}"
        return None


def scratch_folder(workspace: Workspace) -> Path:
    """Return the folder in which this worktree's merge commits are made."""
    return workspace.common_dir / f"sess-merge-{fingerprint(bytes(workspace.root))}"


def _sessions_in(worktree: Path, live: Iterable[Session], besides: str | None = None) -> list[str]:
    """Return the names of the live sessions that work in `worktree`, except the one with the id `besides`."""
    names = []
    for session in live:
        if session.id != besides and session.cwd and worktree_root(session.cwd) == worktree.resolve():
            names.append(f"session {one_line(session.name, 40)}")
    return names


class DeleteBranch(Action, tag="delete-branch"):
    is_batched = True

    branch: str
    tip: str
    config: dict[str, str]  # Its `branch.NAME.*` settings, which git deletes with it.
    kept: str | None = None  # The ref that keeps its tip.

    @classmethod
    def run_batch(cls, actions: Sequence[Self], context: Context) -> list[Outcome]:
        for action in actions:
            action.kept = action.kept or new_kept_ref(action.branch)
        context.save()
        branches = [action._as_branch() for action in actions]
        delete_branches(context.workspace.git, context.workspace.common_dir, branches)
        return [
            Outcome(f"Deleted {action.branch} ({action.tip[:7]}); its tip is kept as {action.kept}.")
            for action in actions
        ]

    @classmethod
    def undo_batch(cls, actions: Sequence[Self], context: Context) -> list[str | None]:
        taken = restore_branches(context.workspace.git, [action._as_branch() for action in actions])
        return [
            f"its name is in use again; its old tip is {action.tip[:12]}" if action.branch in taken else None
            for action in actions
        ]

    def has_begun(self) -> bool:
        return self.kept is not None

    def _as_branch(self) -> Branch:
        return Branch(self.branch, self.tip, self.config, self.kept)


class RemoveWorktree(Action, tag="remove-worktree"):
    folder: str
    branch: str
    tip: str

    def run(self, context: Context) -> Outcome:
        if worktree := self._find(context.workspace):
            if (worktree.branch, worktree.head) == (self.branch, self.tip):
                obstacle = why_worktree_stays(worktree, live_sessions())
            else:
                obstacle = "is on another commit now"
            if obstacle:
                raise SessError(f"The worktree {self.folder} was not removed: it {obstacle}.", CLOSE_AFRESH)
            context.workspace.git.out("worktree", "remove", "--", self.folder)
        return Outcome(f"Removed the worktree {self.folder}.")

    def undo(self, context: Context) -> str | None:
        if self._find(context.workspace):
            return None
        add = ("worktree", "add", "-q", "--no-guess-remote", "--", self.folder, self.branch)
        if os.path.lexists(self.folder) or not context.workspace.git.run(*add).ok:
            return "its place or its branch has changed since"
        return None

    def _find(self, workspace: Workspace) -> Worktree | None:
        by_path = {worktree.path: worktree for worktree in worktrees.list_worktrees(workspace.git)}
        return by_path.get(Path(self.folder))


def why_worktree_stays(worktree: Worktree, live: Sequence[Session]) -> str | None:
    """Return what removing the worktree would lose or disturb, as a phrase that follows "it"."""
    if sessions := _sessions_in(worktree.path, live):
        return f"is in use by {listing(sessions)}"
    folders = {pid: working_folder(pid) for pid in all_pids()}
    pids = [str(pid) for pid, folder in folders.items() if folder and folder.is_relative_to(worktree.path)]
    if pids:
        return f"is in use by process {listing(pids)}"
    return worktrees.removal_obstacle(worktree)
