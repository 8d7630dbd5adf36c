"""Running the picked moves, one journaled step at a time."""

from collections.abc import Sequence

from sess.base.errors import SessError, UsageError
from sess.base.progress import report_progress
from sess.base.text import listing
from sess.closeout.choice import check_pick
from sess.closeout.commit_step import Conditions, make_commit
from sess.closeout.commits import compose_commits
from sess.closeout.drafts import Overlay, in_running_order
from sess.closeout.file_step import write_files
from sess.closeout.gate import run_stop
from sess.closeout.integration import pinned_refs, record_integration, run_integration
from sess.closeout.journal import Closer, Journal, Step, load_journal, save_journal, trim_journals
from sess.closeout.moves import Move, Outcome
from sess.closeout.obstacles import check_git_writable, check_no_operation
from sess.closeout.plan import Plan, changed_since
from sess.closeout.push import push_news
from sess.closeout.settled import settle
from sess.ledger.model import NO_AGENT, Subject
from sess.ledger.select_session import retire_own_id
from sess.ledger.situation import Situation
from sess.ledger.state.session_flags import set_mark
from sess.ledger.workspace import Workspace


def what_moved(situation: Situation, plan: Plan, picked: Sequence[Move]) -> str | None:
    """Why the picked rows can no longer run as they were shown."""
    workspace, checkout = situation.workspace, situation.checkout
    if plan.root != str(workspace.root):
        return "it was made in another worktree"
    if (checkout.branch, checkout.head) != (plan.branch, plan.head):
        return "HEAD has moved"
    if refs := [ref for ref, tip in pinned_refs(workspace, picked).items() if plan.refs.get(ref) != tip]:
        return f"{listing(refs)} moved"
    paths = {edit.path for move in picked for edit in move.edits}
    paths |= {path for commit in compose_commits(plan, picked) for path in commit.paths} - {
        *plan.basis.riders
    }
    changed = changed_since(plan, paths)
    return f"{listing(changed)} changed" if changed else _push_news(situation, picked)


def _push_news(situation: Situation, moves: Sequence[Move]) -> str | None:
    return next(filter(None, (push_news(situation, move) for move in moves if move.kind == "push")), None)


def begin(workspace: Workspace, subject: Subject, plan: Plan, picked: Sequence[Move]) -> Journal:
    """The journal of a pick that is known to hold together. Nothing is written yet."""
    check_pick(picked)
    check_git_writable(workspace, picked)
    overlay, steps = Overlay(workspace.root), list[Step]()
    for move in in_running_order(picked):
        try:
            overlay.try_out(move)
        except SessError as error:
            raise UsageError(f"{move.id} does not fit the other rows: {error.message}", "Skip it.") from error
        if move.kind != "commit":
            steps.append(Step([move.id]))
        elif not any(move.id in step.moves for step in steps):
            steps += _commit_steps(plan, picked)
    closer = Closer(subject.agent, subject.id, subject.name)
    return Journal(closer, plan, steps, replaced=_unfinished(load_journal(workspace, subject)))


def _unfinished(earlier: Journal | None) -> Journal | None:
    if earlier is None or earlier.state in ("finished", "undone"):
        return None
    return earlier if earlier.reversible_steps() else earlier.replaced


def _commit_steps(plan: Plan, picked: Sequence[Move]) -> list[Step]:
    ids = [move.id for move in picked if move.kind == "commit"]
    written = {edit.path for move in picked for edit in move.edits}
    riders = [path for path in plan.basis.riders if path not in written]
    shared = {"riders": riders, "removals": plan.basis.removals}
    steps = [Step(ids, facts={**each._asdict(), **shared}) for each in compose_commits(plan, picked)]
    return steps or [Step(ids, "empty")]


def run_journal(workspace: Workspace, journal: Journal, conditions: Conditions) -> SessError | None:
    """Run every step that is not done yet. The first failure stops the run, and is returned."""
    if journal.steps:  # A close that does nothing must not displace the last one that can be undone.
        save_journal(workspace, journal)
        trim_journals(workspace)
    for step in journal.steps:
        if step.state not in ("done", "empty") and (
            failure := run_step(workspace, journal, step, conditions)
        ):
            return failure
    finish(workspace, journal)
    return None


