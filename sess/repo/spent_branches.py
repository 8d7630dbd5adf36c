"""Which local branches have done their job: they had work of their own, and all of it has landed."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sess.repo.branches import HEADS, is_ancestor
from sess.repo.default_branch import DefaultBranch
from sess.repo.git import PLAIN_LOG, Git, as_lines
from sess.repo.landed import SEARCHED_COMMITS, find_landings, joined_by_merge
from sess.repo.pruning import RESTORED

_PROOFS = {
    "ancestry": "merged: its tip is an ancestor of {default}",
    "content": "squashed or rebased: merging it into {default} would change nothing",
    "squash": "squashed into {default} as {commit:.7}, which has the same patch",
    "rebase": "rebased onto {default}: each commit has a copy there, the last at {commit:.7}",
}
_WORK_ACTIONS = ("commit", "cherry-pick", "revert", "am:", RESTORED)
_RESET_ACTIONS = ("reset:", "branch: Reset")
# As git, GitLab and GitHub word a merge commit, and as git logs a merge.
_MERGE_SUBJECT = re.compile(
    r"^Merge (?:branch '|remote-tracking branch '[^/]+/|pull request #\d+ from [^/]+/)([^'\s]+)", re.MULTILINE
)
_MERGE_ACTION = re.compile(r"^merge (\S+): ", re.MULTILINE)


class _ReflogEntry(NamedTuple):
    commit: str
    tree: str
    action: str


def prove_landed(
    git: Git, common_dir: Path, tips: Mapping[str, str], default: DefaultBranch, refs: Mapping[str, str]
) -> tuple[dict[str, str], set[str]]:
    """Return the proof for each spent branch of `tips`, and the branches that ancestry does not settle."""
    proofs, undecided = {}, set(tips)
    for label, target in _targets(git, default, refs).items():
        landings = find_landings(git, common_dir, {tips[branch] for branch in undecided}, target)
        merged = {}
        for branch in sorted(undecided):
            landing = landings[tips[branch]]
            if landing.how in _PROOFS:
                proofs[branch] = _PROOFS[landing.how].format(default=label, commit=landing.commit)
            if landing.how == "ancestry":
                merged[branch] = tips[branch]
            if landing.how in ("ancestry", "empty"):
                undecided.remove(branch)
        for branch in _without_work(git, merged, target):
            del proofs[branch]
    return proofs, undecided


def count_merges(git: Git, default: DefaultBranch) -> Counter[str]:
    """Return how often each branch was merged into the default branch, by its recent log or its reflog."""
    subjects = git.out(
        *PLAIN_LOG, "--first-parent", f"-n{SEARCHED_COMMITS}", "--format=%s", *default.refs, "--"
    )
    actions = git.maybe(*PLAIN_LOG, "-g", f"-n{SEARCHED_COMMITS}", "--format=%gs", HEADS + default.name, "--")
    return Counter(_MERGE_SUBJECT.findall(subjects)) | Counter(_MERGE_ACTION.findall(actions or ""))


def _targets(git: Git, default: DefaultBranch, refs: Mapping[str, str]) -> dict[str, str]:
    """Return the tips of the local and the remote default branch, less the one that the other contains."""
    tips = {ref.split("/", 2)[2]: refs[ref] for ref in default.refs if ref in refs}
    for name in reversed(list(tips)):
        if any(is_ancestor(git, tips[name], tips[other]) for other in tips if other != name):
            del tips[name]
    return tips


def _without_work(git: Git, merged: Mapping[str, str], target: str) -> list[str]:
    """Return those of the merged branches that are only ancestors of `target` because they never moved."""
    reflogs = _read_reflogs(git, list(merged))
    worked_on = {branch: _was_worked_on(branch, reflog) for branch, reflog in reflogs.items()}
    unknown = [branch for branch in merged if worked_on[branch] is None]
    joined = joined_by_merge(git, {merged[branch] for branch in unknown}, target)
    for branch in unknown:
        worked_on[branch] = merged[branch] in joined
    return [branch for branch in merged if not worked_on[branch]]


def _read_reflogs(git: Git, branches: Sequence[str]) -> dict[str, list[_ReflogEntry]]:
    """Return each branch's reflog, newest entry first."""
    reflogs: dict[str, list[_ReflogEntry]] = {branch: [] for branch in branches}
    if branches:
        refs = as_lines(HEADS + branch for branch in branches)
        log = git.run(*PLAIN_LOG, "-g", "--stdin", "--format=%gD %H %T %gs", stdin=refs).text
        for line in log.split("\n"):
            if line:
                selector, *entry = line.split(" ", 3)
                reflogs[selector.partition("@{")[0].removeprefix(HEADS)].append(_ReflogEntry(*entry))
    return reflogs


def _was_worked_on(branch: str, reflog: Sequence[_ReflogEntry]) -> bool | None:
    """Return whether the branch changed anything itself, or None where that may have happened elsewhere."""
    if not reflog:
        return None
    origin = reflog[-1].action.partition("branch: Created from ")[2]
    began_here = bool(origin) and not origin.endswith(f"/{branch}")
    if began_here and reflog[0].tree == reflog[-1].tree:
        return False
    own_commits = {entry.commit for entry in reflog if entry.action.startswith(_WORK_ACTIONS)}
    for entry in reflog:
        if entry.commit in own_commits:
            return True
        if entry.action.startswith(_RESET_ACTIONS):
            return False
    return False if began_here else None
