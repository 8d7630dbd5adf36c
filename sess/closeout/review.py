"""One look at a session before the pick: its gate, and a plan that holds as of now."""

from typing import NamedTuple

from sess.agents.clients import live_sessions
from sess.base.errors import SessError
from sess.closeout.detect import bare_plan, detect, shape_of
from sess.closeout.gate import Jobs, find_jobs
from sess.closeout.journal import Journal, load_journal
from sess.closeout.obstacles import check_git_writable, check_no_operation
from sess.closeout.plan import Plan, Wishes
from sess.ledger.gather import gather
from sess.ledger.model import Subject
from sess.ledger.situation import Situation
from sess.ledger.workspace import Workspace


class Review(NamedTuple):
    situation: Situation
    jobs: Jobs
    plan: Plan

    @property
    def obstacle(self) -> SessError | None:
        """What would keep the plan from running, so that it can be said before the pick."""
        try:
            check_no_operation(self.situation.checkout)
            check_git_writable(self.situation.workspace, self.plan.moves)
        except SessError as error:
            return error
        return None


def look(workspace: Workspace, subject: Subject, next_action: str | None = None) -> Situation:
    """Afresh, since waiting for a job, a person or another close may have taken long."""
    live = live_sessions()
    if session := subject.session:
        running = next((each for each in live if each.key == session.key), None)
        subject = subject._replace(session=session._replace(live=running and running.live))
    return gather(workspace, subject, live, next_action=next_action, pr_max_age=0)


def review(situation: Situation, wishes: Wishes, saved: Plan | None = None, *, picks: bool = False) -> Review:
    """With `saved`, only the gate is looked at again. `picks` tells that rows are being asked for by name."""
    jobs = find_jobs(situation)
    if jobs.gate or situation.checkout.operation:
        return Review(situation, jobs, bare_plan(situation, wishes))
    if saved:
        return Review(situation, jobs, saved)
    last = _last_park(situation, wishes)
    if last and (earlier := _standing_next_action(situation, last)) and not wishes.next_action:
        wishes = wishes._replace(next_action=earlier)
        situation = look(situation.workspace, situation.subject, earlier)
    plan = detect(situation, wishes, jobs.stop_moves)
    if last and not picks and _offers_nothing_new(plan, last):
        plan = plan._replace(moves=())
    return Review(situation, jobs, plan)


def _last_park(situation: Situation, wishes: Wishes) -> Journal | None:
    """The subject's last close, where that was a park and this is another."""
    if wishes.commit_only or shape_of(situation, wishes) != "park":
        return None
    last = load_journal(situation.workspace, situation.subject)
    if not last or last.state == "undone" or last.plan.wishes.commit_only:
        return None
    return last if (last.plan.shape, last.closer.id) == ("park", situation.subject.id) else None


def _standing_next_action(situation: Situation, last: Journal) -> str | None:
    """The `--next` of the last park holds for another park, until something new has happened."""
    news = [note.at for note in situation.notes if note.kind == "next"]
    news += [turn.started for turn in situation.digest.turns if turn.calls]
    return None if max(news, default=0) > last.started else last.plan.wishes.next_action


def _offers_nothing_new(plan: Plan, last: Journal) -> bool:
    """Whether all that is left are unticked rows which the last park was shown, about the same content."""
    declined = {move.id for move in last.plan.moves if last.result(move) == "declined"}
    left_at = [last.plan.head, *(step.facts["commit"] for step in last.commits())][-1]
    return (
        plan.head == left_at
        and all(move.id in declined and not move.default for move in plan.moves)
        and plan.contents.items() <= last.plan.contents.items()
    )
