"""Reading OpenCode's messages as events, from its database or from an export."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from sess.agents import events as e
from sess.agents.changes import Edit, FileChange, Position
from sess.agents.client import Session, Transcript
from sess.agents.lines import parse_record
from sess.agents.opencode import database, tools
from sess.agents.opencode.database import Message, MessageKey
from sess.agents.readers import Reader, RecordEvents
from sess.agents.records import WRONG_SHAPE, Record, first_text, number, posix_path, table, text
from sess.agents.speakers import read_message
from sess.agents.tool_calls import shell_escape

_KNOWN_PARTS = frozenset(
    {"text", "tool", "subtask", "step-start", "step-finish", "reasoning", "patch", "snapshot", "retry"}
    | {"file", "agent", "compaction"}
)
_SHELL_ESCAPE = "The following tool was executed by the user"
_SKILL_FOOTER = r"\nBase directory for this skill: .*[/\\](.+)\nRelative paths in this skill.*"
_QUOTED = r'"(?:[^"]++|(?<=\\)")*"'
_BYTES_PER_MESSAGE = 10_000  # A guess, since measuring the rows would take as long as reading them.
_READ_SO_FAR = """
    SELECT count(*), (SELECT rowid FROM message WHERE id = ?3) FROM message
    WHERE session_id = ?1 AND (time_created, id) <= (?2, ?3)
"""
# A fork is a copy of its parent's messages under new ids, and nothing else names that parent.
_PARENT = """
    SELECT parent.id, fork.time_created FROM session AS fork JOIN session AS parent USING (project_id)
    WHERE fork.id = ?1 AND ?2 < fork.time_created AND parent.time_created < fork.time_created
    AND EXISTS (SELECT 1 FROM message WHERE session_id = parent.id AND time_created = ?2)
    ORDER BY parent.time_created LIMIT 1
