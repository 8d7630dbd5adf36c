"""The action that opens a pull request."""

from typing import TYPE_CHECKING, ClassVar

from sess.base.errors import SessError
from sess.closeout.actions.base import Action, Context, Outcome
from sess.repo.branches import HEADS, commit_of
from sess.repo.github.creation import Comparison, PullRequestOpener
from sess.repo.github.lookup import lookup_pr
from sess.repo.github.transport import RequestError

if TYPE_CHECKING:
    from sess.closeout.journal import Journal

_NOT_CLOSED = "a pull request is not closed again"


class OpenPullRequest(Action, tag="pull-request"):
    needs_git: ClassVar[bool] = False
    publishes: ClassVar[bool] = True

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

    def undo(self, context: Context) -> str | None:
        return self.why_it_stays(context.journal)

    def why_it_stays(self, journal: "Journal") -> str | None:
        return _NOT_CLOSED if self.url or self.requested_at else None
