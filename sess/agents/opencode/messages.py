"""Reading OpenCode's messages as events, and finding one text in a message."""

import math
import re
from collections.abc import Iterator

from sess.agents import events as e
from sess.agents import speakers
from sess.agents.opencode import tools
from sess.agents.opencode.database import Message
from sess.agents.positions import Position
from sess.agents.records import WRONG_SHAPE, Record, first_text, number, posix_path, rows, table, text

_SILENT_PARTS = frozenset(
    ("step-start", "step-finish", "reasoning", "patch", "snapshot", "retry", "file", "agent", "compaction")
)
_KNOWN_PARTS = _SILENT_PARTS | {"text", "tool", "subtask"}
_SHELL_ESCAPE = "The following tool was executed by the user"
_SKILL_FOOTER = re.compile(r"\nBase directory for this skill: .*[/\\](.+)\nRelative paths in this skill.*")
_TASK_REPORT = re.compile(r'<task id="(\w+)" state="(\w+)"')
_ERROR_KINDS: dict[object, e.ErrorKind] = {
    "ProviderAuthError": "auth",
    "ContextOverflowError": "context_full",
    401: "auth",
    402: "billing",
    403: "auth",
    429: "rate_limited",
    503: "overloaded",
    529: "overloaded",
}


def _texts(parts: list[Record], *, synthetic: bool = False) -> str:
    """Return the joined text parts. The synthetic ones are those that the client or a plugin added."""
    found = []
    for part in parts:
        if (
            part.get("type") == "text"
            and bool(part.get("synthetic")) == synthetic
            and not part.get("ignored")
        ):
            found.append(text(part, "text"))
    return "\n\n".join(found).strip()


def _prompt(parts: list[Record]) -> speakers.Message:
    """Return what the person said. A slash command is recorded as the text that it stands for."""
    for part in parts:
        typed_command = first_text(table(part, "metadata"), ["sessCommand"])  # Our plugin adds it.
        if typed_command:
            return speakers.Message(typed_command, "skill")
        if part.get("type") == "subtask":
            return speakers.Message(f"/{first_text(part, ['command', 'agent'])}", "skill")
    words = _texts(parts)
    skill = _SKILL_FOOTER.search(words)
    if skill:
        return speakers.Message(f"/{skill[1]} {words[skill.end() :].strip()}".strip(), "skill")
    if words.startswith('"') and words.endswith('"') and '"' not in words[1:-1].replace('\\"', ""):
        words = words[1:-1].replace('\\"', '"')  # `opencode run` quotes its argument.
    return speakers.read_message(words)


def text_in(record: Record, position: Position) -> str:
    """Return the text that a position's part and key name within a message."""
    parts: list[Record] = [part for part in rows(record, "parts") if isinstance(part, dict)]
    for part in parts:
        if part.get("callID") == position.key:
            return tools.text_in(table(part, "state"), position.part)
    if position.part == "reply":
        return text(parts[int(position.key)], "text").strip()
    return _prompt(parts).text if position.part == "prompt" else _texts(parts)


def _failure(at: float, error: Record) -> e.Failed | e.TurnEnded:
    name, details = text(error, "name"), table(error, "data")
    if name == "MessageAbortedError":
        return e.TurnEnded(at, interrupted=True)
    kind = _ERROR_KINDS.get(name) or _ERROR_KINDS.get(details.get("statusCode"), "api_error")
    return e.Failed(at, kind, text(details, "message") or name)


def _tokens_in_context(tokens: Record) -> int:
    cache = table(tokens, "cache")
    return number(tokens, "input") + number(cache, "read") + number(cache, "write")


