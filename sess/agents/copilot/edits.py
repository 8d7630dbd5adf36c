"""What Copilot CLI's file tools did. Every version records their arguments, so those are what is read."""

import os
import re
from collections.abc import Iterator

from sess.agents import diffs
from sess.agents.changes import Edit, FileChanged, Replacement, Touch
from sess.agents.records import Record, first_text, posix_path, table, text

FILE_TOOLS = ("create", "edit", "str_replace_editor", "str_replace", "insert", "apply_patch")
_PATCH_HEADER = re.compile(
    r"^\*\*\* (Add|Update|Delete) File: (.+)\n(?:\*\*\* Move to: (.+)\n)?", re.MULTILINE
)
_CHUNK_BREAK = re.compile(r"^(?:@@|\*\*\* End).*\n?", re.MULTILINE)


def _absolute(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, posix_path(path.strip()).replace("\\", "/")))


def _side(lines: list[str], other_sign: str) -> str:
    return "".join(f"{line[1:]}\n" for line in lines if not line.startswith(other_sign))


def _patch_edits(at: float, patch: str, cwd: str) -> Iterator[tuple[FileChanged, Edit]]:
    _, *parts = _PATCH_HEADER.split(patch)
    for index in range(0, len(parts), 4):
        verb, name, new_name, body = parts[index : index + 4]
        path = _absolute(name, cwd)
        chunks = [chunk.removesuffix("\n").split("\n") for chunk in _CHUNK_BREAK.split(body) if chunk.strip()]
        lines = [line for chunk in chunks for line in chunk]
        if verb == "Add":
            content = _side([line for line in lines if line], "-")
            yield diffs.created(at, path, content), Edit(after=content)
            continue
        if verb == "Delete" or new_name:
            yield FileChanged(at, path, "deleted"), Edit()
        if verb == "Update":
            change = diffs.edited(at, _absolute(new_name or name, cwd), lines)
            replacements = tuple(Replacement(_side(chunk, "+"), _side(chunk, "-")) for chunk in chunks)
            if new_name:
                change = change._replace(change="created", origin=path)
            yield change, Edit(replacements=replacements)


def edits_in(at: float, arguments: Record | str, cwd: str) -> list[tuple[FileChanged, Edit]]:
    """Return each change that a file tool's call asks for, with its content."""
    if isinstance(arguments, str):
        return list(_patch_edits(at, arguments, cwd))
    if "path" not in arguments:
        return list(_patch_edits(at, first_text(arguments, ("input", "patch")), cwd))
    path = _absolute(text(arguments, "path"), cwd)
    if "file_text" in arguments:
        content = text(arguments, "file_text")
        return [(diffs.created(at, path, content), Edit(after=content))]
    if "old_str" in arguments:
        replacement = Replacement(text(arguments, "old_str"), text(arguments, "new_str"))
        return [(diffs.substituted(at, path, replacement), Edit(replacements=(replacement,)))]
    return [(FileChanged(at, path, "edited"), Edit())] if "new_str" in arguments else []


def read_edit(touch: Touch, path: str) -> Edit:
    """Fetch the content of an edit from the record of its call."""
    from sess.agents.texts import record_at  # It imports the clients.

    if touch.call_at is None:
        return Edit()
    arguments = table(record_at(touch.call_at), "data").get("arguments", {})
    # A relative path is an ending of `path`. The longest one that fits is the right one.
    edits = {
        change.path: edit for change, edit in edits_in(touch.at, arguments, "/") if path.endswith(change.path)
    }
    return edits[max(edits, key=len)] if edits else Edit()
