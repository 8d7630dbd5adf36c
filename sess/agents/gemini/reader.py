"""Reading Gemini CLI's chats as events: the log of changes, and the older file that holds one whole object.

The log's removals describe what the model still sees, not what was done, so they are ignored.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from sess.agents import events as e
from sess.agents.changes import Edit, FileChange, Position
from sess.agents.client import Session, Transcript
from sess.agents.digest import Digest
from sess.agents.gemini import tools
from sess.agents.gemini.client import cleared_at, input_history, read_chat
from sess.agents.gemini.hooks import SHELL_TOOL, window_of
from sess.agents.readers import FileReader, record_at
from sess.agents.records import WRONG_SHAPE, Record, moment, number, rows, table, text
from sess.agents.speakers import read_message
from sess.agents.tool_calls import call_started, shell_ended, shell_escape
from sess.base import processes

_HEARTBEAT = b'{"$set":{"lastUpdated":'
_TOOL_RESULT = b'"type":"user","content":[{"functionResponse":'
_MESSAGE_TYPES = ("user", "gemini", "info", "warning", "error")
_COPY_SECONDS = 1  # The copies that a compression writes follow each other faster than this.
_API_ERROR = "[API Error: "
_SUMMARY_OPENING = "<state_snapshot>"
_ESCAPE_OPENING = "I ran the following shell command:\n```sh\n"
_ESCAPE_RESULT = "\n```\n\nThis produced the following result:"
# The client sends these in the person's role, and marks them in no other way.
_CLIENT_NOTICES = (
    "System: ",
    "This is the Gemini CLI. We are setting up the context",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "User has manually exited Plan Mode",
)


def _content_text(content: object) -> str:
    """Return the text of a message's content, which is a string, a part, or a list of either."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "".join(map(_content_text, content))
    if isinstance(content, dict):
        return "" if content.get("thought") else text(content, "text")
    if content is None:
        return ""
    raise TypeError("content")


def _user_message(record: Record) -> e.Message:
    """Return what a user message says, and who said it."""
    shown = _content_text(record.get("displayContent")).strip()  # Set where the model got something longer.
    words = shown or _content_text(record.get("content")).strip()
    if words.startswith(_ESCAPE_OPENING):
        quoted = words.removeprefix(_ESCAPE_OPENING).partition(_ESCAPE_RESULT)[0]
        return shell_escape(re.sub(r"\\([\\`])", r"\1", quoted))
    words = words.partition("\n--- Content from referenced files ---")[0]
    message = read_message(words.replace("<hook_context>", "\n<hook_context>"))  # It starts no new line.
    if message.text.startswith(_CLIENT_NOTICES):
        return e.Message("")
    if re.match(r"/[a-z][\w:-]*(?:\s|$)", message.text):  # Only one that reaches the model is expanded.
        return message._replace(kind="skill") if shown else e.Message("")
    return message


def _summary_in(words: str) -> str:
    return words.rpartition(_SUMMARY_OPENING)[2].partition("</state_snapshot>")[0].strip()


def _failure(at: float, words: str) -> e.Failed:
    clues = words[:2000]
    unquoted = clues.replace("\\n", " ").replace("\\", "")  # The server's JSON may be quoted in more JSON.
    stated = re.findall(r'"message": ?"([^"{]+)', unquoted)
    reason = stated[-1] if stated else clues.removeprefix(_API_ERROR).partition("\n")[0].removesuffix("]")
    return e.Failed.of(at, reason, clues)


def _item_at(position: Position) -> Record:
    """Return the call or the message that a position names. A record is one message, or holds many."""
    record = record_at(position)
    messages = rows(table(record, "$set") or record, "messages")
    for message in messages or [record]:
        for item in (*rows(message, "toolCalls"), message):
            if item.get("id") == position.key:
                return dict(item)
    return record


