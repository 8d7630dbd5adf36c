"""Following one transcript file as it grows: how far it has been read, and the events past that."""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from sess.agents.client import Reader
from sess.agents.events import Event
from sess.agents.lines import LINE_LIMIT, Parser, read_lines
from sess.agents.records import WRONG_SHAPE
from sess.base.files import read_bytes

_SAMPLE = 4096
_LINE_FEED = ord("\n")
_BATCH_BYTES = 1024 * 1024

Stamp = tuple[int, int, int]  # A file's inode, size and time.
NEVER_READ: Stamp = (0, 0, 0)


@dataclass(slots=True, repr=False, eq=False)
class Place:
    """How far one file has been read."""

    path: str
    reader: Reader
    by_subagent: bool
    offset: int = 0
    stamp: Stamp = NEVER_READ  # When it was last read to its end.
    sample: int = 0
    has_content: bool = False
    damaged: int = 0
    oversized: int = 0


@dataclass(slots=True, repr=False, eq=False)
class Batch:
    """The events of some lines."""

    events: list[Event]
    place: Place  # After those events. Reading can go on from any batch.

    def __reduce__(self) -> tuple[Callable[..., "Batch"], tuple[object, ...]]:
        """Plain tuples cross between processes several times faster than named ones."""
        return _restored, (list(map(type, self.events)), list(map(tuple, self.events)), self.place)


def _restored(kinds: list[type[Event]], fields: list[tuple[Any, ...]], place: Place) -> Batch:
    return Batch(list(map(tuple.__new__, kinds, fields)), place)


def _stamp(path: str) -> Stamp:
    details = os.stat(path)
    return details.st_ino, details.st_size, details.st_mtime_ns


def _sample(file: BinaryIO, offset: int) -> int:
    """A checksum of both ends of what was read, which tells a file that grew from one that was rewritten."""
    size = min(_SAMPLE, offset)
    return zlib.crc32(os.pread(file.fileno(), size, 0) + os.pread(file.fileno(), size, offset - size))


def has_only_grown(place: Place) -> bool:
    try:
        stamp = _stamp(place.path)
        if stamp == place.stamp:
            return True
        if place.path.endswith(".json") or stamp[0] != place.stamp[0] or stamp[1] <= place.stamp[1]:
            return False
        with open(place.path, "rb") as file:
            return _sample(file, place.offset) == place.sample
    except OSError:
        return False


def unread_size(place: Place) -> int:
    try:
        return max(os.path.getsize(place.path) - place.offset, 0)
    except OSError:
        return 0


def _events_of(data: bytes, place: Place, parse: Parser) -> Sequence[Event]:
    try:
        if (events := place.reader.skim(data)) is not None:
            return events
        if (record := parse(data)) is not None:
            return [*place.reader.read(record)]
    except WRONG_SHAPE:
        pass
    place.damaged += 1
    return ()


def _lines_from(file: BinaryIO, place: Place, parse: Parser) -> Iterator[list[Event]]:
    """The last list comes with `place` at the end of the last whole line."""
    full = file.seek(place.offset) + _BATCH_BYTES
    events: list[Event] = []
    for line, size in read_lines(file):
        if line is None:
            place.oversized += 1
        elif line[-1] != _LINE_FEED and line.startswith(b"{") and parse(line) is None:
            break  # Still being written.
        elif not line.isspace():
            place.has_content = True
            events += _events_of(line, place, parse)
        place.offset += size
        if place.offset > full:
            yield events
            events, full = [], place.offset + _BATCH_BYTES
    yield events


def new_batches(place: Place, parse: Parser) -> Iterator[Batch]:
    """What is new in the file, if it changed. This moves `place` along."""
    stamp = _stamp(place.path)
    if stamp == place.stamp:
        return
    if place.path.endswith(".json"):
        document = read_bytes(Path(place.path), 4 * LINE_LIMIT) or b""
        place.has_content, place.stamp = bool(document.strip()), stamp
        yield Batch([*_events_of(document, place, parse)] if place.has_content else [], place)
        return
    with open(place.path, "rb", buffering=256 * 1024) as file:
        for events in _lines_from(file, place, parse):
            yield Batch(events, place)
        place.sample, place.stamp = _sample(file, place.offset), stamp
    yield Batch([], place)
