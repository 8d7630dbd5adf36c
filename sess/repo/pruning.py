"""Deleting branches so that they can be brought back. The number of git calls does not grow with theirs."""

import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.text import listing
from sess.repo.branches import HEADS, branches_in_operation, read_config, read_refs
from sess.repo.git import Git, as_lines
from sess.repo.worktrees import list_worktrees

PRUNED = "refs/sess/pruned/"
KEPT_DAYS = 30
RESTORED = "sess: restored"  # The first entry in the reflog of a branch that was brought back.
_STAMP = "%Y%m%dT%H%M%SZ"
_CLOSE_AGAIN = "Run `sess close` again."


class Branch(NamedTuple):
    name: str
    tip: str
    config: Mapping[str, str]
    kept: str | None  # The ref that is to keep its tip.


def new_kept_ref(branch: str) -> str:
    return f"{PRUNED}{time.strftime(_STAMP, time.gmtime())}/{branch}"


def delete_branches(git: Git, common_dir: Path, branches: Sequence[Branch]) -> None:
    """Keep each tip and delete each branch, in one transaction. If one has moved or is in use, none goes."""
    tips = read_refs(git, HEADS)
    present = [branch for branch in branches if HEADS + branch.name in tips]
    if moved := [branch.name for branch in present if tips[HEADS + branch.name] != branch.tip]:
        raise SessError(f"{listing(moved)} has moved since it was found to have landed.", _CLOSE_AGAIN)
    # Unlike `git branch -D`, `update-ref` would delete a branch from under its worktree.
    in_use = {worktree.branch for worktree in list_worktrees(git)} | branches_in_operation(common_dir)
    if used := [branch.name for branch in present if branch.name in in_use]:
        raise SessError(f"{listing(used)} is now checked out in a worktree.", _CLOSE_AGAIN)
    commands = [f"update {branch.kept} {branch.tip}" for branch in branches]
    commands += [f"delete {HEADS}{branch.name} {branch.tip}" for branch in present]
    _update_refs(git, commands)
    _remove_branch_configs(git, [branch.name for branch in branches if branch.config])


def restore_branches(git: Git, branches: Sequence[Branch]) -> set[str]:
    """Bring deleted branches back with their settings. Return those whose name has been taken since."""
    tips = read_refs(git, HEADS)
    absent = [branch for branch in branches if HEADS + branch.name not in tips]
    if not _create_branches(git, absent):
        # One name may now be a folder of other branches, which must not hold the rest back.
        for branch in absent:
            _create_branches(git, [branch])

    tips, kept_refs = read_refs(git, HEADS), _kept_refs(git)
    taken, config, deletions = set(), dict[str, str](), []
    for branch in branches:
        kept = kept_refs[branch.name, branch.tip]
        if tips.get(HEADS + branch.name) == branch.tip:
            if kept:
                config.update(branch.config)
            deletions += [f"delete {ref} {branch.tip}" for ref in kept]
        elif kept or branch in absent:
            taken.add(branch.name)
    if config:
        _add_branch_configs(git, config)
    _update_refs(git, deletions)
    return taken


def expire_kept_refs(git: Git) -> None:
    oldest = time.strftime(_STAMP, time.gmtime(time.time() - KEPT_DAYS * 24 * 60 * 60))
    deletions = []
    for ref, tip in read_refs(git, PRUNED).items():
        stamp = ref.split("/")[3]
        if re.fullmatch(r"\d{8}T\d{6}Z", stamp) and stamp < oldest:
            deletions.append(f"delete {ref} {tip}")
    if deletions:  # Where `.git` is read-only, a later close will do it.
        git.run("update-ref", "--stdin", stdin=as_lines(deletions))


def _kept_refs(git: Git) -> defaultdict[tuple[str, str], list[str]]:
    """Return the refs that keep each pruned branch, by its name and tip."""
    kept = defaultdict(list)
    for ref, tip in read_refs(git, PRUNED).items():
        kept[ref.split("/", 4)[-1], tip].append(ref)
    return kept


def _update_refs(git: Git, commands: Sequence[str]) -> None:
    if commands:
        git.out("update-ref", "--stdin", stdin=as_lines(commands))


def _create_branches(git: Git, branches: Sequence[Branch]) -> bool:
    commands = as_lines(f"create {HEADS}{branch.name} {branch.tip}" for branch in branches)
    return git.run("update-ref", "--create-reflog", "-m", RESTORED, "--stdin", stdin=commands).ok


def branch_configs(git: Git) -> dict[str, dict[str, str]]:
    """Return the settings of each branch that has any, under their full keys."""
    configs: dict[str, dict[str, str]] = {}
    for key, value in read_config(git).items():
        section, _, branch = key.rpartition(".")[0].partition(".")
        if section == "branch" and branch:
            configs.setdefault(branch, {})[key] = value
    return configs


def _remove_branch_configs(git: Git, branches: Collection[str]) -> None:
    """Remove the sections of these branches. Each runs to the next line that opens with `[`."""
    headers = {_header(branch) for branch in branches}

    def without_sections(text: str) -> str:
        kept, is_removed = [], False
        for line in text.removesuffix("\n").split("\n"):
            if line.lstrip().startswith("["):
                is_removed = line.strip() in headers
            if not is_removed:
                kept.append(f"{line}\n")
        return "".join(kept)

    if branches:
        _rewrite_config(git, without_sections)


def _add_branch_configs(git: Git, settings: Mapping[str, str]) -> None:
    """Add those of the settings, given by their full keys, that are not set."""
    present = read_config(git)
    sections: dict[str, str] = defaultdict(str)
    for key, value in settings.items():
        if key not in present:
            branch, _, name = key.removeprefix("branch.").rpartition(".")
            sections[branch] += f"\t{name} = {_quoted(value)}\n"
    added = "".join(f"{_header(branch)}\n{lines}" for branch, lines in sections.items())
    if added:
        _rewrite_config(git, lambda text: text.removesuffix("\n") + "\n" + added)


def _rewrite_config(git: Git, change: Callable[[str], str]) -> None:
    """Write the new text as `config.lock` and rename that, which is how git keeps other writers out."""
    path = Path(git.own_path("config")).resolve()
    lock = path.with_name(f"{path.name}.lock")
    try:
        lock.touch(exist_ok=False)
    except FileExistsError:
        raise SessError(f"{lock} exists: git is busy here.", "If no git is running, delete it.") from None
    try:
        shutil.copymode(path, lock)
        lock.write_bytes(os.fsencode(change(os.fsdecode(path.read_bytes()))))
        lock.replace(path)
    except BaseException:
        lock.unlink(missing_ok=True)
        raise


def _header(branch: str) -> str:
    return f"[branch {_quoted(branch)}]"


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
