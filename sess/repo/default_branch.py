"""Which branch is the default branch, and which others are kept for good."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from sess.repo.branches import HEADS, REMOTES
from sess.repo.git import Git

_USUAL_NAMES = ("main", "master", "trunk")


class DefaultBranch(NamedTuple):
    name: str
    local: str | None  # Full ref names, where they exist.
    remote: str | None

    @property
    def refs(self) -> list[str]:
        return [ref for ref in (self.local, self.remote) if ref]


def find_default_branch(git: Git, configured: str | None) -> DefaultBranch | None:
    """Return the configured branch, else the one that a remote's HEAD names, else the first usual name."""
    targets = {}
    for line in git.lines("for-each-ref", "--format=%(refname) %(symref)", HEADS, REMOTES):
        ref, _, target = line.partition(" ")
        targets[ref] = target
    remote_refs = [ref for ref in targets if ref.startswith(REMOTES) and ref.count("/") > 2]
    remote_refs.sort(key=lambda ref: not ref.startswith(f"{REMOTES}origin/"))
    remote_heads = [_branch_name(targets[ref]) for ref in remote_refs if targets[ref] in targets]
    for name in [configured] if configured else [*remote_heads, *_USUAL_NAMES]:
        local = HEADS + name if HEADS + name in targets else None
        remote = next((ref for ref in remote_refs if _branch_name(ref) == name), None)
        if local or remote:
            return DefaultBranch(name, local, remote)
    return None


def _branch_name(remote_ref: str) -> str:
    return remote_ref.split("/", 3)[-1]


def is_long_lived(branch: str, default: str | None, patterns: Iterable[str]) -> bool:
    return branch == default or any(fnmatchcase(branch, pattern) for pattern in patterns)
