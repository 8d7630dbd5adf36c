"""Proving from history that a branch's work is on the default branch.

The proofs are tried from the cheapest on. Each reads all branches in one call, and passes on only those that
it could not settle.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sess.base.notices import report_progress
from sess.repo.branches import HEADS, DefaultBranch, is_ancestor, merge_base
from sess.repo.git import PLAIN_LOG, Git, as_lines
from sess.repo.merge import Trial, scratch_objects, trial_merge
from sess.repo.objects import BULK, DIFF_TREE, Entry, blob_of, read_blobs, read_entries, read_tree
from sess.repo.pruning import RESTORED

_COMMIT_LINE = rb"(?m)^[0-9a-f]{40,64}\n"
# What differs between two copies of a patch. A binary file's blobs are its only content, so they stay.
_PLACE_IN_HISTORY = rb"(?m)^index .*\n--- .*\n\+\+\+ .*\n|(?<=^@@).*"
_SEARCHED_COMMITS = 2000
_LONGEST_REBASE = 99  # In commits.
# The proofs, as the person reads them. The default branch's name goes in the braces.
_MERGED = "merged: its tip is an ancestor of {}"
_SAME_CONTENT = "squashed or rebased: merging it into {} would change nothing"
_NO_CHANGE = ""  # Its commits cancel out.
_WORK_ACTIONS = ("commit", "cherry-pick", "revert", "am:", RESTORED)
_RESET_ACTIONS = ("reset:", "branch: Reset")
# As git, GitLab and GitHub word a merge commit, and as git logs a merge.
_MERGE_SUBJECT = re.compile(
    r"Merge (?:branch '|remote-tracking branch '[^/]+/|pull request #\d+ from [^/]+/)([^'\s]+)"
)
_MERGE_ACTION = re.compile(r"^merge (\S+): ", re.MULTILINE)


class _Fork(NamedTuple):
    """The part of a branch that the target does not have."""

    tip: str
    base: str
    commits: tuple[str, ...]
    entries: Mapping[str, Entry]  # What they change, all told.

    @property
    def span(self) -> str:
        return f"{self.tip} {self.base}"


def _read_patches(git: Git, changes: Sequence[str]) -> dict[str, bytes]:
    """Return each change's patch without line numbers, or nothing if git cannot produce them all.

    `git patch-id` would not do, since it overlooks white space.
    """
    if not changes:
        return {}
    options = ("-p", "--full-index", "--no-ext-diff", "--no-textconv")
    result = git.run(*DIFF_TREE, *options, stdin=as_lines(changes), env=BULK)
    patches = re.split(_COMMIT_LINE, re.sub(_PLACE_IN_HISTORY, b"", result.data))[1:]
    return dict(zip(changes, patches, strict=True)) if result.ok else {}


def _added_and_removed(patch: bytes) -> tuple[set[bytes], set[bytes]]:
    return set(re.findall(rb"(?m)^\+(.*)", patch)), set(re.findall(rb"(?m)^-(.*)", patch))


def _undoes(patch: bytes, other: bytes) -> bool:
    """Return whether a patch takes back some of the other, and does nothing else."""
    added, removed = _added_and_removed(patch)
    other_added, other_removed = _added_and_removed(other)
    return bool(added or removed) and added <= other_removed and removed <= other_added


def _read_parents(git: Git, tips: Iterable[str], *limits: str) -> dict[str, list[str]]:
    """Return the parents of each commit that `git rev-list` finds behind the tips."""
    lines = git.lines("rev-list", "--parents", "--stdin", *limits, stdin=as_lines(tips))
    return {commit: parents for commit, *parents in map(str.split, lines)}


def find_landings(git: Git, common_dir: Path, tips: Collection[str], target: str) -> dict[str, str]:
    """Return the proof for each of the commits `tips` that has landed in the commit `target`."""
    report_progress("Checking which branches have landed")
    parents = _read_parents(git, tips, f"^{target}")
    landings = {tip: _MERGED for tip in tips if tip not in parents}

    forks = _find_forks(git, [tip for tip in tips if tip in parents], parents, target)
    if not forks:
        return landings
    tree = read_tree(git, target)
    overwritten = []
    for fork in forks:
        differing = {path: entry for path, entry in fork.entries.items() if tree.get(path) != entry.after}
        if not differing:
            landings[fork.tip] = _SAME_CONTENT if fork.entries else _NO_CHANGE
        # A file that is still as the branch found it rules out every proof.
        elif all(tree.get(path) != entry.before for path, entry in differing.items()):
            overwritten.append(fork)

    patches = _read_patches(git, [fork.span for fork in overwritten])
    if not patches:
        return landings
    target_tree = git.out("rev-parse", f"{target}^{{tree}}")
    with scratch_objects(common_dir) as env:
        for fork in _with_lines_present(git, overwritten, patches, tree):
            if trial_merge(git, target, fork.tip, env) == Trial(target_tree, conflicts=()):
                landings[fork.tip] = _SAME_CONTENT
    unproven = [fork for fork in overwritten if fork.tip not in landings]
    if unproven:
        landings |= _prove_by_patch(git, unproven, patches, target)
    return landings


def _find_forks(
    git: Git, tips: Sequence[str], parents: Mapping[str, Sequence[str]], target: str
) -> list[_Fork]:
    """Unrelated histories, and those that a shallow clone has cut off, have no fork."""
    forks = []
    for tip in tips:
        reached = _reachable(tip, parents)
        bases = [commit for commit in reached if commit not in parents]
        base = merge_base(git, target, tip) if len(bases) > 1 else next(iter(bases), None)
        if base:
            forks.append(_Fork(tip, base, tuple(commit for commit in reached if commit in parents), {}))
    changes = read_entries(git, [fork.span for fork in forks])
    return [fork._replace(entries=entries) for fork, entries in zip(forks, changes, strict=True)]


def _reachable(tip: str, parents: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the commit and its ancestors as far as `parents` knows them, nearest first."""
    commits, seen = [tip], {tip}
    for commit in commits:
        commits += [parent for parent in parents.get(commit, ()) if parent not in seen]
        seen.update(parents.get(commit, ()))
    return commits


