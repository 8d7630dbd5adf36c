"""Telling a fix by hand of what a hook refused from other work in the same file."""

from collections.abc import Iterable, Mapping

from sess.repo.git import Git
from sess.repo.history import file_versions
from sess.repo.hunks import Lines, diff, split_lines
from sess.repo.objects import read_blobs

_LARGEST_FILE = 1024 * 1024


def _content(git: Git, path: str) -> bytes | None:
    file = git.root / path
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _LARGEST_FILE or "\n" in path:
        return None
    return file.read_bytes()


def _lines(data: bytes) -> Lines:
    return split_lines(data.decode(errors="surrogateescape"))


def keep_refused(git: Git, paths: Iterable[str]) -> dict[str, str]:
    """Store the files as a failed commit left them, and return the blob of each."""
    kept = [path for path in paths if _content(git, path) is not None]
    listing = "".join(f"{path}\n" for path in kept).encode(errors="surrogateescape")
    blobs = git.out("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listing).split()
    return dict(zip(kept, blobs, strict=False))


def _only_rewrites_new_lines(head: Lines, refused: Lines, now: Lines) -> bool:
    written = diff(head, refused)
    for change in diff(refused, now):
        is_inside = any(hunk.new_start <= change.start < change.end <= hunk.new_end for hunk in written)
        if not is_inside:
            return False
    return True


def fixed_files(git: Git, refused: Mapping[str, str]) -> set[str]:
    """Return the files in which nothing has changed but lines that the refused commit would have added."""
    blobs = read_blobs(git, list(refused.values()))
    heads = file_versions(git, [("HEAD", path) for path in refused])
    fixed = set()
    for path, blob in refused.items():
        now = _content(git, path)
        if now is None or blob not in blobs:
            continue
        if _only_rewrites_new_lines(_lines(heads.get(("HEAD", path), b"")), _lines(blobs[blob]), _lines(now)):
            fixed.add(path)
    return fixed
