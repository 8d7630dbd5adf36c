"""The marked regions of HANDOVER.md. Whatever is not a whole region is a person's, and is never changed."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sess.base.errors import SessError
from sess.base.files import TextFile, decode, fingerprint
from sess.ledger.files.header import (
    Frontmatter,
    Header,
    dump_frontmatter,
    find_frontmatter,
    header_from,
    other_lines,
    refuse_newer,
    split_lines,
    with_values,
)

_BEGIN, _END = "<!-- sess:begin ", "<!-- sess:end -->"
_MARKER_LIMIT = 8000


class Region(NamedTuple):
    fields: dict[str, Any]  # The keys in its opening marker.
    body: str  # Between the markers, with line feeds.
    start: int
    end: int
    line: int  # Of its opening marker.

    @property
    def session(self) -> str:
        return str(self.fields.get("session", ""))

    @property
    def stamp(self) -> str:
        """Changes when its session writes it again."""
        return fingerprint(json.dumps(self.fields) + self.body)


class Layout(NamedTuple):
    regions: tuple[Region, ...]
    damaged: tuple[int, ...]  # The lines of markers that are unreadable or have lost their partner.
    open_fence: str  # A code fence that is still open at the end of the file.


def fence_after(fence: str, line: str) -> str:
    """The code fence that is open after `line`, given the one that was open before it."""
    match = ("```" in line or "~~~" in line) and re.match(r" {0,3}(`{3,}+(?!.*`)|~{3,}+)(.*)", line)
    if not match:
        return fence
    if not fence:
        return match[1]
    return "" if match[1].startswith(fence) and not match[2].strip() else fence


def _marker_fields(line: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        fields = json.loads(line.strip().removeprefix(_BEGIN).removesuffix("-->")[:_MARKER_LIMIT])
        if isinstance(fields, dict) and "sess" in fields:
            return fields
    return None


def _pairs(lines: Sequence[str]) -> dict[int, int]:
    """Opening to closing line, for each readable marker that the very next marker closes."""
    pairs, opened = {}, None
    for number, line in enumerate(lines):
        if line.startswith(_BEGIN):
            opened = number if _marker_fields(line) else None
        elif line.rstrip() == _END and opened is not None:
            pairs[opened], opened = number, None
    return pairs


def _spans(lines: Sequence[str], damaged: list[int]) -> Iterator[tuple[int, int]]:
    """A pair that a code fence wholly encloses is an example, and not a region."""
    pairs, fence, inside_until = _pairs(lines), "", -1
    quoted: list[tuple[int, int]] = []
    for number, line in enumerate(lines):
        if number in pairs:
            inside_until = pairs[number]
            quoted.append((number, inside_until))
        elif number > inside_until and not fence and line.startswith((_BEGIN.rstrip(), _END[:-4])):
            damaged.append(number + 1)
        was_open, fence = fence, fence_after(fence, line)
        if not fence:
            yield from quoted if number <= inside_until or not was_open else ()
            quoted.clear()
        if number == inside_until and not quoted:
            fence = ""
    yield from quoted


def scan(raw: str) -> Layout:
    lines, offsets, fence = split_lines(raw), [0], ""
    for line in lines:
        offsets.append(offsets[-1] + len(line))
        fence = fence_after(fence, line)
    damaged: list[int] = []
    regions = tuple(
        Region(
            _marker_fields(lines[first]) or {},
            TextFile("".join(lines[first + 1 : last])).text,
            offsets[first],
            offsets[last + 1],
            first + 1,
        )
        for first, last in _spans(lines, damaged)
    )
    return Layout(regions, tuple(damaged), fence)


def checked_scan(raw: str, name: object) -> Layout:
    """Refuses a file of which any part is in a newer format."""
    layout, block = scan(raw), find_frontmatter(raw)
    for version in [block and block.scalar("sess"), *(region.fields["sess"] for region in layout.regions)]:
        refuse_newer(version, name)
    return layout


def marked(header: Header, body: str) -> str:
    # `--` and `>` are escaped so that no branch name can end the comment.
    keys = json.dumps(header.keys()).replace("--", "-\\u002d").replace(">", "\\u003e")
    return f"{_BEGIN}{keys} -->\n\n{body}\n{_END}\n"


def cut_start(raw: str, region: Region) -> int:
    """Where a removal begins: at the line end that was written before the region, unless lines would join."""
    before, after = raw[max(region.start - 4, 0) : region.start], raw[region.end : region.end + 1]
    if after not in ("", "\r", "\n") and not TextFile(before).text.endswith("\n\n"):
        return region.start
    return region.start - (2 if before.endswith("\r\n") else len(before[-1:]))


def _cut(raw: str, regions: Sequence[Region]) -> str:
    for region in reversed(regions):
        raw = raw[: cut_start(raw, region)] + raw[region.end :]
    return raw


def own_frontmatter(raw: str, regions: Sequence[Region]) -> Frontmatter | None:
    """The frontmatter, if `sess` wrote it: it names a region's session, or there is no other text."""
    block = find_frontmatter(raw)
    if block is None or block.scalar("kind").lower() != "handover" or not block.scalar("sess"):
        return None
    names_region = block.scalar("session") in {region.session for region in regions}
    return block if names_region or not _cut(raw, regions)[block.end :].strip() else None


def frontmatter_after(file: TextFile, block: Frontmatter, remaining: Sequence[Region]) -> str:
    """It describes the newest region. With none left, only a person's own keys stay."""
    if remaining:
        newest = max(reversed(remaining), key=lambda region: str(region.fields.get("updated")))
        return with_values(block, header_from(newest.fields, "").keys(), file.newline)
    others, rule = other_lines(block, Header().keys()), file.localise("---\n")
    return "".join([rule, *others, rule]) if others else ""


def with_region(file: TextFile | None, header: Header, body: str, replacing: Collection[Region]) -> bytes:
    """The file with a new region where the first of `replacing` stood, or else at its end."""
    if file is None:
        return f"{dump_frontmatter(header.keys())}\n{marked(header, body)}".encode()
    layout = scan(file.raw)
    block = own_frontmatter(file.raw, layout.regions)
    old = [region for region in layout.regions if region in replacing]
    raw = _cut(file.raw, old[1:])
    start, end = (old[0].start, old[0].end) if old else (len(raw), len(raw))
    fence = scan(raw[:start]).open_fence
    # An unclosed fence above would swallow the region, so the region's first line closes it.
    text = marked(header, f"{fence}\n\n{body}" if fence else body)
    raw = raw[:start] + file.localise(text if old or not raw else f"\n{text}") + raw[end:]
    if block:
        raw = raw[: block.start] + with_values(block, header.keys(), file.newline) + raw[block.end :]
    return file.encode(raw)


def hand_written(file: TextFile) -> str:
    """The text that is left without the regions and their frontmatter."""
    regions = scan(file.raw).regions
    raw, block = _cut(file.raw, regions), own_frontmatter(file.raw, regions)
    return raw[: block.start] + frontmatter_after(file, block, ()) + raw[block.end :] if block else raw


def without_regions(data: bytes) -> bytes:
    """The bytes that a person wrote; empty for a file that holds nothing but what `sess` wrote."""
    try:
        file = decode(data, "")
    except SessError:
        return data
    return file.encode(hand_written(file))
