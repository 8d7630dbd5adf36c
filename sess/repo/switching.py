"""Checking a branch out, here or in a new worktree. A local branch is only ever fast-forwarded."""

import os
import re
import shlex
from pathlib import Path

from sess.base.errors import SessError
from sess.base.text import code
from sess.repo.branch_files import Tip
from sess.repo.branches import HEADS, branches_in_operation, commit_of, is_ancestor
from sess.repo.checkout import Checkout
from sess.repo.git import Git, hook_locale, literal


def start_point(git: Git, common_dir: Path, tip: Tip, path: str) -> str:
    """Return the ref at which the local branch must stand to hold `tip`'s file. Raises if that is unsafe."""
    local, name = HEADS + tip.branch, code(tip.branch)
    # Whoever pushed the branch chose its name, and git would read some names as an option or as HEAD.
    if tip.branch == "@" or not git.run("check-ref-format", "--branch", tip.branch).ok:
        raise SessError(f"{name} cannot be a local branch.", "Check it out under another name.")
    if tip.branch in branches_in_operation(common_dir):
        raise SessError(f"{name} is being rebased or bisected.", "Finish that first.")
    commit = commit_of(git, local)
    if commit is None:
        return tip.ref
    is_behind = is_ancestor(git, commit, tip.commit)
    has_the_file = git.run("diff-tree", "--quiet", "-r", commit, tip.commit, "--", literal(path)).ok
    if is_ancestor(git, tip.commit, commit) or (has_the_file and not is_behind):  # As after a rebase.
        return local
    remote = git.maybe("config", f"branch.{tip.branch}.remote")
    if remote and remote != "." and not tip.short_ref.startswith(f"{remote}/"):
        raise SessError(
            f"The local {name} follows the remote {code(remote)}, and not {code(tip.short_ref)}.",
            "Check that branch out under another name.",
        )
    if not is_behind:
        merge = code(f"git merge {shlex.quote(tip.short_ref)}")
        raise SessError(
            f"{name} and {code(tip.short_ref)} have diverged, so nothing was changed.",
            f"Run {merge} on that branch, and then resume.",
        )
    return tip.ref


def reason_not_to_switch(git: Git, checkout: Checkout) -> str | None:
    """Return what a switch would put at risk in this worktree, if anything."""
    if checkout.operation:
        return f"is in the middle of a {checkout.operation}"
    if checkout.dirty:
        return "has uncommitted changes"
    if checkout.branch is None and not git.out("for-each-ref", "--count=1", "--contains=HEAD"):
        return "has commits that are on no branch"
    return None


def _tracking(git: Git, branch: str) -> list[str]:
    """A new branch follows the fetched one, and an existing branch keeps its upstream."""
    return ["--no-track"] if commit_of(git, HEADS + branch) else []


def switch(git: Git, branch: str, start: str) -> None:
    """Put the worktree on `branch`, at `start`. git refuses where that would overwrite an ignored file."""
    target = [branch] if start == HEADS + branch else [*_tracking(git, branch), "-C", branch, start]
    git.out("switch", "--quiet", "--no-overwrite-ignore", *target, env=hook_locale())


def add_worktree(git: Git, beside: Path, branch: str, start: str) -> Path:
    """Add the worktree `<beside>.<branch>`, with the branch's name made into one plain file name."""
    path = beside.with_name(beside.name + "." + re.sub(r"[^\w.]+", "-", branch)[:60])
    # git would move the branch before it noticed.
    if os.path.lexists(path):
        raise SessError(f"{path} exists already, so nothing was changed.", "Move it away, or use --switch.")
    if start == HEADS + branch:
        target = [str(path), branch]
    else:
        target = [*_tracking(git, branch), "-B", branch, str(path), start]
    git.out("worktree", "add", "--quiet", *target, env=hook_locale())
    return path
