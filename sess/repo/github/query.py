"""The GraphQL that `sess` sends, and the response, which may answer one query and fail another."""

import re
from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from sess.base.text import one_line
from sess.repo.github.model import Repository

Node = dict[str, Any]
QueryKind = Literal["pulls_from", "many_pulls_from", "count_pulls_into", "pull", "pull_state"]


class Query(NamedTuple):
    """One thing asked of one repository. A request holds several, each under its own alias."""

    kind: QueryKind
    repository: Repository
    subject: str | int  # A branch name or a PR number.


class Result(NamedTuple):
    """GitHub's answer to one query."""

    repository: Node | None = None  # None where GitHub did not answer, for `reason`.
    viewer: str = ""  # The login that the token belongs to.
    reason: str = ""


def _pulls_from(alias: str, states: str, first: int, fragments: str) -> str:
    order = "orderBy: {field: CREATED_AT, direction: DESC}"
    arguments = f"headRefName: $subject, states: {states}, first: {first}, {order}"
    return f"{alias}: pullRequests({arguments}) {{ totalCount nodes {{ {fragments} }} }} "


_SELECTIONS: dict[QueryKind, str] = {
    "pulls_from": _pulls_from("open", "OPEN", 3, "...Basics ...Status")
    + _pulls_from("past", "[MERGED, CLOSED]", 5, "...Basics ...History"),
    # A branch name matches in every fork, so a common one needs a longer and lighter page.
    "many_pulls_from": _pulls_from("open", "OPEN", 100, "...Basics")
    + _pulls_from("past", "[MERGED, CLOSED]", 100, "...Basics"),
    "count_pulls_into": "into: pullRequests(baseRefName: $subject, states: OPEN, first: 1) { totalCount }",
    "pull": "pullRequest(number: $subject) { ...Basics ...Status }",
    "pull_state": "pullRequest(number: $subject) { ...Basics }",
}

# Each fragment is listed before those that it spreads.
_FRAGMENTS = {
    "Basics": """PullRequest { number url title state isDraft mergedAt mergeCommit { oid } author { ...Login }
      baseRefName headRefName headRefOid isCrossRepository headRepositoryOwner { login } }""",
    "History": "PullRequest { recent: commits(last: 20) { nodes { commit { oid } } } }",
    "Status": """PullRequest { body reviewDecision mergeable ...Queue ...Discussion ...Rollup
      latestOpinionatedReviews(first: 50) { nodes { state author { ...Login } } } }""",
    "Queue": "PullRequest { isInMergeQueue mergeQueueEntry { state } }",
    "Discussion": """PullRequest {
      reviews(last: 30) { totalCount nodes { state body isMinimized author { ...Login } } }
      firstComments: comments(first: 10) { nodes { ...Comment } }
      comments(last: 40) { totalCount nodes { ...Comment } }
      reviewThreads(last: 30) { totalCount nodes { isResolved
        comments(first: 10) { totalCount nodes { state isMinimized author { ...Login } } } } }
      drafted: timelineItems(last: 1, itemTypes: [CONVERT_TO_DRAFT_EVENT]) {
        nodes { ... on ConvertToDraftEvent { createdAt } } } }""",
    "Rollup": "PullRequest { commits(last: 1) { nodes { commit { statusCheckRollup { state ...Runs } } } } }",
    "Runs": """StatusCheckRollup { contexts(first: 100) { totalCount nodes {
      ... on CheckRun { name conclusion startedAt ...Workflow }
      ... on StatusContext { context state } } } }""",
    "Workflow": "CheckRun { checkSuite { workflowRun { event workflow { name } } } }",
    "Comment": "IssueComment { id body isMinimized createdAt lastEditedAt author { ...Login } }",
    "Login": "Actor { __typename login }",
}

# A PR can be reported without these fields. Each is given with the fragment that selects it.
OPTIONAL_FIELDS = {
    "reviews": "Discussion",
    "firstComments": "Discussion",
    "comments": "Discussion",
    "reviewThreads": "Discussion",
    "drafted": "Discussion",
    "commits": "Rollup",
    "contexts": "Runs",
    "checkSuite": "Workflow",
    "recent": "History",
    "isInMergeQueue": "Queue",
    "mergeQueueEntry": "Queue",
}


def build_request(queries: Sequence[Query], omitted: Collection[str] = ()) -> Node:
    """Return the body of one request for all the queries, without the `omitted` fragments.

    Names travel as variables, never as query text.
    """
    declarations = []
    fields = ["viewer { login }"]
    variables: dict[str, str | int] = {}
    for index, (kind, repository, subject) in enumerate(queries):
        subject_type = "Int" if isinstance(subject, int) else "String"
        declarations.append(f"$o{index}: String!, $n{index}: String!, $s{index}: {subject_type}!")
        variables |= {f"o{index}": repository.owner, f"n{index}": repository.name, f"s{index}": subject}
        selection = _SELECTIONS[kind].replace("$subject", f"$s{index}")
        fields.append(
            f"q{index}: repository(owner: $o{index}, name: $n{index}) "
            f"{{ defaultBranchRef {{ name }} parent {{ nameWithOwner }} {selection} }}"
        )
    text = f"query({', '.join(declarations)}) {{ {' '.join(fields)} }}"
    for name, body in _FRAGMENTS.items():
        if name in omitted:
            text = re.sub(rf"\.\.\.{name}\b", "", text)
        elif f"...{name}" in text:  # An unused fragment fails validation.
            text += f" fragment {name} on {body}"
    return {"query": " ".join(text.split()), "variables": variables}


def nested(node: Node | None, *path: str) -> Any:
    """Return the value at a path of fields, or None if any field on the way is null."""
    value: Any = node
    for field in path:
        if value is None:
            return None
        value = value.get(field)
    return value


def nodes(parent: Node | None, connection: str) -> list[Node]:
    """Return those nodes of a connection that loaded."""
    page = nested(parent, connection, "nodes") or []
    return [node for node in page if node]


def is_complete(parent: Node | None, connection: str) -> bool:
    """Return whether every node of a connection loaded."""
    total = nested(parent, connection, "totalCount")
    return total is not None and len(nodes(parent, connection)) >= total


def _errors_of(response: Node, index: int) -> list[Node]:
    """Return the errors that spoil the answer to the request's query at `index`."""
    if not response.get("data"):
        return list(response["errors"])
    return [error for error in response["errors"] if _spoils(error, index)]


def _spoils(error: Node, index: int) -> bool:
    """Return whether an error is in this query, in a field that the query cannot do without."""
    if not error.get("path"):
        return True
    alias, *path = error["path"]
    if alias != f"q{index}" or path[:1] in (["defaultBranchRef"], ["parent"]):
        return False
    if path == ["pullRequest"]:
        return error.get("type") != "NOT_FOUND"  # That is an issue's number.
    # A fine-grained token cannot read check runs, and gets an error in the place of each:
    # https://github.com/sortie-ai/sortie/issues/765
    return bool(path[-3:-1] != ["contexts", "nodes"])


def read_result(response: Node, index: int, query: Query, token: str) -> Result:
    """Return the result of the request's query at `index`."""
    errors = _errors_of(response, index)
    repository = nested(response, "data", f"q{index}")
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
