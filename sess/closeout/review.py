"""One look at a session before the pick: its gate, and a plan that holds as of now."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sess.agents.clients import live_sessions
from sess.base.errors import SessError
from sess.closeout.facts import ALONE, Company
from sess.closeout.gate import Jobs, find_jobs
from sess.closeout.journal import Journal, load_journal
from sess.closeout.moves import Move
from sess.closeout.moves.compose import committed_paths
from sess.closeout.obstacles import check_git_writable, check_no_operation
from sess.closeout.plan import Plan, Wishes
from sess.closeout.planning import make_plan, plan_without_moves, shape_of
from sess.ledger.gather import gather
from sess.ledger.model import OwnedFile, Subject
from sess.ledger.ownership.classify import real_dirt
from sess.ledger.situation import Situation
from sess.ledger.workspace import Workspace
from sess.repo.checkout import Checkout


class Review(NamedTuple):
    situation: Situation
    jobs: Jobs
    plan: Plan

    @property
    def obstacle(self) -> SessError | None:
        """Return what would keep the plan from running, so that it can be said before the pick."""
        try:
            check_no_operation(self.situation.checkout)
            check_git_writable(self.situation.workspace, [move.action for move in self.plan.moves])
        except SessError as error:
            return error
        return None

    def left_dirty(self, picked: Sequence[Move]) -> list[OwnedFile]:
        """Return the files that are dirty now, and would still be after these moves."""
        committed = committed_paths(self.plan, picked)
        deleted = {edit.path for move in picked for edit in move.edits if edit.delete}
        left = [file for file in self.situation.files if file.path not in committed]
        return [file for file in left if not (file.dirty.untracked and file.path in deleted)]


def dirty_paths(workspace: Workspace, checkout: Checkout) -> list[str]:
    return list(dict.fromkeys(file.path for file in real_dirt(workspace, checkout)))


def look(workspace: Workspace, subject: Subject, next_action: str | None = None) -> Situation:
    """Gather the situation afresh, since waiting for a job, a person or another close may have taken long."""
    live = live_sessions()
    if subject.session:
        status = next((other.live for other in live if other.key == subject.session.key), None)
        subject = subject._replace(session=subject.session._replace(live=status))
    return gather(workspace, subject, live, next_action=next_action, pr_max_age=0)


def review(
    situation: Situation,
    wishes: Wishes,
    saved: Plan | None = None,
    *,
    picks: bool = False,
    company: Company = ALONE,
) -> Review:
    """Look at the gate, and make a plan unless one is `saved`. `picks` says that moves were named by id."""
    jobs = find_jobs(situation)
    if jobs.gate or situation.checkout.operation:
        return Review(situation, jobs, plan_without_moves(situation, wishes))
    if saved:
        return Review(situation, jobs, saved)
    last_park = _last_park(situation, wishes)
    if last_park and not wishes.next_action and _next_action_still_holds(situation, last_park):
        wishes = replace(wishes, next_action=last_park.plan.wishes.next_action)
        situation = look(situation.workspace, situation.subject, wishes.next_action)
    plan = make_plan(situation, wishes, jobs.standing, company)
    if last_park and not picks and _offers_nothing_new(plan, last_park):
        plan = replace(plan, moves=())
    return Review(situation, jobs, plan)


def _last_park(situation: Situation, wishes: Wishes) -> Journal | None:
    """Return the journal of the session's last close, where that was a park and this is another."""
    if wishes.commit_only or shape_of(situation, wishes) != "park":
        return None
    last = load_journal(situation.workspace, situation.subject)
    if last is None or last.state == "undone" or last.closer.id != situation.subject.id:
        return None
    if last.plan.wishes.commit_only or last.plan.shape != "park":
        return None
    return last


def _next_action_still_holds(situation: Situation, last_park: Journal) -> bool:
    """Return whether the last park had a `--next`, and nothing new has happened since."""
    if not last_park.plan.wishes.next_action:
        return False
    times = [note.at for note in situation.notes if note.kind == "next"]
    times += [turn.started for turn in situation.digest.turns if turn.calls]
    return max(times, default=0) <= last_park.started


def _offers_nothing_new(plan: Plan, last_park: Journal) -> bool:
    """Return whether the plan has only unticked moves that the last park declined, about the same files."""
    declined = {move.id for move in last_park.plan.moves if last_park.result(move) == "declined"}
    left_at = [last_park.plan.head, *last_park.commits()][-1]
    if plan.head != left_at or plan.ticked:
        return False
    same_files = plan.contents.items() <= last_park.plan.contents.items()
    return same_files and all(move.id in declined for move in plan.moves)
