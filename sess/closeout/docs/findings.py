"""The doc moves of a close: what the calling agent noted, and what the rules find in the whole diff."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from sess.base.errors import SessError
from sess.base.files import decode
from sess.base.text import clip, listing, one_line, safe
from sess.closeout.docs.change import Change
from sess.closeout.docs.citations import volatile_ids
from sess.closeout.docs.links import broken_links, removed_mentions
from sess.closeout.docs.model import Finding
from sess.closeout.docs.pins import stale_pins
from sess.closeout.docs.reading_list import reading_list
from sess.closeout.docs.restatement import restatements
from sess.closeout.docs.splices import can_splice, splices, with_fixes
from sess.closeout.docs.terminology import terminology
from sess.closeout.drafts import Overlay, edit_text, masked
from sess.closeout.moves import Move, edit_move, unticked
from sess.closeout.moves.log import debt_move, drafted_cards
from sess.ledger.situation import Situation
from sess.ledger.state.notes import Note
from sess.ledger.workspace import Workspace

_RULES = (broken_links, removed_mentions, stale_pins, volatile_ids, terminology, restatements)
_PLACES_SHOWN = 5
_DRAFT_LIMIT = 20_000


class DocReport(NamedTuple):
    moves: list[Move]
    checked: int  # How many docs the rules read.
    reading_list: list[dict[str, str]]


class _Group(NamedTuple):
    """What the findings that share a move have in common."""

    kind: str
    path: str
    # `mend` points references at where their targets went, `reword` changes prose, and `log` needs a reader.
    action: Literal["mend", "reword", "log"]
    requires: tuple[str, ...]


def doc_findings(situation: Situation, changed: Sequence[str], drafts: Sequence[Move]) -> DocReport:
    """Return the doc moves. `changed` are the dirty paths to commit, and `drafts` the close's other moves."""
    workspace = situation.workspace
    moves: list[Move] = []
    for note in situation.notes:
        if note.kind == "doc" and (move := _noted_move(workspace, note, [*drafts, *moves])):
            moves.append(move)
    change = Change(workspace, situation.checkout, changed, [*drafts, *moves])
    if not change.paths:
        return DocReport(moves, 0, [])
    groups: dict[_Group, list[Finding]] = defaultdict(list)
    for rule in _RULES:
        for finding in rule(change):
            groups[_group_of(change, finding)].append(finding)
    for group, findings in groups.items():
        if group.action == "log":
            move = _log_move(workspace, group, findings, [*drafts, *moves])
        else:
            move = _edit_move(change, group, findings)
        if move:
            moves.append(replace(move, requires=group.requires))
    return DocReport(moves, len(change.docs), reading_list(change))


def _noted_move(workspace: Workspace, note: Note, others: Sequence[Move]) -> Move | None:
    """Return the move for a `doc` note: its edit, or a card if it gives none."""
    text = one_line(note.text, 100)
    if note.edit is None:
        problem, taken = one_line(note.why or note.text), drafted_cards(others)
        move = debt_move(workspace, f"log:{note.number}", text, problem=problem, area="docs", taken=taken)
        return replace(move, settles=(note.key,)) if move else None
    edit = masked(note.edit)
    kind = note.row or "doc-update"
    return edit_move(
        f"{kind}:{note.number}",
        f"Edit {edit.path}: {text}" if text else f"Edit {edit.path}",
        [edit],
        evidence=one_line(note.why) if note.why else None,
        draft=edit_text(edit),
        settles=(note.key,),
    )


def _text_after(change: Change, path: str, move_ids: Collection[str]) -> str:
    """Return the text of a doc when these moves have run, and no others."""
    drafts = change.drafted_by.get(path, [])
    chosen = [move for move in drafts if move.id in move_ids]
    if len(chosen) == len(drafts) and (doc := change.after(path)):
        return doc.text
    with suppress(SessError):
        overlay = Overlay(change.workspace.root)
        for move in chosen:
            overlay.try_out(move)
        return decode(overlay.read(path) or b"", path).text
    return ""


def _authors_of_line(change: Change, finding: Finding) -> list[Move]:
    """Return the moves that would write the line of a finding. There are none if it is in the worktree."""
    doc = finding.doc
    line = doc.text[doc.line_starts[finding.line - 1] : doc.line_starts[finding.line]].strip()
    if line in _text_after(change, doc.path, ()):
        return []
    drafts = change.drafted_by.get(doc.path, [])
    for move in drafts:
        if line in _text_after(change, doc.path, [move.id]):
            return [move]
    return drafts


def _group_of(change: Change, finding: Finding) -> _Group:
    # If another move causes the finding, the fix makes sense only when that move is picked.
    causes = _authors_of_line(change, finding)
    if finding.cause and (finding.cause in change.removed or finding.cause not in change.dirty):
        causes = [*causes, *change.drafted_by.get(finding.cause, [])]
    requires = tuple(dict.fromkeys(move.id for move in causes))
    path = finding.doc.path
    if not can_splice(finding, _text_after(change, path, requires)):
        return _Group(finding.kind, path, "log", requires)
    return _Group(finding.kind, path, "mend" if finding.mends_reference else "reword", requires)


def _evidence(findings: Sequence[Finding]) -> str:
    in_order = sorted(findings, key=lambda finding: finding.span)
    places = list(dict.fromkeys(f"{found.doc.path}:{found.line}: {found.problem}" for found in in_order))
    if len(places) > _PLACES_SHOWN:
        places[_PLACES_SHOWN:] = [f"and {len(places) - _PLACES_SHOWN} more"]
    return one_line("; ".join(places))


def _summary(findings: Sequence[Finding]) -> str:
    problems = list(dict.fromkeys(finding.problem for finding in findings))
    return one_line(listing(problems, 1), 120)


def _diff(findings: Sequence[Finding]) -> str:
    """Return each line that the fixes change, before and after."""
    doc = findings[0].doc
    windows = set()
    for finding in findings:
        last_line = finding.line + doc.text.count("\n", *finding.span)
        windows.add((doc.line_starts[finding.line - 1], doc.line_starts[last_line] - 1))
    pairs = [
        f"- {doc.text[start:end]}\n+ {with_fixes(findings, (start, end))}" for start, end in sorted(windows)
    ]
    return clip(safe("\n".join(pairs)), _DRAFT_LIMIT)


def _edit_move(change: Change, group: _Group, findings: Sequence[Finding]) -> Move:
    move = edit_move(
        f"{group.kind}:{group.path}",
        f"Edit {group.path}: {_summary(findings)}",
        splices(findings, _text_after(change, group.path, group.requires)),
        evidence=_evidence(findings),
        draft=_diff(findings),
    )
    if group.action == "reword":
        return unticked(move, "it changes prose, and a rule cannot tell what the sentence means")
    return move


def _log_move(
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
