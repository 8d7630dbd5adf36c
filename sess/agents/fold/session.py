"""Folding a session's events into its digest. The fold knows no client, and can stop after any record."""

from collections.abc import Iterable

from msgspec.structs import asdict

from sess.agents import events as e
from sess.agents.digest import Digest, Plan
from sess.agents.fold import approvals, prompts, tasks
from sess.agents.fold.turns import Turns
from sess.agents.fold.work import Work
from sess.agents.masking import masked_line
from sess.agents.positions import Position
from sess.agents.records import WRONG_SHAPE
from sess.base.text import plain


def _observe(digest: Digest, event: e.Observed) -> None:
    """Copy each fact that the event states to the digest's field of the same name."""
    for name, value in asdict(event).items():
        if value is None or name == "at" or value == getattr(digest, name):
            continue
        if isinstance(value, str):
            value = plain(value) if name == "cwd" else masked_line(value)
        setattr(digest, name, value)
    if event.recap:
        digest.recap_at = event.at


def _fork(digest: Digest, event: e.Forked) -> None:
    digest.forked_from = plain(event.parent)
    digest.forked_at = event.at
    digest.jobs = {job.id: job for job in digest.jobs.values() if job.outcome}
    digest.predecessor = digest.cleared_at = digest.exited_at = None  # These were the parent's.


class Fold:
    def __init__(self) -> None:
        self.digest = Digest()
        self._work = Work(self.digest)
        self._turns = Turns(self.digest, self._work)
        self._drafted_plan: Plan | None = None

    def apply(self, position: Position, events: Iterable[e.Event], by_subagent: bool) -> int:
        """Fold the events of one record, and return how many of them were damaged."""
        damaged = 0
        for event in events:
            by_subagent = by_subagent or isinstance(event, e.BySubagent)
            try:
                if not by_subagent:  # A subagent adds its work to the digest, but none of its conversation.
                    self._apply_to_conversation(event, position)
                self._apply_to_work(event, position, by_subagent)
            except WRONG_SHAPE:
                damaged += 1
        return damaged

    def _apply_to_work(self, event: e.Event, position: Position, by_subagent: bool) -> None:
        if isinstance(event, e.CallStarted):
            self._work.start_call(event, position, by_subagent)
        elif isinstance(event, e.CallEnded):
            self._work.end_call(event, position)
        elif isinstance(event, e.CallPermitted):
            self._work.update_call(event.id, permitted=True)
        elif isinstance(event, e.PermissionAsked):
            self._work.update_call(event.id, permitted=False, about=event.about)
        elif isinstance(event, e.FileChanged):
            self._work.change_file(event, position, by_subagent)
        elif isinstance(event, e.JobStarted):
            self._work.start_job(event, by_subagent)
        elif isinstance(event, e.JobEnded):
            self._work.end_job(event)
        elif isinstance(event, e.Damaged):
            raise ValueError(event)

    def _apply_to_conversation(self, event: e.Event, position: Position) -> None:  # noqa: C901
        """Hand an event to the part of the fold that it concerns. The most frequent come first."""
        digest, turns = self.digest, self._turns
        if isinstance(event, e.Measured):
            digest.tokens = event.tokens or digest.tokens
            digest.window = event.window or digest.window
        elif isinstance(event, e.CallStarted):
            turns.start_call(event.at)
        elif isinstance(event, e.CallEnded):
            turns.end_call(event.at)
            prompts.add_denial(digest, event, position)
        elif isinstance(event, e.Replied):
            turns.reply(event, position)
        elif isinstance(event, e.Prompted):
            turns.prompt(event, position)
        elif isinstance(event, e.TurnEnded):
            turns.end(event)
        elif isinstance(event, e.Observed):
            _observe(digest, event)
        elif isinstance(event, e.Woke):
            turns.set_state(event.at, "running")
        elif isinstance(event, e.Failed):
            turns.fail(event)
        elif isinstance(event, e.Compacted):
            turns.compact(event, position)
        elif isinstance(event, e.Rewound):
            turns.rewind(event)
        elif isinstance(event, e.Forked):
            _fork(digest, event)
        elif isinstance(event, e.TaskListed):
            tasks.replace_tasks(digest, event)
        elif isinstance(event, e.TaskChanged):
            tasks.change_task(digest, event)
        elif digest.turns:
            self._apply_to_approvals(event, position)

    def _apply_to_approvals(self, event: e.Event, position: Position) -> None:
        digest = self.digest
        if isinstance(event, e.Asked):
            approvals.add_ask(digest.turns[-1], event)
        elif isinstance(event, e.Answered):
            approvals.answer_ask(digest, event)
        elif isinstance(event, e.PlanDrafted):
            self._drafted_plan = approvals.read_plan(event, position)
        elif isinstance(event, e.PlanProposed):
            plan = approvals.read_plan(event, position)
            if self._drafted_plan and not event.text:
                plan = self._drafted_plan._replace(id=event.id, at=event.at)
            approvals.add_plan(digest.turns[-1], plan)
        elif isinstance(event, e.PlanSettled):
            approvals.settle_plan(digest, event)
            prompts.add_denial(digest, event, position)

    def finish(self) -> None:
        """Make the digest fit to show and the fold fit to store, at the end of a read."""
        digest = self.digest
        has_subagent = any(job.kind == "subagent" and not job.outcome for job in digest.jobs.values())
        if not has_subagent and self._turns.state not in (None, "running"):
            self._work.abandon_calls(digest.updated, by_subagent=True)
        self._work.finish()
        self._turns.finish()

    def unmasked_state(self) -> object:
        """Return what the fold holds that `finish` cannot mask."""
        return self._work.open_intents()
