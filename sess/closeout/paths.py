"""Matching the paths of a plan, and noticing that their files have changed."""

import hashlib
import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path


def covers(names: Sequence[str], path: str) -> bool:
    """Return whether `path` is one of these files, or lies in one of these folders."""
    return any(name in (".", path) or path.startswith(f"{name.rstrip('/')}/") for name in names)


def content_id(path: Path) -> str | None:
    """Return a text that changes with anything that git records of the file, or None for no file."""
    try:
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return f"link to {os.readlink(path)}"
        if not stat.S_ISREG(mode):
            return "no regular file"
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        return "unreadable"
    return f"{digest}x" if mode & stat.S_IXUSR else digest


def changed_files(root: Path, content_ids: Mapping[str, str | None], paths: Iterable[str]) -> list[str]:
    """Return those of `paths` whose content is no longer the one in `content_ids`."""
    return [path for path in sorted(paths) if content_id(root / path) != content_ids.get(path)]
