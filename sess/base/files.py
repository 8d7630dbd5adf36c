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

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Each further code page makes chardet misread more short Windows-1252 files.
_CODE_PAGES = ("cp1252", "cp932", "gb18030")
_BYTE_ORDER_MARK = "\ufeff"


class TextFile(NamedTuple):
    """Decoded text that encodes back to the same bytes, so that an edit changes nothing else."""

    raw: str = ""  # With the file's own line ends.
    encoding: str = "utf-8"
    byte_order_mark: bytes = b""
    saved: bytes = b""  # As it was read. Shift-JIS has two spellings for some characters, such as 髙.

    @property
    def text(self) -> str:
        """Return the text with every line ending in a line feed."""
        return self.raw.lstrip(_BYTE_ORDER_MARK).replace("\r\n", "\n").replace("\r", "\n")

    @property
    def newline(self) -> str:
        """Return the line end that most of the file uses."""
        line_feeds = self.raw.count("\n")
        if not line_feeds and "\r" in self.raw:
            return "\r"
        if self.raw.count("\r\n") * 2 > line_feeds:
            return "\r\n"
        return "\n"

    def localise(self, text: str) -> str:
        """Return new text with this file's line ends."""
        return text.replace("\n", self.newline)

    def encode(self, raw: str) -> bytes:
        """Return `raw` as this file stores it. A character that its code page lacks becomes `&#N;`."""
        return self.byte_order_mark + raw.encode(self.encoding, "xmlcharrefreplace")

    def appended(self, block: str) -> bytes:
        """Return the file's bytes, then a blank line, then `block`."""
        text = self.text
        if not self.raw or text.endswith("\n\n"):
            gap = ""
        elif text.endswith("\n"):
            gap = "\n"
        else:
            gap = "\n\n"
        added = self.localise(gap + block.rstrip("\n") + "\n").encode(self.encoding, "xmlcharrefreplace")
        return (self.saved or self.encode(self.raw)) + added


def decode(data: bytes, name: object) -> TextFile:
    """Decode Markdown that a person saved, in whichever common encoding. `name` is for the error."""
    import chardet

    encoding = chardet.detect(
        data,
        include_encodings=_UNICODE + _CODE_PAGES,
        no_match_encoding="cp932",  # chardet rules out Shift-JIS for text that is mostly kana.
        max_bytes=len(data) + 1,
        compat_names=False,
    )["encoding"]
    # An edit to plain ASCII is written as UTF-8. chardet names no encoding if control characters abound.
    if encoding is None or encoding in ("ascii", "utf-8-sig"):
        encoding = "utf-8"
    if encoding in ("utf-16", "utf-32"):  # These codecs would write back in this machine's byte order.
        encoding += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
    return decode_as(encoding, data, name)


def decode_as(encoding: str, data: bytes, name: object) -> TextFile:
    """Decode text whose encoding is known."""
    try:
        raw = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise SessError(f"{name} is not a text file in a known encoding.", "Save it as UTF-8.") from error
    if "\0" in raw:
        raise SessError(f"{name} is not a text file.", "Save it as UTF-8.")
    mark = _BYTE_ORDER_MARK if raw.startswith(_BYTE_ORDER_MARK) else ""
    return TextFile(raw.removeprefix(mark), encoding, mark.encode(encoding), data)


def read_bytes(path: Path | str, limit: int = LEDGER_LIMIT) -> bytes | None:
    """Read a regular file of at most `limit` bytes. Return None if there is no file."""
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
        hint = "Check the file and its permissions."
        raise SessError(f"Cannot read {path}: {error.strerror}.", hint) from error


def read_text(path: Path, limit: int = LEDGER_LIMIT) -> TextFile | None:
    """Read a Markdown file in any common encoding. Return None if there is no file."""
    data = read_bytes(path, limit)
    return None if data is None else decode(data, path)


def read_utf8(path: Path, limit: int = LEDGER_LIMIT) -> TextFile | None:
    """Read a JSON or TOML file, which is always UTF-8. Return None if there is no file."""
    data = read_bytes(path, limit)
    return None if data is None else decode_as("utf-8", data, path)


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
    """Return whether `text` could name a file. JSON can hold strings that the system would reject."""
    try:
        return "\0" not in text and len(os.fsencode(text)) < _LONGEST_PATH
    except UnicodeEncodeError:
        return False


def inside(root: Path, relative: str | Path) -> Path:
    """Return `root / relative`, provided that no `..` or link leads it out of `root` or into `.git`."""
    path = root / relative
    if not is_path(str(path)):
        raise SessError(f"{str(relative)[:200]!r} is not a path.", "Name a file in the repository.")
    real = os.path.join(os.path.realpath(path), "")
    real_root = os.path.join(os.path.realpath(root), "")
    if not real.startswith(real_root) or ".git" in real.removeprefix(real_root).lower().split("/"):
        raise SessError(f"{relative} leads outside the repository's files.", "Use a path or link inside it.")
    return path


def is_same_folder(one: str | Path, other: str | Path) -> bool:
    """Return whether two paths name one folder. macOS ignores case and how accents are composed."""
    try:
        return os.path.samefile(one, other)
    except (OSError, ValueError):
        return False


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
    """Return a short hash of `content` that ignores line ends, which clients and git both convert."""
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    if b"\r" in data:  # Ten times quicker to rule out than the pair.
        data = data.replace(b"\r\n", b"\n")
    return hashlib.sha256(data.removeprefix(codecs.BOM_UTF8)).hexdigest()[:16]
