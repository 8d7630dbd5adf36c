"""Codex CLI: finding its sessions, live and stored."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from sess.agents.client import Follower, Live, Session, Stored, Transcript
from sess.agents.codex import storage
from sess.agents.codex.storage import Label
from sess.agents.config_folders import command_prefix
from sess.agents.folders import is_within, modified, stored_files
from sess.agents.following import FileFollower
from sess.agents.lines import read_record
from sess.agents.positions import Position
from sess.agents.records import Record
from sess.base.text import one_line, plain

_NAME_LIMIT = 80


class Codex:
    name = "codex"
    title = "Codex"
    nickname = "Codex"
    # In a subagent the first names the root thread. Older versions set only the second.
    session_variables: tuple[str, ...] = ("CODEX_SESSION_ID", "CODEX_THREAD_ID")
    folder_variables: tuple[str, ...] = ("CODEX_HOME",)

    def short_id(self, session_id: str) -> str:
        """Return the end of the id. Its start is a time, which sessions of the same minute share."""
        return session_id[-8:]

    def _session(self, label: Label, rollout: str | None, live: Live | None = None) -> Session:
        thread, cwd = plain(label.id), label.cwd.replace("\0", "")
        untitled = f"{os.path.basename(cwd)}-{self.short_id(thread)[:2]}" if cwd else self.short_id(thread)
        name = one_line(storage.thread_names().get(label.id) or untitled, _NAME_LIMIT)
        updated = max(modified(rollout) if rollout else 0, live.since if live else 0)
        transcript = Path(rollout) if rollout else None
        return Session(self.name, thread, name, Path(cwd) if cwd else None, transcript, updated, live)

    def _stored(self, rollouts: Iterable[str]) -> list[Session]:
        sessions = []
        for rollout in rollouts:
            label = storage.read_label(rollout) or Label(storage.thread_of(rollout), "")
            if not label.is_subagent:
                sessions.append(self._session(label, rollout))
        return sessions

    def live_sessions(self) -> list[Session]:
        from sess.agents.codex import liveness

        return liveness.live_sessions()

    def stored_sessions(self, worktree: Path, since: float) -> list[Session]:
        # A resumed thread goes on in its old file, so a folder's date says nothing.
        recent = self._stored(rollout for rollout in storage.rollouts() if modified(rollout) >= since)
        return [session for session in recent if session.cwd and is_within(session.cwd, worktree)]

    def all_stored(self) -> Iterator[Stored]:
        names = storage.thread_names()
        for stored in stored_files(storage.rollouts(archived=True)):
            yield stored._replace(title=names.get(storage.thread_of(stored.file), ""))

    def read_stored(self, stored: Stored) -> Session | None:
        return next(iter(self._stored([stored.file])), None)

    def find(self, wanted: str) -> list[Session]:
        matches = []
        for rollout in storage.rollouts(archived=True):
            thread = storage.thread_of(rollout)
            if wanted and (thread.startswith(wanted) or self.short_id(thread) == wanted):
                matches.append(rollout)
        return self._stored(matches)

    def from_transcript(self, path: Path) -> Session | None:
        if not path.is_file():
            return None
        label = storage.read_label(str(path))
        if label:
            return self._session(*storage.root_of(label, str(path)))
        if storage.home_of(path):  # It is damaged, which reading it will say.
            return self._stored([str(path)])[0]
        return None

    def in_shell(self, environment: Mapping[str, str]) -> bool:
        return any(map(environment.get, (*self.session_variables, "CODEX_SANDBOX")))

    def caller(self, environment: Mapping[str, str]) -> Session | None:
        if not self.in_shell(environment):
            return None
        from sess.agents.codex import liveness

        return liveness.calling_session(environment)

    def transcripts(self, session: Session) -> list[Transcript]:
        if session.transcript is None:
            return []
        subagents = storage.subagent_rollouts(session.transcript, session.id)
        return [Transcript(str(session.transcript)), *(Transcript(str(path), True) for path in subagents)]

    def follower(self, session: Session, transcript: Transcript) -> Follower:
        from sess.agents.codex.rollout import RolloutReader

        return FileFollower(self.name, transcript.file, RolloutReader(), storage.history_of(transcript.file))

    def record_at(self, position: Position) -> Record:
        return read_record(position.file, position.offset)

    def text_in(self, record: Record, position: Position) -> str:
        from sess.agents.codex.texts import text_in

        return text_in(record, position.part, position.key)

    def launch_command(self, prompt: str, session_id: str) -> tuple[Sequence[str], bool]:
        return ["codex", "--", prompt], False

    def reopen_command(self, session: Session) -> list[str]:
        folder = storage.home_of(session.transcript or "")
        prefix = command_prefix(*storage.CONFIG, folder) if folder else []
        return [*prefix, "codex", "resume", session.id]

    def was_cut_off(self, session: Session) -> bool | None:
        from sess.agents.codex import liveness

        return liveness.was_cut_off(session)


CLIENT = Codex()
