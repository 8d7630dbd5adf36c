"""What commits change, read for many of them in one call."""

import io
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sess.repo.git import PLAIN_LOG, Git, as_lines, literal

# Otherwise a partial clone downloads each blob that it lacks.
BULK = {"GIT_NO_LAZY_FETCH": "1"}
_DIFF = ("diff-tree", "--stdin", "--always", "-r", "--root", "--no-renames")
_COMMIT_LINE = re.compile(rb"^[0-9a-f]{40,64}\n", re.MULTILINE)


class Entry(NamedTuple):
    """A path's mode and blob before and after a change. None where the path is absent."""

    before: str | None
    after: str | None


class Patch(NamedTuple):
    """A change without its line numbers. Unlike `git patch-id`, it minds whitespace."""

    text: bytes
    added: tuple[bytes, ...]
    removed: tuple[bytes, ...]

    def undoes(self, other: "Patch") -> bool:
        """Return whether it takes back some of `other`, and does nothing else."""
        return (
            bool(self.added or self.removed)
            and set(self.added) <= set(other.removed)
            and set(self.removed) <= set(other.added)
        )


def _state(mode: str, blob: str) -> str | None:
    return f"{mode} {blob}" if blob.strip("0") else None


def read_entries(git: Git, changes: Sequence[str]) -> list[dict[str, Entry]]:
    """Return the paths of each change, which is a commit, or `TIP BASE` for all that lies between two."""
    if not changes:
        return []
    found: list[dict[str, Entry]] = []
    fields = iter(git.out(*_DIFF, "-z", "--no-abbrev", stdin=as_lines(changes), env=BULK).split("\0"))
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, old, new, _ = field[1:].split(" ")
            found[-1][next(fields)] = Entry(_state(old_mode, old), _state(new_mode, new))
        elif field:
            found.append({})
    return found


def _patch(diff: bytes) -> Patch:
    kept, added, removed = [], [], []
    in_hunk, blobs = False, b""
    for line in diff.split(b"\n"):
        if line.startswith((b"diff --git ", b"@@")):
            in_hunk = line.startswith(b"@@")
            kept.append(b"@@" if in_hunk else line)
        elif line.startswith(b"index "):
            blobs = line
        else:
            kept.append(blobs if line.startswith(b"Binary files ") else line)
            if in_hunk and line.startswith(b"+"):
                added.append(line[1:])
            elif in_hunk and line.startswith(b"-"):
                removed.append(line[1:])
    return Patch(b"\n".join(kept), tuple(added), tuple(removed))


def read_patches(git: Git, changes: Sequence[str]) -> dict[str, Patch]:
    """Return the patch of each change, or nothing if git cannot produce them all."""
    options = ("-p", "--full-index", "--no-ext-diff", "--no-textconv")
    result = git.run(*_DIFF, *options, stdin=as_lines(changes), env=BULK)
    diffs = _COMMIT_LINE.split(result.data)[1:]
    return dict(zip(changes, map(_patch, diffs), strict=True)) if result.ok else {}


def read_tree(git: Git, commit: str) -> dict[str, str]:
    """Return each path's mode and blob, spelled as in an `Entry`."""
    tree = {}
    for entry in git.fields("ls-tree", "-r", "-z", "--full-tree", commit):
        mode, _, rest = entry.split(" ", 2)
        blob, _, path = rest.partition("\t")
        tree[path] = f"{mode} {blob}"
    return tree


def read_blobs(git: Git, names: Sequence[str], env: Mapping[str, str] = BULK) -> dict[str, bytes]:
    """Return the content of those of the named blobs that git has. A name may be `REVISION:PATH`."""
    names = [name for name in names if "\n" not in name]  # `cat-file` reads one name from each line.
    if not names:
        return {}
    stream = io.BytesIO(git.run("cat-file", "--batch", stdin=as_lines(names), env=env).data)
    blobs = {}
    for name in names:
        header = stream.readline().split()
        if len(header) == 3 and header[2].isdigit():
            content = stream.read(int(header[2]) + 1)[:-1]
            if header[1] == b"blob":
                blobs[name] = content
    return blobs


def adding_commit(git: Git, path: str) -> str | None:
    """Return the short id of the newest commit that created `path`."""
    options = ("-1", "--format=%h", "--diff-filter=A", "--no-renames")
    return git.maybe(*PLAIN_LOG, *options, "--", literal(path)) or None
