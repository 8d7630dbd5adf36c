"""Events in, digest out. It knows no client, and can stop and go on after any event."""

from collections.abc import Callable, Iterable
from typing import Any

from sess.agents import events as e
from sess.agents.digest import Ask, Digest, Plan, Task, Touch, Turn, TurnState
from sess.agents.fold import limits
from sess.agents.fold.limits import excerpt, line, rough
from sess.agents.fold.work import Work
from sess.agents.records import WRONG_SHAPE
from sess.base.files import fingerprint
from sess.base.text import plain

# A subagent adds work to its parent's digest, but none of its talk.
_DELEGATED = (
    e.CallStarted,
    e.CallPermitted,
    e.CallEnded,
    e.FileChanged,
    e.JobStarted,
    e.JobEnded,
    e.Deferred,
)


class Fold:
    def __init__(self) -> None:
        self.digest = Digest()
        self._work = Work(self.digest)
        self._by_subagent = self._is_summary_raw = False

    def apply(self, events: Iterable[e.Event], by_subagent: bool) -> int:
        """How many of them held values of the wrong type, and were passed over."""
        self._by_subagent, rejected = by_subagent, 0
        for event in [each for each in events if isinstance(each, _DELEGATED)] if by_subagent else events:
            try:
                _HANDLERS[type(event)](self, event)
            except WRONG_SHAPE:
                rejected += 1
        return rejected

    def finish(self) -> Digest:
        """The digest as of now, safe to show and to store."""
        digest = self.digest
        delegating = any(job.kind == "subagent" and not job.outcome for job in digest.jobs.values())
        if not delegating and digest.turns and digest.turns[-1].state != "running":
            self._work.abandon_calls(digest.updated, by_subagent=True)
        if digest.summary and self._is_summary_raw:
            digest.summary, self._is_summary_raw = excerpt(digest.summary, limits.DOCUMENT), False
        self._work.seal()
        limits.seal_turns(digest.turns, self._work.unsealed)
        self._work.unsealed.clear()
        return digest

    def _current(self) -> list[Turn]:
        """The last turn and, if it was typed mid-turn, those back to its host."""
        turns = self.digest.turns
        start = len(turns) - 1
        while start > 0 and turns[start].mid_turn:
            start -= 1
        return turns[start:]

    def _advance(self, at: float, state: TurnState, error: e.Failed | None = None) -> list[Turn]:
        digest, current = self.digest, self.digest.turns[-1:]
        if at > digest.updated:
            digest.updated = at
        if current and current[0].mid_turn:
            current = self._current()
        for turn in current:
            turn.state, turn.updated, turn.error = state, at, error
        return current

    def _state(self) -> TurnState | None:
        return self.digest.turns[-1].state if self.digest.turns else None

    def _prompted(self, event: e.Prompted) -> None:
        digest = self.digest
        mid_turn = event.mid_turn and bool(digest.turns)
        if not mid_turn:
            self._close_turn(event.at)
        prompt = rough(event.text, limits.PROMPT)
        digest.turns.append(Turn(event.id, prompt, event.kind, event.at, mid_turn))
        digest.started = digest.started or event.at
        self._work.unsealed.add(event.id)
        self._advance(event.at, "running")
        if limits.has_too_many_turns(digest):
            limits.thin_turns(digest)
            self._work.unsealed &= {turn.id for turn in digest.turns}

    def _close_turn(self, at: float) -> None:
        """A new prompt shows that the turn before it is over, even if nothing recorded its end."""
        for turn in self._current():
            if turn.state == "running":
                turn.state = "interrupted"
            if turn.asks:
                turn.asks = tuple(
                    ask._replace(answers=()) if ask.blocking and ask.answers is None else ask
                    for ask in turn.asks
                )
        if self.digest.open_calls or self.digest.open_sess_call:
            self._work.abandon_calls(min(at, self.digest.updated))

    def _woke(self, event: e.Woke) -> None:
        self._advance(event.at, "running")

    def _replied(self, event: e.Replied) -> None:
        waits = event.final is False or (event.final is None and self._has_own_call())
        reply = rough(event.text, limits.REPLY)
        state: TurnState = "running" if waits else "ended"
        if self._state() == "interrupted":  # A remark on a job's notice does not finish what was stopped.
            state = "interrupted"
        for turn in self._advance(event.at, state):
            turn.reply = reply or turn.reply
            self._work.unsealed.add(turn.id)

    def _has_own_call(self) -> bool:
        return any(not call.by_subagent for call in self.digest.open_calls.values())

    def _turn_ended(self, event: e.TurnEnded) -> None:
        if event.interrupted:
            self._advance(event.at, "interrupted")
        elif self._state() in ("running", "ended"):
            self._advance(event.at, "ended")

    def _failed(self, event: e.Failed) -> None:
        self._advance(event.at, "failed", event._replace(message=line(event.message)))

    def _call_started(self, event: e.CallStarted) -> None:
        if not self._by_subagent:
            self._advance(event.at, "running")
        self._work.start_call(event, self._by_subagent)

    def _call_permitted(self, event: e.CallPermitted) -> None:
        self._work.permit_call(event.id)

    def _call_ended(self, event: e.CallEnded) -> None:
        self._work.end_call(event)
        if self._by_subagent or not self.digest.turns:
            return
        turn = self.digest.turns[-1]
        if turn.state == "running":
            self._advance(event.at, "running")
        if event.feedback:
            turn.feedback += (excerpt(event.feedback, limits.PROMPT),)

    def _file_changed(self, event: e.FileChanged) -> None:
        at, path, change, before, after, added, removed, near, shift, began, origin = event
        near = near and line(near, 80)
        touch = Touch(at, change, "tool", before, after, added, removed, near, shift, began, None, origin)
        self._work.touch(path, touch, self._by_subagent)

    def _status_taken(self, event: e.StatusTaken) -> None:
        self._work.see_status(event.at, event.output, event.cwd)

    def _turn_id(self) -> str:
        return self.digest.turns[-1].id if self.digest.turns else ""

    def _task_listed(self, event: e.TaskListed) -> None:
        tasks, listed = self.digest.tasks, {}
        self.digest.tasks_at = event.at
        for text, status in event.tasks:
            key = fingerprint(text)
            known = tasks.get(key)
            if known and (known.is_open or known.status == status):
                listed[key] = known._replace(status=status)
            else:
                listed[key] = Task(key, line(text), status, self._turn_id())
        for key in listed:
            tasks.pop(key, None)
        for task in [each for each in tasks.values() if each.is_open]:
            tasks[task.id] = task._replace(status="cancelled")
        tasks.update(listed)

    def _task_changed(self, event: e.TaskChanged) -> None:
        tasks, self.digest.tasks_at = self.digest.tasks, event.at
        task = tasks.get(event.id) or Task(event.id, "", "pending", self._turn_id())
        if text := line(event.text) if event.text else task.text:
            blockers = tuple(dict.fromkeys(task.blocked_by + event.blocked_by))
            tasks[event.id] = Task(task.id, text, event.status or task.status, task.turn, blockers)

    def _asked(self, event: e.Asked) -> None:
        if turn := self._work.turn_at(event.at, False):
            turn.asks += (Ask(event.id, event.at, event.questions, event.blocking),)

    def _answered(self, event: e.Answered) -> None:
        answers = tuple(map(rough, event.answers))
        for turn in reversed(self.digest.turns):
            if any(ask.id == event.id for ask in turn.asks):
                self._work.unsealed.add(turn.id)
                turn.asks = tuple(
                    ask._replace(answers=answers) if ask.id == event.id else ask for ask in turn.asks
                )
                return

    def _plan_proposed(self, event: e.PlanProposed) -> None:
        if turn := self._work.turn_at(event.at, False):
            plan = Plan(event.id, event.at, rough(event.text, limits.DOCUMENT))
            # A plan that is proposed again under its id was revised, or only now has its text.
            turn.plans = (*(each for each in turn.plans if each.id != event.id), plan)

    def _plan_settled(self, event: e.PlanSettled) -> None:
        verdict: dict[str, Any] = {"approved": event.approved, "feedback": rough(event.feedback)}
        for turn in reversed(self.digest.turns):
            if any(plan.id == event.id for plan in turn.plans):
                self._work.unsealed.add(turn.id)
                turn.plans = tuple(
                    plan._replace(**verdict) if plan.id == event.id else plan for plan in turn.plans
                )
                return

    def _job_started(self, event: e.JobStarted) -> None:
        self._work.start_job(event)

    def _job_ended(self, event: e.JobEnded) -> None:
        self._work.end_job(event)

    def _compacted(self, event: e.Compacted) -> None:
        digest = self.digest
        digest.compactions += 1
        digest.compacted_at, digest.context_warning, digest.tokens = event.at, False, None
        digest.summary, self._is_summary_raw = rough(event.summary, limits.DOCUMENT) or None, True

    def _rewound(self, event: e.Rewound) -> None:
        digest = self.digest
        ids = [turn.id for turn in digest.turns]
        if event.id in ids:
            start = ids.index(event.id)
            if digest.recap_at >= digest.turns[start].started:
                digest.recap, digest.recap_at = None, 0
            self._close_turn(event.at)
            del digest.turns[start:]
            digest.tasks = {key: task for key, task in digest.tasks.items() if task.turn not in ids[start:]}

    def _forked(self, event: e.Forked) -> None:
        old = self.digest
        self.digest = Digest(
            cwd=old.cwd, branch=old.branch, version=old.version, title=old.title, name=old.name
        )
        self._work = Work(self.digest)
        for turn in old.turns[-1:] if event.keep_prompt else ():
            self._prompted(e.Prompted(turn.started, turn.id, turn.prompt, turn.kind))

    def _deferred(self, event: e.Deferred) -> None:
        for each in event.make():
            self._file_changed(each)

    def _measured(self, event: e.Measured) -> None:
        digest = self.digest
        digest.tokens, digest.window = event.tokens or digest.tokens, event.window or digest.window

    def _observed(self, event: e.Observed) -> None:
        digest = self.digest
        for name, value in zip(event._fields, event, strict=True):
            if value is not None and name != "at" and value != getattr(digest, name):
                if isinstance(value, str):
                    value = plain(value) if name == "cwd" else line(value, 1000)
                setattr(digest, name, value)
        if event.recap:
            digest.recap_at = event.at


_HANDLERS: dict[type, Callable[[Fold, Any], None]] = {
    e.Prompted: Fold._prompted,
    e.Woke: Fold._woke,
    e.Replied: Fold._replied,
    e.TurnEnded: Fold._turn_ended,
    e.Failed: Fold._failed,
    e.CallStarted: Fold._call_started,
    e.CallPermitted: Fold._call_permitted,
    e.CallEnded: Fold._call_ended,
    e.FileChanged: Fold._file_changed,
    e.StatusTaken: Fold._status_taken,
    e.TaskListed: Fold._task_listed,
    e.TaskChanged: Fold._task_changed,
    e.Asked: Fold._asked,
    e.Answered: Fold._answered,
    e.PlanProposed: Fold._plan_proposed,
    e.PlanSettled: Fold._plan_settled,
    e.JobStarted: Fold._job_started,
    e.JobEnded: Fold._job_ended,
    e.Compacted: Fold._compacted,
    e.Rewound: Fold._rewound,
    e.Forked: Fold._forked,
    e.Deferred: Fold._deferred,
    e.Measured: Fold._measured,
    e.Observed: Fold._observed,
}
