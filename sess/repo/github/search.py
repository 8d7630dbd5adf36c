"""Finding which pull request is a branch's own, among forks and earlier uses of the branch's name."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sess.base.config import Settings
from sess.repo.branches import is_ancestor, is_long_lived
from sess.repo.git import Git
from sess.repo.github.client import GitHubClient
from sess.repo.github.dependencies import stated_dependencies, with_states
from sess.repo.github.model import Dependency, Lookup, Repository
from sess.repo.github.pulls import read_pull
from sess.repo.github.query import Node, Query, is_complete, nested, nodes
from sess.repo.github.remotes import RemoteBranch, Remotes


class _Candidate(NamedTuple):
    """A query whose result may list the PR that was opened from `head`."""

    query: Query
    head: RemoteBranch


class BranchSearch:
    """The search for one branch's PR. Each `ask_` method is a round, and returns the queries it needs."""

    def __init__(
        self,
        github: GitHubClient,
        git: Git,
        settings: Settings,
        remotes: Remotes,
        tips: Mapping[str, str],
        branch: str,
    ) -> None:
        self._github = github
        self._git = git
        self._settings = settings
        self._remotes = remotes
        self._tips = tips  # The commit of each ref.
        self.branch = branch
        self.pushed_tips = [tips.get(f"refs/remotes/{remote}/{branch}") for remote in remotes.by_name]
        self._default_branches = {settings.main_branch}
        self._candidates: list[_Candidate] = []
        self._dependencies: dict[Query, Dependency] = {}

    def ask_remotes(self) -> list[Query]:
        heads = [self._remotes.push_target(self.branch)]
        upstream = self._remotes.upstream(self.branch)
        if upstream:
            checked_out = re.fullmatch(r"refs/pull/(\d{1,9})/head", upstream.name)
            if checked_out:
                query = Query("pull", upstream.repository, int(checked_out[1]))
                self._candidates = [_Candidate(query, upstream)]
                return [query]
            if not any(self.pushed_tips) and not self._was_only_cut_from(upstream.name):
                heads.append(upstream)
        for head in heads:
            bases = [base for base in self._remotes.bases if base.host == head.repository.host]
            for repository in (*bases, head.repository):
                self._candidates.append(_Candidate(Query("pulls_from", repository, head.name), head))
        return self._queries()

    def ask_parents(self) -> list[Query]:
        """A fork's pull requests live in the repository that it was forked from."""
        self._learn_default_branches()
        self._candidates = [
            candidate for candidate in self._candidates if not self._was_only_cut_from(candidate.head.name)
        ]
        if self._open_pull():
            return []
        parents = []
        for candidate in self._candidates:
            slug = nested(self._repository(candidate), "parent", "nameWithOwner")
            if slug and candidate.query.kind == "pulls_from":
                owner, name = slug.lower().split("/")
                parent = Repository(candidate.head.repository.host, owner, name)
                parents.append(_Candidate(candidate.query._replace(repository=parent), candidate.head))
        self._candidates = parents + self._candidates
        return self._queries()

    def ask_longer_pages(self) -> list[Query]:
        """Where other forks' PRs filled the first page, ask for a longer one."""
        if self._open_pull():
            return []
        for index, (query, head) in enumerate(self._candidates):
            if self._is_cut_short(self._candidates[index]):
                self._candidates[index] = _Candidate(query._replace(kind="many_pulls_from"), head)
        return self._queries()

    def ask_details(self) -> list[Query]:
        """A longer page leaves out reviews and checks, so a PR that was found there is asked for alone."""
        found = self._open_pull()
        if found is None or found[0].query.kind != "many_pulls_from":
            return []
        candidate, pull = found
        query = Query("pull", candidate.query.repository, pull["number"])
        self._candidates = [_Candidate(query, candidate.head)]
        return [query]

    def ask_dependencies(self) -> list[Query]:
        found = self._open_pull()
        if found is None:
            return []
        candidate, pull = found
        repository = candidate.query.repository
        self._learn_default_branches()
        is_stacked = not self._is_long_lived(pull["baseRefName"])
        self._dependencies = stated_dependencies(pull, repository, is_stacked=is_stacked)
        # A PR's body is anyone's text, and must not choose a host to speak to.
        return [query for query in self._dependencies if query.repository.host == repository.host]

    def lookup(self) -> Lookup:
        """Return the outcome, once every round has been answered."""
        found = self._open_pull()
        if found:
            candidate, pull = found
            viewer = self._github.result(candidate.query).viewer
            pr = read_pull(pull, (viewer, *self._settings.github_ignore))
            return Lookup("found", pr._replace(depends=with_states(self._dependencies, self._github)))
        past = []
        for candidate in self._candidates:
            reason = self._github.result(candidate.query).reason
            if reason:
                return Lookup("unknown", reason=reason)
            if self._is_cut_short(candidate):
                return Lookup("unknown", reason=f"too many forks have a branch named {candidate.head.name}")
            past += self._own_pulls(candidate, "past")
        return _finished_pull(self._git, self._tips.get(f"refs/heads/{self.branch}"), past)

    def _queries(self) -> list[Query]:
        return [candidate.query for candidate in self._candidates]

    def _repository(self, candidate: _Candidate) -> Node | None:
        return self._github.result(candidate.query).repository

    def _learn_default_branches(self) -> None:
        for candidate in self._candidates:
            self._default_branches.add(nested(self._repository(candidate), "defaultBranchRef", "name"))

    def _is_long_lived(self, name: str) -> bool:
        return name in self._default_branches or is_long_lived(name, None, self._settings.long_lived)

    def _was_only_cut_from(self, tracked: str) -> bool:
        """Return whether the branch tracks `tracked` as its starting point, and not as its own copy."""
        if tracked == self.branch:
            return False
        return self._is_long_lived(tracked) or f"refs/heads/{tracked}" in self._tips

    def _open_pull(self) -> tuple[_Candidate, Node] | None:
        for candidate in self._candidates:
            for pull in self._own_pulls(candidate, "open"):
                return candidate, pull
        return None

    def _own_pulls(self, candidate: _Candidate, page: str) -> list[Node]:
        """Return the PRs on the `open` or `past` page that come from the candidate's head."""
        repository = self._repository(candidate)
        if candidate.query.kind == "pull":
            pull = nested(repository, "pullRequest")
            if pull and (pull["state"] == "OPEN") == (page == "open"):
                return [pull]
            return []
        if page == "past" and self._is_long_lived(candidate.head.name):
            return []
        return [pull for pull in nodes(repository, page) if _comes_from(pull, candidate)]

    def _is_cut_short(self, candidate: _Candidate) -> bool:
        """Return whether the PR could be on a page that was not read."""
        repository = self._repository(candidate)
        if repository is None or candidate.query.kind == "pull":
            return False
        pages = ["open"] if self._is_long_lived(candidate.head.name) else ["open", "past"]
        return not all(is_complete(repository, page) or self._own_pulls(candidate, page) for page in pages)


