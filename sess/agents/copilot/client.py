"""Copilot CLI: its session folders. `session-state/ID/` holds the transcript, a description and a lock."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from sess.agents.client import Client, Session, Stored, stored_files
from sess.agents.config_folders import config_folders
from sess.agents.copilot.hooks import HOME
from sess.agents.folders import names_in
from sess.agents.lines import read_record
from sess.agents.records import WRONG_SHAPE, Record, table, text

TRANSCRIPT = "events.jsonl"
_TITLE_LIMIT = 80
_DESCRIPTION_LIMIT = 256 * 1024


def session_paths() -> Iterator[str]:
    """Yield each session's folder. Early versions kept a single file, `ID.jsonl`, in its place."""
    for home in config_folders(*HOME):
        for name in names_in(f"{home}/session-state"):
            if not name.startswith("."):
                yield f"{home}/session-state/{name}"


def _transcript_of(session_path: str) -> str:
    return session_path if session_path.endswith(".jsonl") else f"{session_path}/{TRANSCRIPT}"


def _yaml_value(source: str, key: str) -> str:
    """Return a top-level scalar. Most are plain, which saves every command the import of a YAML parser."""
    entry = re.search(rf"^{key}: (.*(?:\n(?: .*|$))*)", source, re.MULTILINE)
    if entry is None:
        return ""
    value = entry[1].strip()
    if not re.search(r"^['\"|>]|\n", value):
        return value
    import yaml

    try:
        return str(yaml.load(entry[0], yaml.BaseLoader)[key])
    except yaml.YAMLError:
        return ""


def _description(folder: str) -> str:
    try:
        with open(f"{folder}/workspace.yaml", encoding="utf-8", errors="replace") as file:
            return file.read(_DESCRIPTION_LIMIT)
    except OSError:
        return ""


def title_of(transcript: str) -> str:
    """Return a session's name, unless that is too long for a title, as its first prompt may be."""
    name = _yaml_value(_description(os.path.dirname(transcript)), "name")
    return name if len(name) <= _TITLE_LIMIT and "\n" not in name else ""


def _start_of(transcript: str) -> tuple[str, str]:
    """Return the session id and the folder in a transcript's first record, or two empty strings."""
    try:
        record = read_record(transcript, 0)
        data: Record = table(record, "data") if record.get("type") == "session.start" else {}
        return text(data, "sessionId"), text(table(data, "context"), "cwd")
    except (OSError, *WRONG_SHAPE):
        return "", ""


class CopilotCli(Client):
    name = "copilot"
    title = "Copilot CLI"
    session_variables = ("COPILOT_AGENT_SESSION_ID",)
    launch = "copilot --session-id {id} --interactive={prompt}"
    reopen = "copilot --resume={id}"
    config = HOME

    def id_of(self, transcript: str) -> str:
        return super().id_of(transcript.removesuffix(f"/{TRANSCRIPT}"))

    def session_in(self, session_path: str) -> Session:
        """Return the session in one of `session_paths`. Before its first prompt it has no transcript."""
        transcript, description = _transcript_of(session_path), _description(session_path)
        cwd = _yaml_value(description, "cwd") or _start_of(transcript)[1]
        is_named = _yaml_value(description, "user_named") == "true"
        name = _yaml_value(description, "name") if is_named else ""
        file = transcript if os.path.exists(transcript) else None
        return self.session(self.id_of(transcript), cwd, name, file)

    def all_stored(self) -> Iterator[Stored]:
        return stored_files(map(_transcript_of, session_paths()))

    def read_stored(self, stored: Stored) -> Session | None:
        return self.session_in(stored.file.removesuffix(f"/{TRANSCRIPT}"))

    def from_transcript(self, path: Path) -> Session | None:
        if path.name == TRANSCRIPT and path.parent.parent.name == "session-state":
            return self.session_in(str(path.parent))
        session_id, cwd = _start_of(str(path))
        return self.session(session_id, cwd, "", path) if session_id else None


CLIENT = CopilotCli()
