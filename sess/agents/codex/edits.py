"""What one of Codex's patches did."""

import os
import re
from collections.abc import Iterator

from sess.agents import diffs
from sess.agents.events import Change, FileChanged
from sess.agents.records import Record, text, whole_fingerprint

_HEADER = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_SUMMARY = "Success. Updated the following files:\n"
_CHANGES: dict[str, Change] = {"A ": "created", "M ": "edited", "D ": "deleted"}


def _absolute(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, path.strip()))


def patched_paths(patch: str, cwd: str) -> list[str]:
    return sorted({_absolute(path, cwd) for path in _HEADER.findall(patch)})


def _changed(at: float, began: float | None, path: str, change: Record, cwd: str) -> Iterator[FileChanged]:
    content, kind, diff = text(change, "content"), text(change, "type"), text(change, "unified_diff")
    lines = diff[max(diff.find("@@"), 0) :].split("\n")[1:]
    if kind == "add":
        yield diffs.created(at, began, path, content)
    elif kind == "delete":
        before, size = whole_fingerprint(change.get("content")), len(content.splitlines())
        yield FileChanged(at, path, "deleted", before, removed=size, began=began)
    elif destination := text(change, "move_path"):
        yield FileChanged(at, path, "deleted", began=began)
        moved = diffs.edited(at, began, _absolute(destination, cwd), lines)
        yield moved._replace(change="created", origin=path)
    else:
        yield diffs.edited(at, began, path, lines)


def file_changes(at: float, began: float | None, changes: Record, cwd: str) -> Iterator[FileChanged]:
    for path in sorted(changes):
        yield from _changed(at, began, _absolute(path, cwd), changes[path], cwd)


def summarised_changes(at: float, began: float, output: str, cwd: str) -> Iterator[FileChanged]:
    """For versions that record only what the model was told."""
    for line in output.partition(_SUMMARY)[2].split("\n"):
        if change := _CHANGES.get(line[:2]):
            yield FileChanged(at, _absolute(line[2:], cwd), change, began=began)
