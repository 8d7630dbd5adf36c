"""Turning Cursor's transcript into events. It has no tool results or ids, and only prompts have a time."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, timezone

from sess.agents import events as e
from sess.agents.cursor.edits import call_in, file_change
from sess.agents.folders import modified
from sess.agents.positions import Position
from sess.agents.records import Record, UnknownRecordError, first_text, posix_path, rows, table, text
from sess.agents.speakers import Message, read_message
from sess.base.files import fingerprint

_QUERY = re.compile(r"<user_query>(.*)</user_query>", re.DOTALL)
_TIME = re.compile(r"<timestamp>\w+, (\w{3} \d+, \d{4}, \d+:\d\d\s[AP]M) \(UTC(?:([+-])(\d+)(?::(\d\d))?)?\)")
_HIDDEN_THOUGHTS = "[REDACTED]"
_TICK = 0.001  # Keeps the steps of a turn in order.


def _blocks(record: Record) -> list[Record]:
    return rows(table(record, "message"), "content")


def _words(record: Record) -> str:
    return "\n\n".join(text(block, "text") for block in _blocks(record) if block.get("type") == "text")


def _user_message(record: Record) -> Message:
    query = _QUERY.search(_words(record))
    return read_message(query[1], by_person=True) if query else read_message(_words(record))


def _reply(record: Record) -> str:
    return _words(record).replace(_HIDDEN_THOUGHTS, "").strip()


def _time_in(words: str) -> float | None:
    """Return the time of a prompt, which is written like `Monday, Aug 24, 2026, 3:01 PM (UTC-5)`."""
    stamp = _TIME.search(words)
    if stamp is None:
        return None
    local, sign, hours, minutes = stamp.groups("0")
    offset = timedelta(hours=int(hours), minutes=int(minutes))
    zone = timezone(-offset if sign == "-" else offset)
    return datetime.strptime(local, "%b %d, %Y, %I:%M %p").replace(tzinfo=zone).timestamp()


def text_in(record: Record, position: Position) -> str:
    """Return the text that a position names within its record."""
    if position.part == "prompt":
        return _user_message(record).text
    if position.part == "command":
        return text(call_in(record, position.key), "command")
    return _reply(record) if position.part == "reply" else ""


class MessageReader:
    """The `Reader` of a transcript. Cursor rewrites earlier records, so a prompt's id is from its words."""

    def __init__(self, path: str, cwd: str) -> None:
        self.understood = 0
        self._path = path
        self._cwd = cwd
        self._now = 0.0
        self._times_said: Counter[str] = Counter()

    def skim(self, line: bytes) -> Sequence[e.Event] | None:
        return None

    def _tick(self) -> float:
        self._now = self._now + _TICK if self._now else modified(self._path)
        return self._now

    def read(self, record: Record) -> Iterator[e.Event]:
        if record.get("role") == "user":
            yield from self._prompt(record)
        elif record.get("role") == "assistant":
            yield from self._response(record)
        elif record.get("type") != "turn_ended":
            raise UnknownRecordError
        elif record.get("status") == "error":
            yield e.Failed(self._tick(), "api_error", text(record, "error"))
        else:
            yield e.TurnEnded(self._tick(), interrupted=record.get("status") == "aborted")
        self.understood += 1

    def _prompt(self, record: Record) -> Iterator[e.Event]:
        self._now = max(self._now, _time_in(_words(record)) or modified(self._path))
        message = _user_message(record)
        if message.text:
            key = fingerprint(message.text)
            self._times_said[key] += 1
            yield e.Observed(self._now, cwd=self._cwd or None)
            yield message.as_prompt(self._tick(), f"{key}-{self._times_said[key]}")

    def _response(self, record: Record) -> Iterator[e.Event]:
        calls = [
            (index, block) for index, block in enumerate(_blocks(record)) if block.get("type") == "tool_use"
        ]
        yield e.Replied(self._tick(), _reply(record), final=not calls)
        for index, block in calls:
            call_id = f"{fingerprint(self._path)}.{self.understood}.{index}"
            given = block.get("input")
            yield from self._call(call_id, text(block, "name"), given if isinstance(given, dict) else {})

    def _absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._cwd, posix_path(path)))

    def _call(self, call_id: str, tool: str, given: Record) -> Iterator[e.Event]:
        at, about = self._tick(), first_text(given, ("path", "description"))
        if tool == "Shell":
            folder = self._absolute(text(given, "working_directory"))
            yield e.CallStarted(at, call_id, tool, about, text(given, "command"), folder)
            yield e.CallEnded(at, call_id, "unknown")
            return
        yield e.CallStarted(at, call_id, tool, about)
        change = file_change(at, tool, self._absolute(about), given)
        if change:
            yield change._replace(call=call_id, is_unconfirmed=True)
        yield e.CallEnded(at, call_id, "unknown")
