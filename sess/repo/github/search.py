"""Finding which pull request is a branch's own, among forks and earlier uses of its name."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from sess.base.config import Settings
from sess.repo.git import Git
from sess.repo.github.batches import GitHub
from sess.repo.github.depends import read_dependencies, unanswered_edges
from sess.repo.github.model import Lookup, Repository
from sess.repo.github.pulls import read_pull
from sess.repo.github.query import Node, Question, is_whole, nodes
from sess.repo.github.remotes import Head, Remotes

# A search yields what it needs to know next, so that each round of every search shares its requests.
Questions = Sequence[Question]


class Place(NamedTuple):
    """A question whose answer may list the PR of `head`."""

    question: Question
    head: Head


def _is_from(node: Node, place: Place) -> bool:
    if place.question.repository == place.head.repository:
        return not node["isCrossRepository"]  # Holds even after the repository was renamed.
    owner = (node.get("headRepositoryOwner") or {}).get("login", "")
    return bool(node["isCrossRepository"] and owner.lower() == place.head.repository.owner)


class BranchSearch:
    def __init__(
        self,
        github: GitHub,
        git: Git,
        settings: Settings,
        remotes: Remotes,
        refs: Mapping[str, str],
        branch: str,
    ) -> None:
        self._github, self._git, self._settings, self._remotes = github, git, settings, remotes
        self.branch, self._refs, self._tip = branch, refs, refs.get(f"refs/heads/{branch}")
        self._defaults = {settings.main_branch}
        self._pushed = [refs.get(f"refs/remotes/{name}/{branch}") for name in remotes.named]

    @property
    def version(self) -> str:
        """Changes when the branch is pushed."""
        return repr(self._pushed)

    def _is_long_lived(self, name: str) -> bool:
        return name in self._defaults or any(fnmatchcase(name, each) for each in self._settings.long_lived)

    def _first_places(self) -> Iterator[Place]:
        heads = [self._remotes.own_head(self.branch)]
        upstream = self._remotes.upstream(self.branch)
        if upstream and (checked_out := re.fullmatch(r"refs/pull/(\d{1,9})/head", upstream.name)):
            yield Place(Question("pull", upstream.repository, int(checked_out[1])), upstream)
            return
        if upstream and not any(self._pushed) and not self._was_only_cut_from(upstream.name):
            heads.append(upstream)
        for head in dict.fromkeys(heads):
            bases = [each for each in self._remotes.bases if each.host == head.repository.host]
            for repository in dict.fromkeys((*bases, head.repository)):
                yield Place(Question("branch", repository, head.name), head)

    def _was_only_cut_from(self, name: str) -> bool:
        return name != self.branch and (self._is_long_lived(name) or f"refs/heads/{name}" in self._refs)

    def _answer(self, place: Place) -> Node:
        return self._github[place.question].repository or {}

    def _own(self, place: Place, page: str) -> list[Node]:
        answer = self._answer(place)
        if place.question.kind == "pull":
            node = answer.get("pullRequest")
            return [node] if node and (node["state"] == "OPEN") == (page == "open") else []
        if page == "past" and self._is_long_lived(place.head.name):
            return []
        return [node for node in nodes(answer, page) if _is_from(node, place)]

    def _is_cut_short(self, place: Place) -> bool:
        """Whether the PR could be on a page that was not read."""
        pages = ["open"] if self._is_long_lived(place.head.name) else ["open", "past"]
        listed = place.question.kind != "pull" and self._answer(place)
        return bool(listed) and any(
            not is_whole(self._answer(place), page) and not self._own(place, page) for page in pages
        )

    def _first_open(self, places: Sequence[Place]) -> tuple[Place, Node] | None:
        return next(((place, node) for place in places for node in self._own(place, "open")), None)

    def _parents(self, places: Sequence[Place]) -> Iterator[Place]:
        """A fork's pull requests live on the repository that it was forked from."""
        for place in places:
            if place.question.kind == "branch" and (parent := self._answer(place).get("parent")):
                owner, _, name = parent["nameWithOwner"].lower().partition("/")
                repository = Repository(place.head.repository.host, owner, name)
                yield Place(place.question._replace(repository=repository), place.head)

    def _places(self) -> Generator[Questions, None, list[Place]]:
        places = list(self._first_places())
        yield [place.question for place in places]
        self._defaults |= {(self._answer(each).get("defaultBranchRef") or {}).get("name") for each in places}
        places = [each for each in places if not self._was_only_cut_from(each.head.name)]
        if not self._first_open(places):
            places = list(dict.fromkeys((*self._parents(places), *places)))
            yield [place.question for place in places]
        if not self._first_open(places):
            places = [
                Place(each.question._replace(kind="heads"), each.head) if self._is_cut_short(each) else each
                for each in places
            ]
            yield [place.question for place in places]
        return places

    def run(self, *, with_depends: bool) -> Generator[Questions, None, Lookup]:
        places = yield from self._places()
        if found := self._first_open(places):
            return (yield from self._open(*found, with_depends=with_depends))
        for place in places:
            if reason := self._github[place.question].reason:
                return Lookup("unknown", reason=reason)
            if self._is_cut_short(place):
                return Lookup("unknown", reason=f"too many forks have a branch named {place.head.name}")
        return self._finished([node for place in places for node in self._own(place, "past")])

    def _open(self, place: Place, node: Node, *, with_depends: bool) -> Generator[Questions, None, Lookup]:
        question = place.question
        if question.kind == "heads":
            question = Question("pull", question.repository, node["number"])
            yield [question]
            if not (node := (self._github[question].repository or {}).get("pullRequest") or {}):
                return Lookup("unknown", reason=self._github[question].reason or "the PR has disappeared")
        pr = read_pull(node, (self._github[question].viewer, *self._settings.github_ignore))
        if with_depends:
            self._defaults.add((self._answer(place).get("defaultBranchRef") or {}).get("name"))
            edges = unanswered_edges(node, question.repository, self._is_long_lived)
            # A PR's body is anyone's text, and must not choose a host to speak to.
            yield [each for each in edges if each.repository.host == question.repository.host]
            pr = pr._replace(depends=read_dependencies(edges, self._github))
        return Lookup("found", pr)

    def _contains(self, descendant: str | None, ancestor: str | None) -> bool:
        if not (descendant and ancestor and (descendant + ancestor).isalnum()):
            return False
        return descendant == ancestor or self._git.run("merge-base", "--is-ancestor", ancestor, descendant).ok

    def _finished(self, past: Sequence[Node]) -> Lookup:
        """A merged or closed PR is the branch's only if it holds the branch's tip."""
        for node in past:
            commits = [each["commit"]["oid"] for each in nodes(node, "recent")]
            if self._tip in commits or self._contains(node["headRefOid"], self._tip):
                return Lookup("found", read_pull(node))
        for node in past[:1]:
            cut_afresh = self._contains(self._tip, (node.get("mergeCommit") or {}).get("oid"))
            if not cut_afresh and self._contains(self._tip, node["headRefOid"]):
                return Lookup("none", outgrown=read_pull(node))
        return Lookup("none")


def run_searches(github: GitHub, searches: Sequence[BranchSearch], *, with_depends: bool) -> list[Lookup]:
    """Advance every search by one round at a time, and send each round's questions together."""
    running = {search: search.run(with_depends=with_depends) for search in searches}
    found: dict[BranchSearch, Lookup] = {}
    while running:
        questions: list[Question] = []
        versions: dict[Question, str] = {}
        for search, steps in running.items():
            try:
                wanted = next(steps)
            except StopIteration as stop:
                found[search] = stop.value
            except (AttributeError, KeyError, TypeError, ValueError):
                found[search] = Lookup("unknown", reason="GitHub sent a malformed reply")
            else:
                questions += wanted
                versions |= {each: search.version for each in wanted if each.subject == search.branch}
        github.ask(questions, versions)
        running = {search: steps for search, steps in running.items() if search not in found}
    return [found[search] for search in searches]
