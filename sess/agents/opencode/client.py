"""OpenCode: finding its sessions, live and stored. Where it has no database, nothing more is imported."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sess.agents.client import Follower, Live, Session, Stored, Transcript
from sess.agents.folders import is_within, modified
from sess.agents.opencode.storage import database_paths, given_title
from sess.agents.positions import Position
from sess.agents.records import Record, first_text, posix_path
from sess.base.text import one_line, plain

if TYPE_CHECKING:
    from sess.agents.opencode.database import SessionRow

_NAME_LIMIT = 80


def _rows(condition: str, *values: object) -> list["SessionRow"]:
    if not database_paths():
        return []
    from sess.agents.opencode.database import sessions

    return sessions(condition, *values)


class OpenCode:
    name = "opencode"
    title = "OpenCode"
    nickname = "OpenCode"
    session_variables: tuple[str, ...] = ("OPENCODE_SESSION_ID",)  # Our plugin sets it.
    folder_variables: tuple[str, ...] = ("XDG_DATA_HOME", "OPENCODE_DB")

    def short_id(self, session_id: str) -> str:
        """An id starts with the time, which sessions of the same hour share."""
        return session_id[-8:]

    def _session(self, row: "SessionRow", live: Live | None = None) -> Session:
        session_id, folder = plain(row.id), posix_path(plain(row.directory))
        untitled = f"{os.path.basename(folder)}-{self.short_id(session_id)[:2]}"
        name = one_line(given_title(row.title) or untitled, _NAME_LIMIT)
        cwd = Path(folder) if folder else None
        return Session(self.name, session_id, name, cwd, Path(row.file), row.updated, live)

    def live_sessions(self) -> list[Session]:
        if not database_paths():
            return []
        from sess.agents.opencode import liveness

        return liveness.live_sessions()

    def stored_sessions(self, worktree: Path, since: float) -> list[Session]:
        recent = map(self._session, _rows("updated >= ?", since * 1000))
        return [session for session in recent if session.cwd and is_within(session.cwd, worktree)]

    def all_stored(self) -> Iterator[Stored]:
        for row in _rows("TRUE"):
            yield Stored(row.file, row.updated, str(row.updated), row.id, given_title(row.title))

    def read_stored(self, stored: Stored) -> Session | None:
        rows = [row for row in _rows("id = ?", stored.key) if row.file == stored.file]
        return self._session(rows[0]) if rows else None

    def find(self, wanted: str) -> list[Session]:
        # Every id starts with `ses_`, so a shorter word, such as `s`, names none.
        is_start = "length(?1) > 4 AND instr(lower(id), ?1) = 1"
        rows = _rows(f"lower(substr(id, -8)) = ?1 OR {is_start}", plain(wanted).lower())
        return [self._session(row) for row in rows]

    def from_transcript(self, path: Path) -> Session | None:
        from sess.agents.opencode import database, exports

        try:
            info = exports.session_info(str(path))
        except OSError:
            return None
        if not info:
            return None
        directory, title = first_text(info, ["directory"]), first_text(info, ["title"])
        row = database.SessionRow(str(path), info["id"], directory, title, updated=modified(path))
        return self._session(row)

    def in_shell(self, environment: Mapping[str, str]) -> bool:
        return environment.get("OPENCODE") == "1"

    def caller(self, environment: Mapping[str, str]) -> Session | None:
        if not self.in_shell(environment) and not first_text(environment, self.session_variables):
            return None
        from sess.agents.opencode import liveness

        return liveness.calling_session(environment)

    def transcripts(self, session: Session) -> list[Transcript]:
        from sess.agents.opencode.database import subagent_ids

        file = str(session.transcript)
        if file not in database_paths():
            return [Transcript(file)] if session.transcript else []
        subagents = [Transcript(file, True, subagent) for subagent in subagent_ids(file, session.id)]
        return [Transcript(file, key=session.id), *subagents]

    def follower(self, session: Session, transcript: Transcript) -> Follower:
        from sess.agents.opencode.followers import DatabaseFollower, ExportFollower

        if transcript.key:
            return DatabaseFollower(transcript.file, transcript.key)
        return ExportFollower(transcript.file)

    def record_at(self, position: Position) -> Record:
        from sess.agents.opencode import database, exports

        source = database if position.file in database_paths() else exports
        message = source.message_at(position.file, position.offset)
        return {"info": message.info, "parts": message.parts} if message else {}

    def text_in(self, record: Record, position: Position) -> str:
        from sess.agents.opencode.messages import text_in

        return text_in(record, position)

    def launch_command(self, prompt: str, session_id: str) -> tuple[Sequence[str], bool]:
        return ["opencode", f"--prompt={prompt}"], False

    def reopen_command(self, session: Session) -> list[str]:
        return ["opencode", "--session", session.id]

    def was_cut_off(self, session: Session) -> bool | None:
        from sess.agents.opencode import liveness

        return liveness.was_cut_off(session)


CLIENT = OpenCode()
