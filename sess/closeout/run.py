"""Running the picked moves one journaled step at a time, and undoing them last step first."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, permutations, takewhile
from pathlib import Path

from sess.base.errors import SessError, UsageError
from sess.base.notices import report_progress
from sess.closeout.actions.base import Action, Context, check_git_writable
from sess.closeout.actions.commit import Commit
from sess.closeout.actions.publish import Push
from sess.closeout.actions.refs import Merge
from sess.closeout.drafts import why_edits_fail
from sess.closeout.journal import Closer, Journal, Step, load_journal
from sess.closeout.moves import Move
from sess.closeout.moves.compose import commit_moves, commit_steps, committed_paths
from sess.closeout.moves.prune import after_close
from sess.closeout.moves.table import kind_of
from sess.closeout.plan import Review
from sess.closeout.reconcile import in_running_order
from sess.closeout.settled import settle
from sess.ledger.handover.snapshots import keep_deferred
from sess.ledger.model import NO_AGENT
from sess.ledger.select_session import set_own_id
from sess.ledger.state.session_flags import set_mark

_UNWRITTEN = "Nothing was written."


def journal_for(review: Review, picked: Sequence[Move]) -> Journal:
    """Return a journal with a step for each move. The commit moves get a step for each commit instead."""
    steps = []
    for move in in_running_order(picked):
        if not isinstance(move.action, Commit):
            # The action will record its progress, and the plan must stay as it was shown.
            steps.append(Step([move.id], copy.copy(move.action), move.settles))
        elif move is commit_moves(picked)[0]:
            steps += commit_steps(review.plan, picked)
    return Journal(Closer.of(review.situation.subject), review.plan, steps)


def begin(review: Review, picked: Sequence[Move]) -> Journal:
    """Check that the pick holds together, and return its journal. Nothing is written yet."""
    workspace, plan = review.workspace, review.plan
    ids = {move.id for move in picked}
    for move in picked:
        if missing := set(move.requires) - ids:
            raise UsageError(f"{move.id} requires {min(missing)}.", f"Pick both or neither. {_UNWRITTEN}")
        if rivals := set(move.excludes) & ids:
            raise UsageError(f"{move.id} excludes {min(rivals)}.", f"Pick one of them. {_UNWRITTEN}")
    check_git_writable(workspace, [move.action for move in picked])
    edits = [edit for move in in_running_order(picked) for edit in move.edits]
    if error := why_edits_fail(workspace.root, edits):
        raise UsageError(f"The picked rows do not fit together: {error.message}", "Skip one that edits it.")
    journal = journal_for(review, picked)
    if plan.shape == "done" and plan.own_work and not plan.wishes.anyway:
        # To decline a ticked commit is a choice, and does not keep the session open.
        committable = committed_paths(plan, picked) | committed_paths(plan, plan.ticked)
        journal.stays_open = committable.isdisjoint(plan.own_work)
    earlier = load_journal(workspace, review.situation.subject)
    if earlier and earlier.state in ("open", "undoing"):
        journal.replaced = earlier if earlier.reversible_steps() else earlier.replaced
    return journal


def check_pushes_agree(closes: Sequence[Context]) -> None:
    """A merge lets two worktrees add to one branch, and then neither may push it without the other."""
    pushed: dict[Path, set[str]] = defaultdict(set)  # The branches, by worktree.
    for close in closes:
        for push in close.journal.actions(Push):
            pushed[close.workspace.root].update(target.branch for target in close.journal.targets_of(push))
    for close, other in permutations(closes, 2):
        added_to: set[str | None] = {merge.into for merge in other.journal.actions(Merge)}
        if other.journal.actions(Commit):
            added_to.add(other.journal.plan.branch)
        unasked = (pushed[close.workspace.root] - pushed[other.workspace.root]) & added_to
        if unasked and close.workspace.common_dir == other.workspace.common_dir:
            whose = f"what {other.journal.closer.name} adds to {min(unasked)}"
            problem = f"The push from {close.workspace.root} would also publish {whose}."
            raise UsageError(problem, f"Pick both pushes or neither. {_UNWRITTEN}")


def run_closes(closes: Sequence[Context]) -> list[SessError]:
    """Run all that stays on this machine first, and then the pushes. A failure stops only its repository."""
    for close in closes:  # So that a kill loses none of the pick.
        close.save()
    failures: dict[Path, SessError] = {}
    for run in (_run_local_steps, _run_to_the_end):
        for close in closes:
            repository = close.workspace.common_dir
            if repository in failures:
                continue
            if failure := run(close):
                whose = f"{close.journal.closer.name}: " if len(closes) > 1 else ""
                failures[repository] = SessError(whose + failure.message, failure.hint)
    return list(failures.values())


def _run_local_steps(context: Context) -> SessError | None:
    return _run_steps(context, takewhile(lambda step: not step.action.publishes, context.journal.steps))


def _run_to_the_end(context: Context) -> SessError | None:
    journal = context.journal
    if failure := _run_steps(context, journal.steps):
        return failure
    if not journal.plan.wishes.commit_only:
        after_close(context.workspace, journal.plan)
        _mark_session(context)
    journal.state = "finished"
    context.save()
    return None


def _batches(steps: Iterable[Step]) -> list[list[Step]]:
    """Return the steps in groups that run at once. Only neighbours with a batched action share a group."""
    groups = groupby(steps, lambda step: type(step.action) if step.action.is_batched else id(step))
    return [list(group) for _, group in groups]


def _run_steps(context: Context, steps: Iterable[Step]) -> SessError | None:
    """Run those of the steps that have not run yet, and return the failure that stopped them, if any."""
    for batch in _batches(step for step in steps if not step.has_run):
        report_progress(context.journal.move_of(batch[0]).summary)
        for step in batch:
            step.state = "started"
        context.save()
        actions: list[Action] = [step.action for step in batch]
        try:
            outcomes = actions[0].run_batch(actions, context)
        except (SessError, OSError) as error:
            for step in batch:
                step.state = "failed"
            context.save()
            return (
                error if isinstance(error, SessError) else SessError(f"{error.filename}: {error.strerror}.")
            )
        settle(context.workspace, [key for step in batch for key in step.settles])
        for step, outcome in zip(batch, outcomes, strict=True):
            step.state = "done" if outcome.acted else "empty"
            step.said = context.journal.move_of(step).summary if outcome.said is None else outcome.said
        context.save()
        if halt := outcomes[-1].halt:
            return halt
    return None


def undo_close(context: Context) -> list[tuple[Step, str | None]]:
    """Reverse what has not changed since. Return each step with the reason why it stays, if it does."""
    journal = context.journal
    steps = journal.reversible_steps()
    check_git_writable(context.workspace, [step.action for step in steps])
    journal.state = "undoing"
    context.save()
    reversals = []
    for batch in _batches(steps):
        actions: list[Action] = [step.action for step in batch]
        for step, stays in zip(batch, actions[0].undo_batch(actions, context), strict=True):
            reversals.append((step, stays))
            if stays is None:
                settle(context.workspace, step.settles, undo=True)
                step.state = "undone"
        context.save()
    if not journal.plan.wishes.commit_only:
        _mark_session(context, undo=True)
    journal.state = "undone"
    (journal.replaced or journal).save(context.workspace)
    return reversals


def _mark_session(context: Context, *, undo: bool = False) -> None:
    """Record that the session is closed or parked, or take that record back."""
    workspace, journal = context.workspace, context.journal
    plan, closer = journal.plan, journal.closer
    offered_once = [key for move in plan.moves if kind_of(move).offered_once for key in move.settles]
    settle(workspace, offered_once, undo=undo)
    keep_deferred(workspace, closer.as_subject(), [] if undo else plan.deferred_without_card(journal.picked))
    if journal.stays_open:
        return
    for mark in ("parked" if plan.parks else "closed", "dismissed"):
        set_mark(workspace.store, closer.agent, closer.id, mark, clear=undo)
    if closer.agent != NO_AGENT:
        return
    if undo:
        set_own_id(workspace, closer.id)
    elif not plan.parks:
        set_own_id(workspace, None)  # The person's next work starts with a new ledger.
