"""Finding a branch's own PR, among forks and earlier uses of its name, and the PRs that it waits on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import zip_longest
from typing import NamedTuple

from sess.base.config import Settings
from sess.repo.branches import is_ancestor, is_long_lived
from sess.repo.git import Git
from sess.repo.github.client import GitHubClient
from sess.repo.github.model import Dependency, Lookup, Repository
from sess.repo.github.pulls import read_pull, safe_url
from sess.repo.github.query import Node, Query, is_complete, nested, nodes
from sess.repo.github.remotes import RemoteBranch, Remotes
from sess.wording.pull_requests import declared_dependencies


class _Candidate(NamedTuple):
    """A query whose result may list the PR that was opened from `head`."""

    query: Query
    head: RemoteBranch


class BranchSearch:
    """The search for one branch's PR. `tips` holds the commit of each ref."""

    def __init__(
        self, github: GitHubClient, settings: Settings, remotes: Remotes, tips: Mapping[str, str], branch: str
    ) -> None:
        self._github = github
        self._settings = settings
        self._remotes = remotes
        self._tips = tips
        self.branch = branch
        self.pushed_tips = [tips.get(f"refs/remotes/{remote}/{branch}") for remote in remotes.by_name]
        self._default_branches = {settings.main_branch}
        self.outcome = Lookup("unknown", reason="GitHub sent a malformed reply")  # Unless it gets to its end.

    def rounds(self, *, with_depends: bool) -> Iterator[list[Query]]:
        """Yield the queries of each round, go on once they are answered, and in the end set `outcome`."""
        candidates = self._on_remotes()
        yield [query for query, _ in candidates]
        self._learn_default_branches(candidates)
        candidates = [found for found in candidates if not self._was_only_cut_from(found.head.name)]
        for widen in (self._with_parents, self._with_longer_pages):
            if not self._open_pull(candidates):
                candidates = widen(candidates)
                yield [query for query, _ in candidates]
        found = self._open_pull(candidates)
        if found and found[0].query.kind == "many_pulls_from":  # That page leaves out reviews and checks.
            (query, head), pull = found
            candidates = [_Candidate(Query("pull", query.repository, pull["number"]), head)]
            yield [candidates[0].query]
            found = self._open_pull(candidates)
        if found is None:
            self.outcome = self._past_pull(candidates)
            return
        (query, _), pull = found
        pr = read_pull(pull, (self._github.result(query).viewer, *self._settings.github_ignore))
        if with_depends:
            self._learn_default_branches(candidates)
            stated = _stated_dependencies(pull, query.repository, is_stacked=not self._is_long_lived(pr.base))
            # A PR's body is anyone's text, and must not choose a host to speak to.
            yield [other for other in stated if other.repository.host == query.repository.host]
            pr = pr._replace(depends=_with_states(stated, self._github))
        self.outcome = Lookup("found", pr)

    def _on_remotes(self) -> list[_Candidate]:
        heads = [self._remotes.push_target(self.branch)]
        upstream = self._remotes.upstream(self.branch)
        if upstream:
            checked_out = re.fullmatch(r"refs/pull/(\d{1,9})/head", upstream.name)
            if checked_out:
                return [_Candidate(Query("pull", upstream.repository, int(checked_out[1])), upstream)]
            if not any(self.pushed_tips) and not self._was_only_cut_from(upstream.name):
                heads.append(upstream)
        candidates = []
        for head in heads:
            for repository in (*self._remotes.bases, head.repository):
                if repository.host == head.repository.host:
                    candidates.append(_Candidate(Query("pulls_from", repository, head.name), head))
        return candidates

    def _with_parents(self, candidates: list[_Candidate]) -> list[_Candidate]:
        """A fork's pull requests live in the repository that it was forked from."""
        parents = []
        for query, head in candidates:
            parent = self._github.parent(query)
            if parent and query.kind == "pulls_from":
                parents.append(_Candidate(query._replace(repository=parent), head))
        return parents + candidates

    def _with_longer_pages(self, candidates: list[_Candidate]) -> list[_Candidate]:
        """Where other forks' PRs filled the first page, ask for a longer one."""
        longer = []
        for query, head in candidates:
            if self._is_cut_short(_Candidate(query, head)):
                query = query._replace(kind="many_pulls_from")
            longer.append(_Candidate(query, head))
        return longer

    def _learn_default_branches(self, candidates: list[_Candidate]) -> None:
        for query, _ in candidates:
            repository = self._github.result(query).repository
            self._default_branches.add(nested(repository, "defaultBranchRef", "name"))

    def _is_long_lived(self, name: str) -> bool:
        return name in self._default_branches or is_long_lived(name, None, self._settings.long_lived)

    def _was_only_cut_from(self, tracked: str) -> bool:
        """Return whether the branch tracks `tracked` as its starting point, and not as its own copy."""
        if tracked == self.branch:
            return False
        return self._is_long_lived(tracked) or f"refs/heads/{tracked}" in self._tips

    def _own_pulls(self, candidate: _Candidate, page: str) -> list[Node]:
        """Return the PRs on the `open` or `past` page that come from the candidate's head."""
        repository = self._github.result(candidate.query).repository
        if pull := nested(repository, "pullRequest"):
            its_page = "open" if pull["state"] == "OPEN" else "past"
            return [pull] if its_page == page else []
        if page == "past" and self._is_long_lived(candidate.head.name):
            return []
        return [pull for pull in nodes(repository, page) if _comes_from(pull, candidate)]

    def _open_pull(self, candidates: list[_Candidate]) -> tuple[_Candidate, Node] | None:
        for candidate in candidates:
            for pull in self._own_pulls(candidate, "open"):
                return candidate, pull
        return None

    def _is_cut_short(self, candidate: _Candidate) -> bool:
        """Return whether the PR could be on a page that was not read."""
        repository = self._github.result(candidate.query).repository
        if repository is None or candidate.query.kind == "pull":
            return False
        pages = ["open"] if self._is_long_lived(candidate.head.name) else ["open", "past"]
        return not all(is_complete(repository, page) or self._own_pulls(candidate, page) for page in pages)

    def _past_pull(self, candidates: list[_Candidate]) -> Lookup:
        """Return the merged or closed PR that holds the branch's tip, if one does."""
        git = self._remotes.git
        tip = self._tips.get(f"refs/heads/{self.branch}")
        past = []
        for candidate in candidates:
            if reason := self._github.result(candidate.query).reason:
                return Lookup("unknown", reason=reason)
            if self._is_cut_short(candidate):
                return Lookup("unknown", reason=f"too many forks have a branch named {candidate.head.name}")
            past += self._own_pulls(candidate, "past")
        for pull in past:
            commits = [entry["commit"]["oid"] for entry in nodes(pull, "recent")]
            if tip in commits or _is_ancestor(git, tip, pull["headRefOid"]):
                return Lookup("found", read_pull(pull))
        if past:
            newest = past[0]
            was_cut_afresh = _is_ancestor(git, nested(newest, "mergeCommit", "oid"), tip)
            if not was_cut_afresh and _is_ancestor(git, newest["headRefOid"], tip):
                return Lookup("none", outgrown=read_pull(newest))
        return Lookup("none")


