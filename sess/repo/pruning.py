"""Deleting branches so that they can be brought back. The number of git calls does not grow with theirs."""

import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.text import listing
from sess.repo.branches import HEADS, read_config, read_refs
from sess.repo.git import Git, as_lines

PRUNED = "refs/sess/pruned/"
KEPT_DAYS = 30
RESTORED = "sess: restored"  # The first entry in the reflog of a branch that was brought back.
_STAMP = "%Y%m%dT%H%M%SZ"
_NAMES_PER_COMMAND = 1000


class Branch(NamedTuple):
    name: str
    tip: str
    config: Mapping[str, str]
    kept: str | None  # The ref that is to keep its tip.


def new_kept_ref(branch: str) -> str:
    return f"{PRUNED}{time.strftime(_STAMP, time.gmtime())}/{branch}"


def delete_branches(git: Git, branches: Sequence[Branch]) -> None:
    """Keep each tip, then delete the branches. If one has moved from its tip, none is deleted."""
    tips = read_refs(git, HEADS)
    present = [branch for branch in branches if HEADS + branch.name in tips]
    if moved := [branch.name for branch in present if tips[HEADS + branch.name] != branch.tip]:
        message = f"{listing(moved)} has moved since it was found to have landed."
        raise SessError(message, "Run `sess close` again.")
    _update_refs(git, [f"update {branch.kept} {branch.tip}" for branch in branches])
    names = [branch.name for branch in present]
    for start in range(0, len(names), _NAMES_PER_COMMAND):
        # `-d` checks the wrong thing, and `update-ref` would delete a branch that is checked out.
        git.out("branch", "-q", "-D", "--", *names[start : start + _NAMES_PER_COMMAND])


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
            config.update(branch.config if kept else {})
            deletions += [f"delete {ref} {branch.tip}" for ref in kept]
        elif kept or branch in absent:
            taken.add(branch.name)
    _add_missing_config(git, config)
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


def _add_missing_config(git: Git, config: Mapping[str, str]) -> None:
    """Append the `branch.NAME.*` settings that are not set, since `git config` takes only one in a call.

    It follows git's own protocol, in which the new file is written as `config.lock` and then renamed:
    https://github.com/git/git/blob/master/lockfile.h
    """
    present = read_config(git) if config else {}
    sections: dict[str, str] = defaultdict(str)
    for key, value in config.items():
        if key not in present:
            branch, _, name = key.removeprefix("branch.").rpartition(".")
            sections[branch] += f"\t{name} = {_quoted(value)}\n"
    if not sections:
        return
    text = "".join(f"[branch {_quoted(branch)}]\n{lines}" for branch, lines in sections.items())
    path = Path(git.own_path("config")).resolve()
    lock = path.with_name(f"{path.name}.lock")
    try:
        lock.touch(exist_ok=False)
    except FileExistsError:
        raise SessError(f"{lock} exists: git is busy here.", "If no git is running, delete it.") from None
    try:
        shutil.copymode(path, lock)
        lock.write_bytes(path.read_bytes() + b"\n" + os.fsencode(text))
        lock.replace(path)
    except BaseException:
        lock.unlink(missing_ok=True)
        raise


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
