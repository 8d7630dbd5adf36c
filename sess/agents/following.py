"""Following a transcript that is a file: how far it has been read, and the events past that."""

import os
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from sess.agents.events import Event
from sess.agents.lines import DOCUMENT_LIMIT, is_compressed, is_document, open_lines, parse_record, read_lines
from sess.agents.positions import Position
from sess.agents.records import WRONG_SHAPE, Record, UnknownRecordError
from sess.base.files import read_bytes

_SAMPLE = 4096
_LINE_FEED = ord("\n")


class Reader(Protocol):
    """Turns one client's records into events, in order. It is cached between calls.

    A record is a line, or the whole of a document. One that makes it raise is skipped and counted.
    """

    @property
    def understood(self) -> int:
        """How many records so far had a shape that it knows."""

    def skim(self, line: bytes) -> Sequence[Event] | None:
        """Return the line's events if they can be told without parsing it, and otherwise None."""

    def read(self, record: Record) -> Iterable[Event]:
        """Return the record's events."""


class Page(NamedTuple):
    """The start of another file, which holds the history that a transcript goes on from."""

    path: str
    end: int  # In bytes.


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified: int


def _stamp(path: str) -> _Stamp:
    details = os.stat(path)
    return _Stamp(details.st_ino, details.st_size, details.st_mtime_ns)


def _checksum(path: str, offset: int) -> int:
    """Return a checksum of both ends of what lies before the offset."""
    size = min(_SAMPLE, offset)
    with open(path, "rb") as file:
        return zlib.crc32(os.pread(file.fileno(), size, 0) + os.pread(file.fileno(), size, offset - size))


class FileFollower:
    """The `Follower` of a file of JSON lines, or of one JSON document."""

    def __init__(self, client: str, path: str, reader: Reader, history: Sequence[Page] = ()) -> None:
        self.damaged = 0
        self.oversized = 0
        self.unknown = 0
        self._client = client
        self._path = path
        self._reader = reader
        self._unread_history = list(history)
        self._offset = 0
        self._stamp: _Stamp | None = None  # As of the last time that the file was read to its end.
        self._checksum = 0
        self._has_content = False

    def is_unsupported(self) -> bool:
        return self._has_content and not self._reader.understood

    def was_rewritten(self) -> bool:
        if self._stamp is None:
            return self._has_content
        try:
            stamp = _stamp(self._path)
            if stamp == self._stamp:
                return False
            if is_document(self._path) or is_compressed(self._path):
                return True
            if stamp.inode != self._stamp.inode or stamp.size <= self._stamp.size:
                return True
            return _checksum(self._path, self._offset) != self._checksum
        except OSError:
            return True

    def unread_size(self) -> int:
        try:
            history = sum(page.end for page in self._unread_history)
            return max(history + os.path.getsize(self._path) - self._offset, 0)
        except OSError:
            return 0

    def read_new(self) -> Iterator[tuple[Position, Sequence[Event]]]:
        stamp = _stamp(self._path)
        if stamp == self._stamp:
            return
        self._stamp = None
        while self._unread_history:
            page = self._unread_history.pop(0)
            yield from self._read_lines(page.path, page.end)
            self._offset = 0
        if is_document(self._path):
            document = read_bytes(Path(self._path), DOCUMENT_LIMIT) or b""
            self._offset = len(document)
            if document.strip():
                yield Position(self._client, self._path, 0), self._events_of(document)
        else:
            yield from self._read_lines(self._path, sys.maxsize)
        self._checksum = _checksum(self._path, self._offset)
        self._stamp = stamp

    def _read_lines(self, path: str, end: int) -> Iterator[tuple[Position, Sequence[Event]]]:
        with open_lines(path) as file:
            file.seek(self._offset)
            for line, size in read_lines(file):
                if self._offset >= end:
                    break
                if line is None:
                    self.oversized += 1
                elif line[-1] != _LINE_FEED and line.startswith(b"{") and parse_record(line) is None:
                    break  # The client is still writing this line.
                elif not line.isspace():
                    events = self._events_of(line)
                    if events:
                        yield Position(self._client, path, self._offset), events
                self._offset += size

    def _events_of(self, data: bytes) -> Sequence[Event]:
        self._has_content = True
        try:
            events = self._reader.skim(data)
            if events is not None:
                return events
            record = parse_record(data)
            if record is not None:
                return list(self._reader.read(record))
        except UnknownRecordError:
            self.unknown += 1
            return ()
        except WRONG_SHAPE:
            pass
        self.damaged += 1
        return ()
