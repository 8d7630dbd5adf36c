"""The pull requests that one waits on: the PR of its base branch, and those that its body names."""

from collections.abc import Mapping

from sess.repo.github.model import Dependency, Repository
from sess.repo.github.pulls import ListedPull
from sess.repo.github.query import Query, Result


def stated_dependencies(
    pull: ListedPull, repository: Repository, *, is_stacked: bool
) -> dict[Query, Dependency]:
    """Return each dependency as the PR itself states it, under the query that gives its state."""
    dependencies: dict[Query, Dependency] = {}
    if is_stacked:
        base = pull.pr.base
        dependencies[Query("pulls_from", repository, base)] = Dependency("stack", None, None, base)
    for reference, needs_deploy in pull.awaited:
        target = repository
        if reference.slug:
            target = Repository(reference.host or repository.host, *reference.slug.split("/"))
        if (target, reference.number) == (repository, pull.pr.number):
            continue
        query = Query("pull", target, reference.number)
        if needs_deploy or query not in dependencies:
            url = f"https://{target.host}/{target.owner}/{target.name}/pull/{reference.number}"
            dependencies[query] = Dependency("body", reference.number, url, deploy=needs_deploy)
    return dependencies


def with_states(
    stated: Mapping[Query, Dependency], results: Mapping[Query, Result]
) -> tuple[Dependency, ...]:
    """Return the dependencies with GitHub's answers. A PR that is the base and also named counts once."""
    by_url: dict[str | None, Dependency] = {}
    for query, dependency in stated.items():
        result = results.get(query, Result("it is on another host"))
        pulls = [pull for pull in result.pulls if dependency.via == "body" or pull.fork_owner is None]
        if pulls:
            pr, merged = pulls[0].pr, pulls[0].merged_at
            dependency = dependency._replace(number=pr.number, url=pr.url, state=pr.state, merged_at=merged)
        elif dependency.via == "body" and not result.reason:
            continue  # The number belongs to an issue.
        first = by_url.setdefault(dependency.url, dependency)
        if dependency.deploy:
            by_url[dependency.url] = first._replace(deploy=True)
    return tuple(by_url.values())
