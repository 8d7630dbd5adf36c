"""Following a session in the database or in an export."""

from collections.abc import Iterable, Iterator, Sequence

from sess.agents import events as e
from sess.agents.folders import modified, size_of
from sess.agents.lines import parse_record
from sess.agents.opencode import database, exports
from sess.agents.opencode.database import Message, MessageKey
from sess.agents.opencode.messages import MessageReader
from sess.agents.opencode.storage import given_title
from sess.agents.positions import Position
from sess.agents.records import Record, posix_path

_BYTES_PER_MESSAGE = 10_000  # A guess, since measuring the rows would take as long as reading them.
_COUNT = "SELECT count(*) FROM message WHERE session_id = ? AND (time_created, id) {} (?, ?)"
_SESSION = "SELECT directory, title, version, permission, revert FROM session WHERE id = ?"
# A fork is a copy of its parent's messages under new ids, and nothing else names that parent.
_PARENT = """
    SELECT parent.id, fork.time_created FROM session AS fork JOIN session AS parent USING (project_id)
    WHERE fork.id = ?1 AND ?2 < fork.time_created AND parent.time_created < fork.time_created
    AND EXISTS (SELECT 1 FROM message WHERE session_id = parent.id AND time_created = ?2)
    ORDER BY parent.time_created LIMIT 1
"""

Records = Iterator[tuple[Position, Sequence[e.Event]]]


def _with_finality(messages: Iterable[Message]) -> Iterator[tuple[Message, bool]]:
    """Yield each message, and whether it is final. Rows change in place until the next response begins."""
    held: list[Message] = []
    for message in messages:
        if message.info.get("role") == "assistant":
            yield from ((earlier, True) for earlier in held)
            held = []
        held.append(message)
    yield from ((message, False) for message in held)


def _session_facts(info: Record) -> e.Observed:
    return e.Observed(
        0,
        cwd=posix_path(str(info.get("directory") or "")) or None,
        version=str(info.get("version") or "") or None,
        headless=database.forbids_questions(info.get("permission")),
        title=given_title(str(info.get("title") or "")) or None,
    )


class _Follower:
    def __init__(self, path: str) -> None:
        self.damaged = 0
        self.oversized = 0
        self.unknown = 0  # These count as damaged here.
        self._path = path
        self._reader = MessageReader()

    def is_unsupported(self) -> bool:
        return bool(self._reader.unreadable) and not self._reader.has_understood

    def _position(self, place: int) -> Position:
        return Position("opencode", self._path, place)

    def _read(self, message: Message, is_final: bool) -> tuple[Position, Sequence[e.Event]]:
        events = self._reader.read(message, is_final)
        self.damaged = self._reader.unreadable
        return self._position(message.place), events

    def _present_state(self, revert: object) -> tuple[Position, Sequence[e.Event]]:
        """Return the size of the context, and an undo, whose messages stay until the next prompt."""
        events: list[e.Event] = [e.Measured(0, self._reader.tokens)]
        if isinstance(revert, dict):
            events.append(e.Rewound(0, str(revert.get("messageID"))))
        return self._position(0), events


class ExportFollower(_Follower):
    _read_version: float | None = None

    def was_rewritten(self) -> bool:
        return self._read_version != modified(self._path)

    def unread_size(self) -> int:
        return 0 if self._read_version else size_of(self._path)

    def read_new(self) -> Records:
        if self._read_version:
            return
        self._read_version = modified(self._path)
        info = exports.session_info(self._path)
        yield self._position(0), [_session_facts(info)]
        for message, is_final in _with_finality(exports.messages(self._path)):
            yield self._read(message, is_final)
        yield self._present_state(info.get("revert"))


class DatabaseFollower(_Follower):
    def __init__(self, path: str, session_id: str) -> None:
        super().__init__(path)
        self._session_id = session_id
        self._last_final: MessageKey = (0, "")
        self._last_seen: MessageKey = (0, "")
        self._last_row = 0
        self._seen_count = 0
        self._revert: str | None = None
        self._fork: e.Forked | None = None  # Until the copied messages have been read.

    def _count(self, comparison: str) -> int:
        rows = database.query(self._path, _COUNT.format(comparison), self._session_id, *self._last_seen)
        return int(rows[0][0])

    def was_rewritten(self) -> bool:
        """An undo or a redo changes the past, and `VACUUM` gives the rows new numbers."""
        try:
            reverts = database.query(self._path, "SELECT revert FROM session WHERE id = ?", self._session_id)
            rows = database.query(self._path, "SELECT rowid FROM message WHERE id = ?", self._last_seen[1])
            if reverts != [(self._revert,)] or self._count("<=") != self._seen_count:
                return True
        except OSError:
            return True
        return bool(self._seen_count) and rows != [(self._last_row,)]

    def unread_size(self) -> int:
        try:
            return self._count(">") * _BYTES_PER_MESSAGE
        except OSError:
            return 0

    def read_new(self) -> Records:
        for row in database.query(self._path, _SESSION, self._session_id):
            directory, title, version, permission, self._revert = row
            info = {"directory": directory, "title": title, "version": version, "permission": permission}
            yield self._position(0), [_session_facts(info)]
        messages = database.messages_after(self._path, self._session_id, self._last_final)
        for message, is_final in _with_finality(messages):
            if message.key > self._last_seen:
                yield from self._note_new(message)
            if is_final:
                self._last_final = message.key
            yield self._read(message, is_final)
        yield from self._end_of_copies()
        yield self._present_state(parse_record(str(self._revert).encode()))

    def _note_new(self, message: Message) -> Records:
        created = message.key[0]
        if not self._seen_count:
            for parent, forked_at in database.query(self._path, _PARENT, self._session_id, created):
                self._fork = e.Forked(forked_at / 1000, parent)
        if self._fork and created / 1000 >= self._fork.at:
            yield from self._end_of_copies()
        self._last_seen, self._last_row = message.key, message.place
        self._seen_count += 1

    def _end_of_copies(self) -> Records:
        if self._fork:
            yield self._position(0), [self._fork]
            self._fork = None
