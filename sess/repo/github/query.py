"""The GraphQL that `sess` sends. Names travel as variables, never as query text."""

import re
from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from sess.repo.github.model import Repository

Node = dict[str, Any]
Kind = Literal["branch", "heads", "pull", "state", "based"]


class Question(NamedTuple):
    """One thing asked of one repository."""

    kind: Kind
    repository: Repository
    subject: str | int  # A branch name or a PR number.


def _pulls(alias: str, states: str, first: int, fragments: str) -> str:
    order = "orderBy: {field: CREATED_AT, direction: DESC}"
    arguments = f"headRefName: $subject, states: {states}, first: {first}, {order}"
    return f"{alias}: pullRequests({arguments}) {{ totalCount nodes {{ {fragments} }} }} "


_SELECTIONS: dict[Kind, str] = {
    "branch": _pulls("open", "OPEN", 3, "...Core ...Live")
    + _pulls("past", "[MERGED, CLOSED]", 5, "...Core ...History"),
    # A branch name matches in every fork, so a common one needs a longer and lighter page.
    "heads": _pulls("open", "OPEN", 100, "...Core") + _pulls("past", "[MERGED, CLOSED]", 100, "...Core"),
    "pull": "pullRequest(number: $subject) { ...Core ...Live }",
    "state": "pullRequest(number: $subject) { ...Core }",
    "based": "based: pullRequests(baseRefName: $subject, states: OPEN, first: 1) { totalCount }",
}

_FRAGMENTS = {
    "Core": """PullRequest { number url title state isDraft mergedAt mergeCommit { oid } author { ...Who }
      baseRefName headRefName headRefOid isCrossRepository headRepositoryOwner { login } }""",
    "History": "PullRequest { recent: commits(last: 20) { nodes { commit { oid } } } }",
    "Live": """PullRequest { body reviewDecision mergeable ...Queue ...Talk ...Checks
      latestOpinionatedReviews(first: 50) { nodes { state author { ...Who } } } }""",
    "Queue": "PullRequest { isInMergeQueue mergeQueueEntry { state } }",
    "Talk": """PullRequest {
      reviews(last: 30) { totalCount nodes { state body isMinimized author { ...Who } } }
      firstComments: comments(first: 10) { nodes { ...Note } }
      comments(last: 40) { totalCount nodes { ...Note } }
      reviewThreads(last: 30) { totalCount nodes { isResolved
        comments(first: 10) { totalCount nodes { state isMinimized author { ...Who } } } } }
      drafted: timelineItems(last: 1, itemTypes: [CONVERT_TO_DRAFT_EVENT]) {
        nodes { ... on ConvertToDraftEvent { createdAt } } } }""",
    "Checks": """PullRequest { commits(last: 1) { nodes { commit { statusCheckRollup { state
      contexts(first: 100) { nodes {
        ... on CheckRun { name conclusion } ... on StatusContext { context state } } } } } } } }""",
    "Note": "IssueComment { id body isMinimized createdAt lastEditedAt author { ...Who } }",
    "Who": "Actor { __typename login }",
}

# The fragments that a PR can be reported without, by the fields that they select.
OPTIONAL = {
    "Talk": {"reviews", "firstComments", "comments", "reviewThreads", "drafted"},
    "Checks": {"commits"},
    "History": {"recent"},
    "Queue": {"isInMergeQueue", "mergeQueueEntry"},
}


def alias(index: int) -> str:
    return f"q{index}"


def build_query(questions: Sequence[Question], without: Collection[str] = ()) -> Node:
    """The request's body."""
    declared, fields = [], ["viewer { login }"]
    variables: dict[str, str | int] = {}
    for index, (kind, repository, subject) in enumerate(questions):
        subject_type = "Int" if isinstance(subject, int) else "String"
        declared.append(f"$o{index}: String!, $n{index}: String!, $s{index}: {subject_type}!")
        variables |= {f"o{index}": repository.owner, f"n{index}": repository.name, f"s{index}": subject}
        fields.append(
            f"{alias(index)}: repository(owner: $o{index}, name: $n{index}) {{ defaultBranchRef {{ name }} "
            f"parent {{ nameWithOwner }} {_SELECTIONS[kind].replace('$subject', f'$s{index}')} }}"
        )
    text = f"query({', '.join(declared)}) {{ {' '.join(fields)} }}"
    # An unused fragment fails validation. Each is listed before those that it spreads.
    for name, body in _FRAGMENTS.items():
        if name in without:
            text = re.sub(rf"\.\.\.{name}\b", "", text)
        elif f"...{name}" in text:
            text += f" fragment {name} on {body}"
    return {"query": " ".join(text.split()), "variables": variables}


def nodes(parent: Node | None, field: str) -> list[Node]:
    """The nodes of a connection that loaded."""
    return [each for each in ((parent or {}).get(field) or {}).get("nodes") or () if each]


def is_whole(parent: Node, field: str) -> bool:
    """Whether the page holds every node of its connection."""
    return bool(parent.get(field)) and len(nodes(parent, field)) >= parent[field]["totalCount"]
