"""The Repository workstream: what a close can do, as opposed to unfinished work."""

from collections.abc import Iterator, Sequence

from sess.base.text import code, count, listing, one_line
from sess.ledger.model import PERSON, REPOSITORY_STREAM, Item, OwnedFile, Status
from sess.repo.checkout import Checkout
from sess.repo.github.model import Lookup, PullRequest

OPERATION = "repo:operation"
COMMIT = "repo:commit"
UNEXPLAINED = "repo:unexplained"
PUSH = "repo:push"
PR = "repo:pr"


def _item(key: str, status: Status, text: str, detail: str | None = None, owner: str | None = None) -> Item:
    return Item(key, "repository", status, text, REPOSITORY_STREAM, detail, owner=owner)


def _settled(key: str, text: str) -> Item:
    """Return a finished item, which is shown only where an earlier report listed it as open."""
    return Item(key, "repository", "done", text, REPOSITORY_STREAM, folded=True)


def _paths(files: Sequence[OwnedFile]) -> str:
    return listing([code(file.path) for file in files], 4)


def _uncommitted(files: Sequence[OwnedFile]) -> Iterator[Item]:
    own = [file for file in files if file.owner in ("mine", "shared")]
    shared = [file for file in own if file.owner == "shared"]
    unknown = [file for file in files if file.owner == "unknown"]
    if own:
        detail = f"Shared with other work: {_paths(shared)}" if shared else None
        yield _item(COMMIT, "pending", f"Commit {count(len(own), 'uncommitted file')}: {_paths(own)}", detail)
    else:
        yield _settled(COMMIT, "Commit the uncommitted files")
    if unknown:
        text = f"Check {count(len(unknown), 'uncommitted file')} of unknown origin: {_paths(unknown)}"
        yield _item(UNEXPLAINED, "pending", text, owner=PERSON)
    else:
        yield _settled(UNEXPLAINED, "Check the uncommitted files of unknown origin")


def _unpushed(checkout: Checkout, unpublished: int) -> Item:
    if checkout.ahead:
        behind = f"It has diverged: {count(checkout.behind, 'commit')} behind" if checkout.behind else None
        return _item(
            PUSH,
            "pending",
            f"Push {count(checkout.ahead, 'commit')} to {code(checkout.upstream or '')}",
            behind,
        )
    if unpublished and checkout.branch:
        return _item(
            PUSH,
            "pending",
            f"Push {count(unpublished, 'commit')} of {code(checkout.branch)}, which has no upstream",
        )
    return _settled(PUSH, "Push the branch")


def _pr_problems(pr: PullRequest) -> list[str]:
    problems = []
    if pr.checks == "failing" and pr.failing_checks:
        problems.append(f"failing checks ({one_line(listing(pr.failing_checks), 100)})")
    elif pr.checks == "failing":
        problems.append("failing checks")
    if pr.changes_requested_by:
        problems.append(f"changes requested by {one_line(listing(pr.changes_requested_by))}")
    elif pr.status.startswith("Changes requested"):
        problems.append("changes requested")
    if pr.mergeable == "CONFLICTING":
        problems.append(f"conflicts with {code(pr.base)}")
    return problems


def _pull_request(pr: PullRequest) -> Item:
    name, url = f"PR #{pr.number}", one_line(pr.url)
    status: Status
    if pr.state != "OPEN":
        status = "done" if pr.state == "MERGED" else "cancelled"
    elif problems := _pr_problems(pr):
        return _item(PR, "pending", f"Address {name}: {'; '.join(problems)}", url)
    elif not pr.queued and (pr.draft or pr.status.startswith("Approved")):
        status = "pending"
    else:
        status = "blocked"
    return _item(PR, status, f"Land {name}: {one_line(pr.title, 70)} ({pr.status})", url)


def _operation(checkout: Checkout) -> Item:
    if not checkout.operation:
        return _settled(OPERATION, "Finish the git operation that was under way")
    conflicted = [code(dirty.path) for dirty in checkout.dirty if dirty.conflicted]
    detail = f"Conflicts in {listing(conflicted)}" if conflicted else None
    return _item(OPERATION, "blocked", f"Finish or abort the {checkout.operation} that is under way", detail)


def repository_items(
    checkout: Checkout, files: Sequence[OwnedFile], unpublished: int, lookup: Lookup
) -> list[Item]:
    """Return the items for a git operation under way, uncommitted files, unpushed commits and the PR."""
    items = [_operation(checkout), *_uncommitted(files), _unpushed(checkout, unpublished)]
    if lookup.pr:
        items.append(_pull_request(lookup.pr))
    return items
