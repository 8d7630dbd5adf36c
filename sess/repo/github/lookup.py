"""The pull requests of local branches. No failure is raised: the result is unknown, with one warning."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sess.base.config import Settings
from sess.base.notices import warn
from sess.repo.branches import HEADS, REMOTES, read_refs
from sess.repo.git import Git
from sess.repo.github.model import Lookup
from sess.repo.github.remotes import Remotes

CACHE_SECONDS = 60


class Clone(NamedTuple):
    git: Git
    branches: Sequence[str]
    settings: Settings


def lookup_pr(
    git: Git, branch: str | None, settings: Settings, *, deadline: float = 3, max_age: float = CACHE_SECONDS
) -> Lookup:
    """Return the PR of one branch."""
    if branch is None:
        return Lookup("not-applicable")
    return lookup_branches(git, [branch], settings, deadline=deadline, max_age=max_age)[branch]


def lookup_branches(
    git: Git, branches: Iterable[str], settings: Settings, deadline: float = 8, max_age: float = CACHE_SECONDS
) -> dict[str, Lookup]:
    """Return the PR of each branch of one clone."""
    return lookup_clones([Clone(git, list(branches), settings)], deadline=deadline, max_age=max_age)[0]


def lookup_clones(
    clones: Sequence[Clone], *, deadline: float, max_age: float = CACHE_SECONDS, with_depends: bool = False
) -> list[dict[str, Lookup]]:
    """Return, for each clone, the PR of each of its branches. All share the requests and the deadline."""
    lookups = [dict.fromkeys(clone.branches, Lookup("not-applicable")) for clone in clones]
    online = []
    for lookup, (git, branches, settings) in zip(lookups, clones, strict=True):
        remotes = Remotes(git, settings.github_hosts) if branches else None
        if remotes and remotes.by_name:
            lookup.update(dict.fromkeys(branches, Lookup("unknown", reason="offline")))
            if not settings.offline:
                online.append((lookup, remotes, settings))
    if not online:
        return lookups
    # A command that is offline, or has no remote on GitHub, is spared these imports.
    from sess.repo.github.client import GitHubClient
    from sess.repo.github.search import BranchSearch, run_searches

    github = GitHubClient(clones[0].settings.github_hosts, deadline, max_age)
    searches = {}
    for lookup, remotes, settings in online:
        tips = read_refs(remotes.git, HEADS, REMOTES)
        for branch in lookup:
            searches[BranchSearch(github, settings, remotes, tips, branch)] = lookup
    run_searches(github, list(searches), with_depends=with_depends)
    for search, lookup in searches.items():
        lookup[search.branch] = search.outcome
    _warn_of_first(search.outcome.reason for search in searches)
    return lookups


def open_pr_bases(git: Git, branches: list[str], settings: Settings, deadline: float = 8) -> set[str] | None:
    """Return those of `branches` that an open PR targets right now, or None if that is unknown."""
    from sess.repo.github.client import GitHubClient
    from sess.repo.github.query import Query

    bases = Remotes(git, settings.github_hosts).bases
    queries = [Query("pull_into", repository, branch) for branch in branches for repository in bases]
    if not queries:
        return set()
    if settings.offline:
        return None
    github = GitHubClient(settings.github_hosts, deadline, max_age=0)
    github.fetch(dict.fromkeys(queries))
    reasons = [result.reason for result in github.results.values()]
    _warn_of_first(reasons)
    if any(reasons):
        return None
    return {str(query.subject) for query in queries if github.results[query].pulls}


def _warn_of_first(reasons: Iterable[str | None]) -> None:
    if reason := next(filter(None, reasons), None):
        warn(f"PR state is unknown: {reason}.")
