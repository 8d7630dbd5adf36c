"""Reading records from a file of JSON lines that may still be being written."""

import errno
import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from msgspec import DecodeError
from msgspec.json import Decoder

from sess.base.files import read_bytes

LINE_LIMIT = 64 * 1024 * 1024
DOCUMENT_LIMIT = 4 * LINE_LIMIT
COMPRESSED = ".zst"
_UNPACKED_IN_MEMORY = 16 * 1024 * 1024
_PIECE = 1024 * 1024
_BUFFER = 256 * 1024
_decode = Decoder(dict).decode
_decode_leniently = json.JSONDecoder(strict=False).raw_decode


def is_document(path: str) -> bool:
    """Return whether the file holds one JSON object, and not one on each line, whatever its name suggests."""
    if not path.endswith(".json"):
        return False
    with open(path, "rb") as file:
        return not (file.readline(_PIECE).rstrip().endswith(b"}") and file.read(1) == b"{")


@contextmanager
def open_lines(path: str) -> Iterator[IO[bytes]]:
    """Open a file of lines, compressed or not. A damaged one raises `OSError` when it is read."""
    if not path.endswith(COMPRESSED):
        with open(path, "rb", buffering=_BUFFER) as file:
            yield file
        return
    from pyzstd import ZstdError, ZstdFile

    try:
        with io.BufferedReader(ZstdFile(path), _BUFFER) as unpacked:
            yield unpacked
    except (ZstdError, EOFError) as error:
        raise OSError(errno.EIO, "its compressed data is damaged") from error


def records_in(file: IO[bytes]) -> Iterator[dict[str, Any]]:
    """Yield the record on each line from the file's position on. A damaged one is empty."""
    while line := file.readline(LINE_LIMIT):
        yield parse_record(line) or {}


def read_tail(file: IO[bytes], size: int) -> bytes:
    """Return the last bytes of a file."""
    file.seek(max(os.fstat(file.fileno()).st_size - size, 0))
    return file.read(size)


def parse_record(line: bytes) -> dict[str, Any] | None:
    """Return the JSON object on a line, or None if it holds anything else."""
    try:
        return _decode(line)
    except (DecodeError, ValueError, RecursionError):
        pass
    # msgspec refuses things that clients do write, such as half an emoji, or zeros left by a crash.
    try:
        record, _ = _decode_leniently(line.decode(errors="replace").lstrip("\ufeff\0 \t\r\n"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


@lru_cache(maxsize=1)
def _read_document(path: str, _modified: int) -> dict[str, Any]:
    data = read_bytes(Path(path), DOCUMENT_LIMIT) or b""
    return parse_record(data[max(data.find(b"{"), 0) :]) or {}


def read_document(path: str) -> dict[str, Any]:
    """Return the one JSON object that a file holds, after any line of progress. It is empty if damaged."""
    return _read_document(path, os.stat(path).st_mtime_ns)


@lru_cache(maxsize=4)
def _unpack(path: str, _modified: int) -> IO[bytes]:
    """Return a nameless copy to seek in. Each seek in the compressed file would start from its beginning."""
    from shutil import copyfileobj
    from tempfile import SpooledTemporaryFile

    copy = SpooledTemporaryFile(_UNPACKED_IN_MEMORY)  # noqa: SIM115  # It stays open for the next text.
    with open_lines(path) as file:
        copyfileobj(file, copy, _PIECE)
    return copy


def _record_in(file: IO[bytes], offset: int) -> dict[str, Any]:
    file.seek(offset)
    return next(records_in(file), {})


def read_record(path: str, offset: int) -> dict[str, Any]:
    """Return the record that starts at a byte offset. It is empty if none does."""
    if not os.path.exists(path):
        path += COMPRESSED  # Codex compresses a rollout once it is a week old.
    if is_document(path):
        return read_document(path)
    if path.endswith(COMPRESSED):
        return _record_in(_unpack(path, os.stat(path).st_mtime_ns), offset)
    with open(path, "rb") as file:
        return _record_in(file, offset)
