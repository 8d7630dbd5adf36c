"""Cursor's project folders, which are named after a path in a way that only the file system can undo."""

import os
import re
from collections.abc import Iterator
from functools import cache
from glob import escape, glob
from pathlib import Path

from sess.agents.config_folders import folder_in_use
from sess.agents.folders import names_in


def slug(path: str | Path) -> str:
    """Return the letters and digits of a path, with a dash after each run of them."""
    return "".join(f"{word}-" for word in re.findall(r"[A-Za-z0-9]+", str(path)))


def projects() -> list[str]:
    folder = f"{folder_in_use('CURSOR_DATA_DIR', '.cursor')}/projects"
    return [f"{folder}/{name}" for name in names_in(folder)]


def transcripts_in(project: str) -> list[str]:
    """Return a project's transcripts: `ID/ID.jsonl`, or `ID.jsonl` in older versions."""
    folder = f"{escape(project)}/agent-transcripts"
    return sorted(glob(f"{folder}/*/*.jsonl") + glob(f"{folder}/*.jsonl"))


def _folders_below(parent: str, rest: str) -> Iterator[str]:
    if not rest:
        yield parent
        return
    for name in names_in(parent):
        path = os.path.join(parent, name)
        if rest.startswith(slug(name)) and os.path.isdir(path) and (slug(name) or not os.path.islink(path)):
            yield from _folders_below(path, rest.removeprefix(slug(name)))


@cache
def _folders_named(project_name: str) -> list[str]:
    return list(_folders_below("/", slug(project_name)))


def folder_of(transcript: Path) -> Path | None:
    """Return the folder that a session worked in, or None if it is gone or two folders fit equally well."""
    project, is_in_project, _ = str(transcript).rpartition("/agent-transcripts/")
    folders = _folders_named(os.path.basename(project)) if is_in_project else []
    if len(folders) > 1:  # Such as `app/api` and `app-api`. The paths in its tool calls tell them apart.
        try:
            with open(transcript, encoding="utf-8", errors="replace") as file:
                opening = file.read(1024 * 1024)
        except OSError:
            return None
        folders = [folder for folder in folders if f'"{folder}/' in opening]
    return Path(folders[0]) if len(folders) == 1 else None
