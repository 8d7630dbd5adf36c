"""Private state: small versioned JSON documents, safe for many processes at once."""

import json
import os
import re
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from sess.base.errors import NewerFormatError, SessError
from sess.base.files import fingerprint, locked, read_bytes, write_atomic
from sess.base.notices import warn
from sess.base.paths import state_folder

FORMAT = 1
STAND_IN = ".sess"
_DOCUMENT_LIMIT = 64 * 1024 * 1024

Document = dict[str, Any]
Merge = Callable[[Sequence[Document]], Document]


def newest(copies: Sequence[Document]) -> Document:
    return copies[-1] if copies else {}


def to_stored(value: Any) -> Any:
    """Named tuples as objects, so that a later release can add a field anywhere."""
    if hasattr(value, "_asdict"):
        return {name: to_stored(field) for name, field in value._asdict().items()}
    return [to_stored(each) for each in value] if isinstance(value, list | tuple) else value


def file_key(text: str) -> str:
    """`text` as one path component: itself where it is harmless, else its fingerprint."""
    return text if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", text) else fingerprint(os.fsencode(text))


def _checksum(data: Document) -> int:
    """Proves that `sess` wrote `data`, so that no reader has to doubt its shape."""
    return zlib.crc32(json.dumps(data).encode())


def _read(path: Path) -> Document | None:
    """The stored envelope. A damaged one is kept beside its place, since it may hold someone's notes."""
    if not os.access(path, os.R_OK):
        return None
    with suppress(ValueError, RecursionError):
        match json.loads(read_bytes(path, _DOCUMENT_LIMIT) or b""):
            case {"format": int(version)} if version > FORMAT:
                raise NewerFormatError(path, version)
            case {"written": float() | int(), "data": dict(data)} as envelope:
                if envelope.get("checksum") == _checksum(data):
                    return dict(envelope)
    kept = path.with_suffix(f".damaged-{os.urandom(3).hex()}")
    with suppress(OSError):
        path = path.rename(kept)
    warn(f"A state file is damaged and was not used: {path}")
    return None


class Store:
    """The state folder, plus a stand-in inside the worktree for sandboxes that forbid writing there."""

    def __init__(self, stand_in: Path | None = None) -> None:
        self.home = Path(state_folder())
        self.stand_in = stand_in

    def locations(self, name: str) -> list[Path]:
        """Each place where `name` exists."""
        found = [self.home / name]
        if self.stand_in and os.path.realpath(self.stand_in / name) == str(self.stand_in / name):
            found.append(self.stand_in / name)
        return [path for path in found if os.path.exists(path)]

    def writable(self) -> Path:
        """The folder that takes writes, created if need be."""
        for folder in filter(None, (self.home, self.stand_in)):
            with suppress(OSError, SessError):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                if os.access(folder, os.W_OK):
                    if folder == self.stand_in and not os.path.lexists(folder / ".gitignore"):
                        write_atomic(folder / ".gitignore", "*\n")
                    return folder
        raise SessError(
            f"Cannot write to the state folder {self.home}.", "Set SESS_STATE_DIR to a writable one."
        )

    def load(self, name: str, merge: Merge = newest) -> Document:
        """The document `name`, empty if there is none. `merge` gets every copy, oldest first."""
        envelopes = filter(None, map(_read, self.locations(f"{name}.json")))
        return merge([each["data"] for each in sorted(envelopes, key=lambda each: each["written"])])

    def save(self, name: str, data: Document) -> None:
        envelope = {"format": FORMAT, "written": time.time(), "checksum": _checksum(data), "data": data}
        folder = self.writable()
        path = folder / f"{name}.json"
        if folder == self.stand_in and os.path.realpath(path) != str(path):
            raise SessError(f"{path} leads through a link.", f"Delete {folder}.")
        _read(path)  # Refuses a newer one, and keeps a damaged one.
        write_atomic(path, json.dumps(envelope), mode=0o600)

    @contextmanager
    def editing(self, name: str, merge: Merge = newest) -> Iterator[Document]:
        """Load, let the caller change it, and save, with other writers held off. Never nest two."""
        with ExitStack() as locks:
            for folder in dict.fromkeys((self.home, self.writable())):
                if os.path.isdir(folder) and os.access(folder, os.R_OK):
                    locks.enter_context(locked(folder))
            data = self.load(name, merge)
            before = json.dumps(data)
            yield data
            if json.dumps(data) != before:
                self.save(name, data)
