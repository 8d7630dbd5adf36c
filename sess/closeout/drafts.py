"""The files of a plan: trying its edits out in memory, showing them, and noticing what has changed."""

import hashlib
import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from sess.base.errors import SessError
from sess.base.files import inside, read_bytes
from sess.base.secrets import find_secrets, known_secrets, mask_secrets
from sess.ledger.files.edits import Edit, edited

Contents = dict[str, bytes | None]  # By path. None stands for no file.


def try_out(root: Path, edits: Iterable[Edit], earlier: Contents | None = None) -> Contents:
    """Return each edited file as it would be, starting from its `earlier` content or else from the disk."""
    written: Contents = {}
    known = dict(earlier or {})
    for edit in edits:
        current = known[edit.path] if edit.path in known else read_bytes(inside(root, edit.path))
        written[edit.path] = known[edit.path] = edited(edit, current)
    return written


def why_edits_fail(root: Path, edits: Iterable[Edit]) -> SessError | None:
    """Return why the edits cannot be applied one after another, or None if they can."""
    try:
        try_out(root, edits)
    except SessError as error:
        return error
    return None


def written_paths(edits: Sequence[Edit]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(edit.path for edit in edits))


def masked(edit: Edit) -> Edit:
    """Return the edit with its new text masked, if that text would add a secret to the file."""
    field = "append" if edit.append else "new"
    added, replaced = getattr(edit, field) or "", edit.old or ""
    values = known_secrets.union(added[secret.start : secret.end] for secret in find_secrets(added))
    if any(value in added and value not in replaced for value in values):
        return replace(edit, **{field: mask_secrets(added)})
    return edit


def edit_text(edit: Edit) -> str:
    """Return a splice or an append as the lines of a diff."""
    sides = {"-": edit.old or "", "+": edit.new or edit.append or ""}
    return "\n".join(f"{sign} {line}" for sign, text in sides.items() for line in text.splitlines())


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
