"""Where on GitHub a clone's branches live, according to its git config."""

import re
from collections.abc import Sequence

from msgspec import Struct

from sess.repo.git import Git
from sess.repo.github.hosts import github_host
from sess.repo.github.model import Repository

_PATH = r"(?P<owner>[\w.-]+)/(?P<name>[\w.-]+?)(?:\.git)?/*"
_URL = rf"(?P<scheme>[a-z+]+)://(?:[^/]*@)?(?P<host>\w[\w.-]*)(?::\d*)?/{_PATH}"
_SCP_LIKE = rf"(?P<scheme>)(?:[^/@:]+@)?(?P<host>\w[\w.-]*):/?{_PATH}"


class RemoteBranch(Struct, frozen=True):
    repository: Repository
    name: str


def parse_url(url: str) -> tuple[Repository, bool] | None:
    """Return the repository that a remote's URL names, and whether it is reached over ssh."""
    match = re.fullmatch(_URL, url.lower()) or re.fullmatch(_SCP_LIKE, url.lower())
    if not match or match["scheme"] == "file":
        return None
    over_ssh = not match["scheme"] or "ssh" in match["scheme"]
    return Repository(match["host"], match["owner"], match["name"]), over_ssh


class Remotes:
    """The remotes of one clone that are on GitHub."""

    def __init__(self, git: Git, configured_hosts: Sequence[str]) -> None:
        self.git = git
        listing = git.maybe("config", "-z", "--get-regexp", r"^(remote|branch|url)\.") or ""
        self._entries = [entry.partition("\n")[::2] for entry in listing.split("\0") if entry]
        self._config = dict(self._entries)  # The last value of each key.
        self._configured_hosts = configured_hosts
        self.by_name: dict[str, Repository] = {}
        for name in re.findall(r"(?m)^remote\.(.+)\.url$", "\n".join(self._config)):
            if repository := self._resolve(name):
                self.by_name[name] = repository

    @property
    def bases(self) -> list[Repository]:
        """The repositories in which pull requests are opened, the likeliest first."""
        bases = []
        for name, repository in self.by_name.items():
            # `gh repo set-default` writes "base", or the name of a repository that has no remote.
            default = self._config.get(f"remote.{name}.gh-resolved", "").lower()
            named = re.fullmatch(rf"(?:[^/]+/)?{_PATH}", default)
            if default == "base":
                bases.append(repository)
            elif named:
                bases.append(Repository(repository.host, named["owner"], named["name"]))
        bases += [self.by_name[name] for name in ("upstream", "origin") if name in self.by_name]
        return list(dict.fromkeys(bases or self.by_name.values()))

    def upstream(self, branch: str) -> RemoteBranch | None:
        """Return what the branch tracks: its own copy, or only the branch that it was cut from."""
        repository = self._resolve(self._config.get(f"branch.{branch}.remote"))
        merge = self._config.get(f"branch.{branch}.merge")
        if not repository or not merge:
            return None
        return RemoteBranch(repository, merge.removeprefix("refs/heads/"))

    def push_target(self, branch: str) -> RemoteBranch:
        """Return where a push of the branch under its own name goes."""
        remote = self._config.get(f"branch.{branch}.pushremote") or self._config.get("remote.pushdefault")
        repository = self._resolve(remote)
        if repository:
            return RemoteBranch(repository, branch)
        upstream = self.upstream(branch)
        if upstream and upstream.name == branch:
            return upstream
        return RemoteBranch(self.by_name.get("origin") or self.bases[0], branch)

    def _resolve(self, remote: str | None) -> Repository | None:
        """Return the GitHub repository of a remote, given by name or, after `gh pr checkout`, by URL."""
        if not remote:
            return None
        keys = (f"remote.{remote}.url", f"remote.{remote}.pushurl")
        urls = [value for key, value in self._entries if key in keys] or [remote]
        for url in urls:
            # Either spelling may be the one that names GitHub and not a mirror.
            for repository, over_ssh in filter(None, map(parse_url, (self._rewritten(url), url))):
                if host := github_host(repository.host, self._configured_hosts, over_ssh=over_ssh):
                    return repository._replace(host=host)
        return None

    def _rewritten(self, url: str) -> str:
        """Return the URL after the longest `insteadOf` rule that fits it."""
        old_prefix, new_prefix = "", ""
        for key, value in self._entries:
            rule = re.fullmatch(r"url\.(.*)\.insteadof", key)
            if rule and url.startswith(value) and len(value) > len(old_prefix):
                old_prefix, new_prefix = value, rule[1]
        return new_prefix + url.removeprefix(old_prefix)