def _with_lines_present(
    git: Git, forks: Sequence[_Fork], patches: Mapping[str, bytes], tree: Mapping[str, str]
) -> list[_Fork]:
    """Return the forks whose added lines are all in `tree`, and which are therefore worth a trial merge."""
    blob_ids = {path: blob_of(tree[path]) for fork in forks for path in fork.entries if path in tree}
    blobs = read_blobs(git, list(set(blob_ids.values())))
    lines = {path: set(blobs.get(blob_id, b"").split(b"\n")) for path, blob_id in blob_ids.items()}
    likely = []
    for fork in forks:
        missing = _added_and_removed(patches[fork.span])[0]
        for path in fork.entries:
            missing = missing - lines.get(path, set())
        if not missing:
            likely.append(fork)
    return likely


def _prove_by_patch(
    git: Git, forks: Sequence[_Fork], whole_patches: Mapping[str, bytes], target: str
) -> dict[str, str]:
    """A fork whose lines were edited after it landed still has its patch in the target's history."""
    commits = git.lines("rev-list", "--no-merges", f"-n{_SEARCHED_COMMITS}", target, "--")
    newest_first = []  # Those that touch only one fork's files.
    for commit, entries in zip(commits, read_entries(git, commits), strict=True):
        if entries and any(entries.keys() <= fork.entries.keys() for fork in forks):
            newest_first.append(commit)
    recent = _read_patches(git, newest_first)
    commit_with = {patch: commit for commit, patch in reversed(recent.items())}
    short_forks = [fork for fork in forks if len(fork.commits) <= _LONGEST_REBASE]
    own_patches = _read_patches(git, [commit for fork in short_forks for commit in fork.commits])
    landings = {}
    for fork in forks:
        whole = whole_patches[fork.span]
        if whole in commit_with:
            copies = [commit_with[whole]]
            proof = f"squashed into {{}} as {copies[0]:.7}, which has the same patch"
        elif all(own_patches.get(commit) in commit_with for commit in fork.commits):
            copies = [commit_with[own_patches[commit]] for commit in fork.commits]
            proof = f"rebased onto {{}}: each commit has a copy there, the last at {copies[0]:.7}"
        else:
            continue
        later = newest_first[: max(newest_first.index(copy) for copy in copies)]
        is_reverted = any(_undoes(recent[commit], whole) for commit in later if commit not in copies)
        # A copy from before the fork is what the branch does again, after someone took it back.
        if not is_reverted and not any(is_ancestor(git, copy, fork.base) for copy in copies):
            landings[fork.tip] = proof
    return landings


