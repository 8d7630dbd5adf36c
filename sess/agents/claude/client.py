"""Claude Code: finding its sessions, live and stored."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from sess.agents.claude import storage
from sess.agents.claude.registry import Entry, live_entries
from sess.agents.client import Client, Follower, Live, Session, Transcript
from sess.agents.folders import modified
from sess.agents.following import FileFollower
from sess.agents.lines import read_record
from sess.agents.positions import Position
from sess.agents.records import Record
from sess.base import processes
from sess.base.text import one_line, plain

_SESSION_VARIABLE = "CLAUDE_CODE_SESSION_ID"
_NAME_LIMIT = 80


class ClaudeCode:
    name = "claude"
    title = "Claude Code"
    nickname = "Claude"
    session_variables: tuple[str, ...] = (_SESSION_VARIABLE,)

    def short_id(self, session_id: str) -> str:
        return session_id[:8]

    def _session(self, label: storage.Label, transcript: Path | None, live: Live | None = None) -> Session:
        session_id, cwd = plain(label.session_id), label.cwd.replace("\0", "")
        name = one_line(label.name, _NAME_LIMIT) or self.short_id(session_id)
        updated = max(modified(transcript) if transcript else 0, live.since if live else 0)
        return Session(self.name, session_id, name, Path(cwd) if cwd else None, transcript, updated, live)

    def _live(self, entry: Entry) -> Session:
        label = storage.Label(entry.session_id, entry.cwd, entry.name)
        transcript = storage.transcript_of(entry.session_id, entry.cwd)
        if entry.moved_from and not (transcript and self._stored(transcript).cwd):  # No message there yet.
            transcript = storage.transcript_of(entry.moved_from, entry.cwd)
        return self._session(label, transcript, entry.live)

    def _stored(self, path: Path) -> Session:
        label = storage.read_label(path) or storage.Label("", "", "")
        return self._session(label._replace(session_id=path.stem), path)

    def _goes_on_elsewhere(self, path: Path) -> bool:
        """Once moved to the agents view, its work is the new id's, which copies it at the next prompt."""
        if not (new_id := storage.continued_in(path)):
            return False
        has_copy = self._stored(path.with_stem(new_id)).cwd is not None
        return has_copy or any(entry.session_id == new_id for entry in live_entries())

    def live_sessions(self) -> list[Session]:
        # Two processes can resume one session. One with an open prompt speaks for it, or else the latest.
        entries = sorted(
            live_entries(), key=lambda e: (e.live.seen, e.live.status == "waiting", e.live.since)
        )
        return [self._live(entry) for entry in {each.session_id: each for each in entries}.values()]

    def stored_sessions(self, worktree: Path, since: float) -> list[Session]:
        project = storage.slug(worktree)
        paths = (path for path in storage.transcripts(project) if modified(path) >= since)
        recent = [self._stored(path) for path in paths if not self._goes_on_elsewhere(path)]
        return [
            session if session.cwd else session._replace(cwd=worktree)
            for session in recent
            if _worked_in(session, worktree, project)
        ]

    def find(self, wanted: str) -> list[Session]:
        paths = sorted(storage.transcripts(id_prefix=wanted), key=modified) if wanted else []
        return [self._stored(path) for path in {each.stem: each for each in paths}.values()]

    def from_transcript(self, path: Path) -> Session | None:
        if path.parent.name == "subagents" and (parent := Path(f"{path.parent.parent}.jsonl")).is_file():
            path = parent
        if path.is_relative_to(storage.projects_folder()) and path.is_file():
            return self._stored(path)
        label = storage.read_label(path) if path.is_file() else None
        return self._session(label, path) if label else None

    def in_shell(self, environment: Mapping[str, str]) -> bool:
        return bool(environment.get("CLAUDECODE") or environment.get(_SESSION_VARIABLE))

    def caller(self, environment: Mapping[str, str]) -> Session | None:
        if not self.in_shell(environment):
            return None
        session_id, pid = environment.get(_SESSION_VARIABLE, ""), environment.get("CLAUDE_PID", "")
        entries = sorted(live_entries(), key=lambda entry: str(entry.pid) != pid)
        # After /clear an older shell still carries the old id, and its client's pid leads to the new one.
        found = [each for each in entries if each.session_id == session_id]
        found = found or [each for each in entries if str(each.pid) == pid and each.live.seen]
        if not found and not session_id:
            found = [each for above in processes.ancestors() for each in entries if each.live.pid == above]
        if found:
            return self._live(found[0])
        if transcript := session_id and storage.transcript_of(session_id):
            return self._stored(transcript)
        return self._session(storage.Label(session_id, "", ""), None) if session_id else None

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


def _worked_in(session: Session, worktree: Path, project: str) -> bool:
    """`app/api` and `app-api` share a project name, so the recorded folder decides where there is one."""
    if session.cwd:
        return Path(os.path.realpath(session.cwd)).is_relative_to(worktree)
    return session.transcript is not None and session.transcript.parent.name == project


CLIENT: Client = ClaudeCode()
