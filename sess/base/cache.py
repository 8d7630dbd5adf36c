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
_ENTRIES_PER_SHELF = 500


@cache
def _code_stamp() -> bytes:
    """Changes with the installed code, so that no release has to read another's cache."""
    package = Path(__file__).parent.parent
    stamps = []
    # In a checkout, some of the package's folders are links.
    for folder, subfolders, names in os.walk(package, followlinks=True):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        for name in sorted(names):
            if name.endswith(".py"):
                stamps.append(os.stat(f"{folder}/{name}").st_mtime_ns)
    return zlib.crc32(repr((str(package), stamps)).encode()).to_bytes(4)


def _path(shelf: str, key: str) -> Path:
    # Never the stand-in: loading a pickle from a repository would run whatever it holds.
    return Path(state_folder(), "cache", shelf, file_key(key))


def recall(shelf: str, key: str, kind: type[T]) -> T | None:
    with suppress(Exception), open(_path(shelf, key), "rb") as file:
        if os.fstat(file.fileno()).st_uid == os.getuid() and file.read(4) == _code_stamp():
            checksum, body = file.read(4), file.read()
            if zlib.crc32(body).to_bytes(4) == checksum and isinstance(value := pickle.loads(body), kind):
                return value
    return None


def remember(shelf: str, key: str, value: object) -> None:
    path = _path(shelf, key)
    with suppress(OSError, SessError):
        Store().writable()
        is_new = not path.exists()
        body = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        write_atomic(path, _code_stamp() + zlib.crc32(body).to_bytes(4) + body, mode=0o600, durable=False)
        if is_new:
            _trim(path.parent)


def _trim(shelf: Path) -> None:
    entries = list(shelf.iterdir())
    if len(entries) > _ENTRIES_PER_SHELF:
        for entry in sorted(entries, key=os.path.getmtime)[: _ENTRIES_PER_SHELF // 5]:
            entry.unlink()
