"""Work that exists only in this clone."""

from sess.repo.branches import count_commits
from sess.repo.checkout import Checkout
from sess.repo.git import Git
from sess.repo.recency import Authored, authored


def unpublished_commits(git: Git, checkout: Checkout) -> int:
    """Return how many commits of a branch with no upstream are on no remote, or 0 without a remote."""
    if checkout.upstream or checkout.branch is None or checkout.head is None:
        return 0
    return count_commits(git, "HEAD", "--not", "--remotes") if git.maybe("remote") else 0


def unpushed_commits(git: Git, since: float) -> list[Authored]:
    """Return the local commits made after `since` that are on no remote, if there is any remote."""
    revisions = ("HEAD", "--branches", "--not", "--remotes")
    commits = git.maybe("rev-list", f"--max-age={max(int(since) - 1, 0)}", *revisions)
    if not commits or not git.maybe("remote"):
        return []
    return authored(git, commits.split())
