"""The action that pushes a branch, and the default branch too once the close has merged into it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from sess.base.errors import SessError
from sess.base.text import count
from sess.closeout.actions.base import Action, Context, Outcome
from sess.closeout.actions.refs import Merge
from sess.repo.branches import HEADS, commit_of
from sess.repo.push import absent_from_remote, find_destination, outgoing_commits, push_branch

if TYPE_CHECKING:
    from sess.closeout.journal import Journal

_NEVER_UNDONE = "a push is never taken back"


@dataclass(frozen=True)
class Target:
    branch: str
    remote: str
    before: str | None  # Its tip on the remote when the plan was made.

    @property
    def tracking_ref(self) -> str:
        return f"refs/remotes/{self.remote}/{self.branch}"


class Push(Action, tag="push"):
    publishes: ClassVar[bool] = True

    target: Target
    default_branch: str | None
    after_merge: Target | None = None  # Pushed as well, if the merge was picked.
    allow_empty: bool = False  # The plan said that the new branch has no commit of its own.
    went_out: bool = False

    def run(self, context: Context) -> Outcome:
        outcomes = [self._push(context, target) for target in self.targets(context.journal)]
        return Outcome(" ".join(outcome.said for outcome in outcomes), acted=self.went_out)

    def undo(self, context: Context) -> str | None:
        # A run that was killed may have pushed without recording it.
        has_moved = commit_of(context.workspace.git, self.target.tracking_ref) != self.target.before
        return _NEVER_UNDONE if self.went_out or has_moved else None

    def targets(self, journal: "Journal") -> list[Target]:
        """Return the branches that it pushes as part of this close."""
        if self.after_merge and journal.actions(Merge):
            return [self.target, self.after_merge]
        return [self.target]

    def has_begun(self) -> bool:
        return self.went_out

    def why_it_stays(self, journal: "Journal") -> str | None:
        return _NEVER_UNDONE

    def _push(self, context: Context, target: Target) -> Outcome:
        git, branch, interactive = context.workspace.git, target.branch, context.echo is not None
        destination = find_destination(git, branch, self.default_branch)
        if destination is None or destination.remote != target.remote:
            raise SessError(f"{branch} no longer pushes to {target.remote}.", "Run `sess close` again.")
        # The commits are counted afresh, since the close's own may have been declined.
        tip = commit_of(git, HEADS + branch)
        commits = outgoing_commits(git, destination, tip) if tip else []
        if not commits and (destination.tip or not self.allow_empty):
            if destination.tip != target.before:  # A run that was killed has pushed it.
                self.went_out = True
            return Outcome(f"Nothing to push: {target.remote} has all of {branch}.")
        should_exist = bool(destination.tip) and branch != self.default_branch
        # A push is given long to make progress, so an unattended one first finds out that the remote answers.
        if should_exist or not interactive:
            is_absent = absent_from_remote(git, destination, interactive=interactive)
            if should_exist and is_absent:
                raise SessError(
                    f"{branch} was not pushed: it has been deleted on {target.remote}, "
                    "and a push would re-create it.",
                    "Run `git fetch --prune`, then close again.",
                )
        push_branch(git, destination, interactive=interactive)
        self.went_out = True
        amount = "" if destination.untracked else f" ({count(len(commits), 'commit')})"
        return Outcome(f"Pushed {branch} to {target.remote}{amount}.")
