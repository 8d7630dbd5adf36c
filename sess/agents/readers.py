"""What every client's reader does, and the part of it that follows a transcript which is a file."""

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from math import inf
from pathlib import Path
from typing import ClassVar

from sess.agents import lines
from sess.agents.changes import Edit, FileChange, Position
from sess.agents.client import Session, Transcript
from sess.agents.digest import Digest
from sess.agents.events import Event
from sess.agents.records import WRONG_SHAPE, Record
from sess.base.files import read_bytes

_SAMPLE = 4096

RecordEvents = tuple[str, int, Sequence[Event]]  # The file and the offset of a record, and its events.


class Reader(ABC):
    """Reads one transcript in order, and remembers how far it has come. It is cached between calls."""

    warns_of_unknown: ClassVar[bool] = True  # False for a client whose releases keep adding kinds of record.

    def __init__(self, session: Session, transcript: Transcript) -> None:
        self.transcript = transcript
        self.cwd = str(session.cwd or "")
        self.tokens = self.window = 0  # How many the context holds, and has room for. 0 where unknown.
        # How many records were understood, and how many were skipped for each reason.
        self.understood = self.damaged = self.unknown = self.oversized = 0

    @abstractmethod
    def was_rewritten(self) -> bool:
        """Return whether records that were already read have changed. This may raise `OSError`."""

    @abstractmethod
    def unread_size(self) -> int:
        """Return roughly how many bytes `read_new` has to read. This may raise `OSError`."""

    @abstractmethod
    def read_new(self) -> Iterator[RecordEvents]:
        """Yield the new records that will not change any more. This may raise `OSError`."""

    def read_unsettled(self) -> Iterator[RecordEvents] | None:
        """Return the rest, if the client changes its newest records in place. They are never cached."""
        return None

    def complete(self, digest: Digest) -> None:
        """Bring into the session's digest what holds only for the present."""
        digest.tokens = self.tokens or None
        digest.window = self.window or None

    @classmethod
    @abstractmethod
    def text_at(cls, position: Position) -> str:
        """Return the text that an event had. This may raise `OSError` or one of `WRONG_SHAPE`."""

    @classmethod
    @abstractmethod
    def edit_at(cls, call_at: Position, result_at: Position, file: FileChange) -> Edit:
        """Return the content of a change, from the records of its call. This may raise as `text_at` does."""


def record_at(position: Position) -> Record:
    """Return the record that a `FileReader` yielded at this position."""
    return lines.read_record(position.file, position.offset)


class FileReader(Reader):
    """Follows a file of JSON lines, or one JSON document. A record that raises is counted as damaged."""

    def __init__(self, session: Session, transcript: Transcript) -> None:
        super().__init__(session, transcript)
        # The files that the transcript goes on from, each with how many of its bytes count.
        self.unread_history: list[tuple[str, int]] = []
        # Of the lines that only count tokens, `skips` may keep the newest here. It is parsed at the end.
        self.usage_line = b""
        self._offset = 0
        self._last_seen: os.stat_result | None = None
        self._checksum = 0

    @abstractmethod
    def events_of(self, record: Record) -> Iterable[Event]:
        """Return the events of a line, or of the whole of a document."""

    def skips(self, line: bytes) -> bool:
        """Return whether a line's bytes show that it is not worth parsing."""
        return False

    def forget_usage(self) -> None:
        """After a compaction, the size of the context is unknown until the model's next response."""
        self.tokens = self.window = 0
        self.usage_line = b""

    def _ends_checksum(self) -> int:
        """Return a checksum of both ends of what has been read."""
        size = min(_SAMPLE, self._offset)
        with open(self.transcript.file, "rb") as file:
            return zlib.crc32(file.read(size) + os.pread(file.fileno(), size, self._offset - size))

    def was_rewritten(self) -> bool:
        path = self.transcript.file
        now, before = os.stat(path), self._last_seen
        if before is None:
            return False
        if now.st_ino != before.st_ino or now.st_size < before.st_size:
            return True
        if now.st_size == before.st_size:
            return now.st_mtime_ns != before.st_mtime_ns
        if lines.is_document(path) or path.endswith(lines.COMPRESSED):
            return True
        return self._ends_checksum() != self._checksum

    def unread_size(self) -> int:
        history = sum(size for _, size in self.unread_history)
        return max(history + os.path.getsize(self.transcript.file) - self._offset, 0)

    def read_new(self) -> Iterator[RecordEvents]:
        path = self.transcript.file
        self._last_seen = os.stat(path)
        while self.unread_history:
            yield from self._read_lines(*self.unread_history.pop(0))
            self._offset = 0
        if lines.is_document(path):
            document = read_bytes(Path(path), lines.DOCUMENT_LIMIT) or b""
            self._offset = len(document)
            events = self._events_in(document)
            if events:
                yield path, 0, events
        else:
            yield from self._read_lines(path, inf)
        if self.usage_line:
            self._events_in(self.usage_line)
            self.usage_line = b""
        self._checksum = self._ends_checksum()

    def _read_lines(self, path: str, end: float) -> Iterator[RecordEvents]:
        with lines.open_lines(path) as file:
            file.seek(self._offset)
            while self._offset < end:
                line = file.readline(lines.LINE_LIMIT)
                if not line.endswith(b"\n"):
                    if len(line) == lines.LINE_LIMIT:
                        self.oversized += 1
                        while line and not line.endswith(b"\n"):
                            line = file.readline(lines.LINE_LIMIT)
                        self._offset = file.tell()
                        continue
                    is_being_written = line.startswith(b"{") and lines.parse_record(line) is None
                    if is_being_written or not line:
                        return
                events = () if self.skips(line) else self._events_in(line)
                if events:
                    yield path, self._offset, events
                self._offset += len(line)

    def _events_in(self, data: bytes) -> Sequence[Event]:
        record = lines.parse_record(data)
        if record is not None:
            try:
                return list(self.events_of(record))
            except WRONG_SHAPE:
                pass
        self.damaged += not data.isspace()
        return ()
