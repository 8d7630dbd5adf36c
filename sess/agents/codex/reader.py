"""Reading a Codex rollout as events.

Current versions record items. Older ones record events with the same content, which are read as items.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from sess.agents import events as e
from sess.agents.changes import Edit, FileChange, Position
from sess.agents.client import Session, Transcript
from sess.agents.codex.client import history_of, thread_names
from sess.agents.codex.scripts import nested_calls
from sess.agents.codex.tools import HEADER_LENGTH, Tools, arguments_of, command_in, edit_in, read_output
from sess.agents.digest import Digest
from sess.agents.lines import parse_record
from sess.agents.readers import FileReader, record_at
from sess.agents.records import Record, moment, number, posix_path, rows, table, text
from sess.agents.speakers import is_plan_handover, read_message
from sess.agents.tool_calls import questions_in, shell_escape
from sess.base.files import fingerprint
from sess.base.text import one_line

# Each message is recorded twice, and only its item or event tells a prompt from injected context.
# A command's output is too, and the model's copy matters only while its call is open.
_REDUNDANT = re.compile(
    rb'"type":"(?:token_usage_record"|event_msg","payload":\{"type":"'
    rb'(?:agent_reasoning"|thread_settings_applied"|(?P<usage>token_count","info":\{))'
    rb'|response_item","payload":\{"type":"(?:(?:message|reasoning|additional_tools)"'
    rb'|(?:function|custom_tool)_call_output",(?:"id":"[\w-]{1,80}",)?"call_id":"(?P<call>[\w-]{1,80})"))'
)
# The desktop app draws these as buttons and footnotes. A `code-comment` is a finding, and stays.
_APP_MARKUP = r"(?m)^::(?!code-comment)[a-z-]{1,40}\{.*\}$|^<oai-mem-citation>(?s:.*)</oai-mem-citation>\s*\Z"
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_MESSAGE_TOOLS = ("request_user_input_async", "send_message_to_user_async")  # An item repeats these.
_ANSWER_MARK = "<send_user_message_question_reply>"
_NO_REASON = "The turn ended without a reply, and this version of Codex records no reason."


def _item_at(position: Position) -> Record:
    payload = table(record_at(position), "payload")
    return table(payload, "item") or payload


def _words_in(item: Record) -> str:
    """Return the text of a message. An item has parts, and an older event has one string."""
    if item.get("message"):
        return text(item, "message")
    return "\n".join(text(part, "text") for part in rows(item, "content") if part.get("text"))


def _user_message(item: Record) -> e.Message:
    """Return what a request says, and who said it. Only what a person sends has a `client_id`."""
    if "goal" in item:  # The person's `/goal` is recorded as no message.
        return e.Message(f"/goal {text(item['goal'], 'objective')}", "skill")
    if "recipient" in item:  # A subagent's task, whose text may be encrypted.
        task = _words_in(item).partition("Payload:")[2].strip()
        return e.Message(task or text(item, "recipient").rpartition("/")[2], "relayed", typed="")
    message = read_message(_words_in(item).strip() or "[Image]", by_person=bool(item.get("client_id")))
    if re.match(r"\$[a-z][a-z\d:-]*(?:\s|$)", message.text):
        return message._replace(text=f"/{message.text[1:]}", kind="skill")
    return message


def _reply_in(item: Record) -> str:
    """Return what an agent item says, as the client would show it. A review is recorded as JSON."""
    words = _words_in(item)
    review = parse_record(words.encode(errors="replace")) if words.startswith("{") else None
    if review and "findings" in review and "overall_correctness" in review:
        paragraphs = [f"Review: {review['overall_correctness']}. {text(review, 'overall_explanation')}"]
        for finding in rows(review, "findings"):
            location = table(finding, "code_location")
            place = f"{text(location, 'absolute_file_path')}:{number(table(location, 'line_range'), 'start')}"
            paragraphs.append(f"- {text(finding, 'title')} (`{place}`). {text(finding, 'body')}")
        return "\n\n".join(paragraphs)
    has_markup = "\n::" in words or "\n<" in words
    return re.sub(_APP_MARKUP, "", words) if has_markup else words


def _summary_in(compaction: Record) -> str:
    """Return a compaction's summary without the line that introduces it to the model."""
    summary = text(compaction, "message")
    return summary.partition("\n")[2] if summary.startswith("Another language model started") else summary


