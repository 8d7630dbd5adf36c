"""Merging without disturbing any worktree: a merge is made aside, and the target then fast-forwards to it."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.text import listing
from sess.repo.branches import HEADS, is_ancestor
from sess.repo.git import Git, GitError, as_fields, hook_locale
from sess.repo.objects import BULK

_NOBODY = {f"GIT_{role}_{part}": "sess" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


class Trial(NamedTuple):
    tree: str
    conflicts: tuple[str, ...]


@contextmanager
def scratch_objects(common_dir: Path) -> Iterator[dict[str, str]]:
    """Yield an environment in which git reads the repository's objects, but writes new ones elsewhere."""
    quoted = re.sub(r'["\\]', r"\\\g<0>", str(common_dir / "objects"))
    with tempfile.TemporaryDirectory(prefix="sess-") as folder:
        yield {**BULK, "GIT_OBJECT_DIRECTORY": folder, "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"'}


def trial_merge(git: Git, ours: str, theirs: str, env: Mapping[str, str]) -> Trial | None:
    """Merge in memory. Return None for unrelated or shallow histories."""
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    tree, *conflicts = git.run("merge-tree", *options, ours, theirs, env=env).text.split("\0")
    if not re.fullmatch("[0-9a-f]{40,64}", tree):  # A bad revision exits 1, as a conflict does.
        return None
    return Trial(tree, tuple(path for path in conflicts if path))


def predict_conflicts(
    git: Git, common_dir: Path, target: str, tip: str, uncommitted: Sequence[str]
) -> tuple[str, ...] | None:
    """Return the files that would conflict once `uncommitted` is committed on `tip`, or None for unknown."""
    with scratch_objects(common_dir) as env, suppress(GitError):
        if uncommitted:
            tip = _trial_commit(git, tip, uncommitted, env)
        if trial := trial_merge(git, target, tip, env):
            return trial.conflicts
    return None


def _trial_commit(git: Git, parent: str, paths: Sequence[str], env: Mapping[str, str]) -> str:
    """Return a throwaway commit that holds these files as they are in the worktree."""
    env = {**env, **_NOBODY, "GIT_INDEX_FILE": f"{env['GIT_OBJECT_DIRECTORY']}/index"}
    plain = ("-c", "core.splitIndex=false", "-c", f"core.hooksPath={os.devnull}")
    git.out(*plain, "read-tree", parent, env=env)
    git.out(*plain, "update-index", "--add", "--remove", "-z", "--stdin", stdin=as_fields(paths), env=env)
    tree = git.out(*plain, "write-tree", env=env)
    return git.out("commit-tree", "--no-gpg-sign", "-m", "trial", "-p", parent, tree, env=env)


def build_merge(git: Git, folder: Path, target: str, tip: str, branch: str) -> str:
    """Return the commit that merging `tip` into `target` gives, with hooks and signing. No ref moves."""
    if is_ancestor(git, target, tip) and git.maybe("config", "--type=bool", "merge.ff") != "false":
        return tip
    drop_scratch_worktree(git, folder)
    try:
        # A checkout would run `post-checkout`, and no option silences a hook that git's config defines.
        git.out("worktree", "add", "-q", "--detach", "--no-checkout", str(folder), target)
        scratch = Git(folder)
        scratch.out("reset", "-q", "--hard", "--no-recurse-submodules")
        _link_ignored_files(git, folder)
        hooks = ("-c", f"core.hooksPath={git.own_path('hooks')}")
        result = scratch.run(
            *hooks, "merge", "--no-edit", "-m", f"Merge branch '{branch}'", tip, env=hook_locale()
        )
        if result.ok:
            return scratch.out("rev-parse", "HEAD")
        if conflicts := scratch.fields("diff", "--name-only", "--diff-filter=U", "-z"):
            raise SessError(
                f"The merge was aborted, with conflicts in {listing(conflicts, 50)}.",
                "Merge the default branch into this one, settle them there, and close again.",
                {"conflicts": conflicts},
            )
        raise GitError("merge", result, "The merge was aborted and nothing has changed.")
    finally:
        drop_scratch_worktree(git, folder)


def _link_ignored_files(git: Git, folder: Path) -> None:
    """Make the worktree's ignored files appear in `folder`, as hooks need tools such as `node_modules`.

    An ignored folder becomes a real folder of links. It then still matches a pattern that ends in a slash,
    and a hook that empties it removes only links.
    """
    for name in git.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"):
        source, copy = git.root / name, folder / name
        with suppress(OSError):  # Such as where the merge's target has a file of that name.
            if name.endswith("/"):
                copy.mkdir()
                for entry in source.iterdir():
                    (copy / entry.name).symlink_to(entry)
            else:
                copy.symlink_to(source)


def drop_scratch_worktree(git: Git, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    git.run("worktree", "remove", "--force", "--force", str(folder))


def fast_forward(git: Git, branch: str, commit: str, worktree: Path | None, merged: str) -> None:
    """Move `branch` to `commit`, with its files if it is checked out in `worktree`."""
    env = {"GIT_REFLOG_ACTION": f"merge {merged}"}
    if worktree:
        only_forward = ("--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore")
        result = Git(worktree).run("merge", "-q", *only_forward, commit, env=env)
    else:
        quiet = ("--no-write-fetch-head", "--no-tags", "--no-recurse-submodules", "--no-auto-maintenance")
        result = git.run("fetch", *quiet, ".", f"{commit}:{HEADS}{branch}", env=env)
    if not result.ok:
        raise GitError("merge", result, f"{branch} has not changed.")


def rewind(git: Git, branch: str, current: str, earlier: str, worktree: Path | None) -> bool:
    """Take a fast-forward back. Return false where that would touch a file which has changed since."""
    if worktree:
        there = Git(worktree)
        returning = there.fields("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", current, earlier)
        untracked = set(returning) - set(there.fields("ls-files", "-z"))
        # `read-tree` would overwrite an ignored file.
        if any(os.path.lexists(worktree / path) for path in untracked):
            return False
        there.run("update-index", "-q", "--refresh")
        # Unlike `reset --keep`, this leaves other staged changes staged.
        if not there.run("read-tree", "-m", "-u", current, earlier).ok:
            return False
    return git.run("update-ref", "-m", "sess: undo merge", HEADS + branch, earlier, current).ok
