"""The GraphQL that `sess` sends to read pull requests."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sess.repo.github.model import Repository

QueryKind = Literal["pulls_from", "pull_into", "pull"]


class Query(NamedTuple):
    """One thing asked of one repository. A request holds several, each under its own alias."""

    kind: QueryKind
    repository: Repository
    subject: str | int  # A branch name or a PR number.


def _pulls_from(states: str, first: int, fragment: str) -> str:
    order = "orderBy: {field: CREATED_AT, direction: DESC}"
    arguments = f"headRefName: $subject, states: {states}, first: {first}, {order}"
    return f"pullRequests({arguments}) {{ totalCount nodes {{ number ...{fragment} }} }}"


# Some pages list PRs, and the others add details to the newest of those. In GraphQL a field that fails can
# make its whole PR null, so each group of details has a page of its own: https://spec.graphql.org/#sec-Errors
LISTING_PAGES = ("open", "past", "numbered")
DETAIL_PAGES = ("status", "queue", "discussion", "checks", "history")
REQUIRED_PAGES = (*LISTING_PAGES, "status")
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
