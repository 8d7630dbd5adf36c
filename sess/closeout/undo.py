"""Reversing a close, last step first, without touching anything that has changed since."""

from collections.abc import Sequence
from typing import NamedTuple

from sess.closeout.actions.base import Action, Context
from sess.closeout.journal import Journal, Step, batches
from sess.closeout.obstacles import check_git_writable
from sess.closeout.run import mark_session
from sess.closeout.settled import settle
from sess.ledger.workspace import Workspace


class Reversal(NamedTuple):
    id: str
    what: str
    stays: str | None  # Why it is not reversed.


def preview_undo(journal: Journal) -> list[Reversal]:
    """Return what an undo would reverse and leave, as far as the journal alone can tell."""
    steps = journal.reversible_steps()
    return [_reversal(journal, step, step.action.why_it_stays(journal)) for step in steps]


def undo_close(workspace: Workspace, journal: Journal) -> list[Reversal]:
    context = Context(workspace, journal)
    steps = journal.reversible_steps()
    check_git_writable(workspace, [step.action for step in steps])
    journal.state = "undoing"
    context.save()
    reversals = []
    for batch in batches(steps):
        reversals += _undo_batch(context, batch)
    if not journal.plan.wishes.commit_only:
        mark_session(workspace, journal, undo=True)
    journal.state = "undone"
    (journal.replaced or journal).save(workspace)
    return reversals


def _undo_batch(context: Context, steps: Sequence[Step]) -> list[Reversal]:
    actions: list[Action] = [step.action for step in steps]
    reversals = []
    for step, stays in zip(steps, actions[0].undo_batch(actions, context), strict=True):
        reversals.append(_reversal(context.journal, step, stays))
        if stays is None:
            settle(context.workspace, step.settles, undo=True)
            step.state = "undone"
    context.save()
    return reversals


def _reversal(journal: Journal, step: Step, stays: str | None) -> Reversal:
    move = journal.move_of(step)
    return Reversal(move.id, step.said or move.summary, stays)
