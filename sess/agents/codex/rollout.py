"""A Codex rollout as events. Current versions record items; older ones record events of the same content."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from sess.agents import events as e
from sess.agents.codex import storage, talk
from sess.agents.codex.calls import Calls
from sess.agents.codex.hooks import QUESTION_TOOL
from sess.agents.records import Record, moment, number, table, text

# Each message is recorded twice, and only its item or event tells a prompt from injected context.
# A command's output is too, and the model's copy matters only while its call is open.
_REDUNDANT = re.compile(
    rb'"type":"(?:token_usage_record"|event_msg","payload":\{"type":"(?:agent_reasoning|thread_settings_applied)"'
    rb'|response_item","payload":\{"type":"(?:(?:message|reasoning|additional_tools)"'
    rb'|(?:function|custom_tool)_call_output",(?:"id":"[\w-]{1,80}",)?"call_id":"(?P<call>[\w-]{1,80})"))'
)
_AS_ITEM = {
    "user_message": "UserMessage",
    "agent_message": "AgentMessage",
    "exec_command_end": "CommandExecution",
    "patch_apply_end": "FileChange",
}
_MESSAGE_TOOLS = ("request_user_input_async", "send_message_to_user_async")
_PLAN_ACCEPTED = "Implement the plan."
_SUMMARY_PREFACE = "Another language model started"
_NO_REASON = "The turn ended without a reply, and this version of Codex records no reason."
_REWINDABLE = 200


class RolloutReader:
    def __init__(self) -> None:
        self.understood = 0
        self._calls, self._questions = Calls(), talk.Questions()
        self._thread = self._plan = ""
        self._own_from = 0  # The ordinal of the first record that was not copied from a parent.
        self._is_fork = self._in_copy = self._records_errors = False
        self._in_turn = self._is_prompted = self._has_worked = self._has_concluded = False
        self._prompts: list[str] = []
        self._prompt_count = 0

    def skim(self, line: bytes) -> Sequence[e.Event] | None:
        if not (found := _REDUNDANT.search(line, 0, 280)):
            return None
        call = found["call"] and found["call"].decode()
        return None if call and (self._calls.awaits(call) or self._questions.awaits(call)) else ()

    def read(self, record: Record) -> Iterable[e.Event]:
        kind, payload = record.get("type"), record.get("payload")
        if not isinstance(payload, dict):
            return ()
        at = moment(text(record, "timestamp"))
        if kind == "session_meta":
            return self._begin(at, payload)
        if self._is_copied(record, payload):
            return ()
        match kind:
            case "event_msg":
                return self._event(at, payload)
            case "response_item":
                return self._model_item(at, payload)
            case "turn_context":
                self._calls.cwd = text(payload, "cwd") or self._calls.cwd
                return [e.Observed(at, cwd=self._calls.cwd or None)]
            case "world_state":
                terminals = table(table(table(payload, "state"), "command_sessions"), "sessions")
                return self._calls.terminals_changed(at, terminals)
            case "compacted":
                return [e.Compacted(at, summary_of(payload))]
        return ()

    def _begin(self, at: float, meta: Record) -> Iterator[e.Event]:
        if self._thread:  # A parent's, copied with its history.
            return
        self._thread, self._calls.cwd = text(meta, "id"), text(meta, "cwd")
        self._own_from = number(meta, "subagent_history_start_ordinal")
        self._records_errors = "history_mode" in meta
        self._is_fork = bool(meta.get("forked_from_id")) and not self._records_errors
        self.understood += 1
        branch, version = text(table(meta, "git"), "branch"), text(meta, "cli_version")
        yield e.Observed(at, cwd=self._calls.cwd or None, branch=branch or None, version=version or None)

    def _is_copied(self, record: Record, payload: Record) -> bool:
        """An older fork does not mark where its copy ends, but the ids of turns and threads sort by time."""
        if self._is_fork and payload.get("type") == "task_started":
            turn = text(payload, "turn_id")
            self._in_copy = len(turn) == len(self._thread) and turn < self._thread
        return self._in_copy or (self._own_from > 0 and number(record, "ordinal") < self._own_from)

    def _event(self, at: float, event: Record) -> Iterator[e.Event]:
        match kind := event.get("type"):
            case "item_completed":
                item = {**table(event, "item"), "began": number(event, "started_at_ms") / 1000 or None}
                yield from self._item(at, text(item, "type"), item)
            case "token_count" if info := table(event, "info"):
                tokens = number(table(info, "last_token_usage"), "total_tokens")
                yield e.Measured(at, tokens, number(info, "model_context_window"))
            case "task_started":
                self._in_turn = True
                self._is_prompted = self._has_worked = self._has_concluded = False
            case "task_complete" | "turn_aborted":
                yield from self._end_turn(at, event)
            case "error":
                self._has_concluded = True
                yield _failed(at, event)
            case "thread_name_updated":
                yield e.Observed(at, title=text(event, "thread_name") or None)
            case "thread_rolled_back" if undone := self._prompts[
                len(self._prompts) - min(number(event, "num_turns"), len(self._prompts)) :
            ]:
                del self._prompts[-len(undone) :]
                yield e.Rewound(at, undone[0])
            case str() if kind in _AS_ITEM:
                yield from self._item(at, _AS_ITEM[kind], event)

    def _end_turn(self, at: float, event: Record) -> Iterator[e.Event]:
        """A turn with no prompt and no work, such as a compaction, says nothing of the request before it."""
        yield from self._calls.settle(at, everything=True)
        was_work, self._in_turn = self._is_prompted or self._has_worked, False
        if title := storage.thread_names().get(self._thread):
            yield e.Observed(at, title=title)
        if not was_work:
            return
        if event["type"] == "turn_aborted":
            yield e.TurnEnded(at, interrupted=True)
        elif error := table(event, "error"):
            yield _failed(at, error)
        elif self._records_errors or self._has_concluded or event.get("last_agent_message"):
            yield e.TurnEnded(at)
        else:
            yield e.Failed(at, "api_error", _NO_REASON)

    def _item(self, at: float, kind: str, item: Record) -> Iterator[e.Event]:
        self.understood += 1
        match kind:
            case "UserMessage":
                yield from self._heard(at, talk.words_of(item))
            case "AgentMessage":
                yield from self._said(at, item)
            case "CommandExecution" if item.get("source") == "user_shell":
                yield from self._shell_escape(at, item)
            case "CommandExecution":
                yield from self._calls.command_ended(at, item, in_turn=self._in_turn)
            case "FileChange":
                yield from self._calls.patch_ended(at, item)
            case "Plan":
                self._plan, self._has_concluded = text(item, "id"), True
                yield e.PlanProposed(at, self._plan, text(item, "text"))
            case "SubAgentActivity":
                yield from _delegated(at, item)

    def _next_prompt_id(self) -> str:
        self._prompt_count += 1
        return f"{self._thread[-8:]}-{self._prompt_count}"

    def _heard(self, at: float, words: str) -> Iterator[e.Event]:
        mid_turn, plan = self._in_turn and self._is_prompted, self._plan
        if talk.is_picked_answer(words):
            yield from self._questions.picked(at, words)
        elif plan and words.strip() == _PLAN_ACCEPTED:
            yield from (e.PlanSettled(at, plan, approved=True), e.Woke(at))
        elif prompt := talk.prompted(at, self._next_prompt_id(), words, mid_turn=mid_turn):
            self._prompts = [*self._prompts[-_REWINDABLE:], prompt.id]
            yield prompt
        else:
            return
        self._plan, self._is_prompted = "", True

    def _said(self, at: float, item: Record) -> Iterator[e.Event]:
        words, phase = talk.words_of(item), item.get("phase")
        self._has_worked = True
        yield from self._calls.settle(at)
        if item.get("questions"):
            yield self._questions.ask_in_passing(at, item)
        elif item.get("delivery") == "async":  # Meant for the person, so the closing words must not hide it.
            yield e.Replied(at, words, final=False, aside=True)
        elif phase == "commentary":
            yield e.Replied(at, words, final=False)
        else:
            self._has_concluded = bool(phase)
            yield e.Replied(at, words, final=False if self._in_turn else None)

    def _shell_escape(self, at: float, item: Record) -> Iterator[e.Event]:
        events = list(self._calls.command_ended(at, item, in_turn=True))
        if isinstance(call := events[0] if events else None, e.CallStarted):
            mid_turn = self._in_turn and self._is_prompted
            yield e.Prompted(call.at, self._next_prompt_id(), call.command or "", "shell", mid_turn)
            self._is_prompted, self._has_concluded = True, self._has_concluded or not mid_turn
        yield from events

    def _model_item(self, at: float, item: Record) -> Iterator[e.Event]:
        kind, call, tool = text(item, "type"), text(item, "call_id"), text(item, "name")
        if kind.endswith("_call_output"):
            yield from self._questions.returned(at, call, item.get("output"))
            yield from self._calls.end(at, call, item.get("output"))
        elif kind in ("function_call", "custom_tool_call", "local_shell_call") and tool not in _MESSAGE_TOOLS:
            self.understood += 1
            self._has_worked, self._has_concluded = True, False
            if kind == "custom_tool_call" and tool == "exec":
                yield from self._calls.start_script(at, call, text(item, "input"))
            elif tool == QUESTION_TOOL:
                yield self._questions.ask_and_wait(at, call, arguments_of(item))
            else:
                yield from self._calls.start(at, call, tool or "local_shell", arguments_of(item))


def arguments_of(call: Record) -> Record:
    """A model may write broken JSON, which is no damage to the file."""
    if "arguments" not in call:
        return table(call, "action") or call
    try:
        given = json.loads(text(call, "arguments"))
    except ValueError:
        return {}
    return given if isinstance(given, dict) else {}


def summary_of(compaction: Record) -> str:
    summary = text(compaction, "message")
    return summary.partition("\n")[2] if summary.startswith(_SUMMARY_PREFACE) else summary


def _delegated(at: float, activity: Record) -> Iterator[e.Event]:
    thread, kind = text(activity, "agent_thread_id"), activity.get("kind")
    if kind == "started":
        yield e.JobStarted(at, thread, "subagent", text(activity, "agent_path").rpartition("/")[2])
    elif kind != "interacted":
        yield e.JobEnded(at, thread, "ok" if kind == "completed" else "interrupted")


def _failed(at: float, error: Record) -> e.Failed:
    message = text(error, "message")
    return e.Failed(at, talk.error_kind(f"{error.get('codex_error_info')} {message}"), message)
