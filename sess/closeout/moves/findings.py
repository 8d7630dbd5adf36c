"""The `fix-now` moves, for the findings that were noted together with an edit."""

from collections.abc import Iterator

from sess.base.text import one_line
from sess.closeout.drafts import edit_text, masked
from sess.closeout.facts import Facts
from sess.closeout.moves import Move, edit_move
from sess.closeout.plan import Plan
from sess.wording.phrases import capitalised


def propose(facts: Facts, plan: Plan) -> Iterator[Move]:
    for note in facts.situation.notes:
        if note.kind == "finding" and note.edit:
            edit = masked(note.edit)
            yield edit_move(
                f"fix-now:{note.number}",
                capitalised(one_line(note.text, 120)) or f"Edit {edit.path}",
                [edit],
                evidence=one_line(note.why) if note.why else None,
                draft=edit_text(edit),
                settles=(note.key,),
            )
