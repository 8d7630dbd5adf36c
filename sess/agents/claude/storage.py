"""Where Claude Code keeps transcripts, and what can be learnt of one without reading it all."""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sess.agents.config_folders import config_folders
from sess.agents.folders import modified, names_in, size_of
from sess.agents.lines import parse_record, read_lines, read_tail
from sess.agents.records import first_text, posix_path

CONFIG = ("CLAUDE_CONFIG_DIR", ".claude")  # The variable that names the config folder, and the default.
_SLUG_LIMIT = 200
_HEAD_LINES = 200
_TAIL_BYTES = 128 * 1024
_OLD_SUBAGENT_WINDOW = 2 * 86400
_TITLE_OR_MOVE = re.compile(rb'\n(\{"type": ?"(?:custom-title|ai-title|relocated)".*)')
_CONTINUED_IN = re.compile(rb'"continuedInSessionId": ?"([\w-]{1,80})"\}\s*\Z')
_CONTINUED_IN_BYTES = 200


class Header(NamedTuple):
    """Whose transcript a file is."""

    session_id: str = ""
    cwd: str = ""
    name: str = ""


def projects_folders() -> list[str]:
    """Return the folder of transcripts in each config folder, the one in use first."""
    return [f"{folder}/projects" for folder in config_folders(*CONFIG)]


def slug(folder: str | Path) -> str:
    """Return the name of a folder's project, less the hash that ends a long one."""
    composed = unicodedata.normalize("NFC", str(folder))  # macOS may store a name decomposed.
    # The client puts a dash for each UTF-16 unit.
    dashed = re.sub(r"[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", composed)
    return dashed[:_SLUG_LIMIT]


def _transcripts_in(root: str, project_prefix: str, id_prefix: str) -> Iterator[str]:
    for project in names_in(root):
        is_named_by_path = project.startswith("-")
        if is_named_by_path and not project.lower().startswith(project_prefix.lower()):
            continue
        for name in names_in(f"{root}/{project}"):
            if name.startswith(id_prefix) and name.endswith(".jsonl") and not name.startswith("agent-"):
                yield f"{project}/{name}"


def transcripts(project_prefix: str = "", id_prefix: str = "") -> list[str]:
    """Return the sessions' own transcripts, in the projects whose names start with the prefix.

    A project that `CLAUDE_CODE_PROJECT_DIR_NAME` named could be any folder's, so it is always included.
    Where two config folders hold one transcript, as a backup does, the longer counts.
    """
    paths: dict[str, str] = {}
    for root in projects_folders():
        for name in _transcripts_in(root, project_prefix, id_prefix):
            path = f"{root}/{name}"
            if name not in paths or size_of(path) > size_of(paths[name]):
                paths[name] = path
    return list(paths.values())


def transcript_of(session_id: str, cwd: str = "") -> Path | None:
    """Return a session's transcript. It leaves its folder's project when the session enters a worktree."""
    if "/" in session_id:
        return None
    name = f"{session_id}.jsonl"
    roots = projects_folders()
    usual = [f"{root}/{slug(cwd)}/{name}" for root in roots]
    found = [path for path in usual if os.path.isfile(path)]
    if found:
        return Path(max(found, key=size_of))
    candidates = [f"{root}/{project}/{name}" for root in roots for project in names_in(root)]
    found = [path for path in candidates if os.path.isfile(path)]
    return Path(max(found, key=modified)) if found else None


def config_folder_of(transcript: Path | None) -> str | None:
    """Return the config folder that holds a transcript, or None for one that was copied elsewhere."""
    for folder in config_folders(*CONFIG):
        if str(transcript).startswith(f"{folder}/projects/"):
            return folder
    return None


def read_header(path: Path) -> Header:
    """Return what the two ends of a file say of its session. The id is empty if no record there names one."""
    fields: dict[str, object] = {}
    with suppress(OSError), open(path, "rb") as file:
        for line, _ in islice(read_lines(file), _HEAD_LINES):
            record = parse_record(line or b"") or {}
            if "type" in record:
                fields = {**record, **fields}
            if "cwd" in fields and "sessionId" in fields:
                break
        for line in _TITLE_OR_MOVE.findall(b"\n" + read_tail(file, _TAIL_BYTES)):
            fields.update(parse_record(line or b"") or {})
    return Header(
        session_id=first_text(fields, ["sessionId"]),
        cwd=posix_path(first_text(fields, ["relocatedCwd", "cwd"])),
        name=first_text(fields, ["customTitle", "aiTitle"]),
    )


def continued_in(path: Path) -> str:
    """Return the id under which a session went on when it was moved to the agents view, or empty text."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        match = _CONTINUED_IN.search(read_tail(file, _CONTINUED_IN_BYTES))
        if match:
            return match[1].decode()
    return ""


def subagent_files(transcript: Path, session_id: str) -> list[Path]:
    files = []
    for folder, subfolders, names in os.walk(transcript.with_suffix("") / "subagents"):
        subfolders.sort()
        for name in sorted(names):
            if name.startswith("agent-") and name.endswith(".jsonl"):
                files.append(Path(folder, name))
    return files or _old_subagent_files(transcript, session_id)


@lru_cache(maxsize=1)
def _old_subagent_names(project: Path, _modified: float) -> list[str]:
    """Cached, since the index asks once for each of a project's sessions."""
    return [name for name in names_in(project) if name.startswith("agent-")]


def _old_subagent_files(transcript: Path, session_id: str) -> list[Path]:
    """Before version 2.1, subagents' files lay beside the transcripts of every session in the project."""
    files = []
    for name in _old_subagent_names(transcript.parent, modified(transcript.parent)):
        path = transcript.with_name(name)
        is_near = abs(modified(path) - modified(transcript)) < _OLD_SUBAGENT_WINDOW
        if is_near and read_header(path).session_id == session_id:
            files.append(path)
    return files
