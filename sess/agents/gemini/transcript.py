"""Reading Gemini CLI's chats as events: the log of changes, and the older file that holds one whole object.

The log's removals describe what the model still sees, not what was done, so they are ignored.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from sess.agents import events as e
from sess.agents.gemini import messages
from sess.agents.gemini.hooks import SHELL_TOOL, window_of
from sess.agents.gemini.tools import Tools
from sess.agents.records import WRONG_SHAPE, Record, moment, number, rows, table, text

_HEARTBEAT = b'{"$set":{"lastUpdated":'
_TOOL_RESULT = b'"type":"user","content":[{"functionResponse":'
_MESSAGE_TYPES = ("user", "gemini", "info", "warning", "error")
_COPY_SECONDS = 1  # The copies that a compression writes follow each other faster than this.
_CANCELLED = ("Request cancelled", "User cancelled")
_INTERRUPTED = "[The previous response was interrupted"


def _is_tool_result(record: Record) -> bool:
    content = record.get("content")
    if not isinstance(content, list):
        return False
    return any(isinstance(part, dict) and "functionResponse" in part for part in content)


class ChatReader:
    def __init__(self, cwd: str, cleared_at: float | None) -> None:
        self._tools = Tools(cwd)
        self._cleared_at = cleared_at
        self._seen: set[str] = set()  # A message is written again as its calls progress.
        # How many records there were of each sort.
        self._messages = self._headers = self._unknown = 0
        self._at = 0.0
        self._tokens = 0
        self._is_copying = False  # A compression writes the turns that it keeps again, under new ids.
        self._was_reopened = False  # By a compression or a resume.
        self._is_answered = False  # The last turn came to a reply.

    @property
    def understood(self) -> int:
        """A header alone is a session not yet begun, unless records of an unknown shape follow it."""
        if self._messages or self._unknown:
            return self._messages
        return self._headers

    def skim(self, line: bytes) -> Sequence[e.Event] | None:
        """Skip the time of the last change, and the results that a call's own record repeats."""
        if self._is_copying:
            return None
        if line.startswith(_HEARTBEAT) and len(line) < 2 * len(_HEARTBEAT) + 10:
            return ()
        return () if line.find(_TOOL_RESULT, 0, 200) > 0 else None

    def read(self, record: Record) -> Iterable[e.Event]:
        if "type" in record:
            return self._message(record)
        self._is_copying = False
        if "sessionId" in record:
            if "startTime" in record:
                self._at = moment(record["startTime"])
            return [self._begin(), *self._fields(record)]
        if "$set" in record:
            return self._update(table(record, "$set"))
        if "$rewindTo" in record:  # A cancel and an error write one too, but never after an answer.
            return [e.Rewound(self._at, text(record, "$rewindTo"))] if self._is_answered else ()
        if "$patch" not in record:
            self._unknown += 1
        return ()

    def _begin(self) -> e.Observed:
        self._headers += 1
        return e.Observed(self._at, self._tools.cwd or None, cleared_at=self._cleared_at)

    def _update(self, fields: Record) -> Iterator[e.Event]:
        if "sessionId" in fields:
            self._was_reopened = True
            if self._tools.has_open_calls:  # Only a crash leaves any.
                yield from self._tools.abandon(self._at)
                yield e.TurnEnded(self._at, interrupted=True)
        yield from self._fields(fields)

    def _fields(self, fields: Record) -> Iterator[e.Event]:
        """Yield the events of the messages and the title that a header or an update holds."""
        for message in rows(fields, "messages"):
            try:
                yield from list(self._message(message))
            except WRONG_SHAPE:  # An old chat is one record, which one message must not spoil.
                yield e.Damaged(self._at)
        if fields.get("summary"):
            yield e.Observed(self._at, title=text(fields, "summary"))

    def _is_new(self, at: float, record: Record) -> bool:
        """Return whether a message is neither an update of an earlier one nor a compression's copy."""
        if at - self._at >= _COPY_SECONDS or "tokens" in record:
            self._is_copying = False
        self._at = max(self._at, at)
        message_id = text(record, "id")
        was_seen = message_id in self._seen
        if message_id:
            self._seen.add(message_id)
        return not was_seen and not self._is_copying

    def _message(self, record: Record) -> Iterator[e.Event]:
        kind = record.get("type")
        if not self._headers:
            yield self._begin()
        self._unknown += 1  # This counts only until a message is understood.
        if kind not in _MESSAGE_TYPES:
            return
        at = moment(record["timestamp"])
        words = messages.content_text(record.get("content")).strip()
        self._messages += 1
        is_new = self._is_new(at, record)
        if kind == "gemini":
            yield from self._model(at, record, words if is_new else "")
        elif not is_new:
            return
        elif kind == "user":
            yield from self._user(at, record, words)
        elif words.startswith(_CANCELLED):
            self._is_answered = False
            yield e.TurnEnded(at, interrupted=True)
        elif kind == "error" and words.startswith(messages.API_ERROR):
            self._is_answered = False
            yield messages.failure(at, words)

    def _model(self, at: float, record: Record, words: str) -> Iterator[e.Event]:
        calls = rows(record, "toolCalls")
        if words and not words.startswith(_INTERRUPTED):
            self._is_answered = True
            yield e.Replied(at, words, False if calls else None, text(record, "id"))
        for call in calls:
            self._is_answered = False
            yield from self._tools.read(at, call)
        tokens = number(table(record, "tokens"), "input")
        if tokens and tokens != self._tokens:
            self._tokens = tokens
            yield e.Measured(at, tokens, window_of(text(record, "model")))

    def _user(self, at: float, record: Record, words: str) -> Iterator[e.Event]:
        was_reopened, self._was_reopened = self._was_reopened, False
        if words.startswith(messages.SUMMARY_OPENING) or (was_reopened and messages.SUMMARY_OPENING in words):
            self._is_copying, self._tokens = True, 0
            yield e.Compacted(at, messages.summary_in(words), text(record, "id"))
            return
        if _is_tool_result(record):
            return
        message = messages.read_user_message(record)
        if not message.text:
            return
        prompt_id = text(record, "id") or str(self._messages)
        yield message.as_prompt(at, prompt_id)
        if message.kind == "shell":
            yield from self._shell_escape(at, prompt_id, message.text, messages.shell_output(record))
        else:
            self._is_answered = False

    def _shell_escape(self, at: float, call_id: str, command: str, output: str) -> Iterator[e.Event]:
        stated = re.search(r"Command exited with code (\d{1,3})", output[:200])
        code = int(stated[1]) if stated else 0
        yield e.CallStarted(at, call_id, SHELL_TOOL, "", command, self._tools.cwd or None)
        yield e.CallEnded(at, call_id, "failed" if code else "ok", code, output)
        yield e.TurnEnded(at)