class MessageReader:
    """A message that is not final is read again as it grows, and gives each of its events only once."""

    def __init__(self) -> None:
        self.unreadable = 0  # How many messages and parts were damaged, or of an unknown kind.
        self.has_understood = False
        self.tokens = 0  # In the context, as of the last response.
        self._steps_taken: dict[str, set[object]] = {}  # For each message that is not final.
        self._taken: set[object] = set()
        self._busy_until = 0.0  # A prompt from before this time was typed in the middle of a turn.
        self._ending: e.Failed | e.TurnEnded | None = None  # Of the last turn, while no other has begun.
        self._is_shell_escape = False

    def _is_first(self, *step: object) -> bool:
        """Return whether this is the first time that a step of the present message is taken."""
        if step in self._taken:
            return False
        self._taken.add(step)
        return True

    def read(self, message: Message, is_final: bool) -> list[e.Event]:
        """Return the events that are new in a message."""
        message_id = message.key[1]
        self._taken = self._steps_taken.pop(message_id, set())
        if not is_final:
            self._steps_taken[message_id] = self._taken
        events: list[e.Event] = []
        try:
            read_role = {"user": self._user, "assistant": self._assistant}[message.info["role"]]
            events.extend(read_role(message, is_final))
            self.has_understood = True
        except WRONG_SHAPE:
            self.unreadable += self._is_first("unreadable")
        return events

    def _user(self, message: Message, _is_final: bool) -> Iterator[e.Event]:
        at = message.info["time"]["created"] / 1000
        if any(part.get("type") not in _KNOWN_PARTS for part in message.parts):
            self.unreadable += self._is_first("unreadable")
        added = _texts(message.parts, synthetic=True)
        self._is_shell_escape = added == _SHELL_ESCAPE
        report = _TASK_REPORT.match(added)
        if report and self._is_first("report"):
            yield e.JobEnded(at, report[1], "ok" if report[2] == "completed" else "failed")
        prompt = _prompt(message.parts)
        if not prompt.text or not self._is_first("prompt"):
            return
        is_queued = at < self._busy_until
        yield prompt.as_prompt(at, message.key[1], mid_turn=is_queued)
        if is_queued and self._ending:  # The turn ended before the model saw this prompt.
            yield self._ending
        else:
            self._ending = None

    def _assistant(self, message: Message, is_final: bool) -> Iterator[e.Event]:
        info = message.info
        began, completed = info["time"]["created"] / 1000, number(info["time"], "completed") / 1000
        # A final message that was never completed is what a crash leaves.
        self._busy_until = completed if completed or is_final else math.inf
        if info.get("summary") is True:
            if completed and not info.get("error") and self._is_first("end"):
                self.tokens = 0
                yield e.Compacted(completed, _texts(message.parts), message.key[1])
            return
        if self._is_first("start") and self._ending:
            self._ending = None
            if not self._is_shell_escape:
                yield e.Woke(began)
        cwd = posix_path(text(table(info, "path"), "cwd"))
        for index, part in enumerate(message.parts):
            try:
                if part["type"] == "tool":
                    yield from self._call(began, index, part, cwd)
                elif part["type"] == "text":
                    yield from self._reply(began, index, part, is_whole=bool(completed) or is_final)
                elif part["type"] not in _SILENT_PARTS:
                    raise LookupError(part["type"])
            except WRONG_SHAPE:
                self.unreadable += self._is_first("unreadable", index)
        if completed and self._is_first("end"):
            self.tokens = _tokens_in_context(table(info, "tokens")) or self.tokens
            self._ending = _ending_of(completed, message)
            if self._ending:
                yield self._ending

    def _reply(self, at: float, index: int, part: Record, is_whole: bool) -> Iterator[e.Event]:
        ended = number(table(part, "time"), "end") / 1000
        if (ended or is_whole) and not part.get("synthetic") and self._is_first("text", index):
            yield e.Replied(ended or at, text(part, "text").strip(), False, str(index))

    def _call(self, at: float, index: int, part: Record, cwd: str) -> Iterator[e.Event]:
        call = tools.Call.of(part, at, cwd)
        if call.status == "pending":  # Its arguments are still arriving.
            return
        if self._is_first("call", index):
            if self._is_shell_escape:
                yield e.Prompted(call.started, call.id, text(call.arguments, "command"), "shell")
            yield from tools.start_events(call)
        if call.status != "running":
            if self._is_first("result", index):
                yield from tools.end_events(call)
        elif "output" in call.metadata and self._is_first("permitted", index):
            yield e.CallPermitted(call.started, call.id)


def _ending_of(at: float, response: Message) -> e.Failed | e.TurnEnded | None:
    """Return how a completed response ends its turn, or None if the turn goes on."""
    if response.info.get("error"):
        return _failure(at, table(response.info, "error"))
    if response.info.get("finish") not in ("tool-calls", "unknown"):
        return e.TurnEnded(at)
    if any(map(tools.stops_the_turn, response.parts)):
        return e.TurnEnded(at, interrupted=True)
    return None
