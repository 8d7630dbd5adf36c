"""Claude Code: finding its sessions, live and stored."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sess.agents.claude import storage
from sess.agents.claude.registry import Entry, last_registered, live_entries
from sess.agents.client import Client, Follower, Live, Session, Stored, Transcript
from sess.agents.config_folders import command_prefix
from sess.agents.folders import is_within, modified, stored_files
from sess.agents.following import FileFollower
from sess.agents.lines import read_record
from sess.agents.positions import Position
from sess.agents.records import Record
from sess.base import processes
from sess.base.text import one_line, plain

_SESSION_VARIABLE = "CLAUDE_CODE_SESSION_ID"
_NAME_LIMIT = 80
_REGISTRY_LAG = 60  # Seconds by which a session's last record may follow its last change of status.


def _precedence(entry: Entry) -> tuple[bool, bool, float]:
    """Two processes can resume one session. One with an open prompt speaks for it, or else the latest."""
    return entry.live.seen, entry.live.status == "waiting", entry.live.since


def _calling_entry(session_id: str, pid: str) -> Entry | None:
    """Return the live process whose shell runs this command, given what its variables say."""
    entries = sorted(live_entries(), key=lambda entry: str(entry.pid) != pid)
    for entry in entries:
        if entry.session_id == session_id:
            return entry
    for entry in entries:  # After /clear, an older shell still carries the old id.
        if str(entry.pid) == pid and entry.live.seen:
            return entry
    if session_id:
        return None
    by_pid = {entry.live.pid: entry for entry in entries}
    return next((by_pid[ancestor] for ancestor in processes.ancestors() if ancestor in by_pid), None)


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

    def _live(self, entry: Entry) -> Session:
        header = storage.Header(entry.session_id, entry.cwd, entry.name)
        transcript = storage.transcript_of(entry.session_id, entry.cwd)
        if entry.moved_from and not (transcript and self._stored(transcript).cwd):  # No message there yet.
            transcript = storage.transcript_of(entry.moved_from, entry.cwd)
        return self._session(header, transcript, entry.live)

    def _stored(self, path: Path) -> Session:
        header = storage.read_header(path)
        return self._session(header._replace(session_id=path.stem), path)

    def _goes_on_elsewhere(self, path: Path) -> bool:
        """Once moved to the agents view, its work is the new id's, which copies it at the next prompt."""
        if not (new_id := storage.continued_in(path)):
            return False
        has_copy = self._stored(path.with_stem(new_id)).cwd is not None
        return has_copy or any(entry.session_id == new_id for entry in live_entries())

    def live_sessions(self) -> list[Session]:
        entries = sorted(live_entries(), key=_precedence)
        speakers = {entry.session_id: entry for entry in entries}
        return [self._live(entry) for entry in speakers.values()]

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
        session_id = environment.get(_SESSION_VARIABLE, "")
        entry = _calling_entry(session_id, environment.get("CLAUDE_PID", ""))
        if entry:
            return self._live(entry)
        if not session_id:
            return None
        transcript = storage.transcript_of(session_id)
        return self._stored(transcript) if transcript else self._session(storage.Header(session_id), None)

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
        """An exit removes the registry entry. One from before the last turn is an earlier crash's."""
        return last_registered(session.id) > session.updated - _REGISTRY_LAG


CLIENT: Client = ClaudeCode()
