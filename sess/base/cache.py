"""Results that can always be computed again. Any trouble with the cache is a miss."""

import hashlib
import os
import pickle
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from sess.base.errors import SessError
from sess.base.files import decode, decode_as, inside, read_bytes, write_atomic
from sess.base.paths import state_folder
from sess.base.state import Store, file_key

T = TypeVar("T")
_ENTRIES_PER_SECTION = 500
_ENCODINGS_PER_WORKTREE = 20_000


@cache
def code_stamp() -> bytes:
    """Return a stamp that changes with the installed code, so that no release reads another's cache."""
    package = Path(__file__).parent.parent
    stamps = []
    # In a checkout, some of the package's folders are links.
    for folder, subfolders, names in os.walk(package, followlinks=True):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        for name in sorted(names):
            if name.endswith(".py"):
                stamps.append(os.stat(f"{folder}/{name}").st_mtime_ns)
    return zlib.crc32(repr((str(package), stamps)).encode()).to_bytes(4)


def _path(section: str, key: str) -> Path:
    # Never the fallback folder in a worktree: loading a pickle from a repository would run what it holds.
    return Path(state_folder(), "cache", section, file_key(key))


def recall(section: str, key: str, kind: type[T], max_age: float | None = None) -> T | None:
    """Return the value that `remember` cached under this key, at most `max_age` seconds ago, or None."""
    with suppress(Exception), open(_path(section, key), "rb", buffering=0) as file:
        details = os.fstat(file.fileno())
        if details.st_uid != os.getuid() or file.read(4) != code_stamp():
            return None
        if max_age is not None and abs(time.time() - details.st_mtime) >= max_age:
            return None
        checksum, body = file.read(4), file.read()
        if checksum != zlib.crc32(body).to_bytes(4):
            return None
        value = pickle.loads(body)
        if isinstance(value, kind):
            return value
    return None


def remember(section: str, key: str, value: object) -> None:
    """Cache `value`. Each section is a folder, which drops its oldest entries when it is full."""
    path = _path(section, key)
    with suppress(OSError, SessError):
        Store().writable()
        is_new = not path.exists()
        body = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        write_atomic(path, code_stamp() + zlib.crc32(body).to_bytes(4) + body, mode=0o600, durable=False)
        if is_new and len(os.listdir(path.parent)) > _ENTRIES_PER_SECTION:
            for entry in sorted(path.parent.iterdir(), key=os.path.getmtime)[: _ENTRIES_PER_SECTION // 5]:
                entry.unlink()


class TextReader:
    """Reads a worktree's Markdown. Detecting an encoding is slow, so the result is cached by content."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._encodings: dict[bytes, str] = recall("encodings", str(root), dict) or {}
        self._recalled = len(self._encodings)

    def _decode(self, data: bytes, name: object) -> str:
        digest = hashlib.sha256(data).digest()
        if digest in self._encodings:
            return decode_as(self._encodings[digest], data, name).text
        file = decode(data, name)
        self._encodings[digest] = file.encoding
        return file.text

    def read(self, path: str) -> str | None:
        """Return a file's text, or None if there is no file. A link may not lead out of the worktree."""
        file = os.path.join(self._root, path)  # Building a `Path` costs as much as reading a card.
        if os.path.islink(file) and not os.path.isabs(path):
            inside(self._root, path)
        data = read_bytes(file)
        return None if data is None else self._decode(data, file)

    def decode_all(self, contents: Mapping[T, bytes]) -> dict[T, str]:
        """Return the text of each of these contents that is text."""
        texts = {}
        for key, data in contents.items():
            with suppress(SessError):
                texts[key] = self._decode(data, key)
        return texts

    def save(self) -> None:
        if len(self._encodings) > self._recalled:
            newest = list(self._encodings.items())[-_ENCODINGS_PER_WORKTREE:]
            remember("encodings", str(self._root), dict(newest))
