"""Questions about commits and about what can go into one, and taking a commit back."""

import os
from collections.abc import Iterable
from contextlib import suppress

from sess.repo.branches import commit_of
from sess.repo.checkout import Dirty
from sess.repo.git import PLAIN_LOG, Git, GitError, as_fields, literal
from sess.repo.history import read_commits
from sess.repo.patches import read_entries


def recent_subjects(git: Git) -> list[str]:
    return (git.maybe(*PLAIN_LOG, "-n40", "--no-merges", "--format=%s") or "").splitlines()


def has_remote(git: Git) -> bool:
    return bool(git.out("remote"))


def ignored_among(git: Git, paths: Iterable[str]) -> set[str]:
    """Return the paths that git ignores. Tracked files are never among them."""
    names = as_fields(f"./{path}" for path in paths)
    found = git.run("check-ignore", "-z", "--stdin", stdin=names).text if names else ""
    return {path.removeprefix("./") for path in found.split("\0") if path}


def has_hook(git: Git, event: str) -> bool:
    """Return whether git would run a hook for `event`, from its hooks folder or from its config."""
    if os.access(git.own_path(f"hooks/{event}"), os.X_OK):
        return True
    # Git 2.54 brought both this command and the hooks in config: https://git-scm.com/docs/git-hook
    return bool(git.maybe("hook", "list", event))


def hooks_switched_off() -> bool:
    """Return whether the environment, rather than any config file, has pointed git away from its hooks."""
    total = os.environ.get("GIT_CONFIG_COUNT", "")
    hooks_path = None
    for number in range(min(int(total), 1000) if total.isdecimal() else 0):
        if os.environ.get(f"GIT_CONFIG_KEY_{number}", "").lower() == "core.hookspath":
            hooks_path = os.environ.get(f"GIT_CONFIG_VALUE_{number}", "")
    return hooks_path in ("", os.devnull)


def why_uncommittable(git: Git, dirty: Dirty) -> str | None:
    """Return why a file cannot be committed as it is on disk, or None if it can."""
    if dirty.conflicted:
        return "it has conflicts"
    if dirty.submodule and dirty.untracked:
        return "it is a repository of its own"
    if dirty.submodule and dirty.change == "modified":
        moved = git.maybe("diff-index", "--ignore-submodules=dirty", "HEAD", "--", literal(dirty.path))
        return None if moved else "its changes are inside the submodule"
    if dirty.staged == "A" and dirty.unstaged == "D":
        return "it exists only in the index"
    return None


def find_commit(git: Git, after: str | None, paths: Iterable[str], subject: str) -> str | None:
    """Return the first commit since `after` that has this subject and touches one of the paths."""
    span = f"{after}..HEAD" if after else "HEAD"
    with suppress(GitError):  # The branch may have no commit yet.
        for commit in read_commits(git, "--reverse", "--first-parent", span):
            if subject in commit.message and set(paths) & set(paths_of(git, commit.id)):
                return commit.id
    return None


def paths_of(git: Git, commit: str) -> list[str]:
    return list(read_entries(git, [commit])[0])


def refs_holding(git: Git, commit: str) -> list[str]:
    places = ("refs/heads", "refs/remotes", "refs/tags")
    return git.lines("for-each-ref", "--format=%(refname)", "--contains", commit, *places)


def uncommit(git: Git, commit: str) -> None:
    """Move HEAD to before `commit`, provided that it is still there. Files and the index stay as they are."""
    parent = commit_of(git, f"{commit}^")
    target = ("HEAD", parent, commit) if parent else ("-d", "HEAD", commit)
    git.out("update-ref", "-m", "sess undo", *target)
