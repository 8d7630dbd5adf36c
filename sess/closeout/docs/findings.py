"""The doc rows of a close: what the calling agent noted, and what the rules find in the whole diff."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.files import decode
from sess.base.text import clip, listing, one_line, safe
from sess.closeout.docs.change import Change
from sess.closeout.docs.links import broken_links, removed_mentions
from sess.closeout.docs.model import Finding
from sess.closeout.docs.reading_list import reading_list
from sess.closeout.docs.restatement import restatements
from sess.closeout.docs.splices import can_splice, splices, with_fixes
from sess.closeout.docs.wording import stale_pins, terminology, volatile_ids
from sess.closeout.drafts import Overlay, edit_text, masked
from sess.closeout.moves import Move, edit_move
from sess.closeout.moves.log import debt_move, drafted_cards
from sess.ledger.situation import Situation
from sess.ledger.state.notes import Note
from sess.ledger.workspace import Workspace

_RULES = (broken_links, removed_mentions, stale_pins, volatile_ids, terminology, restatements)
_SHOWN = 5


class DocReport(NamedTuple):
    moves: list[Move]
    checked: int
    reading_list: list[dict[str, str]]


class _Group(NamedTuple):
    """The findings that share a row."""

    kind: str
    path: str
    mechanical: bool
    requires: tuple[str, ...]


def doc_findings(situation: Situation, changed: Sequence[str], drafts: Sequence[Move]) -> DocReport:
    """`changed` are the dirty paths to be committed, and `drafts` the close's other moves."""
    workspace, moves = situation.workspace, list[Move]()
    for note in situation.notes:
        if note.kind == "doc" and (row := _noted_row(workspace, note, [*drafts, *moves])):
            moves.append(row)
    change = Change(workspace, situation.checkout, changed, [*drafts, *moves])
    if not change.paths:
        return DocReport(moves, 0, [])
    groups: dict[_Group, list[Finding]] = defaultdict(list)
    for finding in (finding for rule in _RULES for finding in rule(change)):
        groups[_group_of(change, finding)].append(finding)
    for group, found in groups.items():
        row = (
            _edit_row(change, group, found)
            if group.mechanical
            else _log_row(workspace, group, found, [*drafts, *moves])
        )
        if row:
            moves.append(replace(row, requires=group.requires))
    return DocReport(moves, len(change.docs), reading_list(change))


def _noted_row(workspace: Workspace, note: Note, others: Sequence[Move]) -> Move | None:
    kind = note.row or "doc-update"
    text = one_line(note.text, 100)
    if note.edit is None:
        problem, taken = one_line(note.why or note.text), drafted_cards(others)
        row = debt_move(workspace, f"log:{note.number}", text, problem=problem, area="docs", taken=taken)
        return row and replace(row, settles=(note.key,))
    edit = masked(note.edit)
    return edit_move(
        f"{kind}:{note.number}",
        f"Edit {edit.path}" + (f": {text}" if text else ""),
        [edit],
        evidence=one_line(note.why) if note.why else None,
        draft=edit_text(edit),
        settles=(note.key,),
    )


def _text_with(change: Change, path: str, row_ids: Collection[str]) -> str:
    """The doc as it is when these rows have run, and no others."""
    rows = change.drafted_by.get(path, [])
    if all(row.id in row_ids for row in rows) and (doc := change.after(path)):
        return doc.text
    with suppress(SessError):
        overlay = Overlay(change.workspace.root)
        for row in (row for row in rows if row.id in row_ids):
            overlay.try_out(row)
        return decode(overlay.read(path) or b"", path).text
    return ""


def _drafts_behind(change: Change, finding: Finding) -> list[Move]:
    """The rows that wrote the line of a finding."""
    doc, rows = finding.doc, change.drafted_by.get(finding.doc.path, [])
    line = doc.text[doc.line_starts[finding.line - 1] : doc.line_starts[finding.line]].strip()
    if line in _text_with(change, doc.path, ()):
        return []
    return [row for row in rows if line in _text_with(change, doc.path, [row.id])][:1] or rows


def _group_of(change: Change, finding: Finding) -> _Group:
    """A finding that a draft brings about stands or falls with that draft's row."""
    path, causes = finding.doc.path, _drafts_behind(change, finding)
    if (cause := finding.cause) and (cause in change.removed or cause not in change.dirty):
        causes = [*causes, *change.drafted_by.get(cause, [])]
    requires = tuple(dict.fromkeys(move.id for move in causes))
    return _Group(finding.kind, path, can_splice(finding, _text_with(change, path, requires)), requires)


def _evidence(findings: Sequence[Finding]) -> str:
    ordered = sorted(findings, key=lambda each: each.span)
    places = list(dict.fromkeys(f"{each.doc.path}:{each.line}: {each.problem}" for each in ordered))
    more = [f"and {len(places) - _SHOWN} more"] if len(places) > _SHOWN else []
    return one_line("; ".join(places[:_SHOWN] + more))


def _summary(findings: Sequence[Finding]) -> str:
    return one_line(listing(list(dict.fromkeys(each.problem for each in findings)), 1), 120)


def _edit_row(change: Change, group: _Group, findings: Sequence[Finding]) -> Move:
    doc = findings[0].doc
    lines = sorted({(each.line - 1, each.line + doc.text.count("\n", *each.span)) for each in findings})
    windows = [(doc.line_starts[first], doc.line_starts[last] - 1) for first, last in lines]
    shown = [f"- {doc.text[slice(*each)]}\n+ {with_fixes(findings, each)}" for each in windows]
    return edit_move(
        f"{group.kind}:{group.path}",
        f"Edit {group.path}: {_summary(findings)}",
        splices(findings, _text_with(change, group.path, group.requires)),
        evidence=_evidence(findings),
        draft=clip(safe("\n".join(shown)), 20_000),
    )


def _log_row(
    workspace: Workspace, group: _Group, findings: Sequence[Finding], others: Sequence[Move]
) -> Move | None:
    return debt_move(
        workspace,
        f"log:{group.kind}:{group.path}",
        f"{group.path}: {_summary(findings)}",
        problem=f"{_evidence(findings)}; the fix needs a reader",
        area=group.path,
        taken=drafted_cards(others),
    )