class ChatReader(FileReader):
    warns_of_unknown = False

    def __init__(self, session: Session, transcript: Transcript) -> None:
        super().__init__(session, transcript)
        self._has_begun = False
        self._seen: set[str] = set()  # The messages, which are written again, and the calls that have ended.
        self._open_calls: dict[str, e.CallStarted] = {}
        self._at = 0.0
        self._is_copying = False  # A compression writes the turns that it keeps again, under new ids.
        self._was_reopened = False  # By a compression or a resume.
        self._is_answered = False  # The last turn came to a reply.

    @classmethod
    def text_at(cls, position: Position) -> str:
        item = _item_at(position)
        if "name" in item:
            return tools.text_in(item, position.part)
        words = _content_text(item.get("content"))
        if position.part == "summary":
            return _summary_in(words)
        if position.part == "output":
            return words.partition(_ESCAPE_RESULT)[2]
        return words if position.part == "reply" else _user_message(item).text

    @classmethod
    def edit_at(cls, call_at: Position, result_at: Position, file: FileChange) -> Edit:
        return tools.edit_in(_item_at(result_at))

    def complete(self, digest: Digest) -> None:
        """The end of a background command is not recorded, so it lasts as long as its process."""
        super().complete(digest)
        for job in list(digest.jobs.values()):
            if job.pid and not processes.is_running(job.pid, started_by=job.started):
                del digest.jobs[job.id]

    def skips(self, line: bytes) -> bool:
        """Skip the time of the last change, and the results that a call's own record repeats."""
        if self._is_copying:
            return False
        is_heartbeat = line.startswith(_HEARTBEAT) and len(line) < 2 * len(_HEARTBEAT) + 10
        return is_heartbeat or line.find(_TOOL_RESULT, 0, 200) > 0

    def events_of(self, record: Record) -> Iterator[e.Event]:
        if not self._has_begun:
            self._has_begun = True
            path = Path(self.transcript.file)
            chat = read_chat(path)
            cleared = cleared_at(chat, input_history(path.parent.parent)) if chat else None
            yield e.Observed(self._at, self.cwd, cleared_at=cleared)
        if "type" in record:
            yield from self._message(record)
            return
        self._is_copying = False
        if "sessionId" in record:
            if "startTime" in record:
                self._at = moment(record["startTime"])
            yield from self._fields(record)
        elif "$set" in record:
            yield from self._update(table(record, "$set"))
        elif "$rewindTo" in record:
            if self._is_answered:  # A cancel and an error write one too, but never after an answer.
                yield e.Rewound(self._at, text(record, "$rewindTo"))
        elif "$patch" not in record:
            self.unknown += 1

    def _update(self, fields: Record) -> Iterator[e.Event]:
        if "sessionId" in fields:
            self._was_reopened = True
            if self._open_calls:  # Only a crash leaves any.
                self._open_calls.clear()
                yield e.CallsAbandoned(self._at)
                yield e.TurnEnded(self._at, interrupted=True)
        yield from self._fields(fields)

    def _fields(self, fields: Record) -> Iterator[e.Event]:
        """Yield the events of the messages and the title that a header or an update holds."""
        for message in rows(fields, "messages"):
            try:
                yield from list(self._message(message))
            except WRONG_SHAPE:  # An old chat is one record, which one message must not spoil.
                self.damaged += 1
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

    def _message(self, record: Record) -> Iterable[e.Event]:
        kind = record.get("type")
        if kind not in _MESSAGE_TYPES:
            self.unknown += 1
            return ()
        at, words = moment(record["timestamp"]), _content_text(record.get("content")).strip()
        self.understood += 1
        is_new = self._is_new(at, record)
        if kind == "gemini":
            return self._model(at, record, words if is_new else "")
        if not is_new:
            return ()
        if kind == "user":
            return self._user(at, record, words)
        if words.startswith(("Request cancelled", "User cancelled")):
            self._is_answered = False
            return [e.TurnEnded(at, interrupted=True)]
        if kind == "error" and words.startswith(_API_ERROR):
            self._is_answered = False
            return [_failure(at, words)]
        return ()

    def _model(self, at: float, record: Record, words: str) -> Iterator[e.Event]:
        calls = rows(record, "toolCalls")
        if words and not words.startswith("[The previous response was interrupted"):
            self._is_answered = True
            yield e.Replied(at, words, False if calls else None, text(record, "id"))
        for call in calls:
            self._is_answered = False
            if call.get("id") not in self._seen:
                yield from self._call(at, call)
        tokens = number(table(record, "tokens"), "input")
        if tokens and tokens != self.tokens:
            self.tokens, self.window = tokens, window_of(text(record, "model"))

    def _call(self, at: float, call: Record) -> Iterator[e.Event]:
        """Yield what is new in a call's record."""
        call_id, arguments = text(call, "id"), table(call, "args")
        if not self.cwd and call.get("name") in tools.FILE_TOOLS:  # The chat was moved out of its project.
            self.cwd = tools.folder_of(call)
            yield e.Observed(at, self.cwd)
        if call_id not in self._open_calls:
            self._open_calls[call_id] = call_started(at, call_id, text(call, "name"), arguments, self.cwd)
            yield from tools.start_events(self._open_calls[call_id], arguments)
        if call.get("status") in tools.OUTCOMES:
            self._seen.add(call_id)
            ended = max(moment(call["timestamp"]), at) if call.get("timestamp") else at
            yield from tools.end_events(ended, self._open_calls.pop(call_id), call)

    def _user(self, at: float, record: Record, words: str) -> Iterator[e.Event]:
        was_reopened, self._was_reopened = self._was_reopened, False
        is_summary = _SUMMARY_OPENING in words if was_reopened else words.startswith(_SUMMARY_OPENING)
        if is_summary:
            self._is_copying = True
            self.tokens = 0
            yield e.Compacted(at, _summary_in(words), text(record, "id"))
            return
        parts = record["content"] if isinstance(record.get("content"), list) else []
        message = _user_message(record)
        is_tool_result = any(isinstance(part, dict) and "functionResponse" in part for part in parts)
        if is_tool_result or not message.text:
            return
        prompt_id = text(record, "id") or str(self.understood)
        yield e.Prompted(at, prompt_id, message)
        if message.kind != "shell":
            self._is_answered = False
            return
        output = words.partition(_ESCAPE_RESULT)[2]
        stated = re.search(r"Command exited with code (\d{1,3})", output[:200])
        yield e.CallStarted(at, prompt_id, SHELL_TOOL, "", message.text, self.cwd)
        yield shell_ended(at, prompt_id, int(stated[1]) if stated else 0, output)
        yield e.TurnEnded(at)


READER = ChatReader
