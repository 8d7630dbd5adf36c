"""Reading refs and the settings of branches."""

from pathlib import Path

from sess.repo.git import Git

HEADS = "refs/heads/"
REMOTES = "refs/remotes/"
# A rebase or a bisection detaches HEAD, so only these files say which branch it is working on.
_OPERATION_FILES = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


def read_refs(git: Git, *prefixes: str) -> dict[str, str]:
    """Return the commit of each ref by its full name, since a short name may be a branch's and a tag's.

    Symbolic refs are left out.
    """
    refs = {}
    for line in git.lines("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *prefixes):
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
