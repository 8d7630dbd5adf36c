"""The marked regions of HANDOVER.md. Whatever is not a whole region is a person's, and is never changed."""

import hashlib
import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

from sess.base.cache import recall, remember
from sess.base.errors import SessError
from sess.base.files import TextFile, decode, fingerprint
from sess.base.frontmatter import Frontmatter, dump_frontmatter
from sess.base.markdown import fence_after, split_lines
from sess.base.secrets import find_secrets
from sess.ledger.files.header import (
    Header,
    find_header,
    header_from,
    other_lines,
    raw_value,
    refuse_newer,
    with_values,
)
from sess.ledger.files.markup import formatted

_CACHE = "hand-written"
_BEGIN, _END = "<!-- sess:begin ", "<!-- sess:end -->"
_ANY_MARKER = ("<!-- sess:begin", "<!-- sess:end")
_MARKER_LIMIT = 8000
_FORMATTING_LIMIT = 50_000  # mdformat takes about a second for every 100,000 characters.
# Each region has its own title and the same headings as the others.
# https://github.com/DavidAnson/markdownlint#configuration
_ALLOW_REPEATED_HEADINGS = "<!-- markdownlint-disable-file MD024 MD025 -->"


class Region(NamedTuple):
    fields: dict[str, Any]  # The keys in its opening marker.
    body: str  # The text between its markers, with line feeds.
    start: int
    end: int
    line: int  # The line of its opening marker.

    @property
    def session(self) -> str:
        return str(self.fields.get("session", ""))

    @property
    def stamp(self) -> str:
        """A fingerprint that changes when the region is written again or edited, but not when reformatted."""
        body = self.body
        if len(body) < _FORMATTING_LIMIT:
            body = f"\n{formatted(body)}\n"
        return fingerprint(json.dumps(self.fields) + body)


class Layout(NamedTuple):
    regions: tuple[Region, ...]
    damaged: tuple[int, ...]  # The lines of markers that are unreadable or have lost their partner.
    open_fence: str  # A code fence that is still open at the end of the file.


