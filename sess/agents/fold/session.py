"""Folding a session's events into its digest. The fold knows no client, and can stop after any record."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from sess.agents import events as e
from sess.agents.changes import Position
from sess.agents.digest import Ask, Call, Denial, Digest, Plan, Task, Turn, TurnState, Unfinished
from sess.agents.fold.work import WorkFold
from sess.agents.masking import label, learn_secrets, masked
from sess.agents.readers import RecordEvents
from sess.agents.shell.intent import read_intent
from sess.agents.texts import unmasked_text_at
from sess.base.files import fingerprint
from sess.base.secrets import MASK, mask_known
from sess.base.text import one_line, plain, spelled_out
from sess.wording.prompts import read_prompt

_VERBS = {"edit": "editing", "replace": "editing", "patch": "editing", "write": "writing", "read": "reading"}


def _describe(call: Call) -> str:
    """Return what a call does, such as "editing calc.py" or "running `pytest`"."""
    if call.command is not None:
        commits = read_intent(call.command, call.cwd).commits
        if commits and commits[0].name:
            return f'committing "{label(commits[0].name, 80)}"'
        command, heredoc, _ = call.command.partition("<<")
        return f"running `{label(command + '…' if heredoc else command, 80)}`"
    if not call.about:
        return label(f"using {call.tool}")
    for word, verb in _VERBS.items():
        if word in call.tool.lower():
            return label(f"{verb} {call.about.rpartition('/')[2]}")
    return label(f"using {call.tool} ({call.about})")


def _masked_call(call: Call) -> Call:
    command = call.command and masked(spelled_out(call.command))
    return replace(call, tool=label(call.tool), about=label(call.about), command=command)


def _masked_question(question: e.Question) -> e.Question:
    options = tuple(e.Option(*map(one_line, option)) for option in question.options)
    text, header = one_line(question.text), one_line(question.header)
    return e.Question(text, header, options, question.multi_select)


class SessionFold(WorkFold):
    """Adds the conversation to the work: turns, pickers, plans and tasks."""

    is_subagent = False

    def __init__(self, agent: str, digest: Digest, unfinished: Unfinished) -> None:
        super().__init__(digest, unfinished)
        self._agent = agent
        self._subagents = WorkFold(digest, unfinished)
        self._turn_to_last()
        self.handlers |= {
            e.Prompted: self._prompt,
            e.Woke: lambda event: self._set_state(event.at, "running"),
            e.Replied: self._reply,
            e.TurnEnded: self._end_turn,
            e.Failed: self._fail,
            e.Compacted: self._compact,
            e.Rewound: self._rewind,
            e.Forked: self._fork,
            e.Observed: self._observe,
            e.Asked: self._ask,
            e.Answered: self._answer,
            e.PlanProposed: self._propose_plan,
            e.PlanSettled: self._settle_plan,
            e.TaskListed: self._replace_tasks,
            e.TaskChanged: self._change_task,
        }

    def add_records(self, records: Iterable[RecordEvents], by_subagent: bool) -> int:
        """Fold the records of one transcript, and return how many of their events were damaged."""
        damaged = 0
        for file, offset, events in records:
            fold = self._subagents if by_subagent or isinstance(events[0], e.BySubagent) else self
            damaged += fold.add_record(Position(self._agent, file, offset), events)
        return damaged

    def finish(self) -> None:
        """Make the digest fit to show. Most calls are over by now, so only the open ones are masked."""
        digest = self.digest
        self._describe_last_call()
        has_subagent = any(job.kind == "subagent" and not job.outcome for job in digest.jobs.values())
        if not has_subagent and self._state not in (None, "running"):
            self.end_calls(self._open_calls(by_subagent=True), digest.updated)
        digest.open_calls = {}
        digest.open_sess_call = None
        for call in self.unfinished.calls.values():
            if call.only_sess:
                digest.open_sess_call = _masked_call(call)
            else:
                digest.open_calls[call.id] = _masked_call(call)

    # Turns

    def _turn_to_last(self) -> None:
        """Make the last turn current and, if it was typed mid-turn, the turns back to its host."""
        turns = self.digest.turns
        start = len(turns) - 1
        while start > 0 and turns[start].mid_turn:
            start -= 1
        self._current = turns[start:]
        self._turn_id = turns[-1].id if turns else ""
        self._last_call: Call | None = None
        self._last_reply = ""  # This saves fetching it by its position.

    @property
    def _state(self) -> TurnState | None:
        return self._current[-1].state if self._current else None

    def _set_state(self, at: float, state: TurnState, error: e.Failed | None = None) -> None:
        if at > self.digest.updated:
            self.digest.updated = at
        for turn in self._current:
            turn.state, turn.updated, turn.error = state, at, error

    def _open(self, turn: Turn | None) -> None:
        if turn is None:
            return
        if self._state == "ended":  # Only a turn that stopped short is asked where it stopped.
            self._current[-1].last_call = ""
        else:
            self._describe_last_call()
        if not turn.mid_turn:
            self._close(turn.started)
        self.digest.turns.append(turn)
        self.digest.started = self.digest.started or turn.started
        self.unfinished.request = None
        self._turn_to_last()
        self._set_state(turn.started, "running")

    def _close(self, at: float) -> None:
        """A new prompt shows that the turn before it is over, even if nothing recorded its end."""
        for turn in self._current:
            if turn.state == "running":
                turn.state = "interrupted"
        self._dismiss_pickers()
        self.end_calls(self._open_calls(by_subagent=False), min(at, self.digest.updated))

    def _masked_message(self, text: str, text_at: Position) -> str:
        """Return a person's message masked, and note where it is if it gives away a secret."""
        message = masked(text)
        if MASK in message and learn_secrets(text):
            self.digest.secrets_at.append(text_at)
            return masked(text)
        return message

    def _prompt(self, event: e.Prompted) -> None:
        turns, message = self.digest.turns, event.message
        self.unfinished.request = None
        if message.kind == "relayed" and turns:
            return
        prompt_at = self.position.of("prompt", event.id)
        prompt = self._masked_message(message.text, prompt_at)
        previous_reply = self._last_reply or unmasked_text_at(turns[-1].reply_at if turns else None)
        typed = None if message.typed is None else masked(message.typed)
        reading = read_prompt(prompt, mask_known(previous_reply), typed)
        turn = Turn(event.id, message.kind, event.at, reading=reading, prompt_at=prompt_at)
        turn.mid_turn = event.mid_turn and bool(turns)
        turn.pasted = message.typed == ""
        if event.tentative or message.kind == "relayed":
            self.unfinished.request = turn
        else:
            self._open(turn)

    def _state_after(self, reply: e.Replied) -> TurnState:
        if self._state == "interrupted":  # A remark on a job's notice does not finish what was stopped.
            return "interrupted"
        is_final = reply.final
        if is_final is None:
            is_final = all(call.only_sess for call in self._open_calls(by_subagent=False))
        return "ended" if is_final else "running"

    def _reply(self, event: e.Replied) -> None:
        self._open(self.unfinished.request)
        self._set_state(event.at, self._state_after(event))
        if not event.text.strip():
            return
        self._last_reply = event.text
        reply_at = self.position.of("reply", event.id)
        for turn in self._current:
            if turn.reply_at:
                turn.remarks_at.append(turn.reply_at)
            turn.reply_at = reply_at
            if event.aside:
                turn.asides_at += (reply_at,)

    def _end_turn(self, event: e.TurnEnded) -> None:
        if event.interrupted:
            self._open(self.unfinished.request)
            self._set_state(event.at, "interrupted")
        elif self._state in ("running", "ended"):
            self._set_state(event.at, "ended")

    def _fail(self, event: e.Failed) -> None:
        self._open(self.unfinished.request)
        self._set_state(event.at, "failed", replace(event, message=label(event.message)))

    def _compact(self, event: e.Compacted) -> None:
        self.digest.compactions += 1
        self.unfinished.request = None
        if self.digest.turns:
            return
        # The summary is all that remains of the request for the work that follows. It gives no orders.
        reading = read_prompt(masked(event.summary), typed="")
        reading.kind, reading.card_ids = "request", ()
        summary_at = self.position.of("summary", event.id) if event.summary else None
        self.unfinished.request = Turn("summary", "summary", event.at, reading=reading, prompt_at=summary_at)

    def _rewind(self, event: e.Rewound) -> None:
        digest = self.digest
        turn_ids = [turn.id for turn in digest.turns]
        if event.id not in turn_ids:
            return
        start = turn_ids.index(event.id)
        if digest.recap_at >= digest.turns[start].started:
            digest.recap, digest.recap_at = None, 0
        self._close(event.at)
        del digest.turns[start:]
        taken_back = set(turn_ids[start:])
        digest.tasks = {task.id: task for task in digest.tasks.values() if task.turn not in taken_back}
        self._turn_to_last()

    def _fork(self, event: e.Forked) -> None:
        digest = self.digest
        digest.forked_from = plain(event.parent)
        digest.forked_at = event.at
        digest.jobs = {job.id: job for job in digest.jobs.values() if job.outcome}
        digest.predecessor = digest.cleared_at = digest.exited_at = None  # These were the parent's.
        self.unfinished.background_calls.clear()

    def _observe(self, event: e.Observed) -> None:
        """Copy each fact that the event states to the digest's field of the same name."""
        for name in event.__struct_fields__:
            value = getattr(event, name)
            if name == "at" or value in (None, "", getattr(self.digest, name)):
                continue
            if isinstance(value, str):
                value = plain(value) if name == "cwd" else one_line(value)
            setattr(self.digest, name, value)
        if event.recap:
            self.digest.recap_at = event.at

    # Calls

    def _open_calls(self, *, by_subagent: bool) -> list[Call]:
        return [call for call in self.unfinished.calls.values() if call.by_subagent == by_subagent]

    def _describe_last_call(self) -> None:
        if self._last_call and self._current:
            self._current[-1].last_call = _describe(self._last_call)

    def start_call(self, event: e.CallStarted) -> None:
        self._open(self.unfinished.request)
        self._set_state(event.at, "running")
        super().start_call(event)
        call = self.unfinished.calls[event.id]
        if call.only_sess:
            return
        self.digest.tool_calls += 1
        self._last_call = call
        if self._current:
            self._current[-1].calls += 1
            self._current[-1].ends_in_failure = False

    def end_call(self, event: e.CallEnded) -> None:
        self.unfinished.request = None  # It came in while other work ran, so it set none going.
        if self._state == "running":
            self._set_state(event.at, "running")
        if event.feedback:
            self._add_denial(event, plan=None)
        super().end_call(event)

    def abandon_calls(self, event: e.CallsAbandoned) -> None:
        self._dismiss_pickers()
        super().abandon_calls(event)

    def _add_denial(self, event: e.CallEnded | e.PlanSettled, plan: str | None) -> None:
        """Record what the person said when they denied a call or rejected a plan."""
        text_at = self.position.of("feedback", event.id)
        reading = read_prompt(self._masked_message(event.feedback, text_at))
        if self._current:
            self._current[-1].denials += (Denial(event.at, text_at, reading, plan),)

    # Pickers and plans

    def _ask(self, event: e.Asked) -> None:
        if self._current:
            questions = tuple(map(_masked_question, event.questions))
            self._current[-1].asks += (Ask(event.id, event.at, questions, event.blocking),)

    def _answer(self, event: e.Answered) -> None:
        for turn in reversed(self.digest.turns):
            for ask in turn.asks:
                if ask.id == event.id:
                    ask.answers = tuple(map(one_line, event.answers)) if any(event.answers) else ()
                    return

    def _dismiss_pickers(self) -> None:
        for turn in self._current:
            for ask in turn.asks:
                if ask.blocking and ask.answers is None:
                    ask.answers = ()

    def _propose_plan(self, event: e.PlanProposed) -> None:
        plan = Plan(event.id, event.at, path=event.path or None)
        if event.text:
            heading = re.search(r"(?m)^#{1,6} +(\S.*)", event.text)
            plan.title = label(heading[1] if heading else event.text.strip().partition("\n")[0])
            plan.text_at = self.position.of("plan", event.id)
        elif self.unfinished.draft:
            plan = replace(self.unfinished.draft, id=event.id, at=event.at)
        if event.is_draft:
            self.unfinished.draft = plan
        elif self._current:
            # A plan that is proposed again under its id was revised, or only now has its text.
            turn = self._current[-1]
            turn.plans = (*(other for other in turn.plans if other.id != plan.id), plan)

    def _settle_plan(self, event: e.PlanSettled) -> None:
        if event.feedback:
            self._add_denial(event, plan=event.id)
        for turn in reversed(self.digest.turns):
            for plan in turn.plans:
                if plan.id == event.id:
                    plan.approved = event.approved
                    return

    # Tasks

    def _replace_tasks(self, event: e.TaskListed) -> None:
        """Take in a whole list, whose tasks are known by their text. It cancels the open ones it omits."""
        tasks, turn_id = self.digest.tasks, self._turn_id
        listed = {}
        for text, status in event.tasks:
            task_id = fingerprint(text)
            task = tasks.pop(task_id, None)  # It is put back below, in the order of the new list.
            is_reopened = task and not task.is_open and task.status != status
            if task is None or is_reopened:
                task = Task(task_id, one_line(text), status, turn_id, changed_in=turn_id)
            elif task.status != status:
                task = replace(task, status=status, changed_in=turn_id)
            listed[task_id] = task
        for omitted in tasks.values():
            if omitted.is_open:
                tasks[omitted.id] = replace(omitted, status="cancelled", changed_in=turn_id)
        tasks.update(listed)

    def _change_task(self, event: e.TaskChanged) -> None:
        """Create or update one task. An update of an unknown task is ignored unless it gives a text."""
        tasks, turn_id = self.digest.tasks, self._turn_id
        task = tasks.get(event.id) or Task(event.id, "", "pending", turn_id)
        text = one_line(event.text) or task.text
        if text:
            blockers = tuple(dict.fromkeys(task.blocked_by + event.blocked_by))
            tasks[task.id] = Task(task.id, text, event.status or task.status, task.turn, blockers, turn_id)
