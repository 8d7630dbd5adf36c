"""Local branches: listing them, and deleting one so that it can be brought back."""

import re
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from sess.base.errors import SessError
from sess.repo.git import PLAIN_LOG, Git, as_lines

HEADS = "refs/heads/"
PRUNED = "refs/sess/pruned/"
KEPT_DAYS = 30
_STAMP = "%Y%m%dT%H%M%SZ"
_RESTORED = "sess: restored"
_WORK = ("commit", "cherry-pick", "revert", "am:", _RESTORED)
_RESETS = ("reset:", "branch: Reset")
# These detach HEAD, so only a file says which branch they are working on.
_DETACHING = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


class ReflogEntry(NamedTuple):
    commit: str
    tree: str
    action: str


def read_refs(git: Git, *prefixes: str) -> dict[str, str]:
    """Commits by full ref name. Short names would confuse a branch with a tag. Aliases are left out."""
    listing = git.out("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *prefixes)
    rows = (line.split(" ") for line in listing.split("\n") if line)
    return {ref: commit for ref, commit, target in rows if not target}


def commit_of(git: Git, revision: str) -> str | None:
    return git.maybe("rev-parse", "-q", "--verify", f"{revision}^{{commit}}")


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    """False also where git cannot tell."""
    return older == newer or git.run("merge-base", "--is-ancestor", older, newer).ok


def branches_in_operation(common_dir: Path) -> set[str]:
    """Those that some worktree is rebasing or bisecting."""
    git_dirs = [common_dir, *common_dir.glob("worktrees/*")]
    markers = [git_dir / name for git_dir in git_dirs for name in _DETACHING]
    return {
        marker.read_text(errors="surrogateescape").strip().removeprefix(HEADS)
        for marker in markers
        if marker.is_file()
    }


def read_reflogs(git: Git, branches: Sequence[str]) -> dict[str, list[ReflogEntry]]:
    """Newest entry first."""
    reflogs: dict[str, list[ReflogEntry]] = {branch: [] for branch in branches}
    if branches:
        arguments = (*PLAIN_LOG, "-g", "--stdin", "--format=%gD %H %T %gs")
        listing = git.run(*arguments, stdin=as_lines(HEADS + branch for branch in branches)).text
        for line in filter(None, listing.split("\n")):
            selector, *entry = line.split(" ", 3)
            reflogs[selector.partition("@{")[0].removeprefix(HEADS)].append(ReflogEntry(*entry))
    return reflogs


def was_worked_on(branch: str, reflog: Sequence[ReflogEntry]) -> bool | None:
    """Whether the branch changed anything itself. None where the work could have been done elsewhere."""
    if not reflog:
        return None
    origin = reflog[-1].action.partition("branch: Created from ")[2]
    is_copy = origin.endswith(f"/{branch}")
    if origin and not is_copy and reflog[0].tree == reflog[-1].tree:
        return False
    own = {entry.commit for entry in reflog if entry.action.startswith(_WORK)}
    for entry in reflog:
        if entry.commit in own:
            return True
        if entry.action.startswith(_RESETS):
            return False
    return False if origin and not is_copy else None


def read_config(git: Git) -> dict[str, str]:
    """The last value of each key. git lowers the case of all but a key's middle part."""
    entries = (entry.partition("\n") for entry in git.out("config", "--list", "-z").split("\0") if entry)
    return {key: value if separator else "true" for key, separator, value in entries}


def branch_config(config: Mapping[str, str], branch: str) -> dict[str, str]:
    return {key: value for key, value in config.items() if key.rpartition(".")[0] == f"branch.{branch}"}


def kept_ref(git: Git, branch: str, tip: str) -> str | None:
    """The ref that keeps this tip of a pruned branch."""
    kept = read_refs(git, PRUNED)
    return max((ref for ref in kept if kept[ref] == tip and ref.split("/", 4)[-1] == branch), default=None)


def prune_branch(git: Git, branch: str, tip: str) -> str:
    """Delete the branch if it is still at `tip`, and return the ref that keeps the tip."""
    current = commit_of(git, HEADS + branch)
    if current not in (tip, None):
        raise SessError(f"{branch} has moved since it was found to have landed.", "Run `sess close` again.")
    earlier = kept_ref(git, branch, tip)
    if earlier and not current:
        return earlier
    kept = f"{PRUNED}{time.strftime(_STAMP, time.gmtime())}/{branch}"
    git.out("update-ref", kept, tip)
    if earlier and earlier != kept:
        git.out("update-ref", "-d", earlier, tip)
    if current:
        # `-d` checks the wrong thing, and `update-ref -d` would delete a branch that is checked out.
        git.out("branch", "-D", "--", branch)
    return kept


def restore_branch(git: Git, branch: str, tip: str, config: Mapping[str, str]) -> bool:
    """Bring a pruned branch back, unless its name has been taken since."""
    if commit_of(git, HEADS + branch) != tip:
        created = git.run("update-ref", "--create-reflog", "-m", _RESTORED, HEADS + branch, tip, "")
        if not created.ok:
            return False
    if kept := kept_ref(git, branch, tip):
        present = read_config(git)
        for key, value in config.items():
            if key not in present:
                git.out("config", "--", key, value)
        git.out("update-ref", "-d", kept, tip)
    return True


def expire_pruned(git: Git) -> None:
    oldest = (datetime.now(UTC) - timedelta(days=KEPT_DAYS)).strftime(_STAMP)
    expired = [
        f"delete {ref} {tip}"
        for ref, tip in read_refs(git, PRUNED).items()
        if re.fullmatch(r"\d{8}T\d{6}Z", stamp := ref.split("/")[3]) and stamp < oldest
    ]
    if expired:
        git.run("update-ref", "--stdin", stdin=as_lines(expired))
