"""The Repository workstream: close moves rather than unfinished work."""

from collections.abc import Iterator, Sequence

from sess.base.text import code, count, listing, one_line
from sess.ledger.model import PERSON, REPOSITORY_STREAM, Item, OwnedFile, Status
from sess.repo.checkout import Checkout
from sess.repo.github.model import Lookup, PullRequest

OPERATION, COMMIT, UNEXPLAINED, PUSH, PR = (
    f"repo:{name}" for name in ("operation", "commit", "unexplained", "push", "pr")
)


def _item(key: str, status: Status, text: str, detail: str | None = None, owner: str | None = None) -> Item:
    return Item(key, "repository", status, text, REPOSITORY_STREAM, detail, owner)


def _settled(key: str, text: str) -> Item:
    """Shown only where an earlier report listed it as open."""
    return Item(key, "repository", "done", text, REPOSITORY_STREAM, folded=True)


def _paths(files: Sequence[OwnedFile]) -> str:
    return listing([code(each.path) for each in files], 4)


def _uncommitted(files: Sequence[OwnedFile]) -> Iterator[Item]:
    own = [each for each in files if each.owner in ("mine", "shared")]
    shared = [each for each in own if each.owner == "shared"]
    unknown = [each for each in files if each.owner == "unknown"]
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


def pr_problems(pr: PullRequest) -> list[str]:
    problems = []
    if pr.checks == "failing":
        problems.append(
            "failing checks"
            + (f" ({one_line(listing(pr.failing_checks), 100)})" if pr.failing_checks else "")
        )
    if pr.changes_requested_by:
        problems.append(f"changes requested by {one_line(listing(pr.changes_requested_by))}")
    elif pr.status.startswith("Changes requested"):
        problems.append("changes requested")
    if pr.mergeable == "CONFLICTING":
        problems.append(f"conflicts with {code(pr.base)}")
    return problems if pr.state == "OPEN" else []


def _pull_request(pr: PullRequest) -> Item:
    name = f"PR #{pr.number}"
    if problems := pr_problems(pr):
        return _item(PR, "pending", f"Address {name}: {'; '.join(problems)}", one_line(pr.url))
    statuses: dict[str, Status] = {"MERGED": "done", "CLOSED": "cancelled"}
    waits = pr.queued or not (pr.draft or pr.status.startswith("Approved"))
    status = statuses.get(pr.state, "blocked" if waits else "pending")
    return _item(PR, status, f"Land {name}: {one_line(pr.title, 70)} ({pr.status})", one_line(pr.url))


def repository_items(
    checkout: Checkout, files: Sequence[OwnedFile], unpublished: int, lookup: Lookup
) -> list[Item]:
    conflicted = [each.path for each in checkout.dirty if each.conflicted]
    detail = f"Conflicts in {listing([code(path) for path in conflicted])}" if conflicted else None
    return [
        _item(OPERATION, "blocked", f"Finish or abort the {checkout.operation} that is under way", detail)
        if checkout.operation
        else _settled(OPERATION, "Finish the git operation that was under way"),
        *_uncommitted(files),
        _unpushed(checkout, unpublished),
        *([_pull_request(lookup.pr)] if lookup.pr else []),
    ]
