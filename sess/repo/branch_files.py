"""Files as the branches hold them, and their history. Each answer takes a fixed number of git calls."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sess.repo.branches import HEADS, REMOTES
from sess.repo.git import Git, as_lines, literal
from sess.repo.history import BRANCHES, LOG, cached_walk
from sess.repo.objects import read_blobs

_RAW = ("--raw", "-r", "-z", "--no-abbrev", "--no-renames")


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


class Revision(NamedTuple):
    """A commit, with the versions of files that it took away and brought in. An edit does both."""

    commit: str
    author: str
    time: int
    removed: list[Blob]
    added: list[Blob]


def branch_tips(git: Git) -> list[Tip]:
    layout = "--format=%(refname) %(objectname) %(tree) %(symref)"
    tips = []
    for line in git.lines("for-each-ref", layout, HEADS, REMOTES):
        ref, commit, tree, target = line.split(" ")
        tip = Tip(ref, commit, tree)
        if tree and tip.branch and not target:
            tips.append(tip)
    return tips


def _raw_diffs(output: str) -> Iterator[tuple[str, list[Blob], list[Blob]]]:
    """Yield the heading of each diff in git's raw format, and its old and new files. Links are left out."""
    heading = ""
    old: list[Blob] = []
    new: list[Blob] = []
    fields = iter(output.split("\0"))
    for field in fields:
        # A heading ends with a line break. One that `diff-tree` prints has no NUL after it.
        *headings, entry = field.split("\n")
        if not entry.startswith(":"):
            headings, entry = [*headings, entry], ""
        for following in headings:
            if following:
                yield heading, old, new
                heading, old, new = following, [], []
        if entry:
            old_mode, new_mode, old_id, new_id, _ = entry[1:].split(" ")
            path = next(fields)
            if old_mode.startswith("100"):
                old.append(Blob(path, old_id))
            if new_mode.startswith("100"):
                new.append(Blob(path, new_id))
    yield heading, old, new


def files_at_tips(git: Git, tips: Sequence[Tip], paths: Sequence[str]) -> dict[Tip, list[Blob]]:
    """Return the files that each tip has at or under `paths`."""
    # A diff from the empty tree lists a tree, and `diff-tree` is the one command that takes many trees.
    empty = git.out("hash-object", "-t", "tree", "--stdin", stdin=b"")
    pairs = as_lines({f"{empty} {tip.tree}" for tip in tips})
    output = git.out("diff-tree", "--stdin", *_RAW, "--", *map(literal, paths), stdin=pairs)
    by_pair = {heading: files for heading, _, files in _raw_diffs(output)}
    return {tip: by_pair.get(f"{empty} {tip.tree}", []) for tip in tips}


def revisions_of(git: Git, paths: Sequence[str]) -> list[Revision]:
    """Return the commits on any branch that changed something at or under `paths`, oldest first."""

    def walk(span: Sequence[str]) -> list[Revision]:
        # A rebase keeps the author's date, so it does not make an old commit the newest.
        options = ("--full-history", "--no-merges", "--author-date-order", "--format=%H %at %aN")
        output = git.out(*LOG, *options, *_RAW, *span, "--", *map(literal, paths))
        revisions = []
        for heading, removed, added in _raw_diffs(output):
            if heading:
                commit, time, author = heading.split(" ", 2)
                revisions.append(Revision(commit, author, int(time or 0), removed, added))
        return revisions

    return cached_walk(git, repr(("revisions", paths)), BRANCHES, walk)[::-1]


def blob_contents(git: Git, ids: Iterable[str], limit: int) -> dict[str, bytes]:
    """Return the content of each blob that has at most `limit` bytes."""
    small = []
    for line in git.lines("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=as_lines(ids)):
        blob_id, _, size = line.partition(" ")
        if size.isdigit() and int(size) <= limit:
            small.append(blob_id)
    return read_blobs(git, small)
