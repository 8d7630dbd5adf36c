"""The course of `sess close --all`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sess.agents.clients import live_sessions
from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.notices import warn
from sess.base.text import listing, one_line
from sess.cli.close.json_output import plan_json, run_json
from sess.cli.close.offer import Offer
from sess.cli.close.options import Answers
from sess.cli.close.pick import pick_moves
from sess.cli.close.text import show_plan, show_run
from sess.cli.interrupts import if_interrupted
from sess.cli.options import Common
from sess.cli.output import Styled, show, show_json, tell, tell_warnings
from sess.cli.prompts import can_prompt
from sess.closeout import together
from sess.closeout.actions.base import Context
from sess.closeout.choice import choose_for_all
from sess.closeout.journal import Closer, Journal, load_journal
from sess.closeout.moves import Move
from sess.closeout.plan import Wishes
from sess.closeout.review import Review, look, review
from sess.closeout.run import begin, check_can_continue, why_outdated
from sess.ledger.model import Subject
from sess.ledger.select_session import choose_subject
from sess.ledger.workspace import Workspace, open_workspace

Picks = Sequence[Sequence[Move]]  # For each close, the moves to run.
_WAYS_ON = (
    "`sess close --all --continue` runs the rest; `sess undo --session ID` reverses one session's close."
)


def close_all(common: Common, wishes: Wishes, answers: Answers) -> int:
    """Carry out `sess close --all`, and return the exit code."""
    for_one_session = {
        "--session": common.session,
        "--message": wishes.message,
        "--next": wishes.next_action,
        "--include": wishes.include,
        "--exclude": wishes.exclude,
        "--stop": answers.stop,
        "--wait": answers.wait,
    }
    for flag, value in for_one_session.items():
        if value:
            raise UsageError(f"{flag} is about one session, so it cannot go with --all.", "Leave one out.")
    close = _CloseAll(common, wishes, answers)
    if answers.resume:
        return close.resume()
    if can_prompt(common) and not answers.confirmed and not answers.dry_run:
        return close.run_by_pick()
    return close.run_by_flags()


@dataclass
class _CloseAll:
    common: Common
    wishes: Wishes
    answers: Answers

    def run_by_flags(self) -> int:
        if self.answers.plan is not None and (reviews := self._load(self.answers.plan)):
            with together.locking([seen.situation.workspace for seen in reviews], tell):
                picks = self._chosen(reviews)
                if current := self._if_unchanged(reviews, picks):
                    return self._run(current, picks) if self.answers.confirmed else self._present(current)
        sessions = together.find_sessions(offline=self.common.offline)
        wishes = {subject.id: self.wishes for _, subject in sessions}
        if not self.answers.confirmed or self.answers.plan is not None:
            return self._present(together.review_all(sessions, wishes, anyway=self.answers.anyway))
        with together.locking([workspace for workspace, _ in sessions], tell):
            reviews = together.review_all(sessions, wishes, anyway=self.answers.anyway)
            return self._run(reviews, self._chosen(reviews))

    def run_by_pick(self) -> int:
        """Show the plans and ask, until the person has picked from ones that still hold."""
        earlier: dict[str, Offer] = {}
        while True:
            sessions = together.find_sessions(offline=self.common.offline)
            wishes = {subject.id: self.wishes for _, subject in sessions}
            wishes |= {session_id: offer.seen.plan.wishes for session_id, offer in earlier.items()}
            reviews = together.review_all(sessions, wishes, anyway=self.answers.anyway)
            closing = self._closing(reviews)
            if any(seen.obstacle for seen in closing) or not closing:
                return self._present(reviews)
            offers = []
            for seen, ticked in zip(closing, self._chosen(reviews), strict=False):
                offer = earlier.get(seen.situation.subject.id)
                offers.append(offer.replanned(seen) if offer else Offer(seen, ticked))
            left_alone = reviews[len(closing) :]
            offers = _pick(offers, left_alone)
            earlier = {offer.seen.situation.subject.id: offer for offer in offers}
            # The pick has asked before it made a done-close of open work.
            closing = [
                offer.seen._replace(plan=replace(offer.seen.plan, undelivered=None)) for offer in offers
            ]
            picks = [*(offer.ticked for offer in offers), *([] for _ in left_alone)]
            with together.locking([workspace for workspace, _ in sessions], tell):
                if current := self._if_unchanged([*closing, *left_alone], picks):
                    return self._run(current, picks)

    def resume(self) -> int:
        closes = [self._open(root, closer) for root, closer in together.load_last_run()]
        with together.locking([workspace for workspace, _ in closes], tell):
            contexts = []
            for workspace, subject in closes:
                journal = load_journal(workspace, subject)
                if journal is None or journal.state != "open":
                    continue
                seen = review(look(workspace, subject), journal.plan.wishes, journal.plan)
                if seen.jobs.gate:
                    hint = "Continue when it has finished."
                    raise DecisionNeededError(f"{subject.name} is working again, so nothing was run.", hint)
                check_can_continue(seen.situation, journal)
                contexts.append(self._context(workspace, journal))
            if not contexts:
                raise SessError("There is no close to continue.", "`sess close --all` plans a new one.")
            return self._run_journals(contexts, None, [])

    def _open(self, root: Path, closer: Closer) -> tuple[Workspace, Subject]:
        workspace = open_workspace(root, offline=self.common.offline)
        return workspace, choose_subject(workspace, closer.id, live_sessions())

    def _load(self, name: str) -> list[Review] | None:
        """Return the plans that `--plan` names, each with its session as it stands now."""
        closes = together.load_plans(name)
        if not closes:
            warn(f"Plan {name} was never shown, so here is a new one.")
            return None
        reviews = []
        for close in closes:
            plan = close.plan
            if self.wishes.shape not in (None, plan.shape):
                warn(f"Plan {name} was made with other flags, so here is a new one.")
                return None
            if self.wishes.draft:
                plan = replace(plan, wishes=replace(plan.wishes, draft=True))
            situation = look(*self._open(Path(plan.root), close.closer))
            reviews.append(review(situation, plan.wishes, plan)._replace(plan=plan))
        return reviews

    def _if_unchanged(self, reviews: Sequence[Review], picks: Picks) -> list[Review] | None:
        """Look at the sessions afresh, and return their reviews if every plan still holds."""
        current = []
        for seen, picked in zip(reviews, picks, strict=True):
            subject = seen.situation.subject
            if picked or not self._is_left_alone(seen):
                again = review(look(seen.situation.workspace, subject), seen.plan.wishes, seen.plan)
                reason = why_outdated(again.situation, seen.plan, picked)
                if reason or again.plan is not seen.plan:
                    reason = reason or "it is working again"
                    warn(f"The plan for {subject.name} no longer holds: {reason}. Nothing was run.")
                    return None
            current.append(seen)
        return current

    def _is_left_alone(self, seen: Review) -> bool:
        return together.is_left_alone(seen, anyway=self.answers.anyway)

    def _closing(self, reviews: Sequence[Review]) -> list[Review]:
        return [seen for seen in reviews if not self._is_left_alone(seen)]

    def _chosen(self, reviews: Sequence[Review]) -> list[list[Move]]:
        moves = {_prefix(seen.situation.subject): seen.plan.moves for seen in reviews}
        answers = self.answers
        return choose_for_all(moves, ticked=answers.starts_from_ticks, pick=answers.pick, skip=answers.skip)

    def _show(self, reviews: Sequence[Review], ticked: Picks) -> None:
        if not reviews:
            show("No session is live.")
        for seen, moves in zip(reviews, ticked, strict=True):
            _show_folder(seen.situation.workspace)
            if self._is_left_alone(seen):
                _show_left_alone(seen)
            else:
                show_plan(seen, moves, _prefix(seen.situation.subject))
        tell_warnings()

    def _present(self, reviews: Sequence[Review]) -> int:
        """Show the plans in place of running them, and keep them for `--plan`."""
        name, closing = together.hash_of(reviews), self._closing(reviews)
        try:
            ticked = self._chosen(reviews)
        except UsageError:
            if self.answers.plan is None:
                raise
            ticked = [seen.plan.ticked for seen in reviews]  # The flags named moves of an outdated plan.
        if self.common.json:
            closes = [_plan_json(seen, moves) for seen, moves in zip(reviews, ticked, strict=True)]
            show_json({"plan": name, "closes": closes})
        else:
            self._show(reviews, ticked)
        if not closing:
            return 0
        together.save_plans(name, closing)
        for obstacle in dict.fromkeys(str(seen.obstacle) for seen in closing if seen.obstacle):
            tell(obstacle)
        tell(f"Nothing has run. For the ticked rows: sess close --all --plan {name} --yes")
        tell("Add --skip ID,… to leave rows out, or --pick ID,… to add unticked ones.")
        return 0 if self.answers.dry_run else DecisionNeededError.exit_code

    def _run(self, reviews: Sequence[Review], picks: Picks) -> int:
        contexts, not_run = [], []
        for seen, picked in zip(reviews, picks, strict=True):
            workspace, subject = seen.situation.workspace, seen.situation.subject
            # To untick all of a session's rows is to leave that session open.
            is_declined = not picked and (seen.plan.ticked or not self.answers.starts_from_ticks)
            if self._is_left_alone(seen) or is_declined:
                not_run.append(seen)
            else:
                journal = begin(workspace, subject, seen.plan, picked, anyway=self.answers.anyway)
                contexts.append(self._context(workspace, journal))
        if contexts:
            together.begin_all(contexts)
        return self._run_journals(contexts, self.answers.plan or together.hash_of(reviews), not_run)

    def _context(self, workspace: Workspace, journal: Journal) -> Context:
        echo = tell if can_prompt(self.common) else None
        return Context(workspace, journal, echo, self.answers.allow_secrets, self.answers.resume)

    def _run_journals(self, contexts: Sequence[Context], name: str | None, not_run: Sequence[Review]) -> int:
        with if_interrupted(lambda: _WAYS_ON):
            failures = together.run_all(contexts)
        report: dict[str, object] = {}
        if self.common.json:
            closes = [run_json(run.workspace, run.journal, run.journal.closer.prefix) for run in contexts]
            closes += [_plan_json(seen, []) | {"closed": False} for seen in not_run]
            report = {"plan": name, "closes": closes}
        else:
            self._show_runs(contexts, not_run)
        if failures:
            hints = [failure.hint for failure in failures if failure.hint]
            message = "\n".join(failure.message for failure in failures)
            raise SessError(message, "\n".join([*hints, _WAYS_ON]), report)
        if self.common.json:
            show_json(report)
        return 0

    def _show_runs(self, contexts: Sequence[Context], not_run: Sequence[Review]) -> None:
        if not contexts and not not_run:
            show("No session is live.")
        for context in contexts:
            _show_folder(context.workspace)
            journal = context.journal
            show_run(context.workspace, journal, journal.closer.prefix, with_evidence=self.answers.confirmed)
            show()
        for seen in not_run:
            _show_folder(seen.situation.workspace)
            _show_left_alone(seen)


def _pick(offers: Sequence[Offer], left_alone: Sequence[Review]) -> list[Offer]:
    sessions = [(offer.seen.situation.workspace, offer.seen.situation.subject) for offer in offers]
    wishes = {offer.seen.situation.subject.id: offer.seen.plan.wishes for offer in offers}

    def replan(seen: Review, flags: Wishes) -> list[Review]:
        changed = {seen.situation.subject.id: flags}
        reviews = together.review_all(sessions, wishes | changed, anyway=True)
        wishes.update(changed)
        return reviews

    names = [one_line(seen.situation.subject.name, 30) for seen in left_alone]
    remarks = [f"Still busy or unsettled, so left alone: {listing(names, 2)}"] if names else []
    return pick_moves(offers, replan, remarks)


def _prefix(subject: Subject) -> str:
    return Closer.of(subject).prefix


def _plan_json(seen: Review, ticked: Sequence[Move]) -> dict[str, object]:
    return plan_json(seen, ticked, _prefix(seen.situation.subject))


def _show_folder(workspace: Workspace) -> None:
    show(Styled(one_line(str(workspace.root)), "dim"))


def _show_left_alone(seen: Review) -> None:
    if seen.jobs.gate:
        reason = f"it is still working ({seen.jobs.gate[0].what})"
    elif seen.situation.checkout.operation:
        reason = f"a {seen.situation.checkout.operation} is under way"
    elif seen.plan.undelivered:
        reason = "it has open items, and --done needs --anyway for that"
    else:
        reason = "none of its rows was picked"
    show(Styled(f"{seen.situation.subject.name} is left alone", "yellow"), f": {reason}.")
    show()
