"""The pull requests that an open one waits on: the one below it in a stack, and those its body names."""

from collections.abc import Mapping
from datetime import datetime

from sess.repo.github.client import GitHubClient
from sess.repo.github.model import Dependency, Repository
from sess.repo.github.pulls import safe_url
from sess.repo.github.query import Node, Query, nodes
from sess.wording.pull_requests import declared_dependencies


def stated_dependencies(pull: Node, repository: Repository, *, is_stacked: bool) -> dict[Query, Dependency]:
    """Return each dependency as the PR itself states it, under the query that gives its state."""
    dependencies: dict[Query, Dependency] = {}
    if is_stacked:
        base = pull["baseRefName"]
        dependencies[Query("pulls_from", repository, base)] = Dependency("stack", None, None, base)
    for reference, needs_deploy in declared_dependencies(pull["body"]):
        target = repository
        if reference.slug:
            owner, name = reference.slug.split("/")
            target = Repository(reference.host or repository.host, owner, name)
        if (target, reference.number) == (repository, pull["number"]):
            continue
        query = Query("pull_state", target, reference.number)
        if needs_deploy or query not in dependencies:
            url = target.pull_url(reference.number)
            dependencies[query] = Dependency("body", reference.number, url, deploy=needs_deploy)
    return dependencies


def with_states(stated: Mapping[Query, Dependency], github: GitHubClient) -> tuple[Dependency, ...]:
    """Return the dependencies with GitHub's answers. A PR that is the base and also named counts once."""
    by_url: dict[str | None, Dependency] = {}
    for query, unanswered in stated.items():
        dependency = _with_state(unanswered, github.result(query).repository)
        if dependency is None:
            continue
        first = by_url.setdefault(dependency.url, dependency)
        if dependency.deploy:
            by_url[dependency.url] = first._replace(deploy=True)
    return tuple(by_url.values())


def _with_state(dependency: Dependency, repository: Node | None) -> Dependency | None:
    """Return the dependency with its PR's state, or None if its number belongs to an issue."""
    if repository is None:
        return dependency
    if dependency.via == "stack":
        pulls = nodes(repository, "open") + nodes(repository, "past")
        pull = next((pull for pull in pulls if not pull["isCrossRepository"]), None)
        if pull is None:
            return dependency
    else:
        pull = repository["pullRequest"]
        if pull is None:
            return None
    merged_at = datetime.fromisoformat(pull["mergedAt"]).timestamp() if pull.get("mergedAt") else None
    url = safe_url(pull["url"])
    return dependency._replace(number=pull["number"], url=url, state=pull["state"], merged_at=merged_at)
