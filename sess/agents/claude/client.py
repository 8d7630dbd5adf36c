"""Claude Code: where it keeps its transcripts, and what can be learnt of one without reading it all."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from sess.agents.client import Client, Session, Stored, stored_files
from sess.agents.config_folders import config_folders
from sess.agents.folders import modified, names_in, size_of
from sess.agents.lines import parse_record, read_tail, records_in
from sess.agents.records import Record, first_text

CONFIG = ("CLAUDE_CONFIG_DIR", ".claude")  # The variable that names the config folder, and the default.
_SLUG_LIMIT = 200
_HEAD_LINES = 200
_TAIL_BYTES = 128 * 1024
_OLD_SUBAGENT_SECONDS = 2 * 24 * 60 * 60  # A project may have thousands, so only the near ones are opened.
_TITLE_OR_MOVE = rb'\n(\{"type": ?"(?:custom-title|ai-title|relocated)".*)'
_CONTINUED_IN = rb'"continuedInSessionId": ?"([\w-]{1,80})"\}\s*\Z'
_CONTINUED_IN_BYTES = 200


def slug(folder: str | Path) -> str:
    """Return the name of a folder's project, less the hash that ends a long one."""
    composed = unicodedata.normalize("NFC", str(folder))  # macOS may store a name decomposed.
    # The client puts a dash for each UTF-16 unit.
    dashed = re.sub(r"[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", composed)
    return dashed[:_SLUG_LIMIT]


def _transcripts(project_prefix: str = "", name_prefix: str = "") -> list[str]:
    """Return the sessions' own transcripts. Where a backup folder has one too, the longer counts."""
    copies = defaultdict(list)
    for folder in config_folders(*CONFIG):
        for project in names_in(f"{folder}/projects"):
            # A project that `CLAUDE_CODE_PROJECT_DIR_NAME` named could be any folder's.
            if project.startswith("-") and not project.lower().startswith(project_prefix.lower()):
                continue
            for name in names_in(f"{folder}/projects/{project}"):
                if name.startswith(name_prefix) and name.endswith(".jsonl") and not name.startswith("agent-"):
                    copies[project, name].append(f"{folder}/projects/{project}/{name}")
    return [max(paths, key=size_of) if len(paths) > 1 else paths[0] for paths in copies.values()]


def transcript_of(session_id: str, cwd: str = "") -> Path | None:
    """Return a session's transcript. It leaves its folder's project when the session enters a worktree."""
    if "/" in session_id:
        return None
    name = f"{session_id}.jsonl"
    usual = [f"{folder}/projects/{slug(cwd)}/{name}" for folder in config_folders(*CONFIG)]
    found = list(filter(os.path.isfile, usual)) or _transcripts(name_prefix=name)
    return Path(max(found, key=size_of)) if found else None


def _header(path: str | Path) -> Record:
    """Return the fields of the first records of a file, and of the titles and moves at its end."""
    fields: dict[str, object] = {}
    with suppress(OSError), open(path, "rb") as file:
        for record in islice(records_in(file), _HEAD_LINES):
            if "type" in record:
                fields = {**record, **fields}
            if "cwd" in fields and "sessionId" in fields:
                break
        for line in re.findall(_TITLE_OR_MOVE, b"\n" + read_tail(file, _TAIL_BYTES)):
            fields.update(parse_record(line) or {})
    return fields


def continued_in(path: str | Path) -> str:
    """Return the id under which a session went on when it was moved to the agents view, or empty text."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        match = re.search(_CONTINUED_IN, read_tail(file, _CONTINUED_IN_BYTES))
        if match:
            return match[1].decode()
    return ""


@lru_cache(maxsize=1)  # The index asks once for each of a project's sessions.
def _old_subagent_files(project: Path, _modified: float) -> list[str]:
    """Return a project's subagent transcripts from before version 2.1, which lie beside its sessions."""
    return [f"{project}/{name}" for name in names_in(project) if name.startswith("agent-")]


class ClaudeCode(Client):
    name = "claude"
    title = "Claude Code"
    session_variables = ("CLAUDE_CODE_SESSION_ID",)
    launch = "claude --session-id {id} -- {prompt}"
    reopen = "claude --resume {id}"
    config = CONFIG

    def session_in(self, path: Path, session_id: str = "", cwd: str = "") -> Session:
        session_id = session_id or path.stem
        header = _header(path)
        title = first_text(header, ["customTitle", "aiTitle"]) or self.short_id(session_id)
        return self.session(session_id, first_text(header, ["relocatedCwd", "cwd"]) or cwd, title, path)

    def all_stored(self) -> Iterable[Stored]:
        return stored_files(_transcripts())

    def read_stored(self, stored: Stored) -> Session | None:
        """A session that was moved to the agents view is the new id's, whose next prompt copies it."""
        path = Path(stored.file)
        new_id = continued_in(path)
        if new_id:
            has_copy = self.session_in(path.with_stem(new_id)).cwd is not None
            if has_copy or any(session.id == new_id for session in self.live_sessions()):
                return None
        return self.session_in(path, cwd=stored.cwd)

    def stored_near(self, worktree: Path) -> Iterable[Stored]:
        """A transcript in the worktree's own project counts even if it is too damaged to name its folder."""
        project = slug(worktree)
        for stored in stored_files(_transcripts(project)):
            is_in_project = Path(stored.file).parent.name == project
            yield stored._replace(cwd=str(worktree)) if is_in_project else stored

    def find(self, wanted: str) -> list[Session]:
        paths = sorted(_transcripts(name_prefix=wanted), key=modified) if wanted else []
        newest = {path.stem: path for path in map(Path, paths)}
        return [self.session_in(path) for path in newest.values()]

    def from_transcript(self, path: Path) -> Session | None:
        parent = Path(f"{path.parent.parent}.jsonl")
        if path.parent.name == "subagents" and parent.is_file():
            path = parent
        is_in_place = self.config_folder_of(path) and path.parent.parent.name == "projects"
        session_id = path.stem if is_in_place else first_text(_header(path), ["sessionId"])
        return self.session_in(path, session_id) if session_id and path.is_file() else None

    def subagent_files(self, transcript: Path, session_id: str) -> Iterable[str | Path]:
        yield from sorted(transcript.with_suffix("").glob("subagents/**/agent-*.jsonl"))
        for file in _old_subagent_files(transcript.parent, modified(transcript.parent)):
            is_near = abs(modified(file) - modified(transcript)) < _OLD_SUBAGENT_SECONDS
            if is_near and _header(file).get("sessionId") == session_id:
                yield file


CLIENT = ClaudeCode()
