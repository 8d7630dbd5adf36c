"""Reading a Codex rollout as events.

Current versions record items. Older ones record events with the same content, which are read as items.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from sess.agents import events as e
from sess.agents.codex import messages, storage
from sess.agents.codex.calls import Calls
from sess.agents.codex.commands import arguments_of
from sess.agents.codex.hooks import QUESTION_TOOL
from sess.agents.codex.prompt_ids import PromptIds
from sess.agents.codex.questions import ANSWER_MARK, Questions
from sess.agents.records import Record, moment, number, posix_path, table, text
from sess.agents.speakers import is_plan_handover
from sess.base.files import fingerprint

# Each message is recorded twice, and only its item or event tells a prompt from injected context.
# A command's output is too, and the model's copy matters only while its call is open.
_REDUNDANT = re.compile(
    rb'"type":"(?:token_usage_record"|event_msg","payload":\{"type":"(?:agent_reasoning|thread_settings_applied)"'
    rb'|response_item","payload":\{"type":"(?:(?:message|reasoning|additional_tools)"'
    rb'|(?:function|custom_tool)_call_output",(?:"id":"[\w-]{1,80}",)?"call_id":"(?P<call>[\w-]{1,80})"))'
)
_ITEM_OF_OLD_EVENT = {
    "user_message": "UserMessage",
    "agent_message": "AgentMessage",
    "exec_command_end": "CommandExecution",
    "patch_apply_end": "FileChange",
}
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_MESSAGE_TOOLS = ("request_user_input_async", "send_message_to_user_async")  # An item repeats these.
_PLAN_ACCEPTED = "Implement the plan."
_NO_REASON = "The turn ended without a reply, and this version of Codex records no reason."


def _subagent_events(at: float, activity: Record) -> Iterator[e.Event]:
    thread, kind = text(activity, "agent_thread_id"), activity.get("kind")
    if kind == "started":
        yield e.JobStarted(at, thread, "subagent", text(activity, "agent_path").rpartition("/")[2])
    elif kind != "interacted":
        yield e.JobEnded(at, thread, "ok" if kind == "completed" else "interrupted")


class RolloutReader:
    def __init__(self) -> None:
        self.understood = 0
        self._calls = Calls()
        self._questions = Questions()
        self._prompt_ids = PromptIds()
        self._homes = storage.homes()  # Finding them again at the end of each turn would be slow.
        self._thread = ""
        self._is_subagent = False
        self._records_errors = False  # Older versions end a failed turn like any other.
        self._first_own_ordinal = 0  # A subagent's records before this one are its parent's.
        self._copied_from = ""  # The parent of an older fork, which begins with a copy of its records.
        self._in_copy = False
        self._open_plan = ""  # The id of a plan that the person has not yet answered.
        self._goal = ""
        self._goal_starts_turn = False
        # What has happened in the turn that is under way.
        self._in_turn = self._is_prompted = self._has_worked = self._has_concluded = False

    def skim(self, line: bytes) -> Sequence[e.Event] | None:
        redundant = _REDUNDANT.search(line, 0, 280)
        if redundant is None:
            return None
        if redundant["call"]:
            call_id = redundant["call"].decode()
            if self._calls.awaits(call_id) or self._questions.awaits(call_id):
                return None
        return ()

    def read(self, record: Record) -> Iterable[e.Event]:
        kind, payload = record.get("type"), record.get("payload")
        if not isinstance(payload, dict):
            return ()
        at = moment(record["timestamp"])
        if kind == "session_meta":
            return self._begin(at, payload)
        if self._first_own_ordinal and number(record, "ordinal") < self._first_own_ordinal:
            return ()
        if self._copied_from and payload.get("type") == "task_started":
            # An older fork does not mark where its copy ends, but ids of turns and threads sort by time.
            turn_id = text(payload, "turn_id")
            self._in_copy = len(turn_id) == len(self._thread) and turn_id < self._thread
            self._prompt_ids.use(self._copied_from if self._in_copy else self._thread)
        if not self._in_copy:
            return self._payload(at, kind, payload)
        if self._is_subagent:
            return ()
        return [*self._payload(at, kind, payload), e.Forked(at, self._copied_from)]

    def _payload(self, at: float, kind: object, payload: Record) -> Iterable[e.Event]:
        match kind:
            case "event_msg":
                return self._event(at, payload)
            case "response_item":
                return self._model_item(at, payload)
            case "turn_context":
                self._calls.cwd = posix_path(text(payload, "cwd")) or self._calls.cwd
                return [e.Observed(at, cwd=self._calls.cwd or None)]
            case "world_state":
                terminals = table(table(table(payload, "state"), "command_sessions"), "sessions")
                return self._calls.update_terminals(at, terminals)
            case "compacted":
                return [e.Compacted(at, messages.summary_in(payload))]
        return ()

    def _begin(self, at: float, meta: Record) -> Iterator[e.Event]:
        """Read the first record of a page."""
        base = table(meta, "history_base")
        if self._thread and not base:  # A parent's, copied with its history.
            return
        thread, parent = text(meta, "id"), text(meta, "forked_from_id")
        is_rewind = thread == self._thread
        self._prompt_ids.use(thread, number(base, "end_ordinal_exclusive") if is_rewind else 0)
        self._thread = thread
        self._calls.cwd = posix_path(text(meta, "cwd"))
        self._is_subagent = isinstance(meta.get("source"), dict)
        self._first_own_ordinal = number(meta, "subagent_history_start_ordinal")
        self._records_errors = "history_mode" in meta
        self._copied_from = "" if base or self._first_own_ordinal else parent
        self._in_copy = False
        self.understood += 1
        if parent and not is_rewind and not self._is_subagent:
            yield e.Forked(at, parent)
        yield e.Observed(
            at,
            cwd=self._calls.cwd or None,
            branch=text(table(meta, "git"), "branch") or None,
            version=text(meta, "cli_version") or None,
            headless=meta.get("source") == "exec" or meta.get("originator") == "codex_exec",
        )

    def _event(self, at: float, event: Record) -> Iterable[e.Event]:
        kind = text(event, "type")
        match kind:
            case "item_completed":
                item = table(event, "item")
                return self._item(at, text(item, "type"), item, number(event, "started_at_ms") / 1000)
            case "token_count" if event.get("info"):
                tokens = number(table(event["info"], "last_token_usage"), "total_tokens")
                return [e.Measured(at, tokens, number(event["info"], "model_context_window"))]
            case "task_started":
                self._in_turn, self._is_prompted = True, self._goal_starts_turn
                self._has_worked = self._has_concluded = self._goal_starts_turn = False
            case "task_complete" | "turn_aborted":
                return self._end_turn(at, event)
            case "error":
                self._has_concluded = True
                return [messages.failure(at, event)]
            case "thread_name_updated":
                return [e.Observed(at, title=text(event, "thread_name") or None)]
            case "thread_goal_updated":
                return self._goal_updated(at, event)
            case "thread_rolled_back":
                first_undone = self._prompt_ids.take_back(number(event, "num_turns"))
                return [e.Rewound(at, first_undone)] if first_undone else ()
            case _ if kind in _ITEM_OF_OLD_EVENT:
                return self._item(at, _ITEM_OF_OLD_EVENT[kind], event, 0)
        return ()

    def _goal_updated(self, at: float, event: Record) -> Iterator[e.Event]:
        """A new goal between turns is the person's `/goal`, which is recorded as no message."""
        goal = table(event, "goal")
        previous, self._goal = self._goal, fingerprint(f"{goal.get('createdAt')} {goal.get('objective')}")
        if self._goal != previous and goal.get("status") == "active" and not self._in_turn:
            self._goal_starts_turn = True
            yield e.Prompted(at, f"goal-{self._goal}", messages.goal_request(event), "skill")

    def _end_turn(self, at: float, event: Record) -> Iterator[e.Event]:
        yield from self._calls.abandon_all(at)
        self._in_turn = False
        title = storage.thread_names(self._homes).get(self._thread)
        if title:
            yield e.Observed(at, title=title)
        if not (self._is_prompted or self._has_worked):
            return  # A turn such as a compaction says nothing of the request before it.
        if event["type"] == "turn_aborted":
            yield e.TurnEnded(at, interrupted=True)
        elif event.get("error"):
            yield messages.failure(at, table(event, "error"))
        elif self._records_errors or self._has_concluded or event.get("last_agent_message"):
            yield e.TurnEnded(at)
        else:
            yield e.Failed(at, "api_error", _NO_REASON)

    def _item(self, at: float, kind: str, item: Record, began: float) -> Iterable[e.Event]:
        """Return the events of a completed item. `began` is 0 where the record does not say."""
        self.understood += 1
        match kind:
            case "UserMessage":
                return self._user_message(at, item)
            case "AgentMessage":
                return self._agent_message(at, item)
            case "CommandExecution" if item.get("source") == "user_shell":
                return self._shell_escape(at, item, began)
            case "CommandExecution":
                return self._calls.end_command(at, item, began, in_turn=self._in_turn)
            case "FileChange":
                return self._calls.end_patch(at, item)
            case "Plan":
                self._open_plan, self._has_concluded = text(item, "id"), True
                return [e.PlanProposed(at, self._open_plan, text(item, "text"))]
            case "SubAgentActivity":
                return _subagent_events(at, item)
        return ()

    def _user_message(self, at: float, item: Record) -> Iterator[e.Event]:
        words = messages.words_in(item)
        if words.startswith(ANSWER_MARK):
            yield from self._questions.answers_in_message(at, words)
        elif self._open_plan and words.strip() == _PLAN_ACCEPTED:
            yield e.PlanSettled(at, self._open_plan, approved=True)
            yield e.Woke(at)
        else:
            message = messages.read_user_message(item)
            is_request = bool(message.text) and message.kind != "relayed"
            prompt_id = self._prompt_ids.next(is_request=is_request)
            if self._open_plan and is_plan_handover(message.text):
                yield e.PlanSettled(at, self._open_plan, approved=True)
            if self._is_subagent:  # Its parent, or the client, wrote this.
                message = message._replace(typed="")
            if message.text:
                yield message.as_prompt(at, prompt_id, mid_turn=self._in_turn and self._is_prompted)
            if not is_request:
                return
        self._open_plan, self._is_prompted = "", True

    def _agent_message(self, at: float, item: Record) -> Iterator[e.Event]:
        self._has_worked = True
        yield from self._calls.abandon_unsettled(at)
        reply, phase = messages.reply_in(item), item.get("phase")
        if item.get("questions"):
            yield self._questions.ask_in_passing(at, item)
        elif item.get("delivery") == "async":
            yield e.Replied(at, reply, final=False, aside=True)
        elif phase == "commentary":
            yield e.Replied(at, reply, final=False)
        elif phase:  # A final answer ends the turn, even if the client never gets to record that.
            self._has_concluded = True
            yield e.Replied(at, reply, final=True)
        else:
            yield e.Replied(at, reply, final=False if self._in_turn else None)

    def _shell_escape(self, at: float, item: Record, began: float) -> Iterator[e.Event]:
        events = list(self._calls.end_command(at, item, began, in_turn=True))
        if events and isinstance(events[0], e.CallStarted):
            call, mid_turn = events[0], self._in_turn and self._is_prompted
            prompt_id = self._prompt_ids.next(is_request=False)
            yield e.Prompted(call.at, prompt_id, call.command or "", "shell", mid_turn, typed="")
            self._is_prompted = True
            self._has_concluded = self._has_concluded or not mid_turn
        yield from events

    def _model_item(self, at: float, item: Record) -> Iterator[e.Event]:
        """Yield the events of a call as the model made it, or of its output as the model saw it."""
        kind, call_id, tool = text(item, "type"), text(item, "call_id"), text(item, "name")
        if kind.endswith("_call_output"):
            yield from self._questions.answers_in_output(at, call_id, item.get("output"))
            yield from self._calls.end(at, call_id, item.get("output"))
        elif kind in _CALLS and tool not in _MESSAGE_TOOLS:
            self.understood += 1
            self._has_worked, self._has_concluded = True, False
            if kind == "custom_tool_call" and tool == "exec":
                yield from self._calls.start_script(at, call_id, text(item, "input"))
            elif tool == QUESTION_TOOL:
                yield self._questions.ask_and_wait(at, call_id, arguments_of(item))
            else:
                yield from self._calls.start(at, call_id, tool or "local_shell", arguments_of(item))
