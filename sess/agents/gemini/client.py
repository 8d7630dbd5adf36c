"""Gemini CLI: where it keeps its chats, and what can be learnt of one without reading it all."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from sess.agents import lines
from sess.agents.client import Client, Session, Stored, stored_files
from sess.agents.folders import modified, names_in, size_of
from sess.agents.lines import parse_record
from sess.agents.records import WRONG_SHAPE, Record, moment, rows, text
from sess.base.text import plain

CLEARS = ("/clear", "/new")
_CLEAR_SECONDS = 5  # A chat that a clear began starts within this time of the command.
_HEAD_BYTES = 4096
_TAIL_BYTES = 1024 * 1024
_ABSOLUTE_PATH = rb'[" ](/[^"\\]{1,400})'
_HEADER_FIELD = rb'"(sessionId|projectHash|startTime)": ?"(\w[\w:.+-]{0,99})"'
_CHAT_NAME = r"session-.*-\w{8}\.jsonl"
_MESSAGE_TIME = rb'(?m)^\{"id": ?"[^"]{1,100}", ?"timestamp": ?"([^"]{1,40})"'
_TITLE = rb'(?m)^\{"\$set": ?(\{"summary":.*)\}'


class Chat(NamedTuple):
    """A transcript, by its header."""

    path: Path
    id: str
    started: float  # 0 where the header is lost.


class Tail(NamedTuple):
    """What the end of a transcript says."""

    at: float  # The time of the last message. The file is younger: the next launch adds a title to it.
    title: str = ""
    scheduled: tuple[Record, ...] = ()  # The last message's calls that have no result.


class Typed(NamedTuple):
    """A line of the client's input history, which names the session that its process began with."""

    at: float
    launch_id: str
    text: str


def user_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or "~").expanduser().absolute()


def projects_folder() -> Path:
    return user_folder() / ".gemini/tmp"


def _entries(folder: Path) -> list[Path]:
    return [folder / name for name in names_in(folder)]


def _all_projects() -> list[Path]:
    """Return the folder of each project. `gemini --sandbox` on macOS uses the second root."""
    return _entries(projects_folder()) + _entries(user_folder() / ".cache/.gemini/tmp")


def _time(stamp: object) -> float:
    try:
        return moment(stamp.decode() if isinstance(stamp, bytes) else str(stamp))
    except ValueError:
        return 0


def _root_of(project: Path) -> Path | None:
    """Return the folder that the project's sessions work in. Older versions do not record it."""
    with suppress(OSError), open(project / ".project_root", "rb") as file:
        folder = os.fsdecode(file.read(_HEAD_BYTES)).strip()
        if os.path.isabs(folder) and "\0" not in folder:
            return Path(folder)
    return None


def _is_hash_of(folder: Path, project: Path) -> bool:
    """Return whether a project is named by the folder's hash, as in older versions."""
    return project.name == sha256(os.fsencode(folder)).hexdigest()


def _hashed_root(chat: Path) -> Path | None:
    """Return the folder whose hash names a chat's project, trying the current one and the chat's paths."""
    with suppress(OSError), open(chat, "rb") as file:
        paths = {*re.findall(_ABSOLUTE_PATH, file.read(_TAIL_BYTES)), os.getcwdb()}
        for path in map(Path, map(os.fsdecode, paths)):
            for folder in (path, *path.parents):
                if _is_hash_of(folder, chat.parent.parent):
                    return folder
    return None


