"""Claude Code: finding its sessions, live and stored."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sess.agents.claude import storage
from sess.agents.client import Follower, Live, Session, Stored, Transcript
from sess.agents.config_folders import command_prefix
from sess.agents.folders import is_within, modified, stored_files
from sess.agents.following import FileFollower
from sess.agents.lines import read_record
from sess.agents.positions import Position
from sess.agents.records import Record
from sess.base.text import one_line, plain

_SESSION_VARIABLE = "CLAUDE_CODE_SESSION_ID"
_NAME_LIMIT = 80


class ClaudeCode:
    name = "claude"
    title = "Claude Code"
    nickname = "Claude"
    session_variables: tuple[str, ...] = (_SESSION_VARIABLE,)
    folder_variables: tuple[str, ...] = ("CLAUDE_CONFIG_DIR",)

    def short_id(self, session_id: str) -> str:
        return session_id[:8]

    def _session(self, header: storage.Header, transcript: Path | None, live: Live | None = None) -> Session:
        session_id, cwd = plain(header.session_id), header.cwd.replace("\0", "")
        name = one_line(header.name, _NAME_LIMIT) or self.short_id(session_id)
        updated = max(modified(transcript) if transcript else 0, live.since if live else 0)
        return Session(self.name, session_id, name, Path(cwd) if cwd else None, transcript, updated, live)

    def _stored(self, path: Path) -> Session:
        header = storage.read_header(path)
        return self._session(header._replace(session_id=path.stem), path)

    def _goes_on_elsewhere(self, path: Path) -> bool:
        """Once moved to the agents view, its work is the new id's, which copies it at the next prompt."""
        if not (new_id := storage.continued_in(path)):
            return False
        from sess.agents.claude.liveness import live_entries

        has_copy = self._stored(path.with_stem(new_id)).cwd is not None
        return has_copy or any(entry.session_id == new_id for entry in live_entries())

    def live_sessions(self) -> list[Session]:
        from sess.agents.claude import liveness

        return liveness.live_sessions()

    def stored_sessions(self, worktree: Path, since: float) -> list[Session]:
        project = storage.slug(worktree)
        sessions = []
        for path in map(Path, storage.transcripts(project)):
            if modified(path) < since or self._goes_on_elsewhere(path):
                continue
            # `app/api` and `app-api` share a project name, so the recorded folder decides where there is one.
            session = self._stored(path)
            if session.cwd and is_within(session.cwd, worktree):
                sessions.append(session)
            elif session.cwd is None and path.parent.name == project:
                sessions.append(session._replace(cwd=worktree))
        return sessions

    def all_stored(self) -> Iterator[Stored]:
        return stored_files(storage.transcripts())

    def read_stored(self, stored: Stored) -> Session | None:
        path = Path(stored.file)
        return None if self._goes_on_elsewhere(path) else self._stored(path)

    def find(self, wanted: str) -> list[Session]:
        if not wanted:
            return []
        paths = map(Path, sorted(storage.transcripts(id_prefix=wanted), key=modified))
        newest = {path.stem: path for path in paths}
        return [self._stored(path) for path in newest.values()]

    def from_transcript(self, path: Path) -> Session | None:
        parent = Path(f"{path.parent.parent}.jsonl")
        if path.parent.name == "subagents" and parent.is_file():
            path = parent
        if not path.is_file():
            return None
        if storage.config_folder_of(path):
            return self._stored(path)
        header = storage.read_header(path)
        return self._session(header, path) if header.session_id else None

    def in_shell(self, environment: Mapping[str, str]) -> bool:
        return bool(environment.get("CLAUDECODE") or environment.get(_SESSION_VARIABLE))

    def caller(self, environment: Mapping[str, str]) -> Session | None:
        if not self.in_shell(environment):
            return None
        from sess.agents.claude import liveness

        return liveness.calling_session(environment)

    def transcripts(self, session: Session) -> list[Transcript]:
        if session.transcript is None:
            return []
        subagents = storage.subagent_files(session.transcript, session.id)
        return [Transcript(str(session.transcript)), *(Transcript(str(path), True) for path in subagents)]

    def follower(self, session: Session, transcript: Transcript) -> Follower:
        from sess.agents.claude.transcript import TranscriptReader

        reader = TranscriptReader(Path(transcript.file).parent, is_subagent=transcript.by_subagent)
        return FileFollower(self.name, transcript.file, reader)

    def record_at(self, position: Position) -> Record:
        return read_record(position.file, position.offset)

    def text_in(self, record: Record, position: Position) -> str:
        from sess.agents.claude.texts import text_in

        return text_in(record, position.part, position.key)

    def launch_command(self, prompt: str, session_id: str) -> tuple[Sequence[str], bool]:
        return ["claude", "--session-id", session_id, "--", prompt], True

    def reopen_command(self, session: Session) -> list[str]:
        folder = storage.config_folder_of(session.transcript)
        prefix = command_prefix(*storage.CONFIG, folder) if folder else []
        return [*prefix, "claude", "--resume", session.id]

    def was_cut_off(self, session: Session) -> bool | None:
        from sess.agents.claude import liveness

        return liveness.was_cut_off(session)


CLIENT = ClaudeCode()
