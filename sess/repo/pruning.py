"""Deleting branches so that they can be brought back. The number of git calls does not grow with theirs."""

import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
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
    git.out("update-ref", "--stdin", stdin=as_lines(commands))
    if headers := {_header(branch.name) for branch in branches if branch.config}:
        _rewrite_config(git, removed=headers)


def restore_branches(git: Git, branches: Sequence[Branch]) -> set[str]:
    """Bring deleted branches back with their settings. Return those whose name has been taken since."""
    tips = read_refs(git, HEADS)
    absent = [branch for branch in branches if HEADS + branch.name not in tips]
    if not _create_branches(git, absent):
        # One name may now be a folder of other branches, which must not hold the rest back.
        for branch in absent:
            _create_branches(git, [branch])

    kept_refs = defaultdict(list)  # By the name and the tip of each pruned branch.
    for ref, tip in read_refs(git, PRUNED).items():
        kept_refs[ref.split("/", 4)[-1], tip].append(ref)
    tips, config = read_refs(git, HEADS), read_config(git)
    taken, sections, deletions = set(), "", []
    for branch in branches:
        kept = kept_refs[branch.name, branch.tip]
        if tips.get(HEADS + branch.name) == branch.tip:
            if kept:
                sections += _missing_section(branch, config)
            deletions += [f"delete {ref} {branch.tip}" for ref in kept]
        elif kept or branch in absent:
            taken.add(branch.name)
    if sections:
        _rewrite_config(git, added=sections)
    git.out("update-ref", "--stdin", stdin=as_lines(deletions))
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


def _missing_section(branch: Branch, config: Mapping[str, str]) -> str:
    """Return the text that gives a branch those of its settings that `config` lacks."""
    missing = [key for key in branch.config if key not in config]
    lines = "".join(f"\t{key.rpartition('.')[2]} = {_quoted(branch.config[key])}\n" for key in missing)
    return lines and f"{_header(branch.name)}\n{lines}"


def _without_sections(text: str, headers: Collection[str]) -> str:
    """Each section runs to the next line that opens with `[`."""
    kept, is_removed = [], False
    for line in text.removesuffix("\n").split("\n"):
        if line.lstrip().startswith("["):
            is_removed = line.strip() in headers
        if not is_removed:
            kept.append(f"{line}\n")
    return "".join(kept)


def _rewrite_config(git: Git, removed: Collection[str] = (), added: str = "") -> None:
    """Write the new text as `config.lock` and rename that, which is how git keeps other writers out."""
    path = Path(git.own_path("config")).resolve()
    lock = path.with_name(f"{path.name}.lock")
    try:
        lock.touch(exist_ok=False)
    except FileExistsError:
        raise SessError(f"{lock} exists: git is busy here.", "If no git is running, delete it.") from None
    try:
        shutil.copymode(path, lock)
        lock.write_bytes(os.fsencode(_without_sections(os.fsdecode(path.read_bytes()), removed) + added))
        lock.replace(path)
    except BaseException:
        lock.unlink(missing_ok=True)
        raise


def _header(branch: str) -> str:
    return f"[branch {_quoted(branch)}]"


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
