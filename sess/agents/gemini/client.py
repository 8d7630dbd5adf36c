"""Gemini CLI: finding its sessions, live and stored."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sess.agents.client import Follower, Session, Stored, Transcript
from sess.agents.folders import stored_files
from sess.agents.following import FileFollower
from sess.agents.gemini import storage
from sess.agents.lines import read_record
from sess.agents.positions import Position
from sess.agents.records import Record
from sess.base.text import one_line

_NAME_LIMIT = 80


class GeminiCli:
    name = "gemini"
    title = "Gemini CLI"
    nickname = "Gemini"
    session_variables: tuple[str, ...] = ("GEMINI_SESSION_ID",)  # Only its hooks get it.
    folder_variables: tuple[str, ...] = ("GEMINI_CLI_HOME",)

    def short_id(self, session_id: str) -> str:
        return session_id[:8]

    def _session(self, session_id: str, folder: Path | None, transcript: Path | None) -> Session:
        tail = storage.read_tail(transcript) if transcript else storage.Tail(0)
        untitled = f"{folder.name}-{session_id[:2]}" if folder else self.short_id(session_id)
        name = one_line(tail.title or untitled, _NAME_LIMIT)
        return Session(self.name, session_id, name, folder, transcript, tail.at)

    def _stored(self, chat: storage.Chat) -> Session:
        return self._session(chat.id, storage.root_of(chat.path.parent.parent), chat.path)

    def live_sessions(self) -> list[Session]:
        if not storage.all_projects():
            return []
        from sess.agents.gemini import liveness

        return liveness.live_sessions()

    def stored_sessions(self, worktree: Path, since: float) -> list[Session]:
        sessions = []
        for project, root in storage.projects_in(worktree):
            for chat in storage.chats_since([project], since).values():
                sessions.append(self._session(chat.id, root, chat.path))
        return [session for session in sessions if session.updated >= since]

    def all_stored(self) -> Iterator[Stored]:
        return stored_files(map(str, storage.chat_files(storage.all_projects())))

    def read_stored(self, stored: Stored) -> Session | None:
        chat = storage.read_chat(Path(stored.file))
        return self._stored(chat) if chat else None

    def find(self, wanted: str) -> list[Session]:
        if not wanted:
            return []
        files = storage.chat_files(storage.all_projects())
        chats = storage.read_chats([path for path in files if storage.named_id(path).startswith(wanted[:8])])
        return [self._stored(chat) for chat in chats.values() if chat.id.startswith(wanted)]

    def from_transcript(self, path: Path) -> Session | None:
        chat = None
        if path.parent.parent.name == "chats":  # A subagent's chat lies in a folder named for its parent.
            chat = storage.read_chats(sorted(path.parent.parent.glob("*.jsonl"))).get(path.parent.name)
        chat = chat or storage.read_chat(path)
        return self._stored(chat) if chat else None

    def in_shell(self, environment: Mapping[str, str]) -> bool:
        return environment.get("GEMINI_CLI") == "1"

    def caller(self, environment: Mapping[str, str]) -> Session | None:
        if not self.in_shell(environment):
            return None
        from sess.agents.gemini import liveness

        return liveness.calling_session(environment)

    def transcripts(self, session: Session) -> list[Transcript]:
        if session.transcript is None:
            return []
        subagents = storage.subagent_files(session.transcript, session.id)
        return [Transcript(str(session.transcript)), *(Transcript(str(path), True) for path in subagents)]

    def follower(self, session: Session, transcript: Transcript) -> Follower:
        from sess.agents.gemini.transcript import ChatReader

        path = Path(transcript.file)
        chat = storage.read_chat(path)
        cleared = storage.cleared_at(chat, storage.input_history(path.parent.parent)) if chat else None
        return FileFollower(self.name, transcript.file, ChatReader(str(session.cwd or ""), cleared))

    def record_at(self, position: Position) -> Record:
        return read_record(position.file, position.offset)

    def text_in(self, record: Record, position: Position) -> str:
        from sess.agents.gemini.texts import text_in

        return text_in(record, position.part, position.key)

    def launch_command(self, prompt: str, session_id: str) -> tuple[Sequence[str], bool]:
        return ["gemini", "--session-id", session_id, f"--prompt-interactive={prompt}"], True

    def reopen_command(self, session: Session) -> list[str]:
        return ["gemini", "--resume", session.id]

    def was_cut_off(self, session: Session) -> bool | None:
        from sess.agents.gemini import liveness

        return liveness.was_cut_off(session)


CLIENT = GeminiCli()
