"""Reading files as people save them, and writing them so that nothing is lost."""

import codecs
import fcntl
import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from sess.base.errors import SessError

LEDGER_LIMIT = 5 * 1024 * 1024
SMALL_LIMIT = 64 * 1024
_LONGEST_PATH = 4096

# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class TextFile(NamedTuple):
    """Decoded text that encodes back to the very same bytes, so that an edit can be a splice."""

    raw: str = ""  # With the file's own line ends.
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def text(self) -> str:
        """For reading: every line ends in a line feed."""
        return self.raw.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

    @property
    def newline(self) -> str:
        feeds = self.raw.count("\n")
        if not feeds:
            return "\r" if "\r" in self.raw else "\n"
        return "\r\n" if self.raw.count("\r\n") * 2 > feeds else "\n"

    def localise(self, text: str) -> str:
        """New text with this file's line ends."""
        return text.replace("\n", self.newline)

    def encode(self, raw: str) -> bytes:
        """`raw` as this file would store it. A legacy code page takes what it lacks as `&#N;`."""
        return self.mark + raw.encode(self.encoding, "xmlcharrefreplace")

    def appended(self, block: str) -> bytes:
        """The file's bytes, then a blank line, then `block`."""
        ending = self._replace(raw=self.raw[-4:]).text
        gap = "\n" * max(2 - (len(ending) - len(ending.rstrip("\n"))), 0) if self.raw else ""
        return self.encode(self.raw + self.localise(gap + block.rstrip("\n") + "\n"))


def decode(data: bytes, name: object) -> TextFile:
    mark, marked = next(((mark, codec) for mark, codec in _MARKS if data.startswith(mark)), (b"", None))
    for encoding in [marked] if marked else ["utf-8", "cp1252", "latin-1"]:
        with suppress(UnicodeDecodeError):
            raw = data[len(mark) :].decode(encoding)
            if "\0" not in raw:
                return TextFile(raw, encoding, mark)
    raise SessError(f"{name} is not a text file.", "Save it as UTF-8.")


def read_bytes(path: Path, limit: int = LEDGER_LIMIT) -> bytes | None:
    """The content of a regular file, or None where there is no file."""
    try:
        # Without O_NONBLOCK, opening a named pipe would wait for a writer for ever.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            details = os.fstat(file.fileno())
            if not stat.S_ISREG(details.st_mode):
                raise SessError(f"{path} is not a regular file.", "Move it out of the way.")
            if details.st_size > limit:
                raise SessError(f"{path} is larger than the limit of {size_label(limit)}.", "Shorten it.")
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise SessError(
            f"Cannot read {path}: {error.strerror}.", "Check the file and its permissions."
        ) from error


def read_text(path: Path, limit: int = LEDGER_LIMIT) -> TextFile | None:
    data = read_bytes(path, limit)
    return None if data is None else decode(data, path)


def size_label(size: int) -> str:
    return f"{size >> 20} MB" if size >= 1 << 20 else f"{size >> 10} KB"


def write_atomic(path: Path, data: bytes | str, *, mode: int = 0o666, durable: bool = True) -> None:
    """Replace `path` whole or not at all. An existing file keeps its mode, and a link stays a link.

    A path in a repository goes through `inside` first. A cache may waive `durable`.
    """
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".sess-{os.urandom(6).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with suppress(FileNotFoundError):
                os.fchmod(file.fileno(), stat.S_IMODE(target.stat().st_mode))
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        hint = "It is unchanged. Check the free space and the folder's permissions."
        raise SessError(f"Cannot write {path}: {error.strerror}.", hint) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def delete(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        hint = "Check the folder's permissions."
        raise SessError(f"Cannot delete {path}: {error.strerror}.", hint) from error


def is_path(text: str) -> bool:
    """Whether the system can be asked about it. JSON can spell names that no file has."""
    try:
        return "\0" not in text and len(os.fsencode(text)) < _LONGEST_PATH
    except UnicodeEncodeError:
        return False


def inside(root: Path, relative: str | Path) -> Path:
    """`root / relative`, provided that no `..` or link leads it out of `root` or into `.git`."""
    path = root / relative
    if not is_path(str(path)):
        raise SessError(f"{str(relative)[:200]!r} is not a path.", "Name a file in the repository.")
    real, real_root = (os.path.join(os.path.realpath(each), "") for each in (path, root))
    if not real.startswith(real_root) or ".git" in real.removeprefix(real_root).lower().split("/"):
        raise SessError(f"{relative} leads outside the repository's files.", "Use a path or link inside it.")
    return path


@contextmanager
def locked(folder: Path, on_wait: Callable[[], None] | None = None) -> Iterator[None]:
    """Exclude other `sess` processes. The folder itself is the lock, so a crash leaves nothing behind.

    Not re-entrant: taking the same folder twice in one process waits for ever.
    """
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if on_wait:
                on_wait()
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError:
            pass  # Some network file systems have no locks; writes are still atomic there.
        yield
    finally:
        os.close(descriptor)


def fingerprint(content: bytes | str) -> str:
    """Identifies a file's content whatever its line ends, which clients and git both convert."""
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    if b"\r" in data:  # Ten times quicker to rule out than the pair.
        data = data.replace(b"\r\n", b"\n")
    return hashlib.sha256(data.removeprefix(codecs.BOM_UTF8)).hexdigest()[:16]
