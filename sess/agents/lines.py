"""Reading a file of JSON lines that is still being written, in bounded memory."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from sess.agents.records import ELISION

LINE_LIMIT = 64 * 1024 * 1024
_PIECE = 1024 * 1024
_STRING_END = 64 * 1024  # How much is kept of each end of an enormous string.
_WHOLE_ESCAPES = rb"(?:[^\\]+|\\u.{4}|\\[^u])*"
_OUT_OF_ESCAPE = rb"[^\\]"
_WORTH_MSGSPEC = 4 * 1024 * 1024
_scan = json.JSONDecoder(strict=False).raw_decode

Parser = Callable[[bytes], dict[str, Any] | None]


def _string_end(data: bytes, start: int) -> int:
    """Where the string that opens at `start` closes."""
    end = data.find(b'"', start + 1)
    while end >= 0:
        before = end - 1
        while data[before] == ord("\\"):
            before -= 1
        if (end - before) % 2:
            return end
        end = data.find(b'"', end + 1)
    return len(data)


def _shrunk(data: bytes) -> bytes:
    """The same JSON without the middle of any enormous string, which decoding would multiply."""
    pieces, kept, start = [], 0, data.find(b'"')
    while start >= 0:
        end = _string_end(data, start)
        if end - start > 4 * _STRING_END:
            head = re.compile(_WHOLE_ESCAPES).match(data, start + 1, start + _STRING_END)
            tail = re.compile(_OUT_OF_ESCAPE).search(data, end - _STRING_END, end)
            pieces += [data[kept : head.end() if head else start + 1], ELISION.encode()]
            kept = tail.end() if tail else end
        start = data.find(b'"', end + 1)
    return b"".join([*pieces, data[kept:]])


def _long_line(file: BinaryIO) -> tuple[bytes | None, int]:
    """Measure the line whose first piece was just read, and only then take it in."""
    start, piece = file.tell() - _PIECE, b"-"
    while piece and not piece.endswith(b"\n"):
        piece = file.readline(_PIECE)
    size = file.tell() - start
    if size > LINE_LIMIT:
        return None, size
    file.seek(start)
    return _shrunk(file.read(size)), size


def read_lines(file: BinaryIO) -> Iterator[tuple[bytes | None, int]]:
    """Each line from the file's position on, with its size on disk. None is a line past the limit."""
    while line := file.readline(_PIECE):
        size = len(line)
        yield (line, size) if size < _PIECE or line.endswith(b"\n") else _long_line(file)


def parse_record(line: bytes) -> dict[str, Any] | None:
    """None for anything but a JSON object."""
    source = line.decode(errors="replace")
    try:
        record, _ = _scan(source if source.startswith("{") else source.lstrip("\ufeff\0 \t\r\n"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def parser_for(size: int) -> Parser:
    """msgspec parses several times faster, which repays its import only over megabytes."""
    if size < _WORTH_MSGSPEC:
        return parse_record
    from msgspec import DecodeError
    from msgspec.json import Decoder

    decode = Decoder(dict).decode

    def parse(line: bytes) -> dict[str, Any] | None:
        try:
            return decode(line)
        except (DecodeError, ValueError, RecursionError):  # It is stricter, as about half an emoji.
            return parse_record(line)

    return parse