class _ReflogEntry(NamedTuple):
    commit: str
    tree: str
    action: str


def prove_landed(
    git: Git, common_dir: Path, tips: Mapping[str, str], default: DefaultBranch, refs: Mapping[str, str]
) -> tuple[dict[str, str], set[str]]:
    """Return the proof for each spent branch of `tips`, and the branches that ancestry does not settle."""
    proofs = {}
    undecided = set(tips)
    for label, target in _targets(git, default, refs).items():
        landings = find_landings(git, common_dir, {tips[branch] for branch in undecided}, target)
        merged = {}
        for branch in sorted(undecided):
            proof = landings.get(tips[branch])
            if proof:
                proofs[branch] = proof.format(label)
            if proof == _MERGED:
                merged[branch] = tips[branch]
            if proof in (_MERGED, _NO_CHANGE):
                undecided.remove(branch)
        for branch in _without_work(git, merged, target):
            del proofs[branch]
    return proofs, undecided


def count_merges(git: Git, default: DefaultBranch, tips: Mapping[str, str]) -> Counter[str]:
    """Return how often each branch was merged into the default branch, by its recent log or its reflog."""
    log = (*PLAIN_LOG, f"-n{_SEARCHED_COMMITS}")
    merges: Counter[str] = Counter()
    unnamed = set()  # The commits that were merged under a subject which names no branch.
    for line in git.lines(*log, "--first-parent", "--format=%P:%s", *default.refs, "--"):
        parents, _, subject = line.partition(":")
        if named := _MERGE_SUBJECT.match(subject):
            merges[named[1]] += 1
        else:
            unnamed.update(parents.split()[1:])
    if unnamed:
        own_commits = ("--first-parent", "--exclude-first-parent-only", "--not", *default.refs)
        parents_of = _read_parents(git, tips.values(), *own_commits)
        first_parents = {commit: parents[:1] for commit, parents in parents_of.items()}
        earlier_tips = unnamed.difference(tips.values())  # A branch's tip may lie below another in a stack.
        for branch, tip in tips.items():
            earlier = earlier_tips.intersection(_reachable(tip, first_parents))
            merges[branch] += (tip in unnamed) + len(earlier)
    actions = git.maybe(*log, "--walk-reflogs", "--format=%gs", HEADS + default.name, "--")
    merges |= Counter(_MERGE_ACTION.findall(actions or ""))
    return merges


def _targets(git: Git, default: DefaultBranch, refs: Mapping[str, str]) -> dict[str, str]:
    """Return the tips of the local and the remote default branch, less the one that the other contains."""
    tips = {ref.split("/", 2)[2]: refs[ref] for ref in default.refs if ref in refs}
    for name in reversed(list(tips)):
        if any(is_ancestor(git, tips[name], tips[other]) for other in tips if other != name):
            del tips[name]
    return tips


def _without_work(git: Git, merged: Mapping[str, str], target: str) -> list[str]:
    """Return those of the merged branches that are only ancestors of `target` because they never moved."""
    if not merged:
        return []
    reflogs: dict[str, list[_ReflogEntry]] = {branch: [] for branch in merged}  # Newest entry first.
    refs = as_lines(HEADS + branch for branch in merged)
    log = git.run(*PLAIN_LOG, "-g", "--stdin", "--format=%gD %H %T %gs", stdin=refs).text
    for line in filter(None, log.split("\n")):
        selector, *entry = line.split(" ", 3)
        reflogs[selector.partition("@{")[0].removeprefix(HEADS)].append(_ReflogEntry(*entry))
    worked_on = {branch: _was_worked_on(branch, reflog) for branch, reflog in reflogs.items()}
    unknown = [branch for branch in merged if worked_on[branch] is None]
    if unknown:  # Such a branch had work if a merge brought it in, so that it never was the target's own tip.
        oldest = git.maybe("merge-base", "--octopus", *(merged[branch] for branch in unknown))
        span = [target, "--not", f"{oldest}^@"] if oldest else [target]
        own_tips = set(git.lines("rev-list", "--first-parent", *span, "--"))
        worked_on |= {branch: merged[branch] not in own_tips for branch in unknown}
    return [branch for branch in merged if not worked_on[branch]]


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
