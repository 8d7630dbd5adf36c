"""What Codex's patches did."""

import json
import os
import re
from collections.abc import Iterator

from sess.agents import diffs
from sess.agents.changes import Change, Edit, FileChanged, Replacement, Touch
from sess.agents.records import Record, posix_path, table, text

_HEADER = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_SUMMARY = "Success. Updated the following files:\n"
_CHANGES: dict[str, Change] = {"A ": "created", "M ": "edited", "D ": "deleted"}


def _absolute(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, path.strip()))


def patched_paths(patch: str, cwd: str) -> list[str]:
    """Return the absolute paths that a patch names."""
    return sorted({_absolute(path, cwd) for path in _HEADER.findall(patch)})


def file_changes(at: float, changes: Record, cwd: str) -> Iterator[FileChanged]:
    """Yield the changes of an applied patch. `changes` is Codex's record of them, by path."""
    for name, change in sorted(changes.items()):
        path = _absolute(name, cwd)
        diff = text(change, "unified_diff")
        lines = diff[max(diff.find("@@"), 0) :].split("\n")[1:]
        if change.get("type") == "add":
            yield diffs.created(at, path, text(change, "content"))
        elif change.get("type") == "delete":
            yield FileChanged(at, path, "deleted", removed=len(text(change, "content").splitlines()))
        elif change.get("move_path"):
            yield FileChanged(at, path, "deleted")
            moved = diffs.edited(at, _absolute(text(change, "move_path"), cwd), lines)
            yield moved._replace(change="created", origin=path)
        else:
            yield diffs.edited(at, path, lines)


def summarised_changes(at: float, output: str, cwd: str) -> Iterator[FileChanged]:
    """Yield the changes that a patch's output lists. Old versions of Codex record nothing else."""
    for line in output.partition(_SUMMARY)[2].split("\n"):
        if line[:2] in _CHANGES:
            yield FileChanged(at, _absolute(line[2:], cwd), _CHANGES[line[:2]])


def _patch_in(arguments: str) -> str:
    """Return the patch of a function call, which is its input or a part of its shell command."""
    given = json.loads(arguments)
    command = given.get("input") or given.get("cmd") or given.get("command")
    return "\n".join(command) if isinstance(command, list) else str(command)


def _requested_edit(patch: str, path: str) -> Edit:
    """Return what the model's own patch asks of a file. It has no line numbers, and little context."""
    _, *parts = _HEADER.split(patch.partition("\n*** End Patch")[0])
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        if not f"/{path}".endswith(f"/{name.strip()}"):
            continue
        replacements = []
        for chunk in re.split(r"(?m)^@@.*$", body):
            lines = [line for line in chunk.split("\n") if line.startswith((" ", "-", "+"))]
            old = "".join(f"{line[1:]}\n" for line in lines if line[0] != "+")
            new = "".join(f"{line[1:]}\n" for line in lines if line[0] != "-")
            if old != new:
                replacements.append(Replacement(old, new))
        if f"*** Add File: {name}" in patch:
            return Edit(after="".join(replacement.new for replacement in replacements))
        return Edit(replacements=tuple(replacements))
    return Edit()


def read_edit(touch: Touch, path: str) -> Edit:
    """Fetch the content of an edit from the rollout."""
    from sess.agents.texts import record_at  # It imports the clients.

    payload = table(record_at(touch.result_at), "payload") if touch.result_at else {}
    changes = table(table(payload, "item") or payload, "changes")
    if not changes and touch.call_at:
        call = table(record_at(touch.call_at), "payload")
        return _requested_edit(text(call, "input") or _patch_in(text(call, "arguments")), path)
    wanted = touch.origin or path
    for name, change in changes.items():
        if wanted != os.path.normpath(posix_path(name)) and not wanted.endswith(f"/{name}"):
            continue
        if change.get("type") == "add":
            return Edit(after=diffs.whole_text(change.get("content")))
        unified_diff = text(change, "unified_diff").partition("\n\nMoved to: ")[0]
        return Edit(patch=diffs.parse_patch(unified_diff))
    return Edit()