def run_step(workspace: Workspace, journal: Journal, step: Step, conditions: Conditions) -> SessError | None:
    move = journal.move_of(step)
    report_progress(move.summary)
    step.state = "started"
    save_journal(workspace, journal)
    try:
        outcome = perform(workspace, journal, step, conditions)
    except (SessError, OSError) as error:
        failure = error if isinstance(error, SessError) else SessError(f"{error.filename}: {error.strerror}.")
        step.state, step.said = "failed", failure.message.split("\n")[0]
        save_journal(workspace, journal)
        return failure
    settle(workspace, journal.settled_by(step))
    step.state, step.said = "done" if outcome.acted else "empty", outcome.message
    save_journal(workspace, journal)
    if move.kind == "commit" and step.facts.get("extras"):
        return SessError(
            f"A git hook added {listing(step.facts['extras'], 5)} to the commit, which you did not pick.",
            "`sess undo` takes the commit back, or you can keep it.",
        )
    return None


def finish(workspace: Workspace, journal: Journal) -> None:
    plan, (agent, session_id, _) = journal.plan, journal.closer
    if not plan.wishes.commit_only:
        record_integration(workspace, plan.moves)
        settle(workspace, offered_once(plan))
        set_mark(workspace.store, agent, session_id, "closed" if plan.shape == "done" else "parked")
        set_mark(workspace.store, agent, session_id, "dismissed")
        if agent == NO_AGENT and plan.shape == "done":
            retire_own_id(workspace)
    journal.state = "finished"
    if journal.steps:
        save_journal(workspace, journal)


def offered_once(plan: Plan) -> list[str]:
    """A triage row counts as dealt with even when it is declined."""
    return [key for move in plan.moves if move.kind == "triage" for key in plan.settles.get(move.id, ())]


def perform(workspace: Workspace, journal: Journal, step: Step, conditions: Conditions) -> Outcome:
    def save() -> None:
        save_journal(workspace, journal)

    move = journal.move_of(step)
    if move.kind == "stop":
        return run_stop(workspace, move)
    if move.kind in ("merge", "prune", "push"):
        merges = any(each.kind == "merge" for each in journal.picked)
        outcome = run_integration(workspace, move, interactive=conditions.echo is not None, merges=merges)
        step.facts = dict(outcome.undo)
        return outcome
    if move.kind == "commit":
        said = make_commit(workspace, journal, step, conditions, save)
        return Outcome(said or "", acted=said is not None)
    write_files(workspace, journal, step, save)
    return Outcome(move.summary)


def check_can_continue(situation: Situation, journal: Journal) -> None:
    workspace, checkout = situation.workspace, situation.checkout
    left = [journal.move_of(step) for step in journal.steps if step.state not in ("done", "empty")]
    check_git_writable(workspace, left)
    if news := _push_news(situation, left):
        raise SessError(f"Since that close was planned: {news}.", "Run `sess close` afresh.")
    if any(move.edits or move.kind == "commit" for move in left):
        check_no_operation(checkout)
        if checkout.branch != journal.plan.branch:
            began = journal.plan.branch or "a detached HEAD"
            raise SessError(f"That close began on {began}.", "Switch back to it, or run `sess close` afresh.")
    # The person may have fixed what a hook refused, but another session's new work must not ride along.
    waiting = [
        step for step in journal.steps if step.state != "done" and journal.move_of(step).kind == "commit"
    ]
    paths = {path for step in waiting for path in step.facts.get("paths", ())}
    files = situation.files if journal.closer.id == situation.subject.id else ()
    for file in (each for each in files if each.sessions and each.path in paths):
        if changed_since(journal.plan, [file.path]):
            changed = f"{listing(file.sessions)} has changed {file.path} since that close was planned."
            raise SessError(changed, "Run `sess close` afresh.")
