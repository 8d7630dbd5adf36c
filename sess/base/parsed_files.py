"""Reading many Markdown files, without decoding and parsing again those that have not changed."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from sess.base.cache import recall, remember
from sess.base.files import decode, read_bytes
from sess.base.secrets import Secret, find_secrets

T = TypeVar("T")


class ParsedFile(NamedTuple, Generic[T]):
    content: T
    secrets: list[Secret]
    checksum: bytes  # Of the bytes that `content` came from.


class ParsedFiles(Generic[T]):
    """A worktree's files of one kind, in one entry of the cache. A file with a secret is never cached."""

    def __init__(self, section: str, root: Path) -> None:
        self._section, self._key = section, str(root)
        self._files: dict[str, ParsedFile[T]] = recall(section, self._key, dict) or {}
        self._has_changed = False

    def read(self, path: Path, parse: Callable[[str], T]) -> ParsedFile[T] | None:
        """Return what `parse` makes of a file's text, or None if there is no file."""
        data = read_bytes(path)
        if data is None:
            return None
        checksum = hashlib.sha256(data).digest()
        cached = self._files.get(str(path))
        if cached and cached.checksum == checksum:
            return cached
        text = decode(data, path).text
        file = ParsedFile(parse(text), find_secrets(text), checksum)
        if not file.secrets:
            self._files[str(path)] = file
            self._has_changed = True
        return file

    def save(self) -> None:
        if self._has_changed:
            existing = {path: file for path, file in self._files.items() if os.path.exists(path)}
            remember(self._section, self._key, existing)
