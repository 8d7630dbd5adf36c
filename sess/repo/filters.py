"""Files that git stores in another form than it checks out, as with LFS, git-crypt and `$Id$`."""

from collections.abc import Iterable

from sess.repo.git import Git, as_fields
from sess.repo.patches import BULK


def filtered_among(git: Git, paths: Iterable[str]) -> set[str]:
    names = as_fields(f"./{path}" for path in paths)
    fields = git.run("check-attr", "-z", "--stdin", "filter", "ident", stdin=names).text.split("\0")
    answers = zip(fields[::3], fields[2::3], strict=False)
    return {path.removeprefix("./") for path, value in answers if value not in ("unspecified", "unset")}


def as_checked_out(git: Git, blob: str, path: str) -> bytes | None:
    result = git.run("cat-file", "--filters", f"--path={path}", blob, env=BULK)
    return result.data if result.ok else None
