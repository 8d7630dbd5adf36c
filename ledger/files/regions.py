"""The marked regions of HANDOVER.md. Whatever is not a whole region is a person's, and is never changed."""

import hashlib
import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from sess.base.cache import recall, remember
from sess.base.errors import SessError
from sess.base.files import TextFile, decode, decode_as, fingerprint, inside, read_text
from sess.base.frontmatter import Frontmatter, dump_frontmatter
from sess.base.markdown import blank_code, code_fences, split_lines
from sess.base.notices import warn
from sess.ledger.files.edits import Edit
from sess.ledger.files.header import Header, find_header, header_from, raw_value, refuse_newer, with_values
from sess.ledger.files.markup import formatted
from sess.ledger.workspace import HANDOVER_FILE

_BEGIN, _END = "<!-- sess:begin", "<!-- sess:end"
_MARKER_LIMIT = 8000
# Each region has its own title and the same headings as the others.
# https://github.com/DavidAnson/markdownlint#configuration
ALLOW_REPEATED_HEADINGS = "<!-- markdownlint-disable-file MD024 MD025 -->"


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
    def header(self) -> Header:
        return header_from(self.fields, HANDOVER_FILE)

    @property
    def stamp(self) -> str:
        """A fingerprint that changes when the region is written again or edited, but not when reformatted."""
        # mdformat takes about a second for every 100,000 characters.
        body = f"\n{formatted(self.body)}\n" if len(self.body) < 50_000 else self.body
        return fingerprint(json.dumps(self.fields) + body)


class Layout(NamedTuple):
    regions: list[Region]
    damaged: tuple[int, ...]  # The lines of markers that are unreadable or have lost their partner.


def _marker_fields(line: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        fields = json.loads(line.strip().removeprefix(_BEGIN).removesuffix("-->")[:_MARKER_LIMIT])
        if isinstance(fields, dict) and "sess" in fields:
            return fields
    return None


def scan(raw: str) -> Layout:
    """Find each readable marker that the very next marker closes. In a code block, it is an example."""
    lines = split_lines(raw)
    offsets = [0, *accumulate(map(len, lines))]
    unfenced = blank_code(lines, keep_unclosed=True)
    markers = [index for index, line in enumerate(lines) if line.startswith((_BEGIN, _END))]
    regions, unpaired = [], set(markers)
    for first, last in pairwise(markers):
        fields = _marker_fields(lines[first])
        if fields and lines[last].rstrip() == f"{_END} -->" and any(unfenced[first : last + 1]):
            body = TextFile("".join(lines[first + 1 : last])).text
            regions.append(Region(fields, body, offsets[first], offsets[last + 1], first + 1))
            unpaired -= {first, last}
    return Layout(regions, tuple(index + 1 for index in sorted(unpaired) if unfenced[index]))


def checked_scan(raw: str, name: object) -> Layout:
    """Scan a file, and refuse it if any part of it is in a newer format."""
    layout, block = scan(raw), find_header(raw)
    if block:
        refuse_newer(raw_value(block, "sess"), name)
    for region in layout.regions:
        refuse_newer(region.fields["sess"], name)
    return layout


def read_handover(root: Path) -> tuple[TextFile, list[Region]]:
    """Return a worktree's HANDOVER.md, which is empty if there is none, and its regions."""
    file = read_text(inside(root, HANDOVER_FILE)) or TextFile()
    return file, checked_scan(file.raw, HANDOVER_FILE).regions


def marked(header: Header, body: str) -> str:
    """Return `body` between a region's two markers."""
    # `--` and `>` are escaped so that no branch name can end the comment.
    keys = json.dumps(header.keys()).replace("--", "-\\u002d").replace(">", "\\u003e")
    return f"{_BEGIN} {keys} -->\n\n{body}\n{_END} -->\n"


def _cut_start(raw: str, region: Region) -> int:
    """Return where a region's removal begins: at the line end written before it, unless lines would join."""
    before = raw[max(region.start - 4, 0) : region.start]
    has_text_directly_below = raw[region.end : region.end + 1] not in ("", "\r", "\n")
    if has_text_directly_below and not TextFile(before).text.endswith("\n\n"):
        return region.start
    line_end = "\r\n" if before.endswith("\r\n") else before[-1:]
    return region.start - len(line_end)


def _without(raw: str, regions: Sequence[Region]) -> str:
    for region in reversed(regions):
        raw = raw[: _cut_start(raw, region)] + raw[region.end :]
    return raw


def own_frontmatter(raw: str, regions: Sequence[Region]) -> Frontmatter | None:
    """Return the frontmatter if `sess` wrote it: it names a region's session, or there is no other text."""
    block = find_header(raw)
    if block is None or raw_value(block, "kind").lower() != "handover" or not raw_value(block, "sess"):
        return None
    names_a_region = raw_value(block, "session") in {region.session for region in regions}
    has_other_text = _without(raw, regions)[block.end :].strip()
    return block if names_a_region or not has_other_text else None


def with_region(file: TextFile | None, header: Header, body: str, replacing: Collection[Region]) -> bytes:
    """Return the file with a new region where the first of `replacing` stood, or else at its end."""
    if file is None:
        return f"{dump_frontmatter(header.keys())}\n{marked(header, body)}".encode()
    regions = scan(file.raw).regions
    old = [region for region in regions if region in replacing]
    raw = _without(file.raw, old[1:])
    above = raw[: old[0].start] if old else raw
    below = raw[old[0].end :] if old else ""
    gap = "\n" if raw and not old else ""
    if "# " in above + below:
        body = f"{ALLOW_REPEATED_HEADINGS}\n\n{body}"
    for fence in code_fences(split_lines(above)):
        if fence.last is None:  # It would swallow the region, so the region's first line closes it.
            body = f"{fence.closer}\n\n{body}"
    raw = above + file.localise(gap + marked(header, body)) + below
    block = own_frontmatter(file.raw, regions)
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
    return raw[: block.start] + with_values(block, None, file.newline) + raw[block.end :]


def without_regions(data: bytes) -> bytes:
    """Return the bytes that a person wrote. The encoding is cached, which spares `status` its detection."""
    key = hashlib.sha256(data).hexdigest()
    encoding = recall("handover-encodings", key, str)
    with suppress(SessError):
        file = decode_as(encoding, data, "") if encoding else decode(data, "")
        if not encoding:
            remember("handover-encodings", key, file.encoding)
        return file.encode(hand_written(file))
    return data


def removal(file: TextFile, gone: Sequence[Region]) -> list[Edit]:
    """Return the edits that take these regions out of HANDOVER.md, or delete it if nothing else is left."""
    if not gone:
        return []
    raw, regions = file.raw, scan(file.raw).regions
    remaining = [region.header for region in regions if region not in gone]
    splices = {raw[_cut_start(raw, region) : region.end]: "" for region in gone}
    block = own_frontmatter(raw, regions)
    if block:
        if not remaining and not hand_written(file).strip():
            return [Edit(HANDOVER_FILE, delete=True)]
        keys = max(reversed(remaining), key=attrgetter("updated")).keys() if remaining else None
        splices[raw[block.start : block.end]] = with_values(block, keys, file.newline)
    edits = []
    for old, new in splices.items():
        if raw.count(old) > 1:
            warn(f"{HANDOVER_FILE} holds the same region twice. Delete both by hand.")
        elif old != new:
            edits.append(Edit(HANDOVER_FILE, old=old, new=new))
    return edits
