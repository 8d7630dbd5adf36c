"""Cursor: finding its stored sessions. Nothing on disk says that one is live, so none is reported."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sess.agents.client import Client, Follower, Session, Stored, Transcript
from sess.agents.cursor.projects import folder_of, projects, slug, transcripts_in
from sess.agents.folders import is_within, modified, stored_files
from sess.agents.following import FileFollower
from sess.agents.lines import read_record
from sess.agents.positions import Position
from sess.agents.records import Record, first_text
from sess.base.text import one_line, plain


def _all_transcripts() -> list[str]:
    return [path for project in projects() for path in transcripts_in(project)]


class Cursor:
    name = "cursor"
    title = "Cursor"
    nickname = "Cursor"
    session_variables: tuple[str, ...] = ("CURSOR_CONVERSATION_ID",)
    folder_variables: tuple[str, ...] = ("CURSOR_DATA_DIR",)

    def short_id(self, session_id: str) -> str:
        return session_id[:8]

    def _session(self, session_id: str, folder: Path | None, transcript: Path | None) -> Session:
        name = f"{folder.name}-{session_id[:2]}" if folder else self.short_id(session_id)
        updated = modified(transcript) if transcript else 0
        return Session(self.name, plain(session_id), one_line(name), folder, transcript, updated)

    def _stored(self, file: str | Path) -> Session:
        path = Path(file)
        return self._session(path.stem, folder_of(path), path)

    def live_sessions(self) -> list[Session]:
        return []

    def stored_sessions(self, worktree: Path, since: float) -> list[Session]:
        sessions = []
        for project in projects():
            if slug(os.path.basename(project)).startswith(slug(worktree)):
                sessions += [
                    self._stored(path) for path in transcripts_in(project) if modified(path) >= since
                ]
        return [session for session in sessions if session.cwd and is_within(session.cwd, worktree)]

    def all_stored(self) -> Iterator[Stored]:
        return stored_files(_all_transcripts())

    def read_stored(self, stored: Stored) -> Session | None:
        return self._stored(stored.file)

    def find(self, wanted: str) -> list[Session]:
        paths = _all_transcripts() if wanted else []
        return [self._stored(path) for path in paths if os.path.basename(path).startswith(wanted)]

    def from_transcript(self, path: Path) -> Session | None:
        try:
            first = read_record(str(path), 0)
        except OSError:
            return None
        return (
            self._stored(path) if first.get("role") in ("user", "assistant") and "message" in first else None
        )

    def in_shell(self, environment: Mapping[str, str]) -> bool:
        return bool(first_text(environment, ("CURSOR_AGENT", *self.session_variables)))

    def caller(self, environment: Mapping[str, str]) -> Session | None:
        session_id = first_text(environment, self.session_variables)
        if not session_id:
            return None
        found = [session for session in self.find(session_id) if session.id == session_id]
        # The transcript may not be written until the first turn has ended.
        return max(found, key=lambda session: session.updated, default=self._session(session_id, None, None))

    def transcripts(self, session: Session) -> list[Transcript]:
        if session.transcript is None:
            return []
        subagents = sorted(session.transcript.parent.glob("subagents/*.jsonl"))
        return [Transcript(str(session.transcript)), *(Transcript(str(path), True) for path in subagents)]

    def follower(self, session: Session, transcript: Transcript) -> Follower:
        from sess.agents.cursor.transcript import MessageReader

        return FileFollower(
            self.name, transcript.file, MessageReader(transcript.file, str(session.cwd or ""))
        )

    def record_at(self, position: Position) -> Record:
        return read_record(position.file, position.offset)

    def text_in(self, record: Record, position: Position) -> str:
        from sess.agents.cursor.transcript import text_in

        return text_in(record, position)

    def launch_command(self, prompt: str, session_id: str) -> tuple[Sequence[str], bool]:
        return ["cursor-agent", prompt], False  # https://cursor.com/docs/cli

    def reopen_command(self, session: Session) -> list[str]:
        return ["cursor-agent", "--resume", session.id]

    def was_cut_off(self, session: Session) -> bool | None:
        return None


CLIENT: Client = Cursor()
