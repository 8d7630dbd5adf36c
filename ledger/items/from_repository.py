"""The Repository workstream: what a close can do, as opposed to unfinished work."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sess.base.text import code, count, listing, one_line
from sess.ledger.model import PERSON, REPOSITORY_STREAM, Item, OwnedFile, Status
from sess.repo.checkout import Checkout
from sess.repo.github.model import PullRequest

OPERATION = "repo:operation"
COMMIT = "repo:commit"
UNEXPLAINED = "repo:unexplained"
PUSH = "repo:push"
PR = "repo:pr"
# What each is called once it is done. It is shown only where an earlier report listed it as open.
_WHEN_DONE = {
    OPERATION: "Finish the git operation that was under way",
    COMMIT: "Commit the uncommitted files",
    UNEXPLAINED: "Check the uncommitted files of unknown origin",
    PUSH: "Push the branch",
}


def _item(key: str, text: str, detail: str | None = None, status: Status = "pending") -> Item:
    return Item(key, "repository", status, text, REPOSITORY_STREAM, detail)


def _chores(checkout: Checkout, files: Sequence[OwnedFile], unpublished: int) -> Iterator[Item]:
    def paths(*owners: str) -> list[str]:
        return [code(file.path) for file in files if file.owner in owners]

    if checkout.operation:
        conflicted = [code(dirty.path) for dirty in checkout.dirty if dirty.conflicted]
        detail = f"Conflicts in {listing(conflicted)}" if conflicted else None
        text = f"Finish or abort the {checkout.operation} that is under way"
        yield _item(OPERATION, text, detail, "blocked")
    if own := paths("mine", "shared"):
        detail = f"Shared with other work: {listing(paths('shared'), 4)}" if paths("shared") else None
        yield _item(COMMIT, f"Commit {count(len(own), 'uncommitted file')}: {listing(own, 4)}", detail)
    if unknown := paths("unknown"):
        text = f"Check {count(len(unknown), 'uncommitted file')} of unknown origin: {listing(unknown, 4)}"
        yield replace(_item(UNEXPLAINED, text), owner=PERSON)
    if checkout.ahead:
        text = f"Push {count(checkout.ahead, 'commit')} to {code(checkout.upstream or '')}"
        detail = f"It has diverged: {count(checkout.behind, 'commit')} behind" if checkout.behind else None
        yield _item(PUSH, text, detail)
    elif unpublished and checkout.branch:
        text = f"Push {count(unpublished, 'commit')} of {code(checkout.branch)}, which has no upstream"
        yield _item(PUSH, text)


def _pr_problems(pr: PullRequest) -> Iterator[str]:
    if pr.checks == "failing":
        yield f"failing checks ({one_line(listing(pr.failing_checks), 100)})".removesuffix(" ()")
    if pr.changes_requested_by or pr.status.startswith("Changes requested"):
        yield f"changes requested by {one_line(listing(pr.changes_requested_by))}".removesuffix(" by ")
    if pr.mergeable == "CONFLICTING":
        yield f"conflicts with {code(pr.base)}"


def _pull_request(pr: PullRequest) -> Item:
    status: Status = "blocked"
    is_authors_turn = pr.draft or pr.status.startswith("Approved")
    if pr.state != "OPEN":
        status = "done" if pr.state == "MERGED" else "cancelled"
    elif problems := "; ".join(_pr_problems(pr)):
        return _item(PR, f"Address PR #{pr.number}: {problems}", one_line(pr.url))
    elif is_authors_turn and not pr.queued:
        status = "pending"
    text = f"Land PR #{pr.number}: {one_line(pr.title, 70)} ({pr.status})"
    return _item(PR, text, one_line(pr.url), status)


def repository_items(
    checkout: Checkout, files: Sequence[OwnedFile], unpublished: int, pr: PullRequest | None
) -> list[Item]:
    """Return the items for a git operation under way, uncommitted files, unpushed commits and the PR."""
    items = {key: replace(_item(key, text), status="done", folded=True) for key, text in _WHEN_DONE.items()}
    items |= {item.key: item for item in _chores(checkout, files, unpublished)}
    if pr:
        items[PR] = _pull_request(pr)
    return list(items.values())
