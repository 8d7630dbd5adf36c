"""Reading trees, blobs and what commits change, for many of them in one call."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sess.repo.git import Git, as_fields, as_lines

# Otherwise a partial clone downloads each blob that it lacks.
BULK = {"GIT_NO_LAZY_FETCH": "1"}
DIFF_TREE = ("diff-tree", "--stdin", "--always", "-r", "--root", "--no-renames")


class Entry(NamedTuple):
    """A path's mode and blob before and after a change. None where the path is absent."""

    before: str | None
    after: str | None


def _state(mode: str, blob: str) -> str | None:
    return f"{mode} {blob}" if blob.strip("0") else None


def read_entries(git: Git, changes: Sequence[str]) -> list[dict[str, Entry]]:
    """Return the paths of each change, which is a commit, or `TIP BASE` for all that lies between two."""
    if not changes:
        return []
    found: list[dict[str, Entry]] = []
    fields = iter(git.out(*DIFF_TREE, "-z", "--no-abbrev", stdin=as_lines(changes), env=BULK).split("\0"))
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, old, new, _ = field[1:].split(" ")
            found[-1][next(fields)] = Entry(_state(old_mode, old), _state(new_mode, new))
        elif field:
            found.append({})
    return found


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


def filtered_among(git: Git, paths: Iterable[str]) -> set[str]:
    """Return the paths that have a clean and smudge filter, or an `$Id$` that git expands."""
    names = as_fields(f"./{path}" for path in paths)
    fields = git.run("check-attr", "-z", "--stdin", "filter", "ident", stdin=names).text.split("\0")
    answers = zip(fields[::3], fields[2::3], strict=False)
    return {path.removeprefix("./") for path, value in answers if value not in ("unspecified", "unset")}


def converted_among(git: Git, paths: Iterable[str]) -> set[str]:
    """Return the files whose bytes on disk git would change in a commit."""
    names = [path for path in paths if "\n" not in path]
    listing = as_lines(f"./{path}" for path in names)
    stored = git.run("hash-object", "--stdin-paths", stdin=listing).text.split("\n")
    raw = git.run("hash-object", "--no-filters", "--stdin-paths", stdin=listing).text.split("\n")
    return {path for path, blob, raw_blob in zip(names, stored, raw, strict=False) if blob != raw_blob}


def as_checked_out(git: Git, blob: str, path: str) -> bytes | None:
    """Return a blob as a checkout would write it to `path`, or None if its filter fails."""
    result = git.run("cat-file", "--filters", f"--path={path}", blob, env=BULK)
    return result.data if result.ok else None
