"""Gemini CLI's chats as events: the log of changes, and the older file that holds one whole object.

The log's removals describe what the model still sees, not what was done, so they are ignored.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from sess.agents import events as e
from sess.agents.gemini.hooks import SHELL_TOOL, window_of
from sess.agents.gemini.tools import Tools, remember
from sess.agents.records import Record, moment, number, rows, table, text

_HEARTBEAT = b'{"$set":{"lastUpdated":'
_TOOL_RESULT = b'"type":"user","content":[{"functionResponse":'
_COPY_SECONDS = 1
_SNAPSHOT = "state_snapshot"
_CANCELLED = ("Request cancelled", "User cancelled")
_API_ERROR = "[API Error: "
_NOT_TYPED = (
    *("<session_context>", "System: ", "This is the Gemini CLI. We are setting up the context"),
    *("Here is the user's editor context", "Here is a summary of changes in the user's editor context"),
    "User has manually exited Plan Mode",
)
_BUILT_IN = re.compile(r"/[a-z][\w-]*(?:\s|$)")
_ESCAPE_OPENING = "I ran the following shell command:\n```sh\n"
_ESCAPE_RESULT = "\n```\n\nThis produced the following result:"
_REFERENCED_FILES = "\n--- Content from referenced files ---"
_ERRORS: tuple[tuple[e.ErrorKind, str], ...] = (
    ("context_full", r"token count.{0,80}exceeds|context window"),
    ("billing", r"spending cap|credit"),
    ("usage_limit", r"daily quota|usage limit|exhausted your|quota will reset"),
    ("auth", r"\b40[13]\b|api.key|unauthenticated"),
    ("rate_limited", r"\b429\b|resource.exhausted|rate.?limit|quota"),
    ("overloaded", r"\b503\b|overloaded|high demand"),
    ("api_error", ""),
)


def _words(content: object) -> str:
    """Content is a string, a part, or a list of either."""
    if isinstance(content, list):
        return "".join(map(_words, content))
    if isinstance(content, dict):
        return "" if content.get("thought") else text(content, "text")
    if content is None or isinstance(content, str):
        return content or ""
    raise TypeError("content")


def _without_hook_context(words: str) -> str:
    first, *rest = words.split("<hook_context>")
    return first + "".join(part.partition("</hook_context>")[2] for part in rest)


def _failure(at: float, words: str) -> e.Failed:
    clues = words[:2000]
    kind = next(kind for kind, cue in _ERRORS if re.search(cue, clues, re.IGNORECASE))
    plain = clues.replace("\\n", " ").replace("\\", "")  # The server's JSON may be quoted in more JSON.
    messages = re.findall(r'"message": ?"([^"{]+)', plain)
    reason = messages[-1] if messages else clues.removeprefix(_API_ERROR).partition("\n")[0].removesuffix("]")
    return e.Failed(at, kind, reason)


class ChatReader:
    def __init__(self, cwd: str, cleared_at: float | None) -> None:
        self._tools = Tools(cwd)
        self._cleared_at = cleared_at
        self._seen: dict[str, None] = {}  # A message is written again as its calls progress.
        self._messages = self._headers = self._strange = 0
        self._at = 0.0
        self._size = (0, 0)
        self._is_copying = False  # A compression writes the turns that it keeps again, under new ids.
        self._was_reopened = False  # By a compression or a resume.
        self._is_answered = False

    @property
    def understood(self) -> int:
        """A header alone is a session not yet begun, unless records of an unknown shape follow it."""
        return self._messages or (0 if self._strange else self._headers)

    def skim(self, line: bytes) -> Sequence[e.Event] | None:
        is_heartbeat = line.startswith(_HEARTBEAT) and len(line) < 2 * len(_HEARTBEAT) + 10
        return () if not self._is_copying and (is_heartbeat or line.find(_TOOL_RESULT, 0, 200) > 0) else None

    def read(self, record: Record) -> Iterable[e.Event]:
        if "type" in record:
            return self._message(record)
        self._is_copying = False
        if "sessionId" in record:
            self._headers += 1
            self._at = moment(record["startTime"]) if "startTime" in record else self._at
            return [self._opening(), *self._set(record)]
        if "$set" in record:
            return self._change(table(record, "$set"))
        if "$rewindTo" in record:  # A cancel and an error write one too, but never after an answer.
            return [e.Rewound(self._at, text(record, "$rewindTo"))] if self._is_answered else ()
        self._strange += "$patch" not in record
        return ()

    def _opening(self) -> e.Observed:
        return e.Observed(self._at, self._tools.cwd or None, cleared_at=self._cleared_at)

    def _change(self, fields: Record) -> Iterator[e.Event]:
        if "sessionId" in fields:
            self._was_reopened = True
            if self._tools.has_open_calls:  # Only a crash leaves any.
                yield from self._tools.abandon(self._at)
                yield e.TurnEnded(self._at, interrupted=True)
        yield from self._set(fields)

    def _set(self, fields: Record) -> Iterator[e.Event]:
        for message in rows(fields, "messages"):
            yield from self._message(message)
        if title := text(fields, "summary"):
            yield e.Observed(self._at, title=title)

    def _message(self, record: Record) -> Iterator[e.Event]:
        kind = record.get("type")
        if not self._headers:
            self._headers = 1
            yield self._opening()
        self._strange += 1  # Counts only until one is understood.
        if kind not in ("user", "gemini", "info", "warning", "error"):
            return
        at, key = moment(record["timestamp"]), text(record, "id")
        words = _words(record.get("content")).strip()
        self._messages += 1
        self._is_copying = self._is_copying and at - self._at < _COPY_SECONDS and "tokens" not in record
        is_new, self._at = key not in self._seen and not self._is_copying, max(self._at, at)
        remember(self._seen, key or str(self._messages))
        if kind == "gemini":
            yield from self._model(at, record, words if is_new else "")
        elif is_new and kind == "user":
            yield from self._user(at, record, words)
        elif is_new and words.startswith(_CANCELLED):
            self._is_answered = False
            yield e.TurnEnded(at, interrupted=True)
        elif is_new and kind == "error" and words.startswith(_API_ERROR):
            self._is_answered = False
            yield _failure(at, words)

    def _model(self, at: float, record: Record, words: str) -> Iterator[e.Event]:
        calls = rows(record, "toolCalls")
        if words and not words.startswith("[The previous response was interrupted"):
            self._is_answered = True
            yield e.Replied(at, words, False if calls else None, text(record, "id"))
        for call in calls:
            self._is_answered = False
            yield from self._tools.read(at, call)
        size = number(table(record, "tokens"), "input"), window_of(text(record, "model"))
        if size[0] and size != self._size:
            yield e.Measured(at, *size)
            self._size = size

    def _user(self, at: float, record: Record, words: str) -> Iterator[e.Event]:
        was_reopened, self._was_reopened = self._was_reopened, False
        opening = f"<{_SNAPSHOT}>"
        if words.startswith(opening) or (was_reopened and opening in words):
            self._is_copying, self._size = True, (0, self._size[1])
            yield e.Compacted(
                at, words.rpartition(opening)[2].partition(f"</{_SNAPSHOT}>")[0].strip(), text(record, "id")
            )
            return
        content = record.get("content")
        if isinstance(content, list) and any(
            isinstance(p, dict) and "functionResponse" in p for p in content
        ):
            return
        shown = _words(record.get("displayContent")).strip()
        typed = _without_hook_context(shown or words).partition(_REFERENCED_FILES)[0].strip()
        prompt_id, is_command = text(record, "id") or str(self._messages), _BUILT_IN.match(typed)
        if typed.startswith(_ESCAPE_OPENING):
            yield from self._shell_escape(at, prompt_id, typed)
        elif typed and not typed.startswith(_NOT_TYPED) and (shown or not is_command):
            self._is_answered = False
            yield e.Prompted(at, prompt_id, typed, "skill" if is_command else "typed")

    def _shell_escape(self, at: float, prompt_id: str, words: str) -> Iterator[e.Event]:
        quoted, _, output = words.removeprefix(_ESCAPE_OPENING).partition(_ESCAPE_RESULT)
        command = re.sub(r"\\([\\`])", r"\1", quoted)
        code = re.search(r"Command exited with code (\d{1,3})", output[:200])
        yield e.Prompted(at, prompt_id, command, "shell")
        yield e.CallStarted(at, prompt_id, SHELL_TOOL, "", command, self._tools.cwd or None)
        yield e.CallEnded(at, prompt_id, "failed" if code else "ok", int(code[1]) if code else 0, output)
        yield e.TurnEnded(at)
