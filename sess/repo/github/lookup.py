"""The pull requests of local branches. No failure is raised: the result is unknown, with one warning."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sess.base.config import Settings
from sess.base.notices import warn
from sess.repo.git import Git
from sess.repo.github.model import Lookup
from sess.repo.github.query import Question
from sess.repo.github.remotes import Remotes

CACHE_SECONDS = 60
_NOT_APPLICABLE = Lookup("not-applicable")
_OFFLINE = Lookup("unknown", reason="offline")


class Clone(NamedTuple):
    git: Git
    branches: Sequence[str]
    settings: Settings


def _warn_once(reasons: Iterable[str | None]) -> None:
    if reason := next(filter(None, reasons), None):
        warn(f"PR state is unknown: {reason}.")


def _ref_tips(git: Git) -> dict[str, str]:
    listing = git.maybe("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes")
    return dict(line.partition(" ")[::2] for line in (listing or "").split("\n"))


def lookup_clones(
    clones: Sequence[Clone], *, deadline: float, max_age: float = CACHE_SECONDS, with_depends: bool = False
) -> list[dict[str, Lookup]]:
    """For each clone, the lookup of each of its branches. All of them share requests and the deadline."""
    results, online = [], []
    for index, (git, branches, settings) in enumerate(clones):
        remotes = Remotes(git, settings.github_hosts) if branches else None
        results.append(dict.fromkeys(branches, _OFFLINE if remotes and remotes.named else _NOT_APPLICABLE))
        if remotes and remotes.named and not settings.offline:
            online.append((index, remotes, _ref_tips(git)))
    if not online:
        return results
    from sess.repo.github.batches import GitHub
    from sess.repo.github.search import BranchSearch, run_searches

    github = GitHub(clones[0].settings.github_hosts, deadline, max_age)
    searches = {
        (index, branch): BranchSearch(
            github, clones[index].git, clones[index].settings, remotes, refs, branch
        )
        for index, remotes, refs in online
        for branch in results[index]
    }
    found = run_searches(github, list(searches.values()), with_depends=with_depends)
    for (index, branch), lookup in zip(searches, found, strict=True):
        results[index][branch] = lookup
    _warn_once(lookup.reason for lookup in found)
    return results


def lookup_branches(
    git: Git,
    branches: Iterable[str],
    settings: Settings,
    *,
    deadline: float = 8,
    max_age: float = CACHE_SECONDS,
) -> dict[str, Lookup]:
    return lookup_clones([Clone(git, list(branches), settings)], deadline=deadline, max_age=max_age)[0]


def lookup_pr(
    git: Git, branch: str | None, settings: Settings, *, deadline: float = 3, max_age: float = CACHE_SECONDS
) -> Lookup:
    if branch is None:
        return _NOT_APPLICABLE
    return lookup_branches(git, [branch], settings, deadline=deadline, max_age=max_age)[branch]


def open_pr_bases(
    git: Git,
    branches: Iterable[str],
    settings: Settings,
    *,
    deadline: float = 8,
    max_age: float = CACHE_SECONDS,
) -> set[str] | None:
    """Those of `branches` that an open PR targets, or None where that is unknown."""
    remotes = Remotes(git, settings.github_hosts)
    questions = [Question("based", repository, name) for name in branches for repository in remotes.bases]
    if not questions or settings.offline:
        return None if questions else set()
    from sess.repo.github.batches import GitHub

    github = GitHub(settings.github_hosts, deadline, max_age)
    github.ask(questions)
    _warn_once(github[each].reason for each in questions)
    counts = [((github[each].repository or {}).get("based") or {}).get("totalCount") for each in questions]
    if None in counts:
        return None
    return {str(each.subject) for each, count in zip(questions, counts, strict=True) if count}