def projects_in(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Yield each project that works in or below a folder, with where it works."""
    for project in _all_projects():
        root = _root_of(project)
        if root and root.is_relative_to(folder):
            yield project, root
        elif root is None and _is_hash_of(folder, project):
            yield project, folder


def _chat_files(projects: Sequence[Path]) -> list[Path]:
    """Return the chats of these projects. Resuming a `.json` file copies it to a `.jsonl` one, which wins."""
    files = []
    for project in projects:
        paths = set(_entries(project / "chats"))
        for path in paths:
            is_unconverted = path.suffix == ".json" and path.with_suffix(".jsonl") not in paths
            if path.suffix == ".jsonl" or is_unconverted:
                files.append(path)
    return sorted(files)


def _named_id(path: Path) -> str:
    """Return the start of the session's id, with which its file's name ends."""
    return path.stem[-8:]


def _whole_id(path: Path) -> str:
    """Return the id of a chat that has no header, from the input history or the hooks."""
    from sess.agents.hooks.state import hook_states

    known_ids = [line.launch_id for line in input_history(path.parent.parent)]
    known_ids += [session_id for _, session_id in hook_states()]
    start = _named_id(path)
    return next((session_id for session_id in known_ids if session_id.startswith(start)), start)


def read_chat(path: Path) -> Chat | None:
    """Return None for a file that does not begin as a chat does."""
    with suppress(OSError), open(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
        fields = dict(reversed(re.findall(_HEADER_FIELD, head)))
        if b"sessionId" in fields and b"projectHash" in fields:
            return Chat(path, fields[b"sessionId"].decode(), _time(fields.get(b"startTime")))
        # Each launch deletes the folder's empty chats. One that was live then goes on without its header.
        if re.fullmatch(_CHAT_NAME, path.name) and re.search(_MESSAGE_TIME, head):
            return Chat(path, _whole_id(path), 0)
    return None


def _read_chats(paths: list[Path]) -> dict[str, Chat]:
    """Return the chats by session id. A resume sets the start, by an empty file beside the real one."""
    found = [chat for chat in map(read_chat, paths) if chat]
    chats: dict[str, Chat] = {}
    for chat in sorted(found, key=attrgetter("started")):
        chats[chat.id] = chats.get(chat.id, chat)._replace(started=chat.started)
    return chats


def chats_since(projects: Sequence[Path], since: float) -> dict[str, Chat]:
    paths = _chat_files(projects)
    recent = {_named_id(path) for path in paths if modified(path) >= since}
    return _read_chats([path for path in paths if _named_id(path) in recent])


def read_tail(path: Path) -> Tail:
    with suppress(OSError, *WRONG_SHAPE), open(path, "rb") as file:
        data = lines.read_tail(file, _TAIL_BYTES) if path.suffix == ".jsonl" else b""
        last_message, _, later = data[data.rindex(b'\n{"id":') + 1 :].partition(b"\n")
        titles = re.findall(_TITLE, later)
        title = text(parse_record(titles[-1]) or {}, "summary") if titles else ""
        calls = rows(parse_record(last_message) or {}, "toolCalls") if b'"scheduled"' in last_message else []
        scheduled = tuple(call for call in calls if call.get("status") == "scheduled")
        return Tail(_time(re.findall(_MESSAGE_TIME, last_message)[0]), title, scheduled)
    return Tail(modified(path))


def input_history(project: Path) -> list[Typed]:
    """Return what was typed in a project, oldest first. No chat records the slash commands among it."""
    path = project / "logs.json"
    return _read_input_history(path, modified(path), size_of(str(path)))


@lru_cache(maxsize=1)
def _read_input_history(path: Path, _modified: float, _size: int) -> list[Typed]:
    with suppress(OSError, *WRONG_SHAPE):
        return [
            Typed(_time(entry["timestamp"]), plain(entry["sessionId"]), entry["message"].strip())
            for entry in json.loads(path.read_bytes())
        ]
    return []


def cleared_at(chat: Chat, history: Sequence[Typed]) -> float | None:
    """Return when the `/clear` that began this chat was typed, if one did."""
    for line in history:
        if line.text in CLEARS and 0 <= chat.started - line.at < _CLEAR_SECONDS:
            return line.at
    return None


class GeminiCli(Client):
    name = "gemini"
    title = "Gemini CLI"
    session_variables = ("GEMINI_SESSION_ID",)  # Only its hooks get it.
    launch = "gemini --session-id {id} --prompt-interactive={prompt}"
    reopen = "gemini --resume {id}"
    known_live_by = "process"

    def session_in(self, transcript: Path | None, session_id: str, folder: Path | None) -> Session:
        tail = read_tail(transcript) if transcript else Tail(0)
        return self.session(session_id, str(folder or ""), tail.title, transcript)._replace(updated=tail.at)

    def _session_of(self, chat: Chat) -> Session:
        root = _root_of(chat.path.parent.parent) or _hashed_root(chat.path)
        return self.session_in(chat.path, chat.id, root)

    def all_stored(self) -> Iterable[Stored]:
        return stored_files(map(str, _chat_files(_all_projects())))

    def read_stored(self, stored: Stored) -> Session | None:
        chat = read_chat(Path(stored.file))
        return self._session_of(chat) if chat else None

    def stored_sessions(self, worktree: Path, since: float) -> list[Session]:
        sessions = []
        for project, root in projects_in(worktree):
            for chat in chats_since([project], since).values():
                sessions.append(self.session_in(chat.path, chat.id, root))
        return [session for session in sessions if session.updated >= since]

    def find(self, wanted: str) -> list[Session]:
        files = _chat_files(_all_projects()) if wanted else []
        chats = _read_chats([path for path in files if _named_id(path).startswith(wanted[:8])])
        return [self._session_of(chat) for chat in chats.values() if chat.id.startswith(wanted)]

    def from_transcript(self, path: Path) -> Session | None:
        chat = None
        if path.parent.parent.name == "chats":  # A subagent's chat lies in a folder named for its parent.
            chat = _read_chats(sorted(path.parent.parent.glob("*.jsonl"))).get(path.parent.name)
        chat = chat or read_chat(path)
        return self._session_of(chat) if chat else None

    def has_typed_exit(self, session: Session) -> bool:
        return self.was_cut_off(session) is False  # It knows of no other kind of exit.

    def subagent_files(self, transcript: Path, session_id: str) -> Iterable[Path]:
        return [path for path in _entries(transcript.parent / session_id) if path.suffix == ".jsonl"]


CLIENT = GeminiCli()
