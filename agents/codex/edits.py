"""What one of Codex's patches did."""

import os
import re
from collections.abc import Iterator

from sess.agents.events import Change, FileChanged
from sess.agents.records import Record, line_sum, text, whole_fingerprint
from sess.agents.surroundings import enclosing_name
from sess.base.lazy import regex

_HEADER = regex(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_SUMMARY = "Success. Updated the following files:\n"
_CHANGES: dict[str, Change] = {"A ": "created", "M ": "edited", "D ": "deleted"}


def _absolute(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, path.strip()))


def patched_paths(patch: str, cwd: str) -> list[str]:
    return sorted({_absolute(path, cwd) for path in _HEADER.findall(patch)})


def _updated(at: float, path: str, diff: str) -> FileChanged:
    lines = diff[max(diff.find("@@"), 0) :].split("\n")
    new, old = ([line[1:] for line in lines if line[:1] == sign] for sign in "+-")
    first = next((index for index, line in enumerate(lines) if line[:1] in ("+", "-")), 0)
    near = enclosing_name(path, "".join(f"\n{line[1:]}" for line in lines[1 : first + 1]))
    shift = line_sum(new) - line_sum(old)
    return FileChanged(at, path, "edited", added=len(new), removed=len(old), near=near, shift=shift)


def _changed(at: float, path: str, change: Record, cwd: str) -> Iterator[FileChanged]:
    content, kind = text(change, "content"), text(change, "type")
    size, whole = len(content.splitlines()), whole_fingerprint(change.get("content"))
    if kind == "add":
        yield FileChanged(at, path, "created", after=whole, added=size, shift=line_sum([content]))
    elif kind == "delete":
        yield FileChanged(at, path, "deleted", before=whole, removed=size)
    elif destination := text(change, "move_path"):
        yield FileChanged(at, path, "deleted")
        moved = _updated(at, _absolute(destination, cwd), text(change, "unified_diff"))
        yield moved._replace(change="created", origin=path)
    else:
        yield _updated(at, path, text(change, "unified_diff"))


def file_changes(at: float, began: float | None, changes: Record, cwd: str) -> Iterator[FileChanged]:
    for path in sorted(changes):
        for event in _changed(at, _absolute(path, cwd), changes[path], cwd):
            yield event._replace(began=began)


def summarised_changes(at: float, began: float, output: str, cwd: str) -> Iterator[FileChanged]:
    """For versions that record only what the model was told."""
    for line in output.partition(_SUMMARY)[2].split("\n"):
        if change := _CHANGES.get(line[:2]):
            yield FileChanged(at, _absolute(line[2:], cwd), change, began=began)
