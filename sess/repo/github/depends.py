"""The pull requests that an open one waits on: the one below it in a stack, and those its body names."""

from collections.abc import Callable
from datetime import datetime

from sess.repo.github.batches import GitHub
from sess.repo.github.model import Dependency, Repository
from sess.repo.github.pulls import safe_url
from sess.repo.github.query import Node, Question, nodes
from sess.repo.github.references import declared_dependencies

Edges = dict[Question, Dependency]


def unanswered_edges(node: Node, repository: Repository, is_long_lived: Callable[[str], bool]) -> Edges:
    """Each edge as the PR itself states it, with the question that gives its state."""
    edges: Edges = {}
    if not is_long_lived(base := node["baseRefName"]):
        edges[Question("branch", repository, base)] = Dependency("stack", None, None, base)
    for reference, deploy in declared_dependencies(node["body"]):
        home, number = reference.repository(repository), reference.number
        question = Question("state", home, number)
        if (home, number) != (repository, node["number"]):
            deploy = deploy or (question in edges and edges[question].deploy)
            edges[question] = Dependency("body", number, home.pull_url(number), deploy=deploy)
    return edges


def _answered(edge: Dependency, repository: Node | None) -> Dependency | None:
    if repository is None:
        return edge
    if edge.via == "stack":
        named = (*nodes(repository, "open"), *nodes(repository, "past"))
        node = next((each for each in named if not each["isCrossRepository"]), None)
    elif not (node := repository["pullRequest"]):
        return None  # The number is an issue's.
    if node is None:
        return edge
    merged_at = datetime.fromisoformat(node["mergedAt"]).timestamp() if node.get("mergedAt") else None
    url = safe_url(node["url"])
    return edge._replace(number=node["number"], url=url, state=node["state"], merged_at=merged_at)


def read_dependencies(edges: Edges, github: GitHub) -> tuple[Dependency, ...]:
    """A PR that is both the base and named in the body is one edge."""
    found: dict[str | None, Dependency] = {}
    for question, stated in edges.items():
        if edge := _answered(stated, github[question].repository):
            first = found.setdefault(edge.url, edge)
            found[edge.url] = first._replace(deploy=first.deploy or edge.deploy)
    return tuple(found.values())
