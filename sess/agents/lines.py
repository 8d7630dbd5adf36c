"""Reading records from a file of JSON lines that may still be being written."""

import json
import os
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, Any

from msgspec import DecodeError
from msgspec.json import Decoder

LINE_LIMIT = 64 * 1024 * 1024
DOCUMENT_LIMIT = 4 * LINE_LIMIT
_PIECE = 1024 * 1024
_BUFFER = 256 * 1024
_decode = Decoder(dict).decode
_decode_leniently = json.JSONDecoder(strict=False).raw_decode


def is_document(path: str) -> bool:
    """Return whether the file holds one JSON object, and not one on each line."""
    return path.endswith(".json")


def open_lines(path: str) -> IO[bytes]:
    return open(path, "rb", buffering=_BUFFER)


def _long_line(file: IO[bytes]) -> tuple[bytes | None, int]:
    """Measure the line whose first piece was just read, and take it in only if it is within the limit."""
    start = file.tell() - _PIECE
    piece = file.readline(_PIECE)
    while piece and not piece.endswith(b"\n"):
        piece = file.readline(_PIECE)
    size = file.tell() - start
    if size > LINE_LIMIT:
        return None, size
    file.seek(start)
    return file.read(size), size


def read_lines(file: IO[bytes]) -> Iterator[tuple[bytes | None, int]]:
    """Yield each line from the file's position on, with its size. A line past the limit is None."""
    while line := file.readline(_PIECE):
        size = len(line)
        if size < _PIECE or line.endswith(b"\n"):
            yield line, size
        else:
            yield _long_line(file)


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
def _read_document(path: str, _size: int, _modified: int) -> dict[str, Any]:
    with open(path, "rb") as file:
        return parse_record(file.read(DOCUMENT_LIMIT)) or {}


def read_record(path: str, offset: int) -> dict[str, Any]:
    """Return the record that starts at a byte offset. It is empty if none does."""
    if is_document(path):
        details = os.stat(path)
        return _read_document(path, details.st_size, details.st_mtime_ns)
    with open(path, "rb") as file:
        file.seek(offset)
        return parse_record(file.readline(LINE_LIMIT)) or {}
