"""The course of a close: gate, plan, pick, run, report. It is the same for one session and for `--all`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.notices import warn
from sess.cli.close import pick, sessions
from sess.cli.close.offer import Offer
from sess.cli.close.options import Answers, check_flags, repository_paths
from sess.cli.close.report import Report, session_flag
from sess.cli.interrupts import if_interrupted
from sess.cli.options import Common
from sess.cli.output import tell
from sess.cli.prompts import can_prompt
from sess.cli.selection import open_subject
from sess.closeout import planning
from sess.closeout.actions.base import Context
from sess.closeout.choice import choose
from sess.closeout.journal import last_journal, load_journal
from sess.closeout.plan import Plan, Review, Wishes
from sess.closeout.run import begin, check_pushes_agree, run_closes
from sess.closeout.saved_plans import fitted_to, load_plan, name_of, save_plan, with_hash
from sess.closeout.staleness import check_can_continue, why_outdated
from sess.ledger.model import Subject
from sess.ledger.workspace import Workspace


def close_out(common: Common, wishes: Wishes, answers: Answers) -> int:
    """Carry out `sess close` or `sess commit`, and return the exit code."""
    check_flags(common, wishes, answers)
    if answers.everything:
        found = sessions.of_last_run(common) if answers.resume else sessions.all_live(common)
    else:
        if answers.resume:
            workspace, subject = sessions.open_closer(common)
        else:
            workspace, subject, _ = open_subject(common, writes=not answers.dry_run)
        include = repository_paths(workspace, common.folder, wishes.include)
        exclude = repository_paths(workspace, common.folder, wishes.exclude)
        wishes = replace(wishes, include=include, exclude=exclude)
        found = [(workspace, subject)]
        pick.clear_gate(workspace, subject, answers.stop, wait=answers.wait)
    command = "sess commit" if wishes.commit_only else "sess close"
    report = Report(common, answers, command + (" --all" if answers.everything else session_flag(common)))
    close = _Close(common, answers, report, found, {subject.id: wishes for _, subject in found})
    if answers.resume:
        return close.resume()
    if answers.dry_run:
        return close.present(close.load_saved() or close.plan_afresh())
    if can_prompt(common) and not answers.confirmed:
        return close.run_by_pick()
    return close.run_by_flags()


@dataclass
class _Close:
    common: Common
    answers: Answers
    report: Report
    sessions: list[tuple[Workspace, Subject]]
    wishes: dict[str, Wishes]  # By session id.

    def run_by_flags(self) -> int:
        """Run what the flags confirm. Without them, only one close with nothing to decide goes ahead."""
        with sessions.one_close_at_a_time(self.sessions):
            saved = self.load_saved()
            reviews = saved or self.plan_afresh()
            if self.answers.confirmed:
                needs_answer = self.answers.plan is not None and not saved
            else:
                needs_answer = self.answers.everything or bool(reviews[0].plan.moves)
            if needs_answer or any(review.why_held for review in reviews):
                return self.present(reviews)
            return self._run(self._chosen(reviews))

    def run_by_pick(self) -> int:
        """Show the plans and ask, until the person has picked from ones that still hold."""
        saved = self.load_saved()
        earlier: dict[str, Offer] = {}
        while True:
            reviews = saved or self.plan_afresh()
            saved = []
            if not reviews or any(review.obstacle for review in reviews):
                return self.present(reviews)
            self._warn_of_unfinished(reviews)
            if reviews[0].why_held:  # Never so with `--all`, which leaves such a session alone.
                self.report.plans("", self._to_show(reviews))
                way_out = pick.way_out(reviews[0])
                if way_out == "finish":
                    return DecisionNeededError.exit_code
                if way_out == "park":
                    self.wishes[reviews[0].session_id] = replace(reviews[0].plan.wishes, shape="park")
                if way_out != "anyway":
                    continue
            offers = []
            for offer in self._chosen(reviews):
                last = earlier.get(offer.review.session_id)
                offers.append(last.replanned(offer.review) if last else offer)
            offers = pick.pick_moves(offers, self.report.left_alone)
            earlier = {offer.review.session_id: offer for offer in offers}
            self.wishes |= {offer.review.session_id: offer.review.plan.wishes for offer in offers}
            if any(offer.review.why_busy for offer in offers):
                continue
            with sessions.one_close_at_a_time(self.sessions):
                for index, ((situation, _, plan), ticked, _) in enumerate(offers):
                    now = planning.look(situation.workspace, situation.subject, plan.wishes)
                    offers[index] = Offer(now._replace(plan=plan), ticked)
                if self._still_hold(offers):
                    return self._run(offers)

    def resume(self) -> int:
        is_named = self.answers.everything or self.common.session is not None
        with sessions.one_close_at_a_time(self.sessions):
            stopped, journals = [], []
            for workspace, subject in self.sessions:
                journal = last_journal(workspace, subject, named=is_named)
                if journal is None:
                    continue
                journals.append(journal)
                close = Context(workspace, journal)
                if journal.state == "finished" and not self.answers.everything:
                    return self.report.runs(None, [close], [])
                if journal.state != "open":
                    continue
                review = planning.look(workspace, subject, journal.plan.wishes)
                if review.gate and self.answers.everything:
                    hint = "Continue when it has finished."
                    raise DecisionNeededError(f"{subject.name} is working again, so nothing was run.", hint)
                if review.gate and journal.closer.id == subject.id:
                    return self.present([review])
                # The push is in the last close of a worktree, so one that began later was not in its plan.
                planned = [other for other in journals if other.started <= journal.started]
                check_can_continue(review, journal, [made for other in planned for made in other.commits()])
                stopped.append(close)
            if not stopped:
                raise SessError("There is no close to continue.", f"`{self.report.command}` plans a new one.")
            return self._run_journals(None, stopped)

    def _look(self) -> list[Review]:
        """Look at each session afresh. With `--all`, one that cannot be read is passed over."""
        reviews = []
        for workspace, subject in self.sessions:
            try:
                reviews.append(planning.look(workspace, subject, self.wishes[subject.id]))
            except SessError as error:
                if not self.answers.everything:
                    raise
                warn(f"{subject.name} is left alone. {error.message}")
        return reviews

    def plan_afresh(self) -> list[Review]:
        """Return a new plan for each session that is not left alone."""
        reviews = self._look()
        if self.answers.everything:
            self.report.left_alone = [review for review in reviews if review.why_held]
            return planning.plan_closes([review for review in reviews if not review.why_held])
        (review,) = planning.plan_closes(reviews)
        return [review if self.answers.pick else planning.without_repeated_offers(review)]

    def load_saved(self) -> list[Review]:
        """Return the plans that `--plan` names, or none if they do not all hold any more."""
        if self.answers.plan is None:
            return []
        name = self.answers.plan.strip().lower()
        saved: dict[str, Plan] = {}  # By session id.
        for workspace, subject in self.sessions:
            plan = load_plan(workspace, subject, name)
            if plan and plan.wishes.commit_only == self.wishes[subject.id].commit_only:
                saved[subject.id] = plan
        if name_of(list(saved.values())) != name:
            whom = "the sessions that are live now" if self.answers.everything else "this session"
            warn(f"Plan {self.answers.plan} was never shown for {whom}, so here is a new one.")
            return []
        for session_id, plan in saved.items():
            # The flags that the plan was made with need not be repeated.
            given = {flag: value for flag, value in asdict(self.wishes[session_id]).items() if value}
            self.wishes[session_id] = replace(plan.wishes, **given)
            fitted = fitted_to(plan, self.wishes[session_id])
            if fitted is None:
                warn(f"Plan {name} was made with other flags, so here is a new one.")
                return []
            saved[session_id] = fitted
        now = {review.session_id: review for review in self._look()}
        reviews = [now.pop(key)._replace(plan=plan) for key, plan in saved.items() if key in now]
        self.report.left_alone = list(now.values())
        do_all_hold = len(reviews) == len(saved) and self._still_hold(self._chosen(reviews))
        return reviews if do_all_hold else []

    def _still_hold(self, offers: Sequence[Offer]) -> bool:
        for review, picked, _ in offers:
            if reason := why_outdated(review, picked):
                name = review.situation.subject.name
                whose = f"for {name}" if self.answers.everything else review.plan.hash
                warn(f"Plan {whose} no longer holds: {reason}. Nothing was run.")
                return False
        return True

    def _chosen(self, reviews: Sequence[Review]) -> list[Offer]:
        """Return each plan with the moves that the flags name."""
        plans = [(self.report.prefix(review.situation.subject), review.plan.moves) for review in reviews]
        answers = self.answers
        picks = choose(plans, ticked=answers.starts_from_ticks, pick=answers.pick, skip=answers.skip)
        return list(map(Offer, reviews, picks))

    def _to_show(self, reviews: Sequence[Review]) -> list[Offer]:
        """Return the plans ticked as the flags say, unless the flags name the moves of another plan."""
        try:
            return self._chosen(reviews)
        except UsageError:
            if self.answers.plan is None and not any(review.why_held for review in reviews):
                raise
            return [Offer(review, review.plan.ticked) for review in reviews]

    def _warn_of_unfinished(self, reviews: Sequence[Review]) -> None:
        for situation, _, plan in reviews:
            earlier = load_journal(situation.workspace, situation.subject) if plan.moves else None
            if earlier and earlier.state == "open":
                warn("An earlier close stopped part-way. `--continue` would finish that one.")

    def present(self, reviews: Sequence[Review]) -> int:
        """Show the plans in place of running them, and keep them for `--plan`."""
        # A saved plan that `-m` or the like has changed is another plan, and must not replace the first.
        reviews = [review._replace(plan=with_hash(review.plan)) for review in reviews]
        name = name_of([review.plan for review in reviews])
        is_saved = True
        for review in reviews:
            if not self.answers.dry_run:
                review.check_no_operation()
            try:
                if not review.why_busy:
                    save_plan(review, name)
            except SessError as error:
                warn(f"This plan was not saved for --plan. {error}")
                is_saved = False
        self._warn_of_unfinished(reviews)
        offers = self._to_show(reviews)
        self.report.plans(name, offers)
        if not offers:
            return 0
        self.report.how_to_answer(name if is_saved else None, offers)
        return 0 if self.answers.dry_run else DecisionNeededError.exit_code

    def _run(self, offers: Sequence[Offer]) -> int:
        closes, declined = [], []
        for review, picked, _ in offers:
            # To decline all of one session's files among many is to leave that session open.
            has_files = any(move.paths for move in review.plan.ticked)
            had_a_choice = has_files or not self.answers.starts_from_ticks
            if self.answers.everything and had_a_choice and not picked:
                declined.append(review)
                continue
            try:
                closes.append(Context(review.workspace, begin(review, picked)))
            except DecisionNeededError:
                return self.present([offer.review for offer in offers])
        self.report.left_alone[:0] = declined
        if self.answers.everything and closes:
            check_pushes_agree(closes)
            sessions.save_last_run(closes)
        return self._run_journals(name_of([offer.review.plan for offer in offers]), closes)

    def _run_journals(self, name: str | None, closes: Sequence[Context]) -> int:
        for close in closes:
            close.echo = tell if can_prompt(self.common) else None
            close.allow_secrets, close.continues = self.answers.allow_secrets, self.answers.resume
        with if_interrupted(self.report.ways_on):
            failures = run_closes(closes)
        return self.report.runs(name, closes, failures)
