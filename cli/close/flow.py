"""The course of a close: gate, plan, pick, run, report."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.notices import warn
from sess.base.text import safe
from sess.cli.close import pick
from sess.cli.close.json_output import plan_json, run_json
from sess.cli.close.last_close import open_closer
from sess.cli.close.offer import Offer
from sess.cli.close.options import Answers, repository_paths
from sess.cli.close.text import show_plan, show_run, tell_how_to_answer
from sess.cli.interrupts import if_interrupted
from sess.cli.options import Common
from sess.cli.output import show_json, tell, tell_warnings
from sess.cli.prompts import can_prompt
from sess.cli.selection import open_subject
from sess.closeout.actions.base import Context
from sess.closeout.choice import choose
from sess.closeout.gate import stop_job, wait_for_gate
from sess.closeout.journal import Journal, last_journal, load_journal, one_close_at_a_time
from sess.closeout.moves import Move
from sess.closeout.moves.compose import with_message
from sess.closeout.obstacles import check_no_operation
from sess.closeout.plan import Plan, Wishes
from sess.closeout.review import Review, look, review
from sess.closeout.run import begin, check_can_continue, run_journal, why_outdated
from sess.closeout.saved_plans import load_plan, save_plan
from sess.ledger.model import Subject
from sess.ledger.workspace import Workspace

_DECISION_NEEDED = DecisionNeededError.exit_code


def close_out(common: Common, wishes: Wishes, answers: Answers) -> int:
    """Carry out `sess close` or `sess commit`, and return the exit code."""
    check_flags(wishes, answers)
    if answers.resume:
        workspace, subject = open_closer(common)
    else:
        workspace, subject, _ = open_subject(common, writes=not answers.dry_run)
    wishes = replace(
        wishes,
        include=repository_paths(workspace, common.folder, wishes.include),
        exclude=repository_paths(workspace, common.folder, wishes.exclude),
        next_action=wishes.next_action and safe(wishes.next_action),
        message=wishes.message and safe(wishes.message),
    )
    close = _Close(common, workspace, subject, answers)
    close.clear_gate(answers.stop, wait=answers.wait)
    if answers.resume:
        return close.resume()
    saved = None
    if answers.plan is not None:
        wishes, saved = _saved_plan(workspace, subject, wishes, answers.plan)
    if answers.confirmed:
        return close.run_confirmed(wishes, saved)
    if can_prompt(common) and not answers.dry_run:
        return close.run_by_pick(wishes, saved)
    return close.run_unconfirmed(wishes, saved)


def check_flags(wishes: Wishes, answers: Answers) -> None:
    if answers.dry_run and (answers.stop or answers.resume):
        flag = "--stop" if answers.stop else "--continue"
        raise UsageError(f"--dry-run changes nothing, so it cannot go with {flag}.", "Leave one out.")
    plans_anew = wishes != Wishes(wishes.commit_only) or answers.pick or answers.skip
    if answers.resume and plans_anew:
        raise UsageError(
            "--continue runs the rows that were picked before.", "For another pick, leave it out."
        )


def _saved_plan(
    workspace: Workspace, subject: Subject, wishes: Wishes, name: str
) -> tuple[Wishes, Plan | None]:
    """Load the plan that `--plan` names. Its flags need not be repeated, but others ask for a new plan."""
    saved = load_plan(workspace.store, subject, name)
    if saved is None or saved.wishes.commit_only != wishes.commit_only:
        warn(f"Plan {name} was never shown for this session, so here is a new one.")
        return wishes, None
    given = {flag: value for flag, value in asdict(wishes).items() if value}
    wishes = replace(saved.wishes, **given)
    # Naming the shape that the plan has anyway changes nothing, and -m and --draft fit any plan.
    shape = saved.wishes.shape if wishes.shape == saved.shape else wishes.shape
    if replace(wishes, shape=shape, message=saved.wishes.message, draft=saved.wishes.draft) != saved.wishes:
        warn(f"Plan {name} was made with other flags, so here is a new one.")
        return wishes, None
    saved = replace(saved, wishes=replace(saved.wishes, draft=wishes.draft))
    return wishes, with_message(saved, wishes.message)


@dataclass
class _Close:
    common: Common
    workspace: Workspace
    subject: Subject
    answers: Answers

    def clear_gate(self, stop: Sequence[str], *, wait: bool) -> None:
        for job in stop:
            tell(stop_job(look(self.workspace, self.subject), job))
        if wait:
            wait_for_gate(look(self.workspace, self.subject))

    def run_unconfirmed(self, wishes: Wishes, saved: Plan | None) -> int:
        """Nobody has confirmed and nobody can be asked, so only a close with nothing to decide goes ahead."""
        seen = self._review(wishes, saved)
        if self.answers.dry_run or seen.plan.moves or self._is_held(seen):
            return self._present(seen)
        with one_close_at_a_time(self.workspace, tell):
            return self._run(seen, [])

    def run_confirmed(self, wishes: Wishes, saved: Plan | None) -> int:
        with one_close_at_a_time(self.workspace, tell):
            seen = self._review(wishes, saved)
            is_another_plan = self.answers.plan is not None and seen.plan is not saved
            if self._is_held(seen) or is_another_plan:
                return self._present(seen)
            return self._run(seen, self._chosen(seen.plan))

    def run_by_pick(self, wishes: Wishes, saved: Plan | None) -> int:
        """Show a plan and ask, until the person has picked from one that still holds."""
        offer = None
        while True:
            seen, saved = self._review(wishes, saved), None
            if seen.obstacle:
                return self._present(seen)
            if self._is_held(seen):
                self._show(seen)
                if seen.jobs.gate:
                    stop = pick.jobs_to_stop(seen.jobs)
                    self.clear_gate(stop, wait=len(stop) < len(seen.jobs.gate))
                    continue
                way_out = pick.way_out_of_undelivered()
                if way_out == "finish":
                    return _DECISION_NEEDED
                if way_out == "park":
                    wishes = replace(wishes, shape="park")
                    continue
            self._warn_of_unfinished_close(seen)
            offer = offer.replanned(seen) if offer else Offer(seen, self._chosen(seen.plan))
            (offer,) = pick.pick_moves([offer], lambda _, flags: [self._review(flags, None)])
            wishes = offer.seen.plan.wishes
            if offer.seen.jobs.gate:
                continue
            with one_close_at_a_time(self.workspace, tell):
                again = self._review(wishes, offer.seen.plan, offer.ticked)
                if again.plan is offer.seen.plan:
                    return self._run(again, offer.ticked)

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
            return self._run_journal(journal)

    def _review(self, wishes: Wishes, saved: Plan | None, picked: Sequence[Move] | None = None) -> Review:
        """Look at the session afresh. The plan that comes back is `saved` itself only if that still holds."""
        situation = look(self.workspace, self.subject, wishes.next_action)
        if saved:
            if picked is None:
                picked = self._chosen(saved)
            if reason := why_outdated(situation, saved, picked):
                warn(f"Plan {self.answers.plan or saved.hash} no longer holds: {reason}. Nothing was run.")
                saved = None
        seen = review(situation, wishes, saved, picks=bool(self.answers.pick))
        if self.answers.anyway and seen.plan is not saved:
            return seen._replace(plan=replace(seen.plan, undelivered=None))
        return seen

    def _chosen(self, plan: Plan) -> list[Move]:
        answers = self.answers
        return choose(plan.moves, ticked=answers.starts_from_ticks, pick=answers.pick, skip=answers.skip)

    def _is_held(self, seen: Review) -> bool:
        """Return whether something must be settled before any move can be picked."""
        if seen.jobs.gate or seen.situation.checkout.operation:
            return True
        return seen.plan.undelivered is not None and not self.answers.anyway

    def _ticked(self, seen: Review) -> list[Move]:
        """Return what the flags would run. Those that name moves of an outdated plan are passed over."""
        try:
            return self._chosen(seen.plan)
        except UsageError:
            if self.answers.plan is None and not self._is_held(seen):
                raise
            return seen.plan.ticked

    def _show(self, seen: Review) -> None:
        self._warn_of_unfinished_close(seen)
        show_plan(seen, self._ticked(seen))
        tell_warnings()

    def _warn_of_unfinished_close(self, seen: Review) -> None:
        earlier = load_journal(self.workspace, self.subject) if seen.plan.moves else None
        if earlier and earlier.state == "open":
            warn("An earlier close stopped part-way. `--continue` would finish that one.")

    def _present(self, seen: Review) -> int:
        """Show the plan in place of running it, and keep it for `--plan`."""
        if not self.answers.dry_run:
            check_no_operation(seen.situation.checkout)
        is_saved, ticked = self._save(seen), self._ticked(seen)
        if self.common.json:
            self._warn_of_unfinished_close(seen)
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
            journal = begin(self.workspace, self.subject, seen.plan, picked, anyway=self.answers.anyway)
        except DecisionNeededError:
            return self._present(seen)
        return self._run_journal(journal)

    def _run_journal(self, journal: Journal) -> int:
        echo = tell if can_prompt(self.common) else None
        context = Context(self.workspace, journal, echo, self.answers.allow_secrets, self.answers.resume)
        with if_interrupted(lambda: _ways_on(journal)):
            failure = run_journal(context)
        return self._report(journal, failure)

    def _report(self, journal: Journal, failure: SessError | None) -> int:
        report = {}
        if self.common.json:
            report = run_json(self.workspace, journal)
        else:
            show_run(self.workspace, journal, with_evidence=self.answers.confirmed)
        if failure:
            raise SessError(failure.message, f"{failure.hint}\n{_ways_on(journal)}".strip(), report)
        if self.common.json:
            show_json(report)
        return 0


def _ways_on(journal: Journal) -> str:
    command = "commit" if journal.plan.wishes.commit_only else "close"
    return f"`sess {command} --continue` runs the rest; `sess undo` reverses what was done."
