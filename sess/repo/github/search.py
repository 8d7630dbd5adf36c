"""Finding a branch's own PR, among forks and earlier uses of its name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from sess.base.config import Settings
from sess.repo.branches import is_ancestor, is_long_lived
from sess.repo.git import Git
from sess.repo.github.client import GitHubClient
from sess.repo.github.dependencies import stated_dependencies, with_states
from sess.repo.github.model import Lookup
from sess.repo.github.pulls import ListedPull
from sess.repo.github.query import Query
from sess.repo.github.remotes import RemoteBranch, Remotes

_MOST_EARLIER_USES = 5  # Of one branch name. Each costs a git command.


class _Candidate(NamedTuple):
    """A query whose result may list the PR that was opened from `head`."""

    query: Query
    head: RemoteBranch


class BranchSearch:
    """The search for one branch's PR. `tips` holds the commit of each ref."""

    def __init__(
        self, github: GitHubClient, settings: Settings, remotes: Remotes, tips: Mapping[str, str], branch: str
    ) -> None:
        self._results = github.results
        self._settings = settings
        self._remotes = remotes
        self._tips = tips
        self.branch = branch
        self.pushed_tips = [tips.get(f"refs/remotes/{remote}/{branch}") for remote in remotes.by_name]
        self._candidates: list[_Candidate] = []
        self.outcome = Lookup("unknown")

    def rounds(self, *, with_depends: bool) -> Iterator[list[Query]]:
        """Yield the queries of each round, go on once they are answered, and in the end set `outcome`."""
        self._candidates = self._on_remotes()
        yield [query for query, _ in self._candidates]
        self._candidates = [kept for kept in self._candidates if not self._was_only_cut_from(kept.head)]
        if not self._open_pull():
            self._add_parents()
            yield [query for query, _ in self._candidates]
        found = self._open_pull()
        if found is None:
            self.outcome = self._past_pull()
            return
        query, pull = found
        if pull.pr.mergeable is None:  # Other forks' PRs filled the pages of details.
            query = Query("pull", query.repository, pull.pr.number)
            yield [query]
            if not self._results[query].pulls:
                self.outcome = Lookup("unknown", reason=self._results[query].reason)
                return
            pull = self._results[query].pulls[0]
        pr = pull.reported(self._settings.github_ignore)
        if with_depends:
            stated = stated_dependencies(pull, query.repository, is_stacked=not self._is_long_lived(pr.base))
            # A PR's body is anyone's text, and must not choose a host to speak to.
            yield [other for other in stated if other.repository.host == query.repository.host]
            pr = pr._replace(depends=with_states(stated, self._results))
        self.outcome = Lookup("found", pr)

    def _on_remotes(self) -> list[_Candidate]:
        heads = [self._remotes.push_target(self.branch)]
        upstream = self._remotes.upstream(self.branch)
        if upstream:
            checked_out = re.fullmatch(r"refs/pull/(\d{1,9})/head", upstream.name)
            if checked_out:
                return [_Candidate(Query("pull", upstream.repository, int(checked_out[1])), upstream)]
            if not any(self.pushed_tips) and not self._was_only_cut_from(upstream):
                heads.append(upstream)
        candidates = []
        for head in heads:
            for repository in (*self._remotes.bases, head.repository):
                if repository.host == head.repository.host:
                    candidates.append(_Candidate(Query("pulls_from", repository, head.name), head))
        return list(dict.fromkeys(candidates))

    def _add_parents(self) -> None:
        """Look first in the parent of each fork, which is where its pull requests live."""
        parents = []
        for query, head in self._candidates:
            parent = self._results[query].parent
            if parent and query.kind == "pulls_from":
                parents.append(_Candidate(query._replace(repository=parent), head))
        self._candidates = parents + self._candidates

    def _is_long_lived(self, name: str) -> bool:
        defaults = [self._results[query].default_branch for query, _ in self._candidates]
        return name in defaults or is_long_lived(name, self._settings.main_branch, self._settings.long_lived)

    def _was_only_cut_from(self, tracked: RemoteBranch) -> bool:
        """Return whether the branch tracks `tracked` as its starting point, and not as its own copy."""
        if tracked.name == self.branch:
            return False
        return self._is_long_lived(tracked.name) or f"refs/heads/{tracked.name}" in self._tips

    def _own_pulls(self, candidate: _Candidate, *, is_open: bool) -> list[ListedPull]:
        """Return the open PRs that come from the candidate's head, or else the merged and closed ones."""
        query, head = candidate
        pulls = [pull for pull in self._results[query].pulls if (pull.pr.state == "OPEN") == is_open]
        if query.kind == "pull":
            return pulls
        if not is_open and self._is_long_lived(head.name):
            return []
        # No name is compared within one repository, so this holds even after it was renamed.
        fork_owner = None if query.repository == head.repository else head.repository.owner
        return [pull for pull in pulls if pull.fork_owner == fork_owner]

    def _open_pull(self) -> tuple[Query, ListedPull] | None:
        for candidate in self._candidates:
            for pull in self._own_pulls(candidate, is_open=True):
                return candidate.query, pull
        return None

    def _past_pull(self) -> Lookup:
        """Return the merged or closed PR that holds the branch's tip, if one does."""
        git = self._remotes.git
        tip = self._tips.get(f"refs/heads/{self.branch}")
        past = []
        for candidate in self._candidates:
            result, name = self._results[candidate.query], candidate.head.name
            if result.reason:
                return Lookup("unknown", reason=result.reason)
            own = self._own_pulls(candidate, is_open=False)
            is_past_known = own or result.has_all_past or self._is_long_lived(name)
            if not (result.has_all_open and is_past_known):  # Its PR may be on a page that was not read.
                return Lookup("unknown", reason=f"too many forks have a branch named {name}")
            past += own[:_MOST_EARLIER_USES]
        for pull in past:
            if tip in pull.recent_commits or _is_ancestor(git, tip, pull.pr.head_oid):
                return Lookup("found", pull.pr)
        was_cut_afresh = not past or _is_ancestor(git, past[0].merge_commit, tip)
        if not was_cut_afresh and _is_ancestor(git, past[0].pr.head_oid, tip):
            return Lookup("none", outgrown=past[0].pr)
        return Lookup("none")


def run_searches(github: GitHubClient, searches: Sequence[BranchSearch], *, with_depends: bool) -> None:
    """Advance the searches together, so that they share requests."""
    rounds = [search.rounds(with_depends=with_depends) for search in searches]
    for asked in zip_longest(*rounds, fillvalue=[]):
        versions: dict[Query, str | None] = {}
        for search, queries in zip(searches, asked, strict=True):
            for query in queries:
                versions.setdefault(query, None)
                if query.subject == search.branch:  # A push makes a cached result stale.
                    versions[query] = repr(search.pushed_tips)
        github.fetch(versions)


def _is_ancestor(git: Git, ancestor: str | None, descendant: str | None) -> bool:
    """Return `is_ancestor` for commit IDs from GitHub, which must not reach git as options."""
    if not ancestor or not descendant or not (ancestor + descendant).isalnum():
        return False
    return is_ancestor(git, ancestor, descendant)
