"""The course of a close: gate, plan, pick, run, report. It is the same for one session and for `--all`."""

import shlex
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace

from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.notices import warn
from sess.cli.close import pick, report, sessions
from sess.cli.close.offer import Offer
from sess.cli.close.options import Answers, check_flags, repository_paths
from sess.cli.interrupts import if_interrupted
from sess.cli.options import Common
from sess.cli.output import show, show_json, tell, tell_warnings
from sess.cli.prompts import can_prompt
from sess.cli.selection import open_subject
from sess.closeout import planning
from sess.closeout.actions.base import Context
from sess.closeout.choice import choose
from sess.closeout.journal import Closer, Journal, last_journal, load_journal
from sess.closeout.moves import Move
from sess.closeout.moves.compose import with_late_wishes
from sess.closeout.plan import Review, Wishes
from sess.closeout.run import begin, join_closes, run_closes
from sess.closeout.staleness import check_can_continue, why_outdated
from sess.ledger.model import Subject
from sess.ledger.workspace import Workspace

Picks = Sequence[Sequence[Move]]  # For each close, the moves to run.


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
        found, wishes = [(workspace, subject)], replace(wishes, include=include, exclude=exclude)
        pick.clear_gate(workspace, subject, answers.stop, wait=answers.wait)
    command = "sess commit" if wishes.commit_only else "sess close"
    if answers.everything:
        command += " --all"
    close = _Close(common, answers, command, found, {subject.id: wishes for _, subject in found})
    if answers.resume:
        return close.resume()
    if answers.confirmed:
        return close.run_confirmed()
    if can_prompt(common) and not answers.dry_run:
        return close.run_by_pick()
    return close.run_unconfirmed()


