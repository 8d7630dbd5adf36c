"""Whether a plan that was shown, or a close that stopped, can still run as it was picked."""

from collections.abc import Collection, Sequence

from sess.base.errors import SessError
from sess.base.text import listing
from sess.closeout.actions.base import CLOSE_AFRESH, check_git_writable
from sess.closeout.actions.commit import Commit
from sess.closeout.actions.files import WriteFiles
from sess.closeout.drafts import changed_files
from sess.closeout.journal import Journal
from sess.closeout.moves import Move
from sess.closeout.moves.push import new_cautions
from sess.closeout.plan import Review
from sess.closeout.planning import current_tips
from sess.closeout.run import journal_for
from sess.ledger.gather import Situation


def why_outdated(review: Review, picked: Sequence[Move]) -> str | None:
    """Return why these moves of an earlier plan cannot run in the present situation, or None if they can."""
    workspace, checkout, plan = review.workspace, review.situation.checkout, review.plan
    if plan.root != str(workspace.root):
        return "it was made in another worktree"
    if (checkout.branch, checkout.head) != (plan.branch, plan.head):
        return "HEAD has moved"
    tips = current_tips(workspace, {ref for move in picked for ref in move.refs})
    if moved := [ref for ref, tip in tips.items() if tip != plan.refs.get(ref)]:
        return f"{listing(moved)} moved"
    journal = journal_for(review, picked)
    paths = {path for step in journal.steps for path in step.action.planned_files()}
    if changed := changed_files(workspace.root, plan.contents, paths):
        return f"{listing(changed)} changed"
    return review.why_busy or "; ".join(new_cautions(review.situation, journal, ())) or None


def check_can_continue(review: Review, journal: Journal, made: Collection[str]) -> None:
    """Raise if the rest of a stopped close is no longer safe to run. `made` are the ids of its commits."""
    situation = review.situation
    actions = [step.action for step in journal.steps_left]
    check_git_writable(situation.workspace, actions)
    if news := new_cautions(situation, journal, made):
        raise SessError(f"Since that close was planned: {news[0]}.", CLOSE_AFRESH)
    if any(action.planned_files() for action in actions):
        review.check_no_operation()
        if situation.checkout.branch != journal.plan.branch:
            began = journal.plan.branch or "a detached HEAD"
            raise SessError(f"That close began on {began}.", "Switch back to it, or run `sess close` afresh.")
    for action in actions:
        if isinstance(action, Commit) and (changed := _changed_by_others(situation, journal, action)):
            hint = "Close afresh. If that is your own fix, `--include PATH` commits the file with it."
            raise SessError(f"Someone else has changed {listing(changed)} since the close stopped.", hint)


def _changed_by_others(situation: Situation, journal: Journal, commit: Commit) -> list[str]:
    """Return the files that the commit takes whole, and that have gained a change which is not its own."""
    git = situation.workspace.git
    is_closer = journal.closer.id == situation.subject.id
    foreign = {file.path for file in situation.files if file.owner != "mine" or not is_closer}
    paths = (set(commit.paths) - commit.partial_paths) & foreign
    for action in journal.actions(WriteFiles):  # What the close itself wrote is no change.
        paths -= set(action.backups) - set(action.changed_by_others(git.root))
    changed = changed_files(git.root, journal.plan.contents, paths)
    by_sessions = {file.path for file in situation.files if file.sessions}
    return [path for path in changed if path in by_sessions or not commit.is_mended_by_hand(git, path)]