def run_searches(
    github: GitHubClient, searches: Sequence[BranchSearch], *, with_depends: bool
) -> list[Lookup]:
    """Return each search's outcome. The searches advance together, so that they share requests."""
    rounds = [
        BranchSearch.ask_remotes,
        BranchSearch.ask_parents,
        BranchSearch.ask_longer_pages,
        BranchSearch.ask_details,
    ]
    if with_depends:
        rounds.append(BranchSearch.ask_dependencies)
    try:
        for ask in rounds:
            queries = []
            versions = {}
            for search in searches:
                for query in ask(search):
                    queries.append(query)
                    if query.subject == search.branch:  # A push makes a cached result stale.
                        versions[query] = repr(search.pushed_tips)
            github.fetch(queries, versions)
        return [search.lookup() for search in searches]
    except (AttributeError, KeyError, TypeError, ValueError):
        return [Lookup("unknown", reason="GitHub sent a malformed reply")] * len(searches)


def _comes_from(pull: Node, candidate: _Candidate) -> bool:
    if candidate.query.repository == candidate.head.repository:
        return not pull["isCrossRepository"]  # This holds even after the repository was renamed.
    owner = nested(pull, "headRepositoryOwner", "login") or ""
    return bool(pull["isCrossRepository"]) and owner.lower() == candidate.head.repository.owner


def _finished_pull(git: Git, tip: str | None, past: Sequence[Node]) -> Lookup:
    """Return the merged or closed PR that holds the branch's tip, if one does."""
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


def _is_ancestor(git: Git, ancestor: str | None, descendant: str | None) -> bool:
    """Return `is_ancestor` for commit IDs from GitHub, which must not reach git as options."""
    if not ancestor or not descendant or not (ancestor + descendant).isalnum():
        return False
    return is_ancestor(git, ancestor, descendant)
