"""Turning Cursor's transcript into events. It has no tool results or ids, and only prompts have a time."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from sess.agents import events as e
from sess.agents.changes import Change, Edit, FileChange, Position, Replacement, Touch
from sess.agents.client import Session, Transcript
from sess.agents.diffs import whole_text
from sess.agents.digest import Digest
from sess.agents.folders import modified
from sess.agents.lines import LINE_LIMIT
from sess.agents.readers import FileReader, record_at
from sess.agents.records import Record, absolute, rows, table, table_if_any, text
from sess.agents.speakers import read_message
from sess.agents.texts import edit_of
from sess.agents.tool_calls import call_started, replacements_in
from sess.base.files import fingerprint

_TIME = r"<timestamp>\w+, (\w{3} \d+, \d{4}, \d+:\d\d\s[AP]M) \(UTC([+-]\d+)?(?::(\d\d))?\)"
_TICK = 0.001  # Keeps the steps of a turn in order.
# Nothing says whether a file was there before a `Write`.
_FILE_TOOLS: dict[str, Change] = {"Write": "edited", "StrReplace": "edited", "Delete": "deleted"}


def _blocks(record: Record) -> list[Record]:
    return rows(table(record, "message"), "content")


def _words(record: Record) -> str:
    return "\n\n".join(text(block, "text") for block in _blocks(record) if block.get("type") == "text")


def _user_message(record: Record) -> e.Message:
    query = re.search(r"(?s)<user_query>(.*)</user_query>", _words(record))
    return read_message(query[1], by_person=True) if query else read_message(_words(record))


def _reply(record: Record) -> str:
    return _words(record).replace("[REDACTED]", "").strip()  # That stands for hidden thoughts.


def _arguments_at(position: Position) -> Record:
    """Calls have no ids, so the reader's own end in the number of their block."""
    return table(_blocks(record_at(position))[int(position.key.rpartition(".")[2])], "input")


def _time_in(words: str) -> float | None:
    """Return the time of a prompt, which is written like `Monday, Aug 24, 2026, 3:01 PM (UTC-5)`."""
    stamp = re.search(_TIME, words)
    if stamp is None:
        return None
    local, hours, minutes = stamp.groups("00")
    return datetime.strptime(f"{local} {int(hours):+03}{minutes}", "%b %d, %Y, %I:%M %p %z").timestamp()


def _squashed(text: str) -> str:
    """Return the text without what a formatter may have changed since."""
    return re.sub(r"""[\s'",;]""", "", text)


def _shows(content: str, replacement: Replacement) -> bool:
    """Return whether squashed content has every line that an edit adds, or else lacks what it removes."""
    added = set(replacement.new.splitlines()) - set(replacement.old.splitlines())
    if not _squashed("".join(added)) and _squashed(replacement.old) != _squashed(replacement.new):
        return _squashed(replacement.old) not in content
    return all(_squashed(line) in content for line in added)


def _is_borne_out(path: str, touches: list[Touch]) -> bool:
    """Return whether a file shows any of these changes. A later one may have undone the others."""
    if not os.path.lexists(path):
        return touches[-1].change == "deleted"
    if any(touch.by == "shell" and touch.change != "deleted" for touch in touches):
        return True  # Ownership judges what a command wrote.
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        content = _squashed(file.read(LINE_LIMIT))
        for touch in reversed(touches):
            edit = edit_of(touch, path)
            replacements = edit.replacements if edit.after is None else [Replacement("", edit.after)]
            if any(_shows(content, replacement) for replacement in replacements):
                return True
    return False


class MessageReader(FileReader):
    """Cursor rewrites earlier records, so a prompt's id comes from its words."""

    def __init__(self, session: Session, transcript: Transcript) -> None:
        super().__init__(session, transcript)
        self._now = 0.0
        self._times_said: Counter[str] = Counter()

    @classmethod
    def text_at(cls, position: Position) -> str:
        if position.part == "prompt":
            return _user_message(record_at(position)).text
        if position.part == "command":
            return text(_arguments_at(position), "command")
        return _reply(record_at(position)) if position.part == "reply" else ""

    @classmethod
    def edit_at(cls, call_at: Position, result_at: Position, file: FileChange) -> Edit:
        given = _arguments_at(call_at)
        return Edit(after=whole_text(given.get("contents")), replacements=replacements_in(given))

    def complete(self, digest: Digest) -> None:
        """Take out the files that the session only tried to change, as far as they show now."""
        for path, touches in list(digest.files.items()):
            if not _is_borne_out(path, touches):
                del digest.files[path]
        ended_by = modified(self.transcript.file)
        for turn in reversed(digest.turns):
            turn.files = tuple(path for path in turn.files if path in digest.files)
            turn.ended_by = ended_by
            ended_by = min(ended_by, turn.started + 60)  # A prompt's time has no seconds.

    def _tick(self) -> float:
        self._now = self._now + _TICK if self._now else modified(self.transcript.file)
        return self._now

    def events_of(self, record: Record) -> Iterator[e.Event]:
        if record.get("role") == "user":
            yield from self._prompt(record)
        elif record.get("role") == "assistant":
            yield from self._response(record)
        elif record.get("type") != "turn_ended":
            self.unknown += 1
            return
        elif record.get("status") == "error":
            yield e.Failed.of(self._tick(), text(record, "error"))
        else:
            yield e.TurnEnded(self._tick(), interrupted=record.get("status") == "aborted")
        self.understood += 1

    def _prompt(self, record: Record) -> Iterator[e.Event]:
        self._now = max(self._now, _time_in(_words(record)) or modified(self.transcript.file))
        message = _user_message(record)
        if message.text:
            key = fingerprint(message.text)
            self._times_said[key] += 1
            yield e.Observed(self._now, self.cwd)
            yield e.Prompted(self._tick(), f"{key}-{self._times_said[key]}", message)

    def _response(self, record: Record) -> Iterator[e.Event]:
        blocks = _blocks(record)
        calls = [index for index, block in enumerate(blocks) if block.get("type") == "tool_use"]
        yield e.Replied(self._tick(), _reply(record), final=not calls)
        for index in calls:
            at = self._tick()
            call_id = f"{fingerprint(self.transcript.file)}.{self.understood}.{index}"
            tool, given = text(blocks[index], "name"), table_if_any(blocks[index], "input")
            yield call_started(at, call_id, tool, given, self.cwd)
            if tool in _FILE_TOOLS:
                change = FileChange(absolute(text(given, "path"), self.cwd), _FILE_TOOLS[tool])
                yield e.FilesChanged(at, call_id, [change])
            yield e.CallEnded(at, call_id, "unknown")


READER = MessageReader