@dataclass
class _Close:
    common: Common
    answers: Answers
    command: str
    sessions: list[tuple[Workspace, Subject]]
    wishes: dict[str, Wishes]  # By session id.
    left_alone: list[Review] = field(default_factory=list)  # The sessions that `--all` passes over.

    def run_unconfirmed(self) -> int:
        """Nobody has confirmed and nobody can be asked, so only a close with nothing to decide goes ahead."""
        reviews = self._load_saved() or self._review()
        if self.answers.dry_run or self.answers.everything or reviews[0].plan.moves or reviews[0].why_held:
            return self._present(reviews)
        with self._locked():
            return self._run(reviews, [[]])

    def run_confirmed(self) -> int:
        with self._locked():
            saved = self._load_saved()
            reviews = saved or self._review()
            is_another_plan = self.answers.plan is not None and not saved
            if is_another_plan or any(seen.why_held for seen in reviews):
                return self._present(reviews)
            return self._run(reviews, self._chosen(reviews))

    def run_by_pick(self) -> int:
        """Show the plans and ask, until the person has picked from ones that still hold."""
        saved = self._load_saved()
        earlier: dict[str, Offer] = {}
        while True:
            reviews, saved = saved or self._review(), []
            if not reviews or any(seen.obstacle for seen in reviews):
                return self._present(reviews)
            if held := next((seen for seen in reviews if seen.why_held), None):
                self._show_plans([held])
                way_out = pick.way_out(held)
                if way_out == "finish":
                    return DecisionNeededError.exit_code
                if way_out == "park":
                    self.wishes[held.situation.subject.id] = replace(held.plan.wishes, shape="park")
                if way_out != "anyway":
                    continue
            self._warn_of_unfinished(reviews)
            offers = []
            for seen, ticked in zip(reviews, self._chosen(reviews), strict=True):
                offer = earlier.get(seen.situation.subject.id)
                offers.append(offer.replanned(seen) if offer else Offer(seen, ticked))
            offers = pick.pick_moves(offers, self.left_alone)
            earlier = {offer.seen.situation.subject.id: offer for offer in offers}
            self.wishes |= {session_id: offer.seen.plan.wishes for session_id, offer in earlier.items()}
            if any(offer.seen.why_busy for offer in offers):
                continue
            with self._locked():
                reviews = [_look_again(offer.seen) for offer in offers]
                picks = [offer.ticked for offer in offers]
                if self._still_hold(reviews, picks):
                    return self._run(reviews, picks)

    def resume(self) -> int:
        is_named = self.answers.everything or self.common.session is not None
        journals = []
        with self._locked():
            for workspace, subject in self.sessions:
                journal = last_journal(workspace, subject, named=is_named)
                if journal and journal.state == "finished" and not self.answers.everything:
                    return self._report([Context(workspace, journal)], [], None)
                if journal is None or journal.state != "open":
                    continue
                seen = planning.look(workspace, subject, journal.plan.wishes)
                if seen.gate and self.answers.everything:
                    hint = "Continue when it has finished."
                    raise DecisionNeededError(f"{subject.name} is working again, so nothing was run.", hint)
                if seen.gate and journal.closer.id == subject.id:
                    return self._present([seen])
                check_can_continue(seen, journal)
                journals.append(self._context(workspace, journal))
            if not journals:
                raise SessError("There is no close to continue.", f"`{self.command}` plans a new one.")
            return self._run_journals(journals, None)

    def _locked(self) -> AbstractContextManager[None]:
        return sessions.one_close_at_a_time([workspace for workspace, _ in self.sessions])

    def _review(self) -> list[Review]:
        """Return a fresh plan for each session that is not left alone."""
        reviews = []
        for workspace, subject in self.sessions:
            try:
                reviews.append(planning.look(workspace, subject, self.wishes[subject.id]))
            except SessError as error:
                if not self.answers.everything:
                    raise
                warn(f"{subject.name} is left alone. {error.message}")
        if self.answers.everything:
            self.left_alone = [seen for seen in reviews if seen.why_held]
            return planning.plan_closes([seen for seen in reviews if not seen.why_held])
        (seen,) = planning.plan_closes(reviews)
        return [seen if self.answers.pick else planning.without_repeated_offers(seen)]

    def _load_saved(self) -> list[Review]:
        """Return the plans that `--plan` names, or none if they do not all hold any more."""
        if self.answers.plan is None:
            return []
        name, saved = self.answers.plan.strip().lower(), []
        for workspace, subject in self.sessions:
            plan = planning.load_plan(workspace, subject, name)
            if plan and plan.wishes.commit_only == self.wishes[subject.id].commit_only:
                saved.append((workspace, subject, plan))
        if planning.name_of([plan for _, _, plan in saved]) != name:
            whom = "the sessions that are live now" if self.answers.everything else "this session"
            warn(f"Plan {self.answers.plan} was never shown for {whom}, so here is a new one.")
            return []
        reviews = []
        for workspace, subject, plan in saved:
            # The plan's flags need not be repeated, and naming the shape that it has changes nothing.
            given = {flag: value for flag, value in asdict(self.wishes[subject.id]).items() if value}
            wishes = self.wishes[subject.id] = replace(plan.wishes, **given)
            plan = with_late_wishes(plan, wishes)
            if wishes not in (plan.wishes, replace(plan.wishes, shape=plan.shape)):
                warn(f"Plan {name} was made with other flags, so here is a new one.")
                return []
            reviews.append(planning.look(workspace, subject, wishes)._replace(plan=plan))
        return reviews if self._still_hold(reviews, self._chosen(reviews)) else []

    def _still_hold(self, reviews: Sequence[Review], picks: Picks) -> bool:
        for seen, picked in zip(reviews, picks, strict=True):
            if reason := why_outdated(seen, picked):
                whose = f"for {seen.situation.subject.name}" if self.answers.everything else seen.plan.hash
                warn(f"Plan {whose} no longer holds: {reason}. Nothing was run.")
                return False
        return True

    def _prefix(self, seen: Review) -> str:
        return Closer.of(seen.situation.subject).prefix if self.answers.everything else ""

    def _chosen(self, reviews: Sequence[Review]) -> list[list[Move]]:
        answers, moves = self.answers, {self._prefix(seen): seen.plan.moves for seen in reviews}
        return choose(moves, ticked=answers.starts_from_ticks, pick=answers.pick, skip=answers.skip)

    def _warn_of_unfinished(self, reviews: Sequence[Review]) -> None:
        for situation, _, plan in reviews:
            earlier = load_journal(situation.workspace, situation.subject) if plan.moves else None
            if earlier and earlier.state == "open":
                warn("An earlier close stopped part-way. `--continue` would finish that one.")

    def _show_plans(self, reviews: Sequence[Review], name: str = "") -> list[tuple[Review, list[Move]]]:
        """Show the plans, and return each with what the flags would run of it."""
        try:
            picks = list(zip(reviews, self._chosen(reviews), strict=True))
        except UsageError:
            if self.answers.plan is None and not any(seen.why_held for seen in reviews):
                raise
            picks = [(seen, seen.plan.ticked) for seen in reviews]  # The flags name another plan's moves.
        self._warn_of_unfinished(reviews)
        if self.common.json:
            show_json(
                self._as_json(
                    name, [report.plan_json(seen, moves, self._prefix(seen)) for seen, moves in picks]
                )
            )
        else:
            for seen, moves in picks:
                report.show_plan(seen, moves, self._prefix(seen))
            self._show_left_alone()
            tell_warnings()
        return picks

    def _as_json(self, name: str | None, closes: list[dict[str, object]]) -> dict[str, object]:
        if not self.answers.everything:
            return closes[0]
        closes += [
            report.plan_json(seen, [], self._prefix(seen)) | {"closed": False} for seen in self.left_alone
        ]
        return {"plan": name, "closes": closes}

    def _show_left_alone(self) -> None:
        if not self.sessions:
            show("No session is live.")
        for seen in self.left_alone:
            report.show_left_alone(seen)

    def _present(self, reviews: Sequence[Review]) -> int:
        """Show the plans in place of running them, and keep them for `--plan`."""
        name, command = planning.name_of([seen.plan for seen in reviews]), self.command
        if self.common.session:
            command += f" --session {shlex.quote(self.common.session)}"
        again = f"{command} --plan {name}"
        for seen in reviews:
            if not self.answers.dry_run:
                seen.check_no_operation()
            try:
                if not seen.why_busy:
                    planning.save_plan(seen, name)
            except SessError as error:
                warn(f"This plan was not saved for --plan. {error}")
                again = "repeat this command with"
        picks = self._show_plans(reviews, name)
        if not reviews:
            return 0
        ids = [self._prefix(seen) + move.id for seen, ticked in picks for move in ticked]
        is_default = all(ticked == seen.plan.ticked for seen, ticked in picks)
        report.tell_how_to_answer(reviews, command, again, ids, is_default=is_default)
        if self.answers.everything and not any(seen.plan.moves for seen in reviews):
            tell(f"Nothing has run. To close these sessions: {again} --yes")
        return 0 if self.answers.dry_run else DecisionNeededError.exit_code

    def _run(self, reviews: Sequence[Review], picks: Picks) -> int:
        closes, declined = [], []
        for seen, picked in zip(reviews, picks, strict=True):
            # To untick all the rows of one session among many is to leave that session open.
            had_a_choice = bool(seen.plan.ticked) or not self.answers.starts_from_ticks
            if self.answers.everything and had_a_choice and not picked:
                declined.append(seen)
                continue
            try:
                closes.append(self._context(seen.situation.workspace, begin(seen, picked)))
            except DecisionNeededError:
                return self._present(reviews)
        self.left_alone = declined + self.left_alone
        if self.answers.everything and closes:
            join_closes(closes)
            sessions.save_last_run(closes)
        return self._run_journals(closes, planning.name_of([seen.plan for seen in reviews]))

    def _context(self, workspace: Workspace, journal: Journal) -> Context:
        echo = tell if can_prompt(self.common) else None
        return Context(workspace, journal, echo, self.answers.allow_secrets, self.answers.resume)

    @property
    def _ways_on(self) -> str:
        undo = "`sess undo` reverses what was done"
        if self.answers.everything:
            undo = "`sess undo --session ID` reverses one session's close"
        return f"`{self.command} --continue` runs the rest; {undo}."

    def _run_journals(self, closes: Sequence[Context], name: str | None) -> int:
        with if_interrupted(lambda: self._ways_on):
            failures = run_closes(closes)
        return self._report(closes, failures, name)

    def _report(self, closes: Sequence[Context], failures: Sequence[SessError], name: str | None) -> int:
        runs = [(close, close.journal.closer.prefix if self.answers.everything else "") for close in closes]
        details = {}
        if self.common.json:
            details = self._as_json(name, [report.run_json(close, prefix) for close, prefix in runs])
        else:
            for close, prefix in runs:
                report.show_run(close, prefix, with_evidence=self.answers.confirmed)
            self._show_left_alone()
        if failures:
            hints = [failure.hint for failure in failures if failure.hint]
            message = "\n".join(failure.message for failure in failures)
            raise SessError(message, "\n".join([*hints, self._ways_on]), details)
        if self.common.json:
            show_json(details)
        return 0


def _look_again(seen: Review) -> Review:
    """Return the same plan, with its session as it stands now."""
    situation, _, plan = seen
    return planning.look(situation.workspace, situation.subject, plan.wishes)._replace(plan=plan)
