"""The doc moves of a close: what the calling agent noted, and what the rules find in the whole diff."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import unified_diff
from itertools import product

from sess.base.errors import SessError
from sess.base.files import decode, read_bytes
from sess.base.text import clip, listing, one_line, safe
from sess.closeout.backlog import Backlog
from sess.closeout.docs.change import Change
from sess.closeout.docs.document import Document, Finding
from sess.closeout.docs.links import broken_links, removed_mentions
from sess.closeout.docs.prose import restatements, stale_pins, terminology, volatile_ids
from sess.closeout.docs.reading_list import reading_list
from sess.closeout.drafts import edit_text, masked, try_out
from sess.closeout.moves import Move, edit_move, unticked
from sess.closeout.plan import Facts, Plan
from sess.ledger.files.edits import Edit
from sess.ledger.state.notes import Note

_RULES = (broken_links, removed_mentions, stale_pins, volatile_ids, terminology, restatements)
_MARGINS = (0, *(2**power for power in range(21)))  # Up to the size of the largest doc.
_PLACES_SHOWN = 5
_DRAFT_LIMIT = 20_000


def _noted_move(note: Note, backlog: Backlog) -> Move | None:
    """Return the move for a `doc` note: its edit, or a card if it gives none."""
    text = one_line(note.text, 100)
    if note.edit is None:
        problem = one_line(note.why or note.text)
        move = backlog.log_debt(f"log:{note.number}", text, problem=problem, area="docs")
        return replace(move, settles=(note.key,)) if move else None
    edit = masked(note.edit)
    why = one_line(note.why) if note.why else None
    move_id = f"{note.row or 'doc-update'}:{note.number}"
    summary = f"Edit {edit.path}: {text}".rstrip(": ")
    return edit_move(move_id, summary, [edit], evidence=why, draft=edit_text(edit), settles=(note.key,))


def _splice(text: str, finding: Finding) -> Edit:
    """Return the edit for one fix. It quotes as little as it can, so another move can edit the same line."""
    start, end = finding.span
    for margin, (left, right) in product(_MARGINS, ((1, 0), (0, 1), (1, 1))):
        before = text[max(start - margin * left, 0) : start]
        after = text[end : end + margin * right]
        old = before + text[start:end] + after
        if old.strip() and text.find(old) == text.rfind(old):
            break
    return Edit(finding.doc.path, old=old, new=f"{before}{finding.fix}{after}")


def splices(findings: Sequence[Finding]) -> tuple[list[Edit], str]:
    """Return the edits that fix one doc, and the text that they leave."""
    edits, text = [], findings[0].doc.text
    fixed_from = len(text)
    # Going from the end to the start keeps the offsets true.
    for finding in sorted(findings, key=lambda finding: finding.span, reverse=True):
        start, end = finding.span
        if end <= fixed_from:  # It does not overlap the last fix.
            edits.append(_splice(text, finding))
            text, fixed_from = f"{text[:start]}{finding.fix}{text[end:]}", start
    return edits, text


def _text_with(change: Change, doc: Document, picked: Sequence[Move]) -> str:
    """Return the doc as it will be if only these of the moves that edit it are picked."""
    root = change.workspace.root
    with suppress(SessError):
        written = try_out(root, [edit for move in picked for edit in move.edits])
        return decode(written.get(doc.path, read_bytes(root / doc.path)) or b"", doc.path).text
    return ""


def _causes(change: Change, finding: Finding) -> tuple[str, ...]:
    """Return the ids of the moves that bring a finding about. Its fix makes sense only with them."""
    doc, cause = finding.doc, finding.cause
    moves = []
    line = doc.text.split("\n")[finding.line - 1].strip()
    drafts = change.drafted_by.get(doc.path)
    if drafts and line not in _text_with(change, doc, ()):  # A draft writes it.
        writers = [move for move in drafts if line in _text_with(change, doc, [move])]
        moves += writers[:1] or drafts
    if cause in change.removed or cause not in change.dirty:
        moves += change.drafted_by.get(cause, [])
    return tuple(dict.fromkeys(move.id for move in moves))


def _move(findings: Sequence[Finding], requires: tuple[str, ...], backlog: Backlog) -> Move | None:
    """Return the one move for findings of the same sort in one doc: their edits, or else a card."""
    first, doc = findings[0], findings[0].doc
    summary = one_line(listing(list(dict.fromkeys(finding.problem for finding in findings)), 1), 120)
    places = sorted({(finding.line, finding.problem) for finding in findings})
    evidence = one_line(listing([f"{doc.path}:{line}: {problem}" for line, problem in places], _PLACES_SHOWN))
    if first.fix is None:
        title, problem = f"{doc.path}: {summary}", f"{evidence}; the fix needs a reader"
        card = backlog.log_debt(f"log:{first.kind}:{doc.path}", title, problem=problem, area=doc.path)
        return replace(card, requires=requires) if card else None
    edits, fixed = splices(findings)
    diff = list(unified_diff(doc.text.split("\n"), fixed.split("\n"), n=0))[2:]
    draft = clip(safe("\n".join(f"{line[0]} {line[1:]}" for line in diff if line[0] != "@")), _DRAFT_LIMIT)
    move = edit_move(f"{first.kind}:{doc.path}", f"Edit {doc.path}: {summary}", edits)
    move = replace(move, evidence=evidence, draft=draft, requires=requires)
    if first.mends_reference:
        return move
    return unticked(move, "it changes prose, and a rule cannot tell what the sentence means")


def propose(facts: Facts, plan: Plan) -> list[Move]:
    """Return the doc moves, and record in the plan which docs were checked and which need a reader."""
    situation, backlog = facts.situation, facts.backlog
    changed = [file.path for file in facts.offered if file.owner == "mine"]
    noted = [_noted_move(note, backlog) for note in situation.notes if note.kind == "doc"]
    moves = list(filter(None, noted))
    change = Change(situation.workspace, situation.checkout, changed, [*plan.moves, *moves])
    if not change.paths:
        return moves
    groups: dict[tuple[object, tuple[str, ...]], list[Finding]] = {}
    for rule in _RULES:
        for finding in rule(change):
            needs_a_reader = finding.fix is None
            sort = finding.kind, finding.doc, "log" if needs_a_reader else finding.mends_reference
            groups.setdefault((sort, _causes(change, finding)), []).append(finding)
    for (_, requires), findings in groups.items():
        if move := _move(findings, requires, backlog):
            moves.append(move)
    plan.docs_checked, plan.reading_list = len(change.docs), tuple(reading_list(change))
    return moves