"""


def _texts(parts: list[Record], *, synthetic: bool = False) -> str:
    """Return the joined text parts. The synthetic ones are those that the client or a plugin added."""
    texts = []
    for part in parts:
        is_wanted = bool(part.get("synthetic")) == synthetic and not part.get("ignored")
        if part.get("type") == "text" and is_wanted:
            texts.append(text(part, "text"))
    return "\n\n".join(texts).strip()


def _prompt(parts: list[Record]) -> e.Message:
    """Return what the person said. A slash command is recorded as the text that it stands for."""
    for part in parts:
        typed_command = first_text(table(part, "metadata"), ["sessCommand"])  # Our plugin adds it.
        if typed_command:
            return e.Message(typed_command, "skill")
        if part.get("type") == "subtask":
            return e.Message(f"/{first_text(part, ['command', 'agent'])}", "skill")
    words = _texts(parts)
    skill = re.search(_SKILL_FOOTER, words)
    if skill:
        return e.Message(f"/{skill[1]} {words[skill.end() :].strip()}".strip(), "skill")
    if re.fullmatch(_QUOTED, words):  # `opencode run` quotes its argument.
        words = words[1:-1].replace('\\"', '"')
    return read_message(words)


def _ending_of(at: float, response: Message) -> e.Event | None:
    """Return how a completed response ends its turn, or None if the turn goes on."""
    error = table(response.info, "error")
    if error.get("name") == "MessageAbortedError":
        return e.TurnEnded(at, interrupted=True)
    if error:
        name, details = text(error, "name"), table(error, "data")
        return e.Failed.of(at, text(details, "message") or name, name, details.get("statusCode"))
    if response.info.get("finish") not in ("tool-calls", "unknown"):
        return e.TurnEnded(at)
    if any(map(tools.stops_the_turn, response.parts)):
        return e.TurnEnded(at, interrupted=True)
    return None


def _context_tokens(tokens: Record) -> int:
    cache = table(tokens, "cache")
    return number(tokens, "input") + number(cache, "read") + number(cache, "write")


def _with_finality(messages: Iterable[Message]) -> Iterator[tuple[Message, bool]]:
    """Yield each message, and whether it is final. Rows change in place until the next response begins."""
    held: list[Message] = []
    for message in messages:
        if message.info.get("role") == "assistant":
            for earlier in held:
                yield earlier, True
            held = []
        held.append(message)
    for message in held:
        yield message, False


def _state_of(parts: list[Record], call_id: str) -> Record:
    return next((table(part, "state") for part in parts if part.get("callID") == call_id), {})


class MessageReader(Reader):
    """Follows one session's rows. A message or a part of an unknown kind counts as damaged."""

    def __init__(self, session: Session, transcript: Transcript) -> None:
        super().__init__(session, transcript)
        self._busy_until = 0.0  # A prompt from before this time was typed in the middle of a turn.
        self._ending: e.Event | None = None  # Of the last turn, while no other has begun.
        self._is_shell_escape = False
        self._count = 0  # Of the messages that have been read.
        self._last_key: MessageKey = (-1, "")
        self._last_row: int | None = None
        self._fork: e.Forked | None = None

    @classmethod
    def text_at(cls, position: Position) -> str:
        parts = database.message_at(position.file, position.offset).parts
        if position.part == "reply":
            return text(parts[int(position.key)], "text").strip()
        state = _state_of(parts, position.key)
        if state:
            return tools.text_in(state, position.part)
        return _prompt(parts).text if position.part == "prompt" else _texts(parts)

    @classmethod
    def edit_at(cls, call_at: Position, result_at: Position, file: FileChange) -> Edit:
        parts = database.message_at(result_at.file, result_at.offset).parts
        return tools.edit_in(_state_of(parts, result_at.key), file.origin or file.path)

    def _query(self, statement: str, *values: object) -> list[Any]:
        return database.query(self.transcript.file, statement, self.transcript.key, *values)

    def was_rewritten(self) -> bool:
        """The prompt after an undo deletes messages, and `VACUUM` gives the rows new numbers."""
        return self._query(_READ_SO_FAR, *self._last_key) != [(self._count, self._last_row)]

    def unread_size(self) -> int:
        """The last response and a prompt after it are not settled."""
        [(total,)] = self._query("SELECT count(*) FROM message WHERE session_id = ?")
        return max(int(total) - self._count - 2, 0) * _BYTES_PER_MESSAGE

    def read_new(self) -> Iterator[RecordEvents]:
        return self._read(only_final=True)

    def read_unsettled(self) -> Iterator[RecordEvents]:
        yield from self._read(only_final=False)
        select = "SELECT directory, title, permission, revert FROM session WHERE id = ?"
        for directory, title, permission, revert in self._query(select):
            facts = e.Observed(0, posix_path(directory), title=database.given_title(title))
            facts.headless = database.forbids_questions(permission)
            undo = parse_record(str(revert).encode()) or {}  # Its messages stay until the next prompt.
            yield self.transcript.file, 0, [facts, e.Rewound(0, str(undo.get("messageID")))]

    def _read(self, *, only_final: bool) -> Iterator[RecordEvents]:
        unread = database.messages_after(self.transcript.file, self.transcript.key, self._last_key)
        for message, is_final in _with_finality(unread):
            if only_final and not is_final:
                return
            created = message.key[0]
            if not self._count:
                for parent, forked_at in self._query(_PARENT, created):
                    self._fork = e.Forked(forked_at / 1000, parent)
            self._count += 1
            self._last_key, self._last_row = message.key, message.row
            events = self._events_of(message, is_final)
            if self._fork and created / 1000 < self._fork.at:
                events.append(self._fork)
            if events:
                yield self.transcript.file, message.row, events

    def _events_of(self, message: Message, is_final: bool) -> list[e.Event]:
        events: list[e.Event] = []
        try:
            match message.info["role"]:
                case "user":
                    events += self._user(message)
                case "assistant":
                    events += self._assistant(message, is_final)
                case role:
                    raise LookupError(role)
            self.understood += 1
        except WRONG_SHAPE:
            self.damaged += 1
        return events

    def _user(self, message: Message) -> Iterator[e.Event]:
        at = message.info["time"]["created"] / 1000
        self.damaged += any(part.get("type") not in _KNOWN_PARTS for part in message.parts)
        added = _texts(message.parts, synthetic=True)
        self._is_shell_escape = added == _SHELL_ESCAPE
        report = re.match(r'<task id="(\w+)" state="(\w+)"', added)
        if report:
            yield e.JobEnded(at, report[1], "ok" if report[2] == "completed" else "failed")
        prompt = _prompt(message.parts)
        if not prompt.text:
            return
        is_queued = at < self._busy_until
        yield e.Prompted(at, message.key[1], prompt, mid_turn=is_queued)
        if is_queued and self._ending:  # The turn ended before the model saw this prompt.
            yield self._ending
        else:
            self._ending = None

    def _assistant(self, message: Message, is_final: bool) -> Iterator[e.Event]:
        info = message.info
        began = info["time"]["created"] / 1000
        completed = number(info["time"], "completed") / 1000
        is_whole = is_final or bool(completed)  # A crash leaves a final message that was never completed.
        self._busy_until = completed if is_whole else math.inf
        if info.get("summary") is True:
            if completed and not info.get("error"):
                self.tokens = 0
                yield e.Compacted(completed, _texts(message.parts), message.key[1])
            return
        if self._ending and not self._is_shell_escape:
            yield e.Woke(began)
        self._ending = None
        cwd = posix_path(text(table(info, "path"), "cwd"))
        for index, part in enumerate(message.parts):
            try:
                yield from self._part(began, index, part, cwd, is_whole)
            except WRONG_SHAPE:
                self.damaged += 1
        if not self.transcript.key:  # It is an export.
            yield e.FilesChanged(completed or began, "", tools.delegated_changes(message.parts))
        if completed:
            self.tokens = _context_tokens(table(info, "tokens")) or self.tokens
            self._ending = _ending_of(completed, message)
            if self._ending:
                yield self._ending

    def _part(self, at: float, index: int, part: Record, cwd: str, is_whole: bool) -> Iterable[e.Event]:
        if part["type"] == "tool":
            events = list(tools.call_events(at, part, cwd))
            if self._is_shell_escape and events:
                command = tools.text_in(part["state"], "command")
                events.insert(0, e.Prompted(events[0].at, text(part, "callID"), shell_escape(command)))
            return events
        if part["type"] == "text" and not part.get("synthetic"):
            ended = number(table(part, "time"), "end") / 1000
            if ended or is_whole:
                return [e.Replied(ended or at, text(part, "text").strip(), False, str(index))]
        self.damaged += part["type"] not in _KNOWN_PARTS
        return ()


READER = MessageReader
