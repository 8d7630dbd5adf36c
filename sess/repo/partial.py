"""The blobs and index entries for a file of which only some hunks are committed."""

import os
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import unified_diff
from itertools import dropwhile

from sess.base.errors import SessError
from sess.base.files import size_label
from sess.repo.checkout import Dirty
from sess.repo.git import Git
from sess.repo.hunks import Hunk, apart_from, apply_hunks, diff, holds_changes, rebase_hunks, split_lines
from sess.repo.objects import blob_of, filtered_among, read_versions

_LARGEST_FILE = 1024 * 1024


@dataclass(frozen=True)
class Part:
    """The hunks of one file that go into a commit."""

    path: str
    base: str  # The blob that they apply to.
    hunks: tuple[Hunk, ...]


def read_version(git: Git, path: str, blob: str) -> bytes:
    """Return one blob as `read_versions` does. A partial clone fetches it if need be."""
    versions = read_versions(git, {blob: path}, env={})
    if blob not in versions:
        raise SessError(f"git cannot read {path} as it was ({blob[:7]}).", "Run `git fsck`.")
    return versions[blob]


def write_version(git: Git, path: str, data: bytes) -> str:
    """Store content of the kind that `read_version` returns, and return its blob."""
    conversion = f"--path={path}" if filtered_among(git, [path]) else "--no-filters"
    return git.out("hash-object", "-w", "--stdin", conversion, stdin=data)


def _patched(data: bytes, hunks: Sequence[Hunk]) -> bytes:
    """Apply hunks, keeping the BOM and each line's end. A new line ends as most of the file's lines do."""
    *ended, last = data.removeprefix(BOM_UTF8).decode(errors="surrogateescape").split("\n")
    lines = [*(f"{line}\n" for line in ended), last]
    if data.count(b"\r\n") * 2 > data.count(b"\n"):
        hunks = [
            hunk._replace(lines=tuple(line.replace("\n", "\r\n") for line in hunk.lines)) for hunk in hunks
        ]
    result = "".join(apply_hunks(lines, hunks)).encode(errors="surrogateescape")
    return BOM_UTF8 + result if data.startswith(BOM_UTF8) else result


def content_of(git: Git, part: Part, head_blob: str | None) -> bytes | None:
    """Return HEAD's version with the hunks applied, or None if a commit has changed their place since."""
    if head_blob is None:
        return None
    head = read_version(git, part.path, head_blob)
    hunks = list(part.hunks)
    if head_blob != part.base:
        hunks = rebase_hunks(hunks, split_lines(read_version(git, part.path, part.base)), split_lines(head))
    return _patched(head, hunks) if len(hunks) == len(part.hunks) else None


def staged_after_commit(git: Git, path: str, entry: str, parent_entry: str, committed_entry: str) -> str:
    """Return the index entry that leaves staged just what was staged beside the committed hunks.

    Each entry is a mode and a blob. A staged hunk at the place of a committed one is an earlier state of it.
    """
    mode, staged_blob = entry.split()
    parent_blob, committed_blob = blob_of(parent_entry), blob_of(committed_entry)
    if staged_blob in (parent_blob, committed_blob):
        return f"{mode} {committed_blob}"
    staged, parent, committed = (
        read_version(git, path, blob) for blob in (staged_blob, parent_blob, committed_blob)
    )
    if holds_changes(staged, parent, committed):
        return entry
    base = split_lines(parent)
    own = diff(base, split_lines(committed))
    merged = apply_hunks(base, [*own, *apart_from(diff(base, split_lines(staged)), own)])
    return f"{mode} {write_version(git, path, _patched(staged, diff(split_lines(staged), merged)))}"


def diff_lines(git: Git, file: Dirty, part: Part | None = None) -> list[str]:
    """Return the hunks between HEAD and the file, or only those of `part`."""
    place = git.root / file.path
    if os.path.lexists(place) and place.lstat().st_size > _LARGEST_FILE:
        return [f"It is larger than {size_label(_LARGEST_FILE)}, so its diff is not shown."]
    if part:
        old, new = read_version(git, part.path, part.base), content_of(git, part, part.base) or b""
        lines = [line.removesuffix("\n") for line in unified_diff(split_lines(old), split_lines(new))]
    else:
        if file.head_blob:
            sides = ["--find-renames", "HEAD", "--", file.path_in_head, file.path]
        else:
            sides = ["--no-index", "--", os.devnull, f"./{file.path}"]
        output = git.run("--literal-pathspecs", "diff", "--no-color", "--no-ext-diff", *sides).text
        lines = output.replace("\r\n", "\n").split("\n")
    hunks = list(dropwhile(lambda line: not line.startswith("@@"), lines))
    return hunks or lines[1:]  # Without hunks, git's header tells of a binary file, a mode or a rename.
