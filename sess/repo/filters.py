"""Files that git stores in another form than it checks out, as with LFS, git-crypt and `core.autocrlf`."""

from collections.abc import Iterable

from sess.repo.git import Git, as_fields, as_lines
from sess.repo.patches import BULK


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
