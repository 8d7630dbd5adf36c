"""The course of a close: gate, plan, pick, run, report."""

from collections.abc import Sequence

from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.notices import warn
from sess.base.text import safe
from sess.cli import pick as ask
from sess.cli.close_json import plan_json, run_json
from sess.cli.close_options import Answers, repository_paths
from sess.cli.close_text import show_plan, show_run, tell_how_to_answer
from sess.cli.interrupts import if_interrupted
from sess.cli.options import Common
from sess.cli.output import show_json, tell, tell_warnings
from sess.cli.prompts import can_prompt
from sess.cli.selection import open_subject
from sess.closeout.choice import choose
from sess.closeout.commit_rows import with_message
from sess.closeout.commit_step import Conditions
from sess.closeout.gate import stop_job, wait_for_gate
from sess.closeout.journal import Journal, last_journal, load_journal, one_close_at_a_time
from sess.closeout.moves import Move
from sess.closeout.obstacles import check_no_operation
from sess.closeout.plan import Plan, Wishes, load_plan, save_plan
from sess.closeout.review import Review, look, review
from sess.closeout.run import begin, check_can_continue, run_journal, what_moved
from sess.ledger.model import Subject
from sess.ledger.workspace import Workspace

_DECISION_NEEDED = DecisionNeededError.exit_code


def close_out(common: Common, wishes: Wishes, answers: Answers) -> int:
    _check_flags(wishes, answers)
    workspace, subject, _ = open_subject(common, writes=not answers.dry_run)
    wishes = wishes._replace(
        include=repository_paths(workspace, common.folder, wishes.include),
        exclude=repository_paths(workspace, common.folder, wishes.exclude),
        next_action=wishes.next_action and safe(wishes.next_action),
        message=wishes.message and safe(wishes.message),
    )
    close = _Close(common, workspace, subject, answers)
    close.clear_gate(answers.stop, wait=answers.wait)
    if answers.resume:
        return close.resume()
    wishes, saved = _saved_plan(workspace, subject, wishes, answers.plan)
    if answers.confirmed:
        return close.run_confirmed(wishes, saved)
    if can_prompt(common) and not answers.dry_run:
        return close.run_by_pick(wishes, saved)
    return close.run_nothing(wishes, saved)


def _check_flags(wishes: Wishes, answers: Answers) -> None:
    if answers.dry_run and (answers.stop or answers.resume):
        flag = "--stop" if answers.stop else "--continue"
        raise UsageError(f"--dry-run changes nothing, so it cannot go with {flag}.", "Leave one out.")
    plans_anew = wishes != Wishes(wishes.commit_only) or answers.pick or answers.skip
    if answers.resume and plans_anew:
        raise UsageError(
            "--continue runs the rows that were picked before.", "For another pick, leave it out."
        )


def _saved_plan(
    workspace: Workspace, subject: Subject, wishes: Wishes, name: str | None
) -> tuple[Wishes, Plan | None]:
    """The plan that `--plan` names. Its flags need not be repeated, but other ones ask for a new plan."""
    if name is None:
        return wishes, None
    saved = load_plan(workspace.store, subject, name)
    if saved is None or saved.wishes.commit_only != wishes.commit_only:
        warn(f"Plan {name} was never shown for this session, so here is a new one.")
        return wishes, None
    given = {field: value for field, value in wishes._asdict().items() if value}
    wishes = saved.wishes._replace(**given)
    shape = saved.wishes.shape if wishes.shape == saved.shape else wishes.shape
    if wishes._replace(shape=shape, message=saved.wishes.message) != saved.wishes:
        warn(f"Plan {name} was made with other flags, so here is a new one.")
        return wishes, None
    return wishes, with_message(saved, wishes.message)


