"""Work that exists only in this clone."""

from sess.repo.checkout import Checkout
from sess.repo.git import Git


def unpublished_commits(git: Git, checkout: Checkout) -> int:
    """How many commits of a branch with no upstream are on no remote; 0 where there is no remote."""
    if checkout.upstream or not (checkout.branch and checkout.head) or not git.maybe("remote"):
        return 0
    return int(git.maybe("rev-list", "--count", "HEAD", "--not", "--remotes") or 0)


def committed_text(git: Git, path: str) -> str:
    """The file as HEAD has it; empty where it has none."""
    return git.maybe("cat-file", "blob", f"HEAD:{path}") or ""
