"""The patches that OpenAI's models write for the tool `apply_patch`, in whichever client they run."""

import re
from collections.abc import Iterator

from sess.agents.changes import Change, Edit, FileChange, Replacement
from sess.agents.records import absolute

PATCH_START = "*** Begin Patch"
_PATCH_HEADER = r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)\n?(?:\*\*\* Move to: (.+)\n?)?"
_PATCH_CHANGES: dict[str, Change] = {"Add": "created", "Update": "edited", "Delete": "deleted"}


def file_changes(path: str, change: Change, moved_to: str, cwd: str) -> list[FileChange]:
    """Return what a patch does to one file. A move deletes it and creates another."""
    path = absolute(path, cwd)
    if moved_to:
        return [FileChange(path, "deleted"), FileChange(absolute(moved_to, cwd), "created", origin=path)]
    return [FileChange(path, change)]


def _patch_sections(patch: str, cwd: str) -> Iterator[tuple[list[FileChange], str]]:
    """Yield the changes and the text of each file's part of a patch in the format of `apply_patch`."""
    _, *parts = re.split(_PATCH_HEADER, patch.partition("\n*** End Patch")[0])
    for index in range(0, len(parts), 4):
        verb, *names, body = parts[index : index + 4]
        path, moved_to = ((name or "").strip().replace("\\", "/") for name in names)
        yield file_changes(path, _PATCH_CHANGES[verb], moved_to, cwd), body


def requested_changes(patch: str, cwd: str) -> list[FileChange]:
    """Return the changes that a model asks for with `apply_patch`."""
    return [change for changes, _ in _patch_sections(patch, cwd) for change in changes]


def requested_edit(patch: str, path: str) -> Edit:
    """Return what a model asks of one file with `apply_patch`. Such a patch has no line numbers."""
    sections = {changes[-1]: body for changes, body in _patch_sections(patch, "/")}
    # A relative name is an ending of `path`. The longest one that fits is the right one.
    fitting = [change for change in sections if path.endswith(change.path)]
    change = max(fitting, key=lambda change: len(change.path))
    replacements = []
    for chunk in re.split(r"(?m)^(?:@@|\*\*\* End).*\n?", sections[change]):
        lines = chunk.removesuffix("\n").split("\n")
        if change.change == "created" and not change.origin:
            return Edit(after="".join(f"{line[1:]}\n" for line in lines if line))
        old = "".join(f"{line[1:]}\n" for line in lines if not line.startswith("+"))
        new = "".join(f"{line[1:]}\n" for line in lines if not line.startswith("-"))
        if old != new:
            replacements.append(Replacement(old, new))
    return Edit(replacements=tuple(replacements))
