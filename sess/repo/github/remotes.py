"""Where on GitHub a clone's branches live, from its git config."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sess.repo.git import Git
from sess.repo.github.hosts import github_host
from sess.repo.github.model import Repository

_PATH = r"(?P<owner>[\w.-]+)/(?P<name>[\w.-]+?)(?:\.git)?/*"
_URL = rf"(?P<scheme>[a-z+]+)://(?:[^/]*@)?(?P<host>\w[\w.-]*)(?::\d*)?/{_PATH}"
_SCP_LIKE = rf"(?P<scheme>)(?:[^/@:]+@)?(?P<host>\w[\w.-]*):/?{_PATH}"


class Head(NamedTuple):
    """A branch on GitHub."""

    repository: Repository
    name: str


def parse_url(url: str) -> tuple[Repository, bool] | None:
    """The repository that a remote's URL names, and whether it is reached over ssh."""
    found = re.fullmatch(_URL, url.lower()) or re.fullmatch(_SCP_LIKE, url.lower())
    if not found or found["scheme"] == "file":
        return None
    over_ssh = not found["scheme"] or "ssh" in found["scheme"]
    return Repository(found["host"], found["owner"], found["name"]), over_ssh


class Remotes:
    def __init__(self, git: Git, hosts: Sequence[str]) -> None:
        listing = git.maybe("config", "-z", "--get-regexp", r"^(remote|branch|url)\.") or ""
        self._entries = [entry.partition("\n")[::2] for entry in listing.split("\0") if entry]
        self._config = dict(self._entries)
        self._hosts = hosts
        names = dict.fromkeys(key[7:-4] for key in self._config if re.fullmatch(r"remote\..+\.url", key))
        self.named = {name: found for name in names if (found := self._repository(name))}

    def _spellings(self, url: str) -> Iterator[str]:
        """As written and as rewritten, since either may be the one that names GitHub and not a mirror."""
        rules = [(len(old), key) for key, old in self._entries if _is_rewrite(key) and url.startswith(old)]
        if rules:
            length, key = max(rules)
            yield key.removeprefix("url.").removesuffix(".insteadof") + url[length:]
        yield url

    def _repository(self, remote: str) -> Repository | None:
        """`remote` is a name or, as `gh pr checkout` leaves it, a URL."""
        keys = (f"remote.{remote}.url", f"remote.{remote}.pushurl")
        urls = [value for key, value in self._entries if key in keys] or [remote]
        for parsed in filter(None, (parse_url(each) for url in urls for each in self._spellings(url))):
            repository, over_ssh = parsed
            if host := github_host(repository.host, self._hosts, over_ssh=over_ssh):
                return repository._replace(host=host)
        return None

    def _resolve(self, remote: str | None) -> Repository | None:
        return (self.named.get(remote) or self._repository(remote)) if remote else None

    @property
    def bases(self) -> list[Repository]:
        """Where pull requests are opened, the likeliest first."""
        chosen = [name for name in self.named if self._config.get(f"remote.{name}.gh-resolved") == "base"]
        usual = [self.named[name] for name in (*chosen, "upstream", "origin") if name in self.named]
        return list(dict.fromkeys(usual or self.named.values()))

    def upstream(self, branch: str) -> Head | None:
        """What the branch tracks. That may be its own copy, or only the branch that it was cut from."""
        repository = self._resolve(self._config.get(f"branch.{branch}.remote"))
        merge = self._config.get(f"branch.{branch}.merge")
        return Head(repository, merge.removeprefix("refs/heads/")) if repository and merge else None

    def own_head(self, branch: str) -> Head:
        """Where a push under its own name goes."""
        chosen = self._config.get(f"branch.{branch}.pushremote") or self._config.get("remote.pushdefault")
        upstream = self.upstream(branch)
        tracked = upstream.repository if upstream and upstream.name == branch else None
        return Head(self._resolve(chosen) or tracked or self.named.get("origin") or self.bases[0], branch)


def _is_rewrite(key: str) -> bool:
    return key.startswith("url.") and key.endswith(".insteadof")
