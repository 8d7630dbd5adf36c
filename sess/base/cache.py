"""Results that can always be computed again. Any trouble with the cache is a miss."""

import os
import pickle
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from sess.base.errors import SessError
from sess.base.files import write_atomic
from sess.base.paths import state_folder
from sess.base.state import Store, file_key

T = TypeVar("T")
_ENTRIES_PER_SECTION = 500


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


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4)


def recall(section: str, key: str, kind: type[T]) -> T | None:
    """Return the value that `remember` cached under this key, or None."""
    with suppress(Exception), open(_path(section, key), "rb") as file:
        if os.fstat(file.fileno()).st_uid != os.getuid() or file.read(4) != code_stamp():
            return None
        checksum, body = file.read(4), file.read()
        if checksum != _checksum(body):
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
        write_atomic(path, code_stamp() + _checksum(body) + body, mode=0o600, durable=False)
        if is_new:
            _drop_oldest(path.parent)


def _drop_oldest(folder: Path) -> None:
    entries = list(folder.iterdir())
    if len(entries) > _ENTRIES_PER_SECTION:
        for entry in sorted(entries, key=os.path.getmtime)[: _ENTRIES_PER_SECTION // 5]:
            entry.unlink()
