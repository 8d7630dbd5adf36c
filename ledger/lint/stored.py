"""A carry or a handover, split into the parts that the checks look at."""

from collections.abc import Mapping
from typing import NamedTuple

from sess.base.frontmatter import Frontmatter, key_of
from sess.ledger.files.header import FormatError, find_header, header_from, load_fields, raw_value
from sess.ledger.files.parse import Document, parse_body
from sess.ledger.files.regions import checked_scan


class Keys(NamedTuple):
    """The keys of frontmatter or of a region's marker."""

    values: Mapping[str, object]
    line: int  # Where the block or the marker starts.
    key_lines: tuple[tuple[str, int], ...] = ()  # Each key with its line, in order.

    def line_of(self, key: str) -> int:
        return dict(self.key_lines).get(key, self.line)


class Stored(NamedTuple):
    """A carry has one document. A handover has one for each region, and its other text is not checked."""

    documents: list[tuple[Document, Keys]]
    headers: list[Keys]
    damaged_markers: tuple[int, ...] = ()
    error: FormatError | None = None  # The frontmatter is not valid YAML, so nothing else was read.


def _keys_of(block: Frontmatter, path: str) -> Keys:
    key_lines = []
    for number, line in enumerate(block.lines, block.line + 1):
        key = key_of(line)
        if key and not line[0].isspace():
            key_lines.append((key, number))
    return Keys(load_fields(block, path), block.line, tuple(key_lines))


def _whole_file(text: str, path: str, block: Frontmatter) -> Stored:
    keys = _keys_of(block, path)
    first_line = text.count("\n", 0, block.end) + 1
    return Stored([(parse_body(text[block.end :], header_from(keys.values, path), first_line), keys)], [keys])


def _carry(text: str, path: str) -> Stored:
    block = find_header(text)
    if block is None:
        return Stored([(parse_body(text, None), Keys({}, 1))], [])
    return _whole_file(text, path, block)


def _handover(text: str, path: str) -> Stored:
    layout = checked_scan(text, path)
    block = find_header(text)
    stored = Stored([], [])
    if block and (raw_value(block, "sess") or raw_value(block, "kind") == "handover"):
        stored = _whole_file(text, path, block)
    if layout.regions:
        stored.documents.clear()
    for region in layout.regions:
        keys = Keys(region.fields, region.line)
        stored.headers.append(keys)
        stored.documents.append(
            (parse_body(region.body, header_from(keys.values, path), region.line + 1), keys)
        )
    return stored._replace(damaged_markers=layout.damaged)


def read_stored(text: str, path: str, kind: str) -> Stored:
    """Return the parts of a carry or a handover. Raises `NewerFormatError` for a later release's file."""
    try:
        return _carry(text, path) if kind == "carry" else _handover(text, path)
    except FormatError as error:
        return Stored([], [], error=error)
