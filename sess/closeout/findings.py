"""Findings that were noted during the session: fixed now where the edit is drafted, else logged as cards."""

import os
from collections.abc import Sequence

from sess.base.text import listing, one_line
from sess.cards.folder import read_cards
from sess.closeout.debt import log_move
from sess.closeout.drafts import edit_text, masked, unticked, written_paths
from sess.closeout.moves import Move
from sess.ledger.backlog.card_edits import likely_duplicates
from sess.ledger.files.edits import Edit
from sess.ledger.situation import Situation
from sess.ledger.state.notes import Note
from sess.ledger.story.prose import capitalised


def finding_moves(situation: Situation) -> list[Move]:
    moves: list[Move] = []
    for note in situation.notes:
        if note.kind == "finding":
            moves.append(
                _fix_now(note, note.edit) if note.edit else _log(situation, note, drafted_cards(moves))
            )
    return moves


def drafted_cards(moves: Sequence[Move]) -> list[str]:
    """The IDs that these rows would give to new cards."""
    new = [edit.path for move in moves if move.kind == "log" for edit in move.edits[:1]]
    return [os.path.basename(path).removesuffix(".md") for path in new]


def _fix_now(note: Note, edit: Edit) -> Move:
    edits = (masked(edit),)
    return Move(
        f"fix-now:{note.number}",
        "fix-now",
        capitalised(one_line(note.text, 120)) or f"Edit {edits[0].path}",
        paths=written_paths(edits),
        evidence=one_line(note.why) if note.why else None,
        draft=edit_text(edits[0]),
        edits=edits,
        arguments=(("note", note.key),),
    )


def _log(situation: Situation, note: Note, taken: Sequence[str]) -> Move:
    workspace, why = situation.workspace, one_line(note.why or "")
    summary = one_line(note.text, 120)
    move = log_move(
        workspace,
        f"log:{note.number}",
        (note.type or "DEBT").upper(),
        summary,
        evidence=f"cannot finish now: {why}" if why else None,
        taken=taken,
        problem=note.text,
        area=", ".join(note.paths),
        source="found during a session",
        prior=why and f"Not fixed at once: {why}",
    )._replace(arguments=(("note", note.key),))
    cards_dir = workspace.settings.cards_dir
    if similar := likely_duplicates(read_cards(workspace.root, cards_dir), summary):
        return unticked(move, f"it may repeat {listing([card.id for card in similar])}")
    return move
