"""Merging without disturbing any worktree: a merge is made aside, and the target then fast-forwards to it."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.text import listing
from sess.repo.branches import HEADS, is_ancestor
from sess.repo.git import Git, GitError, as_fields, hook_locale
from sess.repo.patches import BULK

_NOBODY = {f"GIT_{role}_{part}": "sess" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


class Trial(NamedTuple):
    tree: str
    conflicts: tuple[str, ...]


@contextmanager
def scratch_objects(common_dir: Path) -> Iterator[dict[str, str]]:
    """An environment in which git reads the repository's objects, but writes new ones elsewhere."""
    quoted = re.sub(r'["\\]', r"\\\g<0>", str(common_dir / "objects"))
    with tempfile.TemporaryDirectory(prefix="sess-") as folder:
        yield {**BULK, "GIT_OBJECT_DIRECTORY": folder, "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"'}


def trial_merge(git: Git, ours: str, theirs: str, env: Mapping[str, str]) -> Trial | None:
    """None where git cannot tell: unrelated or shallow histories, or a git older than 2.38."""
    result = git.run(
        "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs, env=env
    )
    tree, *conflicts = result.text.split("\0")
    # A bad revision exits 1, as a conflict does.
    return Trial(tree, tuple(filter(None, conflicts))) if re.fullmatch("[0-9a-f]{40,64}", tree) else None


def _with_files(git: Git, tip: str, paths: Sequence[str], env: Mapping[str, str]) -> str | None:
    """A throwaway commit on `tip` that holds these files as they are in the worktree."""
    env = {**env, **_NOBODY, "GIT_INDEX_FILE": f"{env['GIT_OBJECT_DIRECTORY']}/index"}
    plain = ("-c", "core.splitIndex=false", "-c", f"core.hooksPath={os.devnull}")
    names = as_fields(paths)
    if not (
        git.run(*plain, "read-tree", tip, env=env).ok
        and git.run(*plain, "update-index", "--add", "--remove", "-z", "--stdin", stdin=names, env=env).ok
    ):
        return None
    tree = git.run(*plain, "write-tree", env=env).text
    return git.run("commit-tree", "--no-gpg-sign", "-m", "trial", "-p", tip, tree, env=env).text or None


def predict_conflicts(
    git: Git, common_dir: Path, target: str, tip: str, uncommitted: Sequence[str]
) -> tuple[str, ...] | None:
    """The files that would conflict once `uncommitted` is committed on `tip`. None for unknown."""
    with scratch_objects(common_dir) as env:
        theirs = _with_files(git, tip, uncommitted, env) if uncommitted else tip
        trial = trial_merge(git, target, theirs, env) if theirs else None
    return trial.conflicts if trial else None


def drop_scratch_worktree(git: Git, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    git.run("worktree", "remove", "--force", "--force", str(folder))


def build_merge(git: Git, folder: Path, target: str, tip: str, message: str) -> str:
    """The commit that merging `tip` into `target` gives, hooks and signing included. No ref moves."""
    if is_ancestor(git, target, tip) and git.maybe("config", "--type=bool", "merge.ff") != "false":
        return tip
    # A relative hooks path often names an ignored folder, which a fresh worktree would lack.
    hooks = git.own_path("hooks")
    drop_scratch_worktree(git, folder)
    try:
        add = ("worktree", "add", "-q", "--detach", str(folder), target)
        if not (added := git.run("-c", f"core.hooksPath={os.devnull}", *add)).ok:
            raise GitError("worktree add", added)
        aside = Git(folder)
        merge = ("merge", "--no-edit", "-m", message, tip)
        result = aside.run("-c", f"core.hooksPath={hooks}", *merge, env=hook_locale())
        if result.ok:
            return aside.out("rev-parse", "HEAD")
        unmerged = aside.out("diff", "--name-only", "--diff-filter=U", "-z")
        if conflicts := [path for path in unmerged.split("\0") if path]:
            raise SessError(
                f"The merge was aborted, with conflicts in {listing(conflicts, 50)}.",
                "Merge the main line into the branch, settle them there, and close again.",
                {"conflicts": conflicts},
            )
        raise GitError("merge", result, "The merge was aborted and nothing has changed.")
    finally:
        drop_scratch_worktree(git, folder)


def fast_forward(git: Git, branch: str, commit: str, checked_out_in: Path | None) -> None:
    """Moving the ref alone would leave the branch's worktree with the merge staged in reverse."""
    if checked_out_in:
        only_forward = ("--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore")
        result = Git(checked_out_in).run("merge", "-q", *only_forward, commit)
    else:
        quiet = ("--no-write-fetch-head", "--no-tags", "--no-recurse-submodules", "--no-auto-maintenance")
        result = git.run("fetch", *quiet, ".", f"{commit}:{HEADS}{branch}")
    if not result.ok:
        raise GitError("merge", result, f"{branch} has not changed.")


def rewind(git: Git, branch: str, current: str, earlier: str, checked_out_in: Path | None) -> bool:
    """Take a fast-forward back, unless that would touch a file which has changed since."""
    if checked_out_in:
        there = Git(checked_out_in)
        returning = there.out("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", current, earlier)
        tracked = set(there.out("ls-files", "-z").split("\0"))
        # `read-tree` would overwrite an ignored file.
        if any(os.path.lexists(checked_out_in / path) for path in set(returning.split("\0")) - tracked):
            return False
        there.run("update-index", "-q", "--refresh")
        # Unlike `reset --keep`, this leaves other staged changes staged.
        if not there.run("read-tree", "-m", "-u", current, earlier).ok:
            return False
    return git.run("update-ref", "-m", "sess: undo merge", HEADS + branch, earlier, current).ok
