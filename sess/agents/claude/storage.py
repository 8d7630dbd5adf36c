"""Where Claude Code keeps transcripts, and what can be learnt of one without reading it all."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sess.agents.claude.registry import config_folder
from sess.agents.folders import modified, names_in
from sess.agents.lines import parse_record, read_lines

_SLUG_LIMIT = 200
_HEAD_LINES = 200
_TAIL_BYTES = 128 * 1024
_OLD_SUBAGENT_WINDOW = 2 * 86400
_STATE_RECORD = re.compile(rb'^\{"type": ?"(?:custom-title|ai-title|relocated)".*', re.MULTILINE)
_MOVE_RECORD = re.compile(rb'"continuedInSessionId": ?"([\w-]{1,80})"\}\s*\Z')
_MOVE_BYTES = 200


class Label(NamedTuple):
    session_id: str
    cwd: str
    name: str


def projects_folder() -> Path:
    return config_folder() / "projects"


def slug(folder: str | Path) -> str:
    """The name of a folder's project, less the hash that ends a long one. The client counts UTF-16 units."""
    dashed = re.sub(r"[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", str(folder))
    return dashed[:_SLUG_LIMIT]


def transcripts(project_prefix: str = "", id_prefix: str = "") -> Iterator[Path]:
    root = projects_folder()
    for project in names_in(root):
        if project.startswith(project_prefix):
            for name in names_in(root / project):
                if name.startswith(id_prefix) and name.endswith(".jsonl") and not name.startswith("agent-"):
                    yield root / project / name


def transcript_of(session_id: str, cwd: str = "") -> Path | None:
    """Usually under the folder's project, but the file moves when the session enters a worktree."""
    root, name = projects_folder(), f"{session_id}.jsonl"
    if "/" in name:
        return None
    if os.path.isfile(usual := f"{root}/{slug(cwd)}/{name}"):
        return Path(usual)
    found = [path for project in names_in(root) if os.path.isfile(path := f"{root}/{project}/{name}")]
    return Path(max(found, key=modified)) if found else None


def read_label(path: Path) -> Label | None:
    """From the two ends of a file. None if no record there names a session."""
    facts: dict[str, object] = {}
    with suppress(OSError), open(path, "rb") as file:
        for line, _ in islice(read_lines(file), _HEAD_LINES):
            record = parse_record(line or b"") or {}
            if "type" in record:
                facts = {**record, **facts}
            if "cwd" in facts and "sessionId" in facts:
                break
        file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
        for state in _STATE_RECORD.findall(file.read(_TAIL_BYTES)):
            facts.update(parse_record(state) or {})

    def first(*keys: str) -> str:
        return next((value for key in keys if isinstance(value := facts.get(key), str) and value), "")

    label = Label(first("sessionId"), first("relocatedCwd", "cwd"), first("customTitle", "aiTitle"))
    return label if label.session_id else None


def continued_in(path: Path) -> str:
    """The id under which this session went on when it was moved to the agents view, if it was."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _MOVE_BYTES, 0))
        if found := _MOVE_RECORD.search(file.read(_MOVE_BYTES)):
            return found[1].decode()
    return ""


def subagent_files(transcript: Path, session_id: str) -> list[Path]:
    nested = [
        Path(folder, name)
        for folder, _, names in os.walk(transcript.with_suffix("") / "subagents")
        for name in sorted(names)
        if name.startswith("agent-") and name.endswith(".jsonl")
    ]
    return nested or _old_subagent_files(transcript, session_id)


def _old_subagent_files(transcript: Path, session_id: str) -> list[Path]:
    """Before 2.1 they lay beside the transcripts of every session in the project."""
    beside = [transcript.with_name(name) for name in names_in(transcript.parent) if name.startswith("agent-")]
    near = [path for path in beside if abs(modified(path) - modified(transcript)) < _OLD_SUBAGENT_WINDOW]
    return [path for path in near if (label := read_label(path)) and label.session_id == session_id]
