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


class Overlay:
    """The worktree as it would be after some edits. Nothing is written."""

    def __init__(self, root: Path, contents: Mapping[str, bytes | None] | None = None) -> None:
        self.root = root
        self.contents = dict(contents or {})

    def read(self, path: str) -> bytes | None:
        if path in self.contents:
            return self.contents[path]
        return read_bytes(inside(self.root, path))

    def try_out(self, edits: Iterable[Edit]) -> dict[str, bytes | None]:
        """Apply all the edits, or none. Return the new content of each file."""
        written: dict[str, bytes | None] = {}
        for edit in edits:
            current = written[edit.path] if edit.path in written else self.read(edit.path)
            written[edit.path] = edited(edit, current)
        self.contents.update(written)
        return written


def why_edits_fail(root: Path, edits: Iterable[Edit]) -> SessError | None:
    """Return why the edits cannot be applied one after another, or None if they can."""
    try:
        Overlay(root).try_out(edits)
    except SessError as error:
        return error
    return None


def written_paths(edits: Sequence[Edit]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(edit.path for edit in edits))


def masked(edit: Edit) -> Edit:
    """Return the edit with its new text masked, if that text would add a secret to the file."""
    if edit.append:
        return replace(edit, append=mask_secrets(edit.append))
    old, new = edit.old or "", edit.new or ""
    values = {new[secret.start : secret.end] for secret in find_secrets(new)} | known_secrets
    if all(value in old for value in values if value in new):
        return edit
    return replace(edit, new=mask_secrets(new))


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
