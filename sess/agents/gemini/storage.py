"""Where Gemini CLI keeps its chats, and what can be learnt of one without reading it all."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sess.agents.folders import modified
from sess.agents.lines import parse_record, read_lines
from sess.agents.records import Record, moment
from sess.base.text import plain

CLEARS = ("/clear", "/new")
_CLEAR_SECONDS = 5
_HEAD_BYTES = 4096
_TAIL_BYTES = 1024 * 1024
_HASH_LENGTH = 64
_HEADER_FIELD = rb'"(sessionId|projectHash|startTime)": ?"(\w[\w:.+-]{0,99})"'
_CHAT_NAME = r"session-.*-\w{8}\.jsonl"
_MESSAGE_TIME = rb'\n\{"id": ?"[^"]{1,100}", ?"timestamp": ?"([^"]{1,40})"'
_TITLE = rb'\n\{"\$set": ?\{"summary":.*'


class Chat(NamedTuple):
    """A transcript, by its header."""

    path: Path
    id: str
    started: float  # 0 where the header is lost.


class Tail(NamedTuple):
    at: float  # Of the last message. The file is younger: the next launch adds a title to it.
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
    try:
        return [folder / name for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def _time(stamp: object) -> float:
    try:
        return moment(stamp.decode() if isinstance(stamp, bytes) else str(stamp))
    except ValueError:
        return 0


def root_of(project: Path) -> Path | None:
    """The folder that the project's sessions work in. Older versions kept only its hash."""
    with suppress(OSError), open(project / ".project_root", "rb") as file:
        named = os.fsdecode(file.read(_HEAD_BYTES)).strip()
        return Path(named) if os.path.isabs(named) and "\0" not in named else None
    return None


def projects_in(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each project that works in or below `folder`, with where it works."""
    for project in _entries(projects_folder()):
        if root := root_of(project):
            if root.is_relative_to(folder):
                yield project, root
        elif len(project.name) == _HASH_LENGTH:
            from hashlib import sha256

            if project.name == sha256(os.fsencode(folder)).hexdigest():
                yield project, folder


def chat_files(project: Path | None = None) -> list[Path]:
    """Of one project, or of all. Resuming a file of the older format copies it to one of the newer."""
    projects = [project] if project else _entries(projects_folder())
    paths = {path for each in projects for path in _entries(each / "chats")}
    return sorted(
        path
        for path in paths
        if path.suffix == ".jsonl" or (path.suffix == ".json" and path.with_suffix(".jsonl") not in paths)
    )


def named_id(path: Path) -> str:
    """The start of the session's id, with which its file's name ends."""
    return path.stem[-8:]


def read_chat(path: Path) -> Chat | None:
    with suppress(OSError), open(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
        fields = dict(reversed(re.findall(_HEADER_FIELD, head)))
        if b"sessionId" in fields and len(fields) > 1:
            return Chat(path, fields[b"sessionId"].decode(), _time(fields.get(b"startTime")))
        if re.fullmatch(_CHAT_NAME, path.name) and re.search(_MESSAGE_TIME, b"\n" + head):
            return Chat(path, _whole_id(path), 0)
    return None


def _whole_id(path: Path) -> str:
    """Each launch deletes the folder's empty chats. One that was live then goes on without its header."""
    from sess.agents.hooks.state import hook_states

    known = [
        *(each.launch_id for each in input_history(path.parent.parent)),
        *(key for _, key in hook_states()),
    ]
    return next((key for key in known if key.startswith(named_id(path))), named_id(path))


def read_chats(paths: list[Path]) -> dict[str, Chat]:
    """By session id. A resume leaves an empty file beside the real one, and starts when that does."""
    chats: dict[str, Chat] = {}
    for chat in sorted(filter(None, map(read_chat, paths)), key=lambda each: each.started):
        chats[chat.id] = chats.get(chat.id, chat)._replace(started=chat.started)
    return chats


def chats_since(projects: Sequence[Path], since: float) -> dict[str, Chat]:
    paths = [path for project in projects for path in chat_files(project)]
    recent = {named_id(path) for path in paths if modified(path) >= since}
    return read_chats([path for path in paths if named_id(path) in recent])


def read_tail(path: Path) -> Tail:
    with suppress(OSError), open(path, "rb") as file:
        start = file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
        data = file.read(_TAIL_BYTES) if path.suffix == ".jsonl" else b""
        position = data.rfind(b'\n{"id":')
        if found := re.compile(_MESSAGE_TIME).match(data, position):
            titles = re.compile(_TITLE).findall(data, position)
            file.seek(start + position + 1)
            line = next(read_lines(file))[0] or b""
            return Tail(_time(found[1]), _title(titles[-1]) if titles else "", _scheduled(line))
    return Tail(modified(path))


def _title(line: bytes) -> str:
    return str((parse_record(line) or {}).get("$set", {}).get("summary") or "")


def _scheduled(line: bytes) -> tuple[Record, ...]:
    calls = (parse_record(line) or {}).get("toolCalls") if b'"scheduled"' in line else None
    listed = calls if isinstance(calls, list) else []
    return tuple(call for call in listed if isinstance(call, dict) and call.get("status") == "scheduled")


def subagent_files(transcript: Path, session_id: str) -> list[Path]:
    return [path for path in _entries(transcript.parent / session_id) if path.suffix == ".jsonl"]


def input_history(project: Path) -> list[Typed]:
    """What was typed there, oldest first. No chat records the slash commands among it."""
    with suppress(OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return [
            Typed(_time(entry["timestamp"]), plain(entry["sessionId"]), entry["message"].strip())
            for entry in json.loads((project / "logs.json").read_bytes())
        ]
    return []


def cleared_at(chat: Chat, history: Sequence[Typed]) -> float | None:
    """When the `/clear` that began this chat was typed."""
    times = (each.at for each in history if each.text in CLEARS)
    return next((at for at in times if 0 <= chat.started - at < _CLEAR_SECONDS), None)