class _Close:
    def __init__(self, common: Common, workspace: Workspace, subject: Subject, answers: Answers) -> None:
        self.common, self.workspace, self.subject, self.answers = common, workspace, subject, answers

    def clear_gate(self, stop: Sequence[str], *, wait: bool) -> None:
        for job in stop:
            tell(stop_job(look(self.workspace, self.subject), job))
        if wait:
            wait_for_gate(look(self.workspace, self.subject))

    def run_nothing(self, wishes: Wishes, saved: Plan | None) -> int:
        """Nobody has confirmed and nobody can be asked. Only a close with nothing to decide goes ahead."""
        seen = self._review(wishes, saved)
        if self.answers.dry_run or seen.plan.moves or self._is_held(seen):
            return self._present(seen)
        with one_close_at_a_time(self.workspace, tell):
            return self._run(seen, [])

    def run_confirmed(self, wishes: Wishes, saved: Plan | None) -> int:
        with one_close_at_a_time(self.workspace, tell):
            seen = self._review(wishes, saved)
            is_unseen = self.answers.plan is not None and seen.plan is not saved
            if self._is_held(seen) or is_unseen:
                return self._present(seen)
            return self._run(seen, self._chosen(seen.plan))

    def run_by_pick(self, wishes: Wishes, saved: Plan | None) -> int:
        while True:
            seen, saved = self._review(wishes, saved), None
            if seen.obstacle:
                return self._present(seen)
            self._show(seen)
            if seen.jobs.gate:
                stop = ask.jobs_to_stop(seen.jobs)
                self.clear_gate(stop, wait=len(stop) < len(seen.jobs.gate))
            elif self._is_held(seen) and (way := ask.way_out_of_undelivered()) != "anyway":
                if way == "finish":
                    return _DECISION_NEEDED
                wishes = wishes._replace(shape="park")
            elif (picked := ask.pick_moves(seen.plan, self._chosen(seen.plan))) is None:
                wishes = wishes._replace(shape="park" if seen.plan.shape == "done" else "done")
            else:
                with one_close_at_a_time(self.workspace, tell):
                    again = self._review(wishes, seen.plan, picked)
                    if again.plan is seen.plan:
                        return self._run(again, picked)

    def resume(self) -> int:
        with one_close_at_a_time(self.workspace, tell):
            journal = last_journal(self.workspace, self.subject, named=self.common.session is not None)
            if journal is None or journal.state in ("undoing", "undone"):
                raise SessError("There is no close to continue.", "`sess close` plans a new one.")
            if journal.state == "finished":
                return self._report(journal, None)
            seen = review(look(self.workspace, self.subject), journal.plan.wishes, journal.plan)
            if journal.closer.id == self.subject.id and seen.jobs.gate:
                return self._present(seen)
            check_can_continue(seen.situation, journal)
            return self._drive(journal)

    def _review(self, wishes: Wishes, saved: Plan | None, picked: Sequence[Move] | None = None) -> Review:
        """Its plan is `saved` itself only if that still holds."""
        situation = look(self.workspace, self.subject, wishes.next_action)
        if saved:
            rows = self._chosen(saved) if picked is None else picked
            if why := what_moved(situation, saved, rows):
                warn(f"Plan {self.answers.plan or saved.hash} no longer holds: {why}. Nothing was run.")
                saved = None
        seen = review(situation, wishes, saved, picks=bool(self.answers.pick))
        if self.answers.anyway and seen.plan is not saved:
            return seen._replace(plan=seen.plan._replace(undelivered=None))
        return seen

    def _chosen(self, plan: Plan) -> list[Move]:
        answers = self.answers
        return choose(
            plan.moves, ticked=answers.yes or not answers.pick, pick=answers.pick, skip=answers.skip
        )

    def _is_held(self, seen: Review) -> bool:
        undelivered = seen.plan.undelivered and not self.answers.anyway
        return bool(seen.jobs.gate or seen.situation.checkout.operation or undelivered)

    def _ticked(self, seen: Review) -> list[Move]:
        """What the flags would run. Those that name rows of an outdated plan say nothing about this one."""
        try:
            return self._chosen(seen.plan)
        except UsageError:
            if self.answers.plan is None and not self._is_held(seen):
                raise
            return [move for move in seen.plan.moves if move.default]

    def _show(self, seen: Review) -> None:
        self._warn_of_unfinished(seen)
        show_plan(seen, self._ticked(seen))
        tell_warnings()

    def _warn_of_unfinished(self, seen: Review) -> None:
        earlier = load_journal(self.workspace, self.subject) if seen.plan.moves else None
        if earlier and earlier.state == "open":
            warn("An earlier close stopped part-way. `--continue` would finish that one.")

    def _present(self, seen: Review) -> int:
        """Show the plan in place of running it, and keep it for `--plan`."""
        if not self.answers.dry_run:
            check_no_operation(seen.situation.checkout)
        is_saved, ticked = self._save(seen), self._ticked(seen)
        if self.common.json:
            self._warn_of_unfinished(seen)
            show_json(plan_json(seen, ticked))
        else:
            self._show(seen)
        tell_how_to_answer(seen, ticked, self.common, is_saved=is_saved)
        return 0 if self.answers.dry_run else _DECISION_NEEDED

    def _save(self, seen: Review) -> bool:
        if seen.jobs.gate or seen.situation.checkout.operation:
            return False
        try:
            save_plan(self.workspace.store, self.subject, seen.plan)
        except SessError as error:
            warn(f"This plan was not saved for --plan. {error}")
            return False
        return True

    def _run(self, seen: Review, picked: Sequence[Move]) -> int:
        try:
            journal = begin(self.workspace, self.subject, seen.plan, picked)
        except DecisionNeededError:
            return self._present(seen)
        return self._drive(journal)

    def _drive(self, journal: Journal) -> int:
        echo = tell if can_prompt(self.common) else None
        conditions = Conditions(echo, self.answers.allow_secrets, self.answers.resume)
        with if_interrupted(lambda: _ways_on(journal)):
            failure = run_journal(self.workspace, journal, conditions)
        return self._report(journal, failure)

    def _report(self, journal: Journal, failure: SessError | None) -> int:
        if not self.common.json:
            show_run(self.workspace, journal)
        report = run_json(self.workspace, journal) if self.common.json else {}
        if failure:
            raise SessError(failure.message, f"{failure.hint}\n{_ways_on(journal)}".strip(), report)
        if self.common.json:
            show_json(report)
        return 0


def _ways_on(journal: Journal) -> str:
    command = "commit" if journal.plan.wishes.commit_only else "close"
    return f"`sess {command} --continue` runs the rest; `sess undo` reverses what was done."
