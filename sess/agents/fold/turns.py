"""The part of the fold that opens turns, follows their state and closes them."""

from sess.agents import events as e
from sess.agents.digest import Compaction, Digest, Turn, TurnState
from sess.agents.fold import approvals, prompts
from sess.agents.fold.work import Work
from sess.agents.masking import label
from sess.agents.positions import Position
from sess.agents.texts import unmasked_text_at


class Turns:
    def __init__(self, digest: Digest, work: Work) -> None:
        self._digest = digest
        self._work = work
        self._pending: Turn | None = None  # It opens only if the agent goes to work on it.
        self._last_reply = ""  # This saves fetching it by position. It is not masked, so `finish` drops it.

    @property
    def state(self) -> TurnState | None:
        """The state of the last turn, if there is one."""
        return self._digest.turns[-1].state if self._digest.turns else None

    def _current(self) -> list[Turn]:
        """Return the last turn and, if it was typed mid-turn, the turns back to its host."""
        turns = self._digest.turns
        start = len(turns) - 1
        while start > 0 and turns[start].mid_turn:
            start -= 1
        return turns[start:]

    def set_state(self, at: float, state: TurnState, error: e.Failed | None = None) -> None:
        if at > self._digest.updated:
            self._digest.updated = at
        for turn in self._current():
            turn.state = state
            turn.updated = at
            turn.error = error

    def _open(self, turn: Turn) -> None:
        if not turn.mid_turn:
            self._close(turn.started)
        self._pending = None
        self._last_reply = ""
        self._digest.turns.append(turn)
        self._digest.started = self._digest.started or turn.started
        self.set_state(turn.started, "running")

    def _open_pending(self) -> None:
        """The agent has gone to work, so the message that was waiting for that is a request after all."""
        if self._pending:
            self._open(self._pending)

    def _close(self, at: float) -> None:
        """A new prompt shows that the turn before it is over, even if nothing recorded its end."""
        for turn in self._current():
            if turn.state == "running":
                turn.state = "interrupted"
            if turn.asks:
                approvals.dismiss_open_asks(turn)
        self._work.abandon_calls(min(at, self._digest.updated))

    def prompt(self, event: e.Prompted, position: Position) -> None:
        turns = self._digest.turns
        self._pending = None
        if event.kind == "relayed" and turns:
            return
        previous_reply = self._last_reply or unmasked_text_at(turns[-1].reply_at if turns else None)
        turn = prompts.new_turn(self._digest, event, position, previous_reply)
        if event.tentative or event.kind == "relayed":
            self._pending = turn
        else:
            self._open(turn)

    def _state_after(self, reply: e.Replied) -> TurnState:
        if self.state == "interrupted":  # A remark on a job's notice does not finish what was stopped.
            return "interrupted"
        if reply.final is not None:
            return "ended" if reply.final else "running"
        has_open_call = any(not call.by_subagent for call in self._digest.open_calls.values())
        return "running" if has_open_call else "ended"

    def reply(self, event: e.Replied, position: Position) -> None:
        self._open_pending()
        self.set_state(event.at, self._state_after(event))
        if not event.text.strip() or not self._digest.turns:
            return
        self._last_reply = event.text
        reply_at = position.of("reply", event.id)
        for turn in self._current():
            if turn.reply_at:
                turn.remarks_at.append(turn.reply_at)
            turn.reply_at = reply_at
            if event.aside:
                turn.asides_at += (reply_at,)

    def start_call(self, at: float) -> None:
        self._open_pending()
        self.set_state(at, "running")

    def end_call(self, at: float) -> None:
        self._pending = None  # It came in while other work ran, so it set none going.
        if self.state == "running":
            self.set_state(at, "running")

    def end(self, event: e.TurnEnded) -> None:
        if event.interrupted:
            self._open_pending()
            self.set_state(event.at, "interrupted")
        elif self.state in ("running", "ended"):
            self.set_state(event.at, "ended")

    def fail(self, event: e.Failed) -> None:
        self._open_pending()
        self.set_state(event.at, "failed", e.Failed(event.at, event.kind, label(event.message)))

    def compact(self, event: e.Compacted, position: Position) -> None:
        digest = self._digest
        summary_at = position.of("summary", event.id) if event.summary else None
        digest.summaries.append(Compaction(event.at, summary_at, before_first_prompt=not digest.turns))
        digest.context_warning = False
        digest.tokens = None
        self._pending = None if digest.turns else prompts.summary_turn(event, summary_at)

    def rewind(self, event: e.Rewound) -> None:
        digest = self._digest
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
        self._last_reply = ""

    def finish(self) -> None:
        self._last_reply = ""
