"""The candidates in a worktree's carries and handover files."""

import html
import os
import re
from collections.abc import Iterator

from sess.base.errors import SessError
from sess.base.files import TextFile, fingerprint, inside, read_text
from sess.base.notices import warn
from sess.base.text import one_line
from sess.ledger.files import regions
from sess.ledger.files.header import Header, header_from
from sess.ledger.files.index import LEGACY_CARRY, list_carries, list_handovers, named_for, split_name
from sess.ledger.files.parse import conflict_line, parse_body, parse_document
from sess.ledger.handover.carry import carry_stamp
from sess.ledger.handover.snapshots import recall_whole
from sess.ledger.resume.candidate import Candidate, short_id_of
from sess.ledger.workspace import Workspace
from sess.repo.history import last_committed


def _conflict(path: str, line: int) -> SessError:
    return SessError(
        f"{path}:{line}: it holds merge conflict markers.", "Keep either side, and delete the other."
    )


def _whole_file(unread: Candidate, path: str, text: str) -> Candidate:
    line = conflict_line(text)
    if line:
        raise _conflict(path, line)
    header, body, sections, summary = parse_document(text, path)
    if not any(re.search(r"\w", "".join(section.lines)) for section in sections):
        raise SessError(f"{path} is empty.", "Delete it.")
    header = header or Header()
    return unread._replace(
        header=header,
        summary=summary,
        body=body,
        sections=sections,
        written=header.written_at or 0,
    )


def _dated(candidate: Candidate, path: str) -> Candidate:
    """A file in a worktree that names no date is as old as its last commit, or else as its last change."""
    workspace = candidate.workspace
    written = candidate.written or last_committed(workspace.git, path)
    return candidate._replace(written=written or os.path.getmtime(workspace.root / path))


def unread_carry(workspace: Workspace, path: str) -> Candidate:
    """Return a carry with only what its file name says."""
    label, short_id = ("session-state", "") if path == LEGACY_CARRY else split_name(path)
    return Candidate("carry", workspace, path, one_line(label), short_id)


def carry_from(unread: Candidate, file: TextFile) -> Candidate:
    """Return the carry with its content. Raises if that cannot be read."""
    path = unread.path or ""
    carry = _whole_file(unread, path, file.text)._replace(stamp=carry_stamp(path, file.text))
    short_id = short_id_of(carry.header)
    if short_id and named_for(path, short_id):
        return carry._replace(
            label=one_line(os.path.basename(path)[: -len(f"-{short_id}.md")]), short_id=short_id
        )
    if unread.short_id:  # Someone took it by renaming it, so its name is more recent than its header.
        return carry._replace(header=carry.header._replace(session="", agent=""))
    return carry._replace(short_id=short_id)


def _region(unread: Candidate, path: str, file: TextFile, region: regions.Region) -> Candidate:
    header, stamp = header_from(region.fields, path), region.stamp
    # A region may begin by closing a code fence that was left open above it.
    body = re.sub(r"\A\s*(?:`{3,}|~{3,})\n", "", region.body)
    if not file.encoding.startswith("utf"):  # A legacy code page stores the characters it lacks by number.
        body = re.sub(r"(?<!\\)&#\d{3,7};", lambda entity: html.unescape(entity[0]), body)
    document = parse_body(body, header)
    conflict = conflict_line(region.body)
    return unread._replace(
        label=header.label or unread.label,
        short_id=short_id_of(header),
        header=header,
        summary=recall_whole(unread.workspace.store, header, stamp) or document.summary,
        body=body,
        sections=document.sections,
        stamp=stamp,
        written=header.written_at or 0,
        problem=_conflict(path, region.line + conflict) if conflict else None,
    )


def _handovers(unread: Candidate, path: str, file: TextFile) -> Iterator[Candidate]:
    layout = regions.checked_scan(file.raw, path)
    if layout.damaged:
        warn(f"{path}:{layout.damaged[0]}: a sess marker is damaged, so its text is read as hand-written.")
    by_hand = TextFile(regions.hand_written(file)).text
    for region in layout.regions:
        yield _region(unread, path, file, region)._replace(shares_file=bool(by_hand.strip()))
    if by_hand.strip() and not layout.regions:
        yield _dated(_whole_file(unread, path, by_hand), path)._replace(stamp=fingerprint(by_hand))


def _read(unread: Candidate, path: str) -> Iterator[Candidate]:
    try:
        file = read_text(inside(unread.workspace.root, path))
        if file and unread.kind == "carry":
            yield _dated(carry_from(unread, file), path)
        elif file:
            yield from _handovers(unread, path, file)
    except SessError as error:
        yield unread._replace(problem=error)


def candidates_in_files(workspace: Workspace) -> Iterator[Candidate]:
    """Yield each carry and handover. One that cannot be read is yielded too, with its `problem`."""
    for path in list_carries(workspace.root):
        yield from _read(unread_carry(workspace, path), path)
    for path in list_handovers(workspace.root):
        yield from _read(Candidate("handover", workspace, path, path.lower().removesuffix(".md"), ""), path)
