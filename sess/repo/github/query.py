"""The GraphQL that reads pull requests, and its results. A request may answer one query and fail another."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sess.repo.github.model import Repository
from sess.repo.github.pulls import ListedPull, read_pull
from sess.repo.github.response import GraphError, Node, Response, is_complete, nested, nodes
from sess.repo.github.transport import RequestError

QueryKind = Literal["pulls_from", "pull_into", "pull"]


class Query(NamedTuple):
    """One thing asked of one repository. A request holds several, each under its own alias."""

    kind: QueryKind
    repository: Repository
    subject: str | int  # A branch name or a PR number.


class Result(NamedTuple):
    """GitHub's answer to one query, or the `reason` why there is none."""

    reason: str = ""
    pulls: Sequence[ListedPull] = ()  # The open ones first, and otherwise the newest first.
    has_all_open: bool = True
    has_all_past: bool = True
    default_branch: str | None = None
    parent: Repository | None = None  # The repository from which this one was forked.


def _pulls_from(states: str, first: int, fragment: str) -> str:
    order = "orderBy: {field: CREATED_AT, direction: DESC}"
    arguments = f"headRefName: $subject, states: {states}, first: {first}, {order}"
    return f"pullRequests({arguments}) {{ totalCount nodes {{ number ...{fragment} }} }}"


# Some pages list PRs, and the others add details to the newest of those. In GraphQL a field that fails can
# make its whole PR null, so each group of details has a page of its own: https://spec.graphql.org/#sec-Errors
_LISTING_PAGES = ("open", "past", "numbered")
_DETAIL_PAGES = ("status", "queue", "discussion", "checks", "history")
_REQUIRED_PAGES = (*_LISTING_PAGES, "status")
_PAGES: dict[QueryKind, dict[str, str]] = {
    "pulls_from": {
        "open": _pulls_from("OPEN", 100, "Basics"),  # A branch name matches in every fork.
        "status": _pulls_from("OPEN", 3, "Status"),
        "queue": _pulls_from("OPEN", 3, "Queue"),
        "discussion": _pulls_from("OPEN", 3, "Discussion"),
        "checks": _pulls_from("OPEN", 3, "Checks"),
        "past": _pulls_from("[MERGED, CLOSED]", 100, "Basics"),
        "history": _pulls_from("[MERGED, CLOSED]", 5, "History"),
    },
    "pull_into": {
        "open": "pullRequests(baseRefName: $subject, states: OPEN, first: 1) { nodes { ...Basics } }",
    },
    "pull": {
        "numbered": "pullRequest(number: $subject) { ...Basics ...Status }",
        "queue": "pullRequest(number: $subject) { number ...Queue }",
        "discussion": "pullRequest(number: $subject) { number ...Discussion }",
        "checks": "pullRequest(number: $subject) { number ...Checks }",
    },
}

# Each fragment is listed before those that it spreads.
_FRAGMENTS = {
    "Basics": """PullRequest { number url title state isDraft mergedAt mergeCommit { oid } author { ...Login }
      baseRefName headRefName headRefOid isCrossRepository headRepositoryOwner { login } }""",
    "History": "PullRequest { recent: commits(last: 20) { nodes { commit { oid } } } }",
    "Status": """PullRequest { body reviewDecision mergeable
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
    # A fine-grained token may read the overall state but no check run:
    # https://github.com/sortie-ai/sortie/issues/765
    "Checks": """PullRequest { commits(last: 1) { nodes { commit {
      overall: statusCheckRollup { state }
      runs: statusCheckRollup { contexts(first: 100) { totalCount nodes {
        ... on StatusContext { context state }
        ... on CheckRun {
          name conclusion startedAt checkSuite { workflowRun { event workflow { name } } } } } } } } } } }""",
    "Comment": "IssueComment { id body isMinimized createdAt lastEditedAt author { ...Login } }",
    "Login": "Actor { __typename login }",
}


def build_request(queries: Sequence[Query], omitted_page: str = "") -> tuple[str, dict[str, str | int]]:
    """Return the text and the variables of one request for all the queries. No name becomes query text."""
    declarations = []
    fields = ["viewer { login }"]
    variables: dict[str, str | int] = {}
    for index, (kind, repository, subject) in enumerate(queries):
        subject_type = "Int" if kind == "pull" else "String"
        declarations.append(f"$o{index}: String!, $n{index}: String!, $s{index}: {subject_type}!")
        variables |= {f"o{index}": repository.owner, f"n{index}": repository.name, f"s{index}": subject}
        pages = " ".join(
            f"{alias}: {field}" for alias, field in _PAGES[kind].items() if alias != omitted_page
        )
        pages = pages.replace("$subject", f"$s{index}")
        fields.append(
            f"q{index}: repository(owner: $o{index}, name: $n{index}) "
            f"{{ defaultBranchRef {{ name }} parent {{ nameWithOwner }} {pages} }}"
        )
    text = f"query({', '.join(declarations)}) {{ {' '.join(fields)} }}"
    for name, body in _FRAGMENTS.items():
        if f"...{name}" in text:  # An unused fragment fails validation.
            text += f" fragment {name} on {body}"
    return " ".join(text.split()), variables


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
            return failed == alias and page in _REQUIRED_PAGES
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

    pulls = [pull for page in _LISTING_PAGES for pull in _page(repository, page)]
    by_number = {pull["number"]: pull for pull in pulls}
    for page in _DETAIL_PAGES:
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
