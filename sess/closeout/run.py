"""Running the picked moves, one journaled step at a time."""

import copy
from collections.abc import Sequence

from sess.base.errors import SessError, UsageError
from sess.base.notices import report_progress
from sess.base.text import listing
from sess.closeout.actions.base import Action, Context
from sess.closeout.actions.commit import Commit
from sess.closeout.actions.files import WriteFiles
from sess.closeout.choice import check_pick
from sess.closeout.drafts import Overlay
from sess.closeout.fixes import fixed_files
from sess.closeout.journal import Closer, Journal, Step, batches, load_journal
from sess.closeout.moves import Move
from sess.closeout.moves.compose import committed_paths
from sess.closeout.moves.table import KINDS, kind_of
from sess.closeout.obstacles import check_git_writable, check_no_operation
from sess.closeout.paths import changed_files
from sess.closeout.plan import Plan
from sess.closeout.planning import current_tips
from sess.closeout.reconcile import in_running_order
from sess.closeout.settled import settle
from sess.ledger.handover.snapshots import keep_deferred
from sess.ledger.model import NO_AGENT, OpenItem, Subject
from sess.ledger.select_session import restore_own_id, retire_own_id
from sess.ledger.situation import Situation
from sess.ledger.state.session_flags import set_mark
from sess.ledger.workspace import Workspace

_CLOSE_AFRESH = "Run `sess close` afresh."


def begin(
    workspace: Workspace, subject: Subject, plan: Plan, picked: Sequence[Move], *, anyway: bool = False
) -> Journal:
    """Check that the pick holds together, and return its journal. Nothing is written yet."""
    check_pick(picked)
    check_git_writable(workspace, [move.action for move in picked])
    overlay = Overlay(workspace.root)
    for move in in_running_order(picked):
        try:
            overlay.try_out(move)
        except SessError as error:
            raise UsageError(f"{move.id} does not fit the other rows: {error.message}", "Skip it.") from error
    journal = _new_journal(subject, plan, picked)
    journal.stays_open = not anyway and _commits_none_of_the_work(plan, picked)
    earlier = load_journal(workspace, subject)
    if earlier and earlier.state in ("open", "undoing"):
        journal.replaced = earlier if earlier.reversible_steps() else earlier.replaced
    return journal


def _new_journal(subject: Subject, plan: Plan, picked: Sequence[Move]) -> Journal:
    steps: list[Step] = []
    combined = set()
    for move in in_running_order(picked):
        combine = kind_of(move).combine
        if combine is None:
            # The action will record its progress, and the plan must stay as it was shown.
            steps.append(Step([move.id], copy.copy(move.action), move.settles))
        elif combine not in combined:
            combined.add(combine)
            steps += combine(plan, picked)
    return Journal(Closer.of(subject), plan, steps)


def _commits_none_of_the_work(plan: Plan, picked: Sequence[Move]) -> bool:
    """Return whether a done-close leaves all of its work behind, other than by declining a ticked commit."""
    if plan.shape != "done" or plan.wishes.commit_only or not plan.own_work:
        return False
    committable = committed_paths(plan, picked) | committed_paths(plan, plan.ticked)
    return committable.isdisjoint(plan.own_work)


def run_journal(context: Context) -> SessError | None:
    """Run every step that has not run yet. The first failure stops the run, and is returned."""
    journal = context.journal
    if failure := run_steps(context, journal.steps):
        return failure
    if not journal.plan.wishes.commit_only:
        for kind in KINDS.values():
            if kind.after_close:
                kind.after_close(context.workspace, journal.plan)
        mark_session(context.workspace, journal)
    journal.state = "finished"
    if journal.steps:  # A close that does nothing must not displace the last one that can be undone.
        context.save()
    return None


def run_steps(context: Context, steps: Sequence[Step]) -> SessError | None:
    """Run those of these steps that have not run yet, and return the failure that stopped them, if any."""
    for batch in batches(step for step in steps if not step.has_run):
        if failure := _run_batch(context, batch):
            return failure
    return None


def _run_batch(context: Context, steps: Sequence[Step]) -> SessError | None:
    journal = context.journal
    report_progress(journal.move_of(steps[0]).summary)
    for step in steps:
        step.state = "started"
    context.save()
    actions: list[Action] = [step.action for step in steps]
    try:
        outcomes = actions[0].run_batch(actions, context)
    except SessError as error:
        return _fail(context, steps, error)
    except OSError as error:
        return _fail(context, steps, SessError(f"{error.filename}: {error.strerror}."))
    settle(context.workspace, [key for step in steps for key in step.settles])
    for step, outcome in zip(steps, outcomes, strict=True):
        step.state, step.said = "empty", outcome.said
        if outcome.acted:
            step.state, step.said = "done", outcome.said or journal.move_of(step).summary
    context.save()
    return next((outcome.halt for outcome in outcomes if outcome.halt), None)


