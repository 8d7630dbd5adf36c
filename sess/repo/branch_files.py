"""Files as the branches hold them, and their history. Each answer takes a fixed number of git calls."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sess.repo.branches import HEADS, REMOTES
from sess.repo.git import Git, as_lines, literal
from sess.repo.history import BRANCHES, Commit, cached_walk, read_commits
from sess.repo.objects import DIFF_TREE, RAW, Entry, blob_of, parse_raw, read_blobs


class Tip(NamedTuple):
    """The newest commit of a local or a fetched branch."""

    ref: str  # The full name.
    commit: str
    tree: str

    @property
    def is_local(self) -> bool:
        return self.ref.startswith(HEADS)

    @property
    def short_ref(self) -> str:
        return self.ref.split("/", 2)[2]

    @property
    def branch(self) -> str:
        """Return the name without its remote."""
        return self.short_ref if self.is_local else self.short_ref.partition("/")[2]


class Blob(NamedTuple):
    """One version of a regular file."""

    path: str
    id: str


def branch_tips(git: Git) -> list[Tip]:
    layout = "--format=%(refname) %(objectname) %(tree) %(symref)"
    tips = []
    for line in git.lines("for-each-ref", layout, HEADS, REMOTES):
        ref, commit, tree, target = line.split(" ")
        tip = Tip(ref, commit, tree)
        if tree and tip.branch and not target:
            tips.append(tip)
    return tips


def versions_in(files: Mapping[str, Entry]) -> tuple[list[Blob], list[Blob]]:
    """Return the old and the new versions of the files. Links are left out."""
    old: list[Blob] = []
    new: list[Blob] = []
    for path, entry in files.items():
        for blobs, state in ((old, entry.before), (new, entry.after)):
            if state and state.startswith("100"):
                blobs.append(Blob(path, blob_of(state)))
    return old, new


def files_at_tips(git: Git, tips: Sequence[Tip], paths: Sequence[str]) -> dict[Tip, list[Blob]]:
    """Return the files that each tip has at or under `paths`."""
    # A diff from the empty tree lists a tree, and `diff-tree` is the one command that takes many trees.
    empty = git.out("hash-object", "-t", "tree", "--stdin", stdin=b"")
    pairs = as_lines({f"{empty} {tip.tree}" for tip in tips})
    output = git.out(*DIFF_TREE, *RAW, "-z", "--", *map(literal, paths), stdin=pairs)
    files = dict(parse_raw(re.sub(rf"{empty} (\w+)\n", "\\1\0", output)))  # Such a heading ends in no NUL.
    return {tip: versions_in(files.get(tip.tree, {}))[1] for tip in tips}


def revisions_of(git: Git, paths: Sequence[str]) -> list[Commit]:
    """Return the commits on any branch that changed something at or under `paths`, oldest first."""

    def walk(span: Sequence[str]) -> list[Commit]:
        # A rebase keeps the author's date, so it does not make an old commit the newest.
        options = ("--full-history", "--no-merges", "--author-date-order", *RAW)
        return read_commits(git, *options, *span, pathspecs=map(literal, paths))

    return cached_walk(git, repr(("revisions", paths)), BRANCHES, walk)[::-1]


def blob_contents(git: Git, ids: Iterable[str], limit: int) -> dict[str, bytes]:
    """Return the content of each blob that has at most `limit` bytes."""
    small = []
    for line in git.lines("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=as_lines(ids)):
        blob_id, _, size = line.partition(" ")
        if size.isdigit() and int(size) <= limit:
            small.append(blob_id)
    return read_blobs(git, small)
