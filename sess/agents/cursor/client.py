"""Cursor: finding its stored sessions.

Its projects are named after a path, in a way that only the file system can undo.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from glob import escape, glob
from pathlib import Path

from sess.agents.client import Client, Session, Stored, stored_files
from sess.agents.config_folders import folder_in_use
from sess.agents.folders import names_in
from sess.agents.lines import read_record


def _slug(path: str | Path) -> str:
    """Return the letters and digits of a path, with a dash after each run of them."""
    return "".join(f"{word}-" for word in re.findall(r"[A-Za-z0-9]+", str(path)))


@cache
def _folders_below(parent: str, rest: str) -> list[str]:
    """Return the folders whose path from `parent` has the slug `rest`."""
    if not rest:
        return [parent]
    found = []
    for name in names_in(parent):
        path, slug = os.path.join(parent, name), _slug(name)
        could_loop = not slug and os.path.islink(path)  # It would use up none of the name.
        if rest.startswith(slug) and os.path.isdir(path) and not could_loop:
            found += _folders_below(path, rest.removeprefix(slug))
    return found


def _folder_of(transcript: str) -> str:
    """Return the folder that a session worked in. It is empty if that is gone or two fit equally well."""
    project, is_in_project, _ = transcript.rpartition("/agent-transcripts/")
    folders = _folders_below("/", _slug(os.path.basename(project))) if is_in_project else []
    if len(folders) > 1:  # Such as `app/api` and `app-api`. The paths in its tool calls tell them apart.
        with suppress(OSError), open(transcript, encoding="utf-8", errors="replace") as file:
            opening = file.read(1024 * 1024)
            folders = [folder for folder in folders if f'"{folder}/' in opening]
    return folders[0] if len(folders) == 1 else ""


class Cursor(Client):
    name = "cursor"
    title = "Cursor"
    session_variables = ("CURSOR_CONVERSATION_ID",)
    launch = "cursor-agent {prompt}"  # https://cursor.com/docs/cli
    reopen = "cursor-agent --resume {id}"
    known_live_by = "turn"

    def all_stored(self) -> Iterable[Stored]:
        """A transcript is `ID/ID.jsonl`, or `ID.jsonl` in older versions."""
        folders = f"{escape(folder_in_use('CURSOR_DATA_DIR', '.cursor'))}/projects/*/agent-transcripts"
        return stored_files(sorted(glob(f"{folders}/*/*.jsonl") + glob(f"{folders}/*.jsonl")))

    def read_stored(self, stored: Stored) -> Session:
        return self.session(self.id_of(stored.file), _folder_of(stored.file), "", stored.file)

    def from_transcript(self, path: Path) -> Session | None:
        with suppress(OSError):
            first = read_record(str(path), 0)
            is_message = first.get("role") in ("user", "assistant") and "message" in first
            if is_message or "agent-transcripts" in path.parts:
                return self.session(path.stem, _folder_of(str(path)), "", path)
        return None

    def subagent_files(self, transcript: Path, session_id: str) -> Iterable[Path]:
        return sorted(transcript.parent.glob("subagents/*.jsonl"))


CLIENT = Cursor()
