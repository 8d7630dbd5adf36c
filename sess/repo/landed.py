"""Proving from history that a commit's work is on the main line.

Each step reads all branches in one call, and passes on only those that it could not settle.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from sess.base.cache import recall, remember
from sess.base.progress import report_progress
from sess.repo.branches import is_ancestor
from sess.repo.git import Git, as_lines
from sess.repo.merge import scratch_objects, trial_merge
from sess.repo.patches import BULK, Entry, Patch, read_blobs, read_entries, read_patches, read_tree

SEARCHED_COMMITS = 2000


class Landing(NamedTuple):
    # `empty`: its commits cancel out. `unproven`: it may or may not have landed.
    how: Literal["ancestry", "content", "squash", "rebase", "empty", "unproven"]
    commit: str | None = None  # The main line's commit that carries it.


class _Fork(NamedTuple):
    tip: str
    base: str
    commits: tuple[str, ...]  # Its own.
    entries: Mapping[str, Entry]

    @property
    def span(self) -> str:
        return f"{self.tip} {self.base}"


def find_landings(git: Git, common_dir: Path, tips: Collection[str], main: str) -> dict[str, Landing]:
    """How each of the commits `tips` stands to the commit `main`."""
    key = f"{common_dir} {main} {(common_dir / 'shallow').exists()}"
    known = recall("landings", key, dict) or {}
    if fresh := sorted(set(tips) - known.keys()):
        report_progress("Checking which branches have landed")
        known.update(dict.fromkeys(fresh, Landing("unproven")), **dict(_prove(git, common_dir, fresh, main)))
        remember("landings", key, known)
    return {tip: known[tip] for tip in tips}


def joined_by_merge(git: Git, tips: Collection[str], main: str) -> set[str]:
    """Of these ancestors of `main`, the ones that were never the main line's own tip."""
    known = recall("merged-in", main, dict) or {}
    if fresh := set(tips) - known.keys():
        oldest = git.maybe("merge-base", "--octopus", *fresh)
        span = (main, "--not", f"{oldest}^@") if oldest else (main,)
        spine = set(git.out("rev-list", "--first-parent", *span, "--", env=BULK).split())
        known.update({tip: tip not in spine for tip in fresh})
        remember("merged-in", main, known)
    return {tip for tip in tips if known[tip]}


def _prove(git: Git, common_dir: Path, tips: Sequence[str], main: str) -> Iterator[tuple[str, Landing]]:
    listing = git.out("rev-list", "--parents", "--stdin", stdin=as_lines([*tips, f"^{main}"]))
    parents = {commit: rest for commit, *rest in map(str.split, listing.splitlines())}
    yield from ((tip, Landing("ancestry")) for tip in tips if tip not in parents)
    forks = _forks(git, [tip for tip in tips if tip in parents], parents, main)
    tree = read_tree(git, main) if forks else {}
    overwritten = []
    for fork in forks:
        differing = {path: entry for path, entry in fork.entries.items() if tree.get(path) != entry.after}
        if not differing:
            yield fork.tip, Landing("content" if fork.entries else "empty")
        # A file that is still as the branch found it rules out every proof.
        elif all(tree.get(path) != entry.before for path, entry in differing.items()):
            overwritten.append(fork)
    if overwritten and (patches := read_patches(git, [fork.span for fork in overwritten])):
        likely = _with_lines_present(git, overwritten, patches, tree)
        contained = _contained(git, common_dir, likely, main)
        yield from ((tip, Landing("content")) for tip in contained)
        yield from _by_patch(git, [fork for fork in overwritten if fork.tip not in contained], patches, main)


def _forks(git: Git, tips: Sequence[str], parents: Mapping[str, Sequence[str]], main: str) -> list[_Fork]:
    """Unrelated histories, and those that a shallow clone has cut off, have no fork."""
    forks = []
    for tip in tips:
        reached, queue = {tip}, [tip]
        for commit in queue:
            queue += (unseen := [each for each in parents.get(commit, ()) if each not in reached])
            reached.update(unseen)
        bases = [commit for commit in queue if commit not in parents]
        base = git.maybe("merge-base", main, tip) if len(bases) > 1 else "".join(bases)
        if base:
            forks.append(_Fork(tip, base, tuple(commit for commit in queue if commit in parents), {}))
    changes = read_entries(git, [fork.span for fork in forks]) if forks else []
    return [fork._replace(entries=entries) for fork, entries in zip(forks, changes, strict=True)]


def _with_lines_present(
    git: Git, forks: Sequence[_Fork], patches: Mapping[str, Patch], tree: Mapping[str, str]
) -> list[_Fork]:
    """Those whose added lines are all on the main line, and so are worth a trial merge."""
    blob_of = {path: tree[path].split()[1] for fork in forks for path in fork.entries if path in tree}
    blobs = read_blobs(git, list(set(blob_of.values())))
    lines = {path: set(blobs.get(blob, b"").split(b"\n")) for path, blob in blob_of.items()}
    return [
        fork
        for fork in forks
        if not set(patches[fork.span].added).difference(*(lines.get(path, ()) for path in fork.entries))
    ]


def _contained(git: Git, common_dir: Path, forks: Sequence[_Fork], main: str) -> set[str]:
    if not forks:
        return set()
    tree = git.out("rev-parse", f"{main}^{{tree}}")
    with scratch_objects(common_dir) as env:
        return {fork.tip for fork in forks if trial_merge(git, main, fork.tip, env) == (tree, ())}


def _recent_patches(git: Git, forks: Sequence[_Fork], main: str) -> dict[str, Patch]:
    """The main line's newest commits that touch only files of one of the forks, newest first."""
    recent = git.out("rev-list", "--no-merges", f"-n{SEARCHED_COMMITS}", main, "--").split()
    return read_patches(
        git,
        [
            commit
            for commit, entries in zip(recent, read_entries(git, recent), strict=True)
            if entries and any(entries.keys() <= fork.entries.keys() for fork in forks)
        ],
    )


def _by_patch(
    git: Git, forks: Sequence[_Fork], whole: Mapping[str, Patch], main: str
) -> Iterator[tuple[str, Landing]]:
    """For work whose lines the main line has edited since it landed."""
    if not forks:
        return
    recent = _recent_patches(git, forks, main)
    order = list(recent)
    newest = {patch.text: commit for commit, patch in reversed(recent.items())}
    own = read_patches(git, [each for fork in forks if len(fork.commits) < 100 for each in fork.commits])
    for fork in forks:
        squash = newest.get(whole[fork.span].text, "")
        copies = (
            [squash]
            if squash
            else [(each in own and newest.get(own[each].text)) or "" for each in fork.commits]
        )
        if not all(copies):
            continue
        later = order[: max(map(order.index, copies))]
        reverted = any(recent[each].undoes(whole[fork.span]) for each in later if each not in copies)
        # A copy from before the fork is what the branch does again, after someone took it back.
        if not reverted and not any(is_ancestor(git, copy, fork.base) for copy in copies):
            yield fork.tip, Landing("squash" if squash else "rebase", copies[0])
