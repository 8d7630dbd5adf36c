"""Refs, the settings of branches, and which branch is the default."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from sess.repo.checkout import Checkout
from sess.repo.git import Git

HEADS = "refs/heads/"
REMOTES = "refs/remotes/"
# A rebase or a bisection detaches HEAD, so only these files say which branch it is working on.
_OPERATION_FILES = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
_USUAL_NAMES = ("main", "master", "trunk")


def read_refs(git: Git, *filters: str) -> dict[str, str]:
    """Return the commit of each ref by its full name, since a short name may be a branch's and a tag's.

    Symbolic refs are left out.
    """
    refs = {}
    for line in git.lines("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *filters):
        ref, commit, target = line.split(" ")
        if not target:
            refs[ref] = commit
    return refs


def commit_of(git: Git, revision: str) -> str | None:
    """Return the ID of the commit that `revision` names, or None if there is no such commit."""
    return git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")


def merge_base(git: Git, one: str, other: str) -> str | None:
    """Return the newest commit that two revisions share, or None if they are unknown or unrelated."""
    return git.maybe("merge-base", "--end-of-options", one, other)


def count_commits(git: Git, *revisions: str) -> int:
    """Return how many commits `git rev-list` finds, or 0 if a revision is unknown."""
    return int(git.maybe("rev-list", "--count", *revisions, "--") or 0)


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    """Return whether `newer` contains `older`. It is false also where git cannot tell."""
    return older == newer or git.run("merge-base", "--is-ancestor", older, newer).ok


def branches_in_operation(common_dir: Path) -> set[str]:
    """Return the branches that some worktree is rebasing or bisecting."""
    branches = set()
    for git_dir in (common_dir, *common_dir.glob("worktrees/*")):
        for name in _OPERATION_FILES:
            if (git_dir / name).is_file():
                branches.add((git_dir / name).read_text(errors="surrogateescape").strip().removeprefix(HEADS))
    return branches


def read_config(git: Git) -> dict[str, str]:
    """Return the last value of each key. git lowers the case of all but a key's middle part."""
    config = {}
    for entry in git.fields("config", "--list", "-z"):
        key, has_value, value = entry.partition("\n")
        config[key] = value if has_value else "true"
    return config


class DefaultBranch(Struct, frozen=True):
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


def unpublished_commits(git: Git, checkout: Checkout) -> int:
    """Return how many commits of a branch with no upstream are on no remote, or 0 without a remote."""
    is_unpublished = checkout.branch and checkout.head and not checkout.upstream
    if is_unpublished and has_remote(git):
        return count_commits(git, "HEAD", "--not", "--remotes")
    return 0


def has_remote(git: Git) -> bool:
    return bool(git.out("remote"))