def _fail(context: Context, steps: Sequence[Step], failure: SessError) -> SessError:
    for step in steps:
        step.state, step.said = "failed", failure.message.partition("\n")[0]
    context.save()
    return failure


def mark_session(workspace: Workspace, journal: Journal, *, undo: bool = False) -> None:
    """Record that the session is closed or parked, or take that record back."""
    plan, closer = journal.plan, journal.closer
    offered_once = [key for move in plan.moves if kind_of(move).offered_once for key in move.settles]
    settle(workspace, offered_once, undo=undo)
    deferred = [] if undo else plan.deferred_without_card(journal.picked)
    items = [OpenItem("deferred", item.text, item.detail, words=item.words) for item in deferred]
    keep_deferred(workspace, closer.as_subject(), items)
    if journal.stays_open:
        return
    is_done = plan.shape == "done"
    set_mark(workspace.store, closer.agent, closer.id, "closed" if is_done else "parked", clear=undo)
    set_mark(workspace.store, closer.agent, closer.id, "dismissed", clear=undo)
    if closer.agent == NO_AGENT and undo:
        restore_own_id(workspace, closer.id)
    elif closer.agent == NO_AGENT and is_done:
        retire_own_id(workspace)


def why_outdated(situation: Situation, plan: Plan, picked: Sequence[Move]) -> str | None:
    """Return why the picked moves can no longer run as they were shown, or None where they can."""
    workspace, checkout = situation.workspace, situation.checkout
    if plan.root != str(workspace.root):
        return "it was made in another worktree"
    if (checkout.branch, checkout.head) != (plan.branch, plan.head):
        return "HEAD has moved"
    tips = current_tips(workspace, {ref for move in picked for ref in move.refs})
    if moved := [ref for ref, tip in tips.items() if tip != plan.refs.get(ref)]:
        return f"{listing(moved)} moved"
    journal = _new_journal(situation.subject, plan, picked)
    paths = {path for step in journal.steps for path in step.action.planned_files()}
    if changed := changed_files(workspace.root, plan.contents, paths):
        return f"{listing(changed)} changed"
    return _recheck(situation, journal)


def _recheck(situation: Situation, journal: Journal) -> str | None:
    """Return the first thing that has come up against a step which has not run yet."""
    for step in journal.steps:
        move = journal.move_of(step)
        recheck = kind_of(move).recheck
        if recheck and not step.has_run and (news := recheck(situation, journal, move)):
            return news
    return None


def check_can_continue(situation: Situation, journal: Journal) -> None:
    actions = [step.action for step in journal.steps if not step.has_run]
    check_git_writable(situation.workspace, actions)
    if news := _recheck(situation, journal):
        raise SessError(f"Since that close was planned: {news}.", _CLOSE_AFRESH)
    if any(action.planned_files() for action in actions):
        check_no_operation(situation.checkout)
        if situation.checkout.branch != journal.plan.branch:
            began = journal.plan.branch or "a detached HEAD"
            raise SessError(f"That close began on {began}.", "Switch back to it, or run `sess close` afresh.")
    if changed := _changed_by_others(situation, journal):
        raise SessError(
            f"Someone else has changed {listing(changed)} since that close was planned.",
            "Run `sess close` afresh. `--include PATH` commits a file whole, with a fix made by hand.",
        )


def _changed_by_others(situation: Situation, journal: Journal) -> list[str]:
    """Return the files still to be committed whole that hold a change which is not the session's.

    A person may mend by hand the session's own lines that a hook refused.
    """
    paths: set[str] = set()
    refused: dict[str, str] = {}
    for step in journal.steps:
        if isinstance(step.action, Commit) and not step.has_run:
            paths |= set(step.action.paths) - {part.path for part in step.action.parts}
            refused |= step.action.refused or {}
    is_closer = journal.closer.id == situation.subject.id
    paths &= {file.path for file in situation.files if file.owner != "mine" or not is_closer}
    root = situation.workspace.root
    for action in journal.actions(WriteFiles):
        paths -= action.paths_as_written(root)
    changed = changed_files(root, journal.plan.contents, paths)
    by_sessions = {file.path for file in situation.files if file.sessions}
    by_hand = {path: refused[path] for path in changed if path in refused and path not in by_sessions}
    fixed = fixed_files(situation.workspace.git, by_hand)
    return [path for path in changed if path not in fixed]
