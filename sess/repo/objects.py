"""Reading trees, blobs and what commits change, for many of them in one call."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sess.repo.git import Git, as_fields, as_lines, unless_zero

BULK = {"GIT_NO_LAZY_FETCH": "1"}  # Otherwise a partial clone downloads each blob that it lacks.
DIFF_TREE = ("diff-tree", "--stdin", "--always", "-r", "--root", "--no-renames")
RAW = ("--raw", "--no-abbrev", "--no-renames")


class Entry(NamedTuple):
    """A path's mode and blob before and after a change. None where the path is absent."""

    before: str | None
    after: str | None


def _entry(mode: str, blob: str) -> str | None:
    return unless_zero(blob) and f"{mode} {blob}"


def blob_of(entry: str) -> str:
    """Return the blob of a `mode blob` entry of a tree or the index."""
    return entry.partition(" ")[2]


def parse_raw(output: str) -> list[tuple[str, dict[str, Entry]]]:
    """Return the heading and the paths of each diff in git's `--raw -z` format."""
    diffs: list[tuple[str, dict[str, Entry]]] = []
    fields = iter(output.split("\0"))
    for field in fields:
        if field.startswith((":", "\n:")):
            old_mode, new_mode, old, new, _ = field.lstrip("\n:").split(" ")
            _, entries = diffs[-1]
            entries[next(fields)] = Entry(_entry(old_mode, old), _entry(new_mode, new))
        elif field:
            diffs.append((field, {}))
    return diffs


def read_entries(git: Git, changes: Sequence[str]) -> list[dict[str, Entry]]:
    """Return the paths of each change, which is a commit, or `TIP BASE` for all that lies between two."""
    output = git.out(*DIFF_TREE, *RAW, "-z", stdin=as_lines(changes), env=BULK) if changes else ""
    return [entries for _, entries in parse_raw(output)]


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
        header = re.fullmatch(rb"\w+ (?P<kind>\w+) (?P<size>\d+)\n", stream.readline())
        if header:
            content = stream.read(int(header["size"]) + 1).removesuffix(b"\n")
            if header["kind"] == b"blob":
                blobs[name] = content
    return blobs


def filtered_among(git: Git, paths: Iterable[str]) -> set[str]:
    """Return the paths that have a clean and smudge filter, or an `$Id$` that git expands."""
    names = as_fields(f"./{path}" for path in paths)
    fields = git.run("check-attr", "-z", "--stdin", "filter", "ident", stdin=names).text.split("\0")
    answers = zip(fields[::3], fields[2::3], strict=False)
    return {path.removeprefix("./") for path, value in answers if value not in ("unspecified", "unset")}


def read_versions(git: Git, paths: Mapping[str, str], env: Mapping[str, str] = BULK) -> dict[str, bytes]:
    """Return blobs as they are stored, or as they are checked out where a filter such as git-crypt applies.

    `paths` has each blob's path by its name.
    """
    blobs = read_blobs(git, list(paths), env)
    if not blobs:
        return {}
    filtered = filtered_among(git, paths.values())
    for name in blobs:
        if paths[name] in filtered:
            result = git.run("cat-file", "--filters", f"--path={paths[name]}", name, env=env)
            if result.ok:
                blobs[name] = result.data
    return blobs


def is_converted(git: Git, path: str) -> bool:
    """Return whether git would change the file's bytes in a commit, as with `core.autocrlf`."""
    return git.maybe("hash-object", "--", path) != git.maybe("hash-object", "--no-filters", "--", path)
