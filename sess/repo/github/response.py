"""Reading a GraphQL response, which can hold data for some queries and errors for others."""

from typing import NamedTuple

from sess.base.text import one_line
from sess.repo.github.query import OPTIONAL_FIELDS, Node, Query, alias, nested


class Result(NamedTuple):
    """GitHub's answer to one query."""

    repository: Node | None = None  # None where GitHub did not answer, for `reason`.
    viewer: str = ""  # The login that the token belongs to.
    reason: str = ""


def exceeds_resource_limits(response: Node) -> bool:
    return any(error.get("type") == "RESOURCE_LIMITS_EXCEEDED" for error in response.get("errors") or [])


def read_result(response: Node, index: int, query: Query, token: str) -> Result:
    """Return the result of the request's query at `index`."""
    errors = _errors_of(response, index)
    repository = nested(response, "data", alias(index))
    if isinstance(repository, dict) and not errors:
        return Result(repository, nested(response, "data", "viewer", "login") or "")
    host, owner, name = query.repository
    if any(error.get("type") == "NOT_FOUND" for error in errors):
        return Result(reason=f"the token cannot see {owner}/{name} on {host}")
    message = "nothing"
    if errors:
        message = one_line(str(errors[0].get("message")).replace(token, "…"), 120).rstrip(".")
    return Result(reason=f"{host} answered for {owner}/{name}: {message}")


def fragments_to_omit(response: Node, index: int) -> set[str]:
    """Return the optional fragments that made a query fail, or nothing if a required field failed too."""
    fragments = set()
    for error in _errors_of(response, index):
        optional = [OPTIONAL_FIELDS[field] for field in error.get("path") or [] if field in OPTIONAL_FIELDS]
        if optional:
            fragments.add(optional[-1])
        elif "mergequeue" in str(error.get("message")).lower():
            fragments.add("Queue")  # An older Enterprise Server rejects the whole request for this field.
        else:
            return set()
    return fragments


def _errors_of(response: Node, index: int) -> list[Node]:
    """Return the errors that spoil the answer to the request's query at `index`."""
    errors = []
    for error in response.get("errors") or []:
        path = error.get("path")
        if response.get("data") and path and (path[0] != alias(index) or _is_harmless(error)):
            continue
        errors.append(error)
    return errors


def _is_harmless(error: Node) -> bool:
    """Return whether the error only made a field null, and the rest of the answer is good without it."""
    path = error["path"][1:]
    if path == ["pullRequest"]:
        return bool(error.get("type") == "NOT_FOUND")  # The number belongs to an issue.
    if path[:1] in (["defaultBranchRef"], ["parent"]):
        return True
    # A fine-grained token cannot read check runs, and gets an error in the place of each:
    # https://github.com/sortie-ai/sortie/issues/765
    return bool(path[-3:-1] == ["contexts", "nodes"])
