"""Folding events into a digest. The fold knows no client, and can stop and go on after any record."""

from collections.abc import Callable, Iterable
from typing import Any

from sess.agents import events as e
from sess.agents.digest import Compaction, Denial, Digest, Plan, Turn, TurnState
from sess.agents.fold import approvals, tasks
from sess.agents.fold.work import Work
from sess.agents.masking import label, learn_secrets, masked, masked_line, may_teach, without_known_secrets
from sess.agents.positions import Position
from sess.agents.records import WRONG_SHAPE
from sess.agents.texts import unmasked_text_at
from sess.base.text import plain
from sess.wording.prompts import PromptReading, read_prompt

# A subagent adds its work to its parent's digest, but none of its conversation.
_SUBAGENT_WORK = (e.CallStarted, e.CallPermitted, e.CallEnded, e.FileChanged, e.JobStarted, e.JobEnded)


class Fold:
    def __init__(self) -> None:
        self.digest = Digest()
        self._work = Work(self.digest)
        self._by_subagent = False
        self._pending_turn: Turn | None = None  # It opens only if the agent goes to work on it.
        self._drafted_plan: Plan | None = None
        self._last_reply: str | None = None  # Not masked, so `finish` forgets it.

    def apply(self, position: Position, events: Iterable[e.Event], by_subagent: bool) -> int:
        """Fold the events of one record. Return how many were skipped for values of the wrong type."""
        self._by_subagent = by_subagent
        rejected = 0
        for event in events:
            if by_subagent and not isinstance(event, _SUBAGENT_WORK):
                continue
            try:
                _HANDLERS[type(event)](self, event, position)
            except WRONG_SHAPE:
                rejected += 1
        return rejected

    def finish(self) -> None:
        """Make the digest fit to show and the fold fit to store, at the end of a read."""
        digest = self.digest
        has_subagent = any(job.kind == "subagent" and not job.outcome for job in digest.jobs.values())
        if not has_subagent and self._state() not in (None, "running"):
            self._work.abandon_calls(digest.updated, by_subagent=True)
        self._work.finish()
        self._last_reply = None

    def unmasked_state(self) -> object:
        """Return what the fold holds that `finish` cannot mask."""
        return self._work.open_intents()

    def _state(self) -> TurnState | None:
        return self.digest.turns[-1].state if self.digest.turns else None

    def _current_turns(self) -> list[Turn]:
        """Return the last turn and, if it was typed mid-turn, the turns back to its host."""
        turns = self.digest.turns
        start = len(turns) - 1
        while start > 0 and turns[start].mid_turn:
            start -= 1
        return turns[start:]

    def _set_state(self, at: float, state: TurnState, error: e.Failed | None = None) -> None:
        if at > self.digest.updated:
            self.digest.updated = at
        for turn in self._current_turns():
            turn.state = state
            turn.updated = at
            turn.error = error

    def _previous_reply(self) -> str:
        """Return the reply that the next prompt answers. `read_prompt` masks what it takes from it."""
        reply_at = self.digest.turns[-1].reply_at if self.digest.turns else None
        return without_known_secrets(self._last_reply or unmasked_text_at(reply_at)) if reply_at else ""

    def _mask_message(self, text: str, text_at: Position) -> str:
        """Return a person's message masked, and note where it is if it gives away a secret."""
        message = masked(text)
        if may_teach(message) and learn_secrets(text):
            self.digest.secrets_at.append(text_at)
            return masked(text)
        return message

    def _new_turn(self, event: e.Prompted, position: Position) -> Turn:
        prompt_at = position.of("prompt", event.id)
        prompt = self._mask_message(event.text, prompt_at)
        reading = read_prompt(prompt, self._previous_reply())
        if event.typed is not None:  # Only what the person typed can give orders.
            typed = read_prompt(masked(event.typed))
            reading = reading._replace(
                rules=typed.rules, push_sentence=typed.push_sentence, reminders=typed.reminders
            )
        return Turn(
            id=event.id,
            prompt=prompt,
            kind=event.kind,
            started=event.at,
            mid_turn=event.mid_turn and bool(self.digest.turns),
            reading=reading,
            pasted=event.typed == "",
            prompt_at=prompt_at,
        )

    def _prompted(self, event: e.Prompted, position: Position) -> None:
        self._pending_turn = None
        if event.kind == "relayed" and self.digest.turns:
            return
        turn = self._new_turn(event, position)
        if event.tentative or event.kind == "relayed":
            self._pending_turn = turn
        else:
            self._open_turn(turn)

    def _open_turn(self, turn: Turn) -> None:
        if not turn.mid_turn:
            self._close_turn(turn.started)
        self._pending_turn = None
        self.digest.turns.append(turn)
        self.digest.started = self.digest.started or turn.started
        self._set_state(turn.started, "running")

    def _open_pending_turn(self) -> None:
        """The agent has gone to work, so what was waiting for that was a request after all."""
        if self._pending_turn:
            self._open_turn(self._pending_turn)

    def _close_turn(self, at: float) -> None:
        """A new prompt shows that the turn before it is over, even if nothing recorded its end."""
        for turn in self._current_turns():
            if turn.state == "running":
                turn.state = "interrupted"
            if turn.asks:
                approvals.dismiss_open_asks(turn)
        self._work.abandon_calls(min(at, self.digest.updated))

    def _woke(self, event: e.Woke, _: Position) -> None:
        self._set_state(event.at, "running")

    def _state_after(self, reply: e.Replied) -> TurnState:
        if self._state() == "interrupted":  # A remark on a job's notice does not finish what was stopped.
            return "interrupted"
        if reply.final is not None:
            return "ended" if reply.final else "running"
        has_open_call = any(not call.by_subagent for call in self.digest.open_calls.values())
        return "running" if has_open_call else "ended"

    def _replied(self, event: e.Replied, position: Position) -> None:
        self._open_pending_turn()
        self._set_state(event.at, self._state_after(event))
        if not event.text.strip():
            return
        self._last_reply = event.text
        reply_at = position.of("reply", event.id)
        for turn in self._current_turns():
            if turn.reply_at:
                turn.remarks_at.append(turn.reply_at)
            turn.reply_at = reply_at
            turn.reply = masked(event.text)
            if event.aside:
                turn.asides_at += (reply_at,)

    def _turn_ended(self, event: e.TurnEnded, _: Position) -> None:
        if event.interrupted:
            self._open_pending_turn()
            self._set_state(event.at, "interrupted")
        elif self._state() in ("running", "ended"):
            self._set_state(event.at, "ended")

    def _failed(self, event: e.Failed, _: Position) -> None:
        self._open_pending_turn()
        self._set_state(event.at, "failed", event._replace(message=label(event.message)))

    def _call_started(self, event: e.CallStarted, position: Position) -> None:
        if not self._by_subagent:
            self._open_pending_turn()
            self._set_state(event.at, "running")
        self._work.start_call(event, position, self._by_subagent)

    def _call_permitted(self, event: e.CallPermitted, _: Position) -> None:
        self._work.permit_call(event.id)

    def _call_ended(self, event: e.CallEnded, position: Position) -> None:
        self._work.end_call(event, position)
        if self._by_subagent:
            return
        self._pending_turn = None
        if self._state() == "running":
            self._set_state(event.at, "running")
        if event.feedback and self.digest.turns:
            self.digest.turns[-1].feedback += (masked(event.feedback),)
            self._add_denial(event, position, plan=None)

    def _add_denial(self, event: e.CallEnded | e.PlanSettled, position: Position, plan: str | None) -> None:
        text_at = position.of("feedback", event.id)
        reading = read_prompt(self._mask_message(event.feedback, text_at))
        self.digest.turns[-1].denials += (Denial(event.at, text_at, reading, plan),)

    def _file_changed(self, event: e.FileChanged, position: Position) -> None:
        self._work.change_file(event, position, self._by_subagent)

    def _task_listed(self, event: e.TaskListed, _: Position) -> None:
        tasks.replace_tasks(self.digest, event)

    def _task_changed(self, event: e.TaskChanged, _: Position) -> None:
        tasks.change_task(self.digest, event)

    def _asked(self, event: e.Asked, _: Position) -> None:
        if self.digest.turns:
            approvals.add_ask(self.digest.turns[-1], event)

    def _answered(self, event: e.Answered, _: Position) -> None:
        approvals.answer_ask(self.digest, event)

    def _plan_drafted(self, event: e.PlanDrafted, position: Position) -> None:
        self._drafted_plan = approvals.read_plan(event, position)

    def _plan_proposed(self, event: e.PlanProposed, position: Position) -> None:
        plan = approvals.read_plan(event, position)
        if not event.text and self._drafted_plan:
            plan = self._drafted_plan._replace(id=event.id, at=event.at)
        if self.digest.turns:
            approvals.add_plan(self.digest.turns[-1], plan)

    def _plan_settled(self, event: e.PlanSettled, position: Position) -> None:
        approvals.settle_plan(self.digest, event)
        if event.feedback and self.digest.turns:
            self._add_denial(event, position, plan=event.id)

    def _job_started(self, event: e.JobStarted, _: Position) -> None:
        self._work.start_job(event, self._by_subagent)

    def _job_ended(self, event: e.JobEnded, _: Position) -> None:
        self._work.end_job(event)

    def _compacted(self, event: e.Compacted, position: Position) -> None:
        digest = self.digest
        summary_at = position.of("summary", event.id) if event.summary else None
        digest.summaries.append(Compaction(event.at, summary_at, before_first_prompt=not digest.turns))
        digest.summary = masked(event.summary) or None
        digest.context_warning = False
        digest.tokens = None
        self._pending_turn = None
        if not digest.turns:  # The summary is all that is left of the request.
            reading = PromptReading(read_prompt(masked(event.summary)).opening)
            self._pending_turn = Turn(
                id="summary",
                prompt="",
                kind="summary",
                started=event.at,
                reading=reading,
                prompt_at=summary_at,
            )

    def _rewound(self, event: e.Rewound, _: Position) -> None:
        digest = self.digest
        turn_ids = [turn.id for turn in digest.turns]
        if event.id not in turn_ids:
            return
        start = turn_ids.index(event.id)
        if digest.recap_at >= digest.turns[start].started:
            digest.recap, digest.recap_at = None, 0
        self._close_turn(event.at)
        del digest.turns[start:]
        taken_back = set(turn_ids[start:])
        digest.tasks = {task.id: task for task in digest.tasks.values() if task.turn not in taken_back}
        self._last_reply = None

    def _forked(self, event: e.Forked, _: Position) -> None:
        digest = self.digest
        digest.forked_from = plain(event.parent)
        digest.forked_at = event.at
        digest.jobs = {job.id: job for job in digest.jobs.values() if job.outcome}
        digest.predecessor = digest.cleared_at = digest.exited_at = None  # These were the parent's.

    def _measured(self, event: e.Measured, _: Position) -> None:
        digest = self.digest
        digest.tokens = event.tokens or digest.tokens
        digest.window = event.window or digest.window

    def _observed(self, event: e.Observed, _: Position) -> None:
        digest = self.digest
        for name, value in zip(event._fields, event, strict=True):
            if value is None or name == "at" or value == getattr(digest, name):
                continue
            if isinstance(value, str):
                value = plain(value) if name == "cwd" else masked_line(value)
            setattr(digest, name, value)
        if event.recap:
            digest.recap_at = event.at

    def _damaged(self, event: e.Damaged, _: Position) -> None:
        raise ValueError(event)  # `apply` counts it with the events that it cannot take.


_HANDLERS: dict[type, Callable[[Fold, Any, Position], None]] = {
    e.Prompted: Fold._prompted,
    e.Woke: Fold._woke,
    e.Replied: Fold._replied,
    e.TurnEnded: Fold._turn_ended,
    e.Failed: Fold._failed,
    e.CallStarted: Fold._call_started,
    e.CallPermitted: Fold._call_permitted,
    e.CallEnded: Fold._call_ended,
    e.FileChanged: Fold._file_changed,
    e.TaskListed: Fold._task_listed,
    e.TaskChanged: Fold._task_changed,
    e.Asked: Fold._asked,
    e.Answered: Fold._answered,
    e.PlanDrafted: Fold._plan_drafted,
    e.PlanProposed: Fold._plan_proposed,
    e.PlanSettled: Fold._plan_settled,
    e.JobStarted: Fold._job_started,
    e.JobEnded: Fold._job_ended,
    e.Compacted: Fold._compacted,
    e.Rewound: Fold._rewound,
    e.Forked: Fold._forked,
    e.Measured: Fold._measured,
    e.Observed: Fold._observed,
    e.Damaged: Fold._damaged,
}