def _printed(item: Record) -> str:
    """Return a call's output without the header that the client puts above it for the model."""
    output, _ = read_output(item.get("output"))
    header, mark, printed = output.partition("\nOutput:\n")
    return printed if mark and len(header) < HEADER_LENGTH else output


def _failure(at: float, error: Record) -> e.Failed:
    return e.Failed.of(at, text(error, "message"), error.get("codex_error_info"))


class _Turn(Struct):
    """What has happened in the last turn."""

    is_open: bool
    is_prompted: bool = False
    has_worked: bool = False
    has_concluded: bool = False

    @property
    def is_under_way(self) -> bool:
        return self.is_open and self.is_prompted


class RolloutReader(FileReader):
    warns_of_unknown = False

    def __init__(self, session: Session, transcript: Transcript) -> None:
        super().__init__(session, transcript)
        self.unread_history = history_of(transcript.file)
        self._tools = Tools()
        self._thread = ""
        self._is_subagent = False
        self._records_errors = False  # Older versions end a failed turn like any other.
        self._first_own_ordinal = 0  # A subagent's records before this one are its parent's.
        self._copied_from = ""  # The parent of an older fork, which begins with a copy of its records.
        self._in_copy = False
        # Older rollouts give prompts no id, so those of each page are numbered. Stored notes refer to these.
        self._page = ""
        self._prompt_counts: Counter[str] = Counter()
        self._request_ids: list[str] = []  # The prompts that a rollback counts.
        self._answers: dict[str, list[str]] = {}  # Those given so far to the questions asked in passing.
        self._open_plan = ""  # The id of a plan that the person has not yet answered.
        self._goal = ""
        self._goal_starts_turn = False
        self._turn = _Turn(is_open=False)

    @classmethod
    def text_at(cls, position: Position) -> str:
        item = _item_at(position)
        if position.part == "summary":
            return _summary_in(item)
        if position.part == "plan":
            return text(item, "text")
        if position.part == "reply":
            return _reply_in(item)
        if position.part == "output":
            return text(item, "aggregated_output") or _printed(item)
        if item.get("name") == "exec":  # The key ends with the number of the call within the script.
            return command_in(nested_calls(text(item, "input"))[int(position.key.rpartition("/")[2])][1])
        if position.part == "command" or "command" in item:
            return command_in(arguments_of(item))
        return _user_message(item).text if item else ""

    @classmethod
    def edit_at(cls, call_at: Position, result_at: Position, file: FileChange) -> Edit:
        return edit_in(_item_at(call_at), _item_at(result_at), file)

    def complete(self, digest: Digest) -> None:
        super().complete(digest)
        digest.title = one_line(thread_names().get(self._thread, "")) or digest.title

    def skips(self, line: bytes) -> bool:
        redundant = _REDUNDANT.search(line, 0, 280)
        if redundant is None:
            return False
        if redundant["usage"]:
            self.usage_line = line
        return not redundant["call"] or not self._tools.awaits(redundant["call"].decode())

    def events_of(self, record: Record) -> Iterable[e.Event]:
        kind, payload = record.get("type"), record.get("payload")
        if not isinstance(payload, dict):
            self.unknown += 1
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
            self._page = (self._copied_from if self._in_copy else self._thread)[-8:]
        if not self._in_copy:
            return self._payload(at, kind, payload)
        if self._is_subagent:
            return ()
        return [*self._payload(at, kind, payload), e.Forked(at, self._copied_from)]

    def _begin(self, at: float, meta: Record) -> Iterator[e.Event]:
        """Read the first record of a page."""
        base = table(meta, "history_base")
        if self._thread and not base:  # A parent's, copied with its history.
            return
        thread, parent = text(meta, "id"), text(meta, "forked_from_id")
        is_rewind = thread == self._thread
        rewound_to = number(base, "end_ordinal_exclusive") if is_rewind else 0
        self._page = f"{thread[-8:]}-{rewound_to}" if rewound_to else thread[-8:]
        self._is_subagent = isinstance(meta.get("source"), dict)
        if parent and not is_rewind and not self._is_subagent:
            yield e.Forked(at, parent)
        self._thread = thread
        self._tools.cwd = posix_path(text(meta, "cwd"))
        self._first_own_ordinal = number(meta, "subagent_history_start_ordinal")
        self._records_errors = "history_mode" in meta
        self._copied_from = "" if base or self._first_own_ordinal else parent
        self._in_copy = False
        self.understood += 1
        is_headless = meta.get("source") == "exec" or meta.get("originator") == "codex_exec"
        yield e.Observed(at, self._tools.cwd, text(table(meta, "git"), "branch"), headless=is_headless)

    def _payload(self, at: float, kind: object, payload: Record) -> Iterable[e.Event]:
        match kind:
            case "event_msg":
                return self._event(at, payload)
            case "response_item":
                return self._model_item(at, payload)
            case "turn_context":
                self._tools.cwd = posix_path(text(payload, "cwd")) or self._tools.cwd
                return [e.Observed(at, self._tools.cwd)]
            case "world_state":
                terminals = table(table(table(payload, "state"), "command_sessions"), "sessions")
                return self._tools.update_terminals(at, terminals)
            case "compacted":
                self.forget_usage()
                return [e.Compacted(at, _summary_in(payload))]
        self.unknown += 1
        return ()

    def _model_item(self, at: float, item: Record) -> Iterable[e.Event]:
        """Return the events of a call as the model made it, or of what the model was told."""
        kind = text(item, "type")
        if kind.endswith("_call_output"):
            return self._tools.end(at, text(item, "call_id"), item.get("output"))
        if kind in _CALLS and item.get("name") not in _MESSAGE_TOOLS:
            self.understood += 1
            self._turn.has_worked = True
            self._turn.has_concluded = False
            return self._tools.start(at, item)
        if kind == "agent_message" and self._is_subagent and "recipient" in item:
            return [e.Prompted(at, "task", _user_message(item))]
        return ()

    def _event(self, at: float, event: Record) -> Iterable[e.Event]:
        match event.get("type"):
            case "item_completed":
                return self._item(at, table(event, "item"), number(event, "started_at_ms") / 1000)
            case "user_message" | "agent_message" | "exec_command_end" | "patch_apply_end":
                return self._item(at, event, 0)
            case "token_count" if event.get("info"):
                self.tokens = number(table(event["info"], "last_token_usage"), "total_tokens") or self.tokens
                self.window = number(event["info"], "model_context_window") or self.window
            case "task_started":
                self._turn = _Turn(is_open=True, is_prompted=self._goal_starts_turn)
                self._goal_starts_turn = False
            case "task_complete" | "turn_aborted":
                return self._end_turn(at, event)
            case "error":
                self._turn.has_concluded = True
                return [_failure(at, event)]
            case "thread_name_updated":
                return [e.Observed(at, title=text(event, "thread_name"))]
            case "thread_goal_updated":
                return self._goal_updated(at, event)
            case "thread_rolled_back":
                turns = min(number(event, "num_turns"), len(self._request_ids))
                return [e.Rewound(at, self._request_ids.pop()) for _ in range(turns)]
        return ()

    def _goal_updated(self, at: float, event: Record) -> Iterator[e.Event]:
        """A new goal between turns is the person's."""
        goal = table(event, "goal")
        previous, self._goal = self._goal, fingerprint(f"{goal.get('createdAt')} {goal.get('objective')}")
        if self._goal != previous and goal.get("status") == "active" and not self._turn.is_open:
            self._goal_starts_turn = True
            yield e.Prompted(at, f"goal-{self._goal}", _user_message(event))

    def _end_turn(self, at: float, event: Record) -> Iterator[e.Event]:
        yield self._tools.abandon_all(at)
        self._turn.is_open = False
        if not (self._turn.is_prompted or self._turn.has_worked):
            return  # A turn such as a compaction says nothing of the request before it.
        if event["type"] == "turn_aborted":
            yield e.TurnEnded(at, interrupted=True)
        elif event.get("error"):
            yield _failure(at, table(event, "error"))
        elif self._records_errors or self._turn.has_concluded or event.get("last_agent_message"):
            yield e.TurnEnded(at)
        else:
            yield e.Failed(at, "api_error", _NO_REASON)

    def _item(self, at: float, item: Record, began: float) -> Iterable[e.Event]:
        """Return the events of a completed item. `began` is 0 where the record does not say."""
        self.understood += 1
        match item.get("type"):
            case "CommandExecution" | "exec_command_end":
                if item.get("source") == "user_shell":
                    return self._shell_escape(at, item, began)
                return self._tools.end_command(at, item, began, in_turn=self._turn.is_open)
            case "UserMessage" | "user_message":
                return self._user_message(at, item)
            case "AgentMessage" | "agent_message":
                return self._agent_message(at, item)
            case "FileChange" | "patch_apply_end":
                return self._tools.end_patch(at, item)
            case "Plan":
                self._open_plan = text(item, "id")
                self._turn.has_concluded = True
                return [e.PlanProposed(at, self._open_plan, text(item, "text"))]
            case "SubAgentActivity" if item.get("kind") == "started":
                what = text(item, "agent_path").rpartition("/")[2]
                return [e.JobStarted(at, text(item, "agent_thread_id"), "subagent", what)]
            case "SubAgentActivity" if item.get("kind") != "interacted":
                outcome: e.CallOutcome = "ok" if item.get("kind") == "completed" else "interrupted"
                return [e.JobEnded(at, text(item, "agent_thread_id"), outcome)]
        return ()

    def _next_prompt_id(self) -> str:
        self._prompt_counts[self._page] += 1
        return f"{self._page}-{self._prompt_counts[self._page]}"

    def _user_message(self, at: float, item: Record) -> Iterator[e.Event]:
        words = _words_in(item)
        if words.startswith(_ANSWER_MARK):
            yield from self._answers_in(at, words.removeprefix(_ANSWER_MARK))
        elif self._open_plan and words.strip() == "Implement the plan.":
            yield e.PlanSettled(at, self._open_plan, approved=True)
            yield e.Woke(at)
        else:
            message = _user_message(item)
            prompt_id = self._next_prompt_id()
            if self._open_plan and is_plan_handover(message.text):
                yield e.PlanSettled(at, self._open_plan, approved=True)
            if self._is_subagent:  # Its parent, or the client, wrote this.
                message = message._replace(typed="")
            if message.text:
                yield e.Prompted(at, prompt_id, message, mid_turn=self._turn.is_under_way)
            if not message.is_request:
                return
            self._request_ids.append(prompt_id)
        self._open_plan = ""
        self._turn.is_prompted = True

    def _answers_in(self, at: float, words: str) -> Iterator[e.Event]:
        """Questions that were asked in passing are answered later, by a message for each."""
        replies, _ = json.JSONDecoder().raw_decode(words.lstrip())
        for reply in replies:
            _, ask_id, index = json.loads(text(reply, "questionItemId"))
            answers = self._answers.get(ask_id)
            if answers:
                answers[index] = text(reply, "answer")
                if all(answers):
                    yield e.Answered(at, ask_id, self._answers.pop(ask_id))

    def _agent_message(self, at: float, item: Record) -> Iterator[e.Event]:
        self._turn.has_worked = True
        yield from self._tools.abandon_unsettled(at)
        reply, phase = _reply_in(item), item.get("phase")
        questions = questions_in(item)
        if questions:
            self._answers[text(item, "id")] = [""] * len(questions)
            yield e.Asked(at, text(item, "id"), questions, blocking=False)
        elif item.get("delivery") == "async":
            yield e.Replied(at, reply, final=False, aside=True)
        elif phase and phase != "commentary":  # It ends the turn, even if the client never records that.
            self._turn.has_concluded = True
            yield e.Replied(at, reply, final=True)
        elif phase or self._turn.is_open:
            yield e.Replied(at, reply, final=False)
        else:
            yield e.Replied(at, reply)

    def _shell_escape(self, at: float, item: Record, began: float) -> Iterator[e.Event]:
        events = list(self._tools.end_command(at, item, began, in_turn=True))
        if events and isinstance(events[0], e.CallStarted):
            mid_turn = self._turn.is_under_way
            yield e.Prompted(events[0].at, self._next_prompt_id(), shell_escape(command_in(item)), mid_turn)
            self._turn.is_prompted = True
            self._turn.has_concluded = self._turn.has_concluded or not mid_turn
        yield from events


READER = RolloutReader
