"""Private state: small versioned JSON documents, safe for many processes at once."""

import json
import os
import re
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from sess.base.errors import NewerFormatError, SessError
from sess.base.files import fingerprint, locked, read_bytes, write_atomic
from sess.base.notices import warn
from sess.base.paths import state_folder

FORMAT = 1
FALLBACK_FOLDER = ".sess"
_DOCUMENT_LIMIT = 64 * 1024 * 1024

Document = dict[str, Any]
Merge = Callable[[Sequence[Document]], Document]
Record = TypeVar("Record")


def newest(copies: Sequence[Document]) -> Document:
    return copies[-1] if copies else {}


def to_stored(value: Any) -> Any:
    """Return `value` as JSON data. Records become objects, so that a later release can add a field."""
    import msgspec

    if hasattr(value, "_asdict"):
        return {name: to_stored(field) for name, field in value._asdict().items()}
    if isinstance(value, list | tuple):
        return [to_stored(item) for item in value]
    return msgspec.to_builtins(value)


def from_stored(data: object, kind: type[Record]) -> Record:
    """Build a dataclass, or a collection of them, from JSON data. Keys that it lacks are ignored."""
    import msgspec

    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        hint = f"Upgrade sess, or move that record out of {state_folder()}."
        raise SessError(f"A stored {kind.__name__} cannot be read: {error}.", hint) from error


def file_key(text: str) -> str:
    """Return `text` as one path component: itself where it is harmless, else its fingerprint."""
    if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", text):
        return text
    return fingerprint(os.fsencode(text))


def _checksum(data: Document) -> int:
    """Return the number that proves that `sess` wrote `data`, and that nobody has changed it since."""
    return zlib.crc32(json.dumps(data).encode())


def _read_envelope(path: Path) -> Document | None:
    """Read a document with its format and date. A damaged file is set aside, since it may hold notes."""
    if not os.access(path, os.R_OK):
        return None
    with suppress(ValueError, RecursionError):
        match json.loads(read_bytes(path, _DOCUMENT_LIMIT) or b""):
            case {"format": int(version)} if version > FORMAT:
                raise NewerFormatError(path, version)
            case {"written": float() | int(), "data": dict(data)} as envelope:
                if envelope.get("checksum") == _checksum(data):
                    return dict(envelope)
    with suppress(OSError):
        path = path.rename(path.with_suffix(f".damaged-{os.urandom(3).hex()}"))
    warn(f"A state file is damaged and was not used: {path}")
    return None


def _write_envelope(path: Path, data: Document, written: float) -> None:
    envelope = {"format": FORMAT, "written": written, "checksum": _checksum(data), "data": data}
    write_atomic(path, json.dumps(envelope), mode=0o600)


def _has_no_links(path: Path) -> bool:
    return os.path.realpath(path) == str(path)


class Store:
    """The state folder, plus a fallback folder in the worktree for sandboxes that forbid writing there."""

    def __init__(self, fallback: Path | None = None) -> None:
        self.home = Path(state_folder())
        self.fallback = fallback

    def locations(self, name: str) -> list[Path]:
        """Return each place where the file or folder `name` exists."""
        paths = [self.home / name]
        if self.fallback and _has_no_links(self.fallback / name):
            paths.append(self.fallback / name)
        return [path for path in paths if os.path.exists(path)]

    def documents_in(self, folder: str) -> list[str]:
        """Return the name of each document in a folder of the state."""
        stems = {path.stem for location in self.locations(folder) for path in location.glob("*.json")}
        return [f"{folder}/{stem}" for stem in sorted(stems)]

    def writable(self) -> Path:
        """Return the folder that takes writes, and create it if need be."""
        for folder in filter(None, (self.home, self.fallback)):
            with suppress(OSError, SessError):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                if os.access(folder, os.W_OK):
                    if folder == self.fallback and not os.path.lexists(folder / ".gitignore"):
                        write_atomic(folder / ".gitignore", "*\n")
                    return folder
        hint = "Set SESS_STATE_DIR to a writable one."
        raise SessError(f"Cannot write to the state folder {self.home}.", hint)

    def load(self, name: str, merge: Merge = newest) -> Document:
        """Return the document `name`, empty if there is none. `merge` gets every copy, oldest first."""
        envelopes = list(filter(None, map(_read_envelope, self.locations(f"{name}.json"))))
        envelopes.sort(key=lambda envelope: envelope["written"])
        return merge([envelope["data"] for envelope in envelopes])

    def save(self, name: str, data: Document) -> None:
        folder = self.writable()
        path = folder / f"{name}.json"
        if folder == self.fallback and not _has_no_links(path):
            raise SessError(f"{path} leads through a link.", f"Delete {folder}.")
        _read_envelope(path)  # Refuses a newer file, and sets a damaged one aside.
        _write_envelope(path, data, time.time())

    def rewrite(self, name: str, change: Callable[[Document], Document]) -> None:
        """Pass each copy of a document through `change`, and leave their order of age as it is."""
        for path in self.locations(f"{name}.json"):
            with self.editing(name):  # Only for its locks.
                envelope = _read_envelope(path)
                if envelope and (data := change(envelope["data"])) != envelope["data"]:
                    _write_envelope(path, data, envelope["written"])

    @contextmanager
    def editing(self, name: str, merge: Merge = newest) -> Iterator[Document]:
        """Load a document, let the caller change it, and save it, with other writers held off.

        Never nest two of these: the second would wait for the first for ever.
        """
        with ExitStack() as locks:
            for folder in dict.fromkeys((self.home, self.writable())):
                if os.path.isdir(folder) and os.access(folder, os.R_OK):
                    locks.enter_context(locked(folder))
            data = self.load(name, merge)
            before = json.dumps(data)
            yield data
            if json.dumps(data) != before:
                self.save(name, data)