def run_searches(github: GitHubClient, searches: Sequence[BranchSearch], *, with_depends: bool) -> None:
    """Advance the searches together, so that they share requests."""
    rounds = [search.rounds(with_depends=with_depends) for search in searches]
    with suppress(AttributeError, KeyError, TypeError, ValueError):  # The reply was malformed.
        for asked in zip_longest(*rounds, fillvalue=[]):
            versions: dict[Query, str | None] = {}
            for search, queries in zip(searches, asked, strict=True):
                for query in queries:
                    versions.setdefault(query, None)
                    if query.subject == search.branch:  # A push makes a cached result stale.
                        versions[query] = repr(search.pushed_tips)
            github.fetch(versions)


def _comes_from(pull: Node, candidate: _Candidate) -> bool:
    if candidate.query.repository == candidate.head.repository:
        return not pull["isCrossRepository"]  # This holds even after the repository was renamed.
    owner = nested(pull, "headRepositoryOwner", "login") or ""
    return bool(pull["isCrossRepository"]) and owner.lower() == candidate.head.repository.owner


def _is_ancestor(git: Git, ancestor: str | None, descendant: str | None) -> bool:
    """Return `is_ancestor` for commit IDs from GitHub, which must not reach git as options."""
    if not ancestor or not descendant or not (ancestor + descendant).isalnum():
        return False
    return is_ancestor(git, ancestor, descendant)


def _stated_dependencies(pull: Node, repository: Repository, *, is_stacked: bool) -> dict[Query, Dependency]:
    """Return each dependency as the PR itself states it, under the query that gives its state."""
    dependencies: dict[Query, Dependency] = {}
    if is_stacked:
        base = pull["baseRefName"]
        dependencies[Query("pulls_from", repository, base)] = Dependency("stack", None, None, base)
    for reference, needs_deploy in declared_dependencies(pull["body"]):
        target = repository
        if reference.slug:
            target = Repository(reference.host or repository.host, *reference.slug.split("/"))
        if (target, reference.number) == (repository, pull["number"]):
            continue
        query = Query("pull_state", target, reference.number)
        if needs_deploy or query not in dependencies:
            url = f"https://{target.host}/{target.owner}/{target.name}/pull/{reference.number}"
            dependencies[query] = Dependency("body", reference.number, url, deploy=needs_deploy)
    return dependencies


def _with_states(stated: Mapping[Query, Dependency], github: GitHubClient) -> tuple[Dependency, ...]:
    """Return the dependencies with GitHub's answers. A PR that is the base and also named counts once."""
    by_url: dict[str | None, Dependency] = {}
    for query, dependency in stated.items():
        repository = github.result(query).repository
        pull = nested(repository, "pullRequest")
        for listed in nodes(repository, "open") + nodes(repository, "past"):
            if not listed["isCrossRepository"]:
                pull = listed
                break
        if pull:
            merged_at = datetime.fromisoformat(pull["mergedAt"]).timestamp() if pull.get("mergedAt") else None
            url = safe_url(pull["url"])
            dependency = dependency._replace(
                number=pull["number"], url=url, state=pull["state"], merged_at=merged_at
            )
        elif repository and dependency.via == "body":
            continue  # The number belongs to an issue.
        first = by_url.setdefault(dependency.url, dependency)
        if dependency.deploy:
            by_url[dependency.url] = first._replace(deploy=True)
    return tuple(by_url.values())