def _marker_fields(line: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        fields = json.loads(line.strip().removeprefix(_BEGIN).removesuffix("-->")[:_MARKER_LIMIT])
        if isinstance(fields, dict) and "sess" in fields:
            return fields
    return None


def _marker_pairs(lines: Sequence[str]) -> dict[int, int]:
    """Return the closing line of each readable opening marker that the very next marker closes."""
    pairs = {}
    opened = None
    for index, line in enumerate(lines):
        if line.startswith(_BEGIN):
            opened = index if _marker_fields(line) else None
        elif line.rstrip() == _END and opened is not None:
            pairs[opened] = index
            opened = None
    return pairs


def _region_spans(lines: Sequence[str]) -> tuple[list[tuple[int, int]], list[int]]:
    """Return the first and last line of each region, and the line numbers of damaged markers.

    A pair of markers is only an example if a code fence opens before it and closes after it.
    """
    pairs = _marker_pairs(lines)
    spans: list[tuple[int, int]] = []
    undecided: list[tuple[int, int]] = []  # Pairs that began since the open fence did.
    damaged = []
    fence, pair_end = "", -1
    for index, line in enumerate(lines):
        if index in pairs:
            pair_end = pairs[index]
            undecided.append((index, pair_end))
        elif index > pair_end and not fence and line.startswith(_ANY_MARKER):
            damaged.append(index + 1)
        was_open, fence = fence, fence_after(fence, line)
        if not fence:
            closes_an_example = was_open and index > pair_end
            if not closes_an_example:
                spans += undecided
            undecided = []
        if index == pair_end and not undecided:
            fence = ""  # A fence that a region leaves open ends with the region.
    return spans + undecided, damaged


def scan(raw: str) -> Layout:
    lines = split_lines(raw)
    offsets = [0, *accumulate(map(len, lines))]
    spans, damaged = _region_spans(lines)
    regions = []
    for first, last in spans:
        body = TextFile("".join(lines[first + 1 : last])).text
        fields = _marker_fields(lines[first]) or {}
        regions.append(Region(fields, body, offsets[first], offsets[last + 1], first + 1))
    fence = ""
    for line in lines:
        fence = fence_after(fence, line)
    return Layout(tuple(regions), tuple(damaged), fence)


def checked_scan(raw: str, name: object) -> Layout:
    """Scan a file, and refuse it if any part of it is in a newer format."""
    layout, block = scan(raw), find_header(raw)
    if block:
        refuse_newer(raw_value(block, "sess"), name)
    for region in layout.regions:
        refuse_newer(region.fields["sess"], name)
    return layout


def marked(header: Header, body: str) -> str:
    """Return `body` between a region's two markers."""
    # `--` and `>` are escaped so that no branch name can end the comment.
    keys = json.dumps(header.keys()).replace("--", "-\\u002d").replace(">", "\\u003e")
    return f"{_BEGIN}{keys} -->\n\n{body}\n{_END}\n"


def cut_start(raw: str, region: Region) -> int:
    """Return where a region's removal begins: at the line end written before it, unless lines would join."""
    before = raw[max(region.start - 4, 0) : region.start]
    has_text_directly_below = raw[region.end : region.end + 1] not in ("", "\r", "\n")
    if has_text_directly_below and not TextFile(before).text.endswith("\n\n"):
        return region.start
    line_end = "\r\n" if before.endswith("\r\n") else before[-1:]
    return region.start - len(line_end)


def _without(raw: str, regions: Sequence[Region]) -> str:
    for region in reversed(regions):
        raw = raw[: cut_start(raw, region)] + raw[region.end :]
    return raw


def own_frontmatter(raw: str, regions: Sequence[Region]) -> Frontmatter | None:
    """Return the frontmatter if `sess` wrote it: it names a region's session, or there is no other text."""
    block = find_header(raw)
    if block is None or raw_value(block, "kind").lower() != "handover" or not raw_value(block, "sess"):
        return None
    names_a_region = raw_value(block, "session") in {region.session for region in regions}
    has_other_text = _without(raw, regions)[block.end :].strip()
    return block if names_a_region or not has_other_text else None


def frontmatter_after(file: TextFile, block: Frontmatter, remaining: Sequence[Region]) -> str:
    """Return frontmatter that describes the newest remaining region. With none, only a person's keys stay."""
    if remaining:
        newest = max(reversed(remaining), key=lambda region: str(region.fields.get("updated")))
        return with_values(block, header_from(newest.fields, "").keys(), file.newline)
    others = other_lines(block, Header().keys())
    if not others:
        return ""
    rule = file.localise("---\n")
    return "".join([rule, *others, rule])


def with_region(file: TextFile | None, header: Header, body: str, replacing: Collection[Region]) -> bytes:
    """Return the file with a new region where the first of `replacing` stood, or else at its end."""
    if file is None:
        return f"{dump_frontmatter(header.keys())}\n{marked(header, body)}".encode()
    layout = scan(file.raw)
    block = own_frontmatter(file.raw, layout.regions)
    old = [region for region in layout.regions if region in replacing]
    raw = _without(file.raw, old[1:])
    start, end = (old[0].start, old[0].end) if old else (len(raw), len(raw))
    if "# " in raw[:start] + raw[end:]:
        body = f"{_ALLOW_REPEATED_HEADINGS}\n\n{body}"
    fence = scan(raw[:start]).open_fence
    if fence:  # It would swallow the region, so the region's first line closes it.
        body = f"{fence}\n\n{body}"
    text = marked(header, body)
    if raw and not old:
        text = f"\n{text}"
    raw = raw[:start] + file.localise(text) + raw[end:]
    if block:
        raw = raw[: block.start] + with_values(block, header.keys(), file.newline) + raw[block.end :]
    return file.encode(raw)


def hand_written(file: TextFile) -> str:
    """Return the text that is left without the regions and their frontmatter."""
    regions = scan(file.raw).regions
    raw = _without(file.raw, regions)
    block = own_frontmatter(file.raw, regions)
    if block is None:
        return raw
    return raw[: block.start] + frontmatter_after(file, block, ()) + raw[block.end :]


def without_regions(data: bytes) -> bytes:
    """Return the bytes that a person wrote, which are none in a file that only `sess` has written."""
    key = hashlib.sha256(data).hexdigest()
    written = recall(_CACHE, key, bytes)
    if written is not None:
        return written
    try:
        file = decode(data, "")
    except SessError:
        return data
    text = hand_written(file)
    if not find_secrets(text):
        remember(_CACHE, key, file.encode(text))
    return file.encode(text)
