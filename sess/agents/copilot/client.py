"""Copilot CLI: finding its sessions, live and stored."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sess.agents.client import Follower, Session, Stored, Transcript
from sess.agents.config_folders import command_prefix
from sess.agents.copilot import storage
from sess.agents.copilot.hooks import HOME
from sess.agents.folders import is_within, modified, stored_files
from sess.agents.following import FileFollower
from sess.agents.lines import read_record
from sess.agents.positions import Position
from sess.agents.records import Record, first_text


class CopilotCli:
    name = "copilot"
    title = "Copilot CLI"
    nickname = "Copilot"
    session_variables: tuple[str, ...] = ("COPILOT_AGENT_SESSION_ID",)
    folder_variables: tuple[str, ...] = ("COPILOT_HOME",)

    def short_id(self, session_id: str) -> str:
        return session_id[:8]

    def live_sessions(self) -> list[Session]:
        from sess.agents.copilot import liveness

        return liveness.live_sessions()

    def stored_sessions(self, worktree: Path, since: float) -> list[Session]:
        sessions = []
        for path in storage.session_paths():
            if modified(storage.transcript_of(path)) > since:
                session = storage.session_at(path)
                if session.cwd and is_within(session.cwd, worktree):
                    sessions.append(session)
        return sessions

    def all_stored(self) -> Iterator[Stored]:
        return stored_files(map(storage.transcript_of, storage.session_paths()))

    def read_stored(self, stored: Stored) -> Session | None:
        return storage.session_at(stored.file.removesuffix(f"/{storage.TRANSCRIPT}"))

    def find(self, wanted: str) -> list[Session]:
        paths = [path for path in storage.session_paths() if os.path.basename(path).startswith(wanted)]
        return [session for session in map(storage.session_at, paths) if wanted and session.transcript]

    def from_transcript(self, path: Path) -> Session | None:
        return storage.session_in_file(path)

    def in_shell(self, environment: Mapping[str, str]) -> bool:
        return environment.get("COPILOT_CLI") == "1" or bool(first_text(environment, self.session_variables))

    def caller(self, environment: Mapping[str, str]) -> Session | None:
        if not self.in_shell(environment):
            return None
        from sess.agents.copilot import liveness

        return liveness.calling_session(environment)

    def transcripts(self, session: Session) -> list[Transcript]:
        return [Transcript(str(session.transcript))] if session.transcript else []

    def follower(self, session: Session, transcript: Transcript) -> Follower:
        from sess.agents.copilot.transcript import EventReader

        return FileFollower(self.name, transcript.file, EventReader(str(session.cwd or "")))

    def record_at(self, position: Position) -> Record:
        return read_record(position.file, position.offset)

    def text_in(self, record: Record, position: Position) -> str:
        from sess.agents.copilot.texts import text_in

        return text_in(record, position.part)

    def launch_command(self, prompt: str, session_id: str) -> tuple[Sequence[str], bool]:
        return ["copilot", "--session-id", session_id, f"--interactive={prompt}"], True

    def reopen_command(self, session: Session) -> list[str]:
        home, in_home, _ = str(session.transcript).rpartition("/session-state/")
        prefix = command_prefix(*HOME, home) if in_home else []
        return [*prefix, "copilot", f"--resume={session.id}"]

    def was_cut_off(self, session: Session) -> bool | None:
        from sess.agents.copilot import liveness

        return liveness.was_cut_off(session)


CLIENT = CopilotCli()
