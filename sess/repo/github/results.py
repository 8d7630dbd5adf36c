"""Reading a response, which may answer one query and fail another."""

from collections.abc import Sequence
from typing import NamedTuple

from sess.repo.github.model import Repository
from sess.repo.github.pulls import ListedPull, read_pull
from sess.repo.github.query import DETAIL_PAGES, LISTING_PAGES, REQUIRED_PAGES, Query
from sess.repo.github.response import GraphError, Node, Response, is_complete, nested, nodes
from sess.repo.github.transport import RequestError


class Result(NamedTuple):
    """GitHub's answer to one query, or the `reason` why there is none."""

    reason: str = ""
    pulls: Sequence[ListedPull] = ()  # The open ones first, and otherwise the newest first.
    has_all_open: bool = True
    has_all_past: bool = True
    default_branch: str | None = None
    parent: Repository | None = None  # The repository from which this one was forked.


def _spoils(error: GraphError, alias: str) -> bool:
    """Return whether an error is in the query with this alias, and in a part that it cannot do without."""
    match error.path:
        case [failed]:
            return failed == alias
        case [_, "numbered"] if error.type == "NOT_FOUND":
            return False  # That is an issue's number.
        case [*_, "mergeCommit"]:
            return False  # Reading it takes the permission for contents.
        case [failed, page, *_]:
            return failed == alias and page in REQUIRED_PAGES
    return True


def _page(repository: Node, alias: str) -> list[Node]:
    """Return the PRs on a page. One that was asked for by number is a page of its own."""
    if nested(repository, alias, "number"):
        return [repository[alias]]
    return nodes(repository, alias)


def _read_result(response: Response, alias: str, query: Query) -> Result:
    host, owner, name = query.repository
    repository = nested(response.data, alias)
    errors = [error for error in response.errors if _spoils(error, alias) or not response.data]
    if any(error.type == "NOT_FOUND" for error in errors):
        return Result(f"the token cannot see {owner}/{name} on {host}")
    if errors or not repository:
        message = errors[0].message.rstrip(".") if errors else "nothing"
        return Result(f"{host} answered for {owner}/{name}: {message}")

    pulls = [pull for page in LISTING_PAGES for pull in _page(repository, page)]
    by_number = {pull["number"]: pull for pull in pulls}
    for page in DETAIL_PAGES:
        for part in _page(repository, page):
            by_number.get(part["number"], {}).update(part)
    viewer = nested(response.data, "viewer", "login") or ""
    parent = nested(repository, "parent", "nameWithOwner")
    return Result(
        pulls=[read_pull(pull, viewer) for pull in pulls],
        has_all_open=query.kind == "pull" or is_complete(repository, "open"),
        has_all_past=query.kind == "pull" or is_complete(repository, "past"),
        default_branch=nested(repository, "defaultBranchRef", "name"),
        parent=Repository(host, *parent.lower().split("/")) if parent else None,
    )


def read_results(response: Response, queries: Sequence[Query]) -> dict[Query, Result]:
    """Return the result of each query of a request. Raises `RequestError` if the request failed whole."""
    if len(queries) > 1 and any(error.type == "RESOURCE_LIMITS_EXCEEDED" for error in response.errors):
        raise RequestError("the request is too heavy", too_heavy=True)
    try:
        return {query: _read_result(response, f"q{index}", query) for index, query in enumerate(queries)}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise RequestError(f"{queries[0].repository.host} sent a malformed reply") from None
