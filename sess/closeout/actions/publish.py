"""The actions that reach beyond this machine: a push, and opening a pull request. Neither is undone."""

from dataclasses import dataclass

from sess.base.errors import SessError
from sess.base.text import count
from sess.closeout.actions.base import CLOSE_AFRESH, Action, Context, Outcome
from sess.repo.branches import HEADS, commit_of
from sess.repo.github.creation import Comparison, PullRequestOpener
from sess.repo.github.lookup import lookup_pr
from sess.repo.github.transport import RequestError
from sess.repo.push import absent_from_remote, find_destination, outgoing_commits, push_branch


@dataclass(frozen=True)
class Target:
    branch: str
    remote: str
    before: str | None  # Its tip on the remote when the plan was made.

    @property
    def tracking_ref(self) -> str:
        return f"refs/remotes/{self.remote}/{self.branch}"


class Push(Action, tag="push"):
    publishes = True

    target: Target
    default_branch: str | None
    after_merge: Target | None = None  # Pushed as well, if the merge was picked.
    allow_empty: bool = False  # The plan said that the new branch has no commit of its own.
    went_out: bool = False

    def run(self, context: Context) -> Outcome:
        said = [self._push(context, target) for target in context.journal.targets_of(self)]
        return Outcome(" ".join(said), acted=self.went_out)

    def has_begun(self) -> bool:
        return self.went_out

    def why_it_stays(self, context: Context) -> str | None:
        # A run that was killed may have pushed without recording it.
        has_moved = commit_of(context.workspace.git, self.target.tracking_ref) != self.target.before
        return "a push is never taken back" if self.went_out or has_moved else None

    def _push(self, context: Context, target: Target) -> str:
        git, branch = context.workspace.git, target.branch
        interactive = context.echo is not None
        destination = find_destination(git, branch, self.default_branch)
        if destination is None or destination.remote != target.remote:
            raise SessError(f"{branch} no longer pushes to {target.remote}.", CLOSE_AFRESH)
        # The commits are counted afresh, since the close's own may have been declined.
        tip = commit_of(git, HEADS + branch)
        commits = outgoing_commits(git, destination, tip) if tip else []
        creates_empty_branch = self.allow_empty and not destination.tip
        if not commits and not creates_empty_branch:
            self.went_out |= destination.tip != target.before  # A run that was killed has pushed it.
            return f"Nothing to push: {target.remote} has all of {branch}."
        should_exist = bool(destination.tip) and branch != self.default_branch
        # A push is given long to make progress, so an unattended one first finds out that the remote answers.
        if should_exist or not interactive:
            is_absent = absent_from_remote(git, destination, interactive=interactive)
            if should_exist and is_absent:
                why = f"it has been deleted on {target.remote}, and a push would re-create it"
                hint = "Run `git fetch --prune`, then close again."
                raise SessError(f"{branch} was not pushed: {why}.", hint)
        push_branch(git, destination, interactive=interactive)
        self.went_out = True
        amount = "" if destination.untracked else f" ({count(len(commits), 'commit')})"
        return f"Pushed {branch} to {target.remote}{amount}."


class OpenPullRequest(Action, tag="pull-request"):
    needs_git = False
    publishes = True

    comparison: Comparison
    title: str
    body: str
    draft: bool
    requested_at: str | None = None  # The branch's tip when GitHub was asked to open it.
    url: str | None = None

    def run(self, context: Context) -> Outcome:
        workspace, branch = context.workspace, self.comparison.branch
        try:
            opener = PullRequestOpener(self.comparison, workspace.settings)
        except RequestError as error:
            if self.requested_at:
                raise SessError(f"It is unknown whether the pull request was opened: {error}.") from error
            return Outcome(f"No pull request was opened: {error}.", acted=False)
        # An earlier run may have opened it and lost the answer, and it may even have been closed since.
        self.url = opener.existing(self.requested_at)
        if self.url:
            return Outcome(f"{branch} has the pull request {self.url}")
        self.requested_at = commit_of(workspace.git, HEADS + branch)
        context.save()
        draft = self.draft or context.journal.plan.wishes.draft
        self.url = opener.create(self.title, self.body, draft=draft)
        lookup_pr(workspace.git, branch, workspace.settings, max_age=0)  # The cache still says "no PR".
        return Outcome(f"Opened the {'draft ' if draft else ''}pull request {self.url}")

    def why_it_stays(self, context: Context) -> str | None:
        return "a pull request is not closed again" if self.url or self.requested_at else None
