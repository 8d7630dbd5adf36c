"""The content of edits: reading the clients' diffs and the models' patches, and describing an edit."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from sess.agents.changes import Change, Edit, FileChange, PatchHunk, Replacement
from sess.agents.records import absolute

PATCH_START = "*** Begin Patch"
_PATCH_HEADER = r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)\n?(?:\*\*\* Move to: (.+)\n?)?"
_PATCH_CHANGES: dict[str, Change] = {"Add": "created", "Update": "edited", "Delete": "deleted"}
_HUNK_HEADER = r"(?m)^@@ -(\d+)\S* \+\S+ @@.*\n"
_DEFINITION = (
    r"(?m)^[ \t]{0,12}+(?:(?:export|default|async|pub|public|private|static) ){0,4}"
    r"(?:def|class|fn|function|func(?: \([^)]{0,80}\))?|interface|struct|impl) (\w{1,60})"
)
_HEADING = r"(?m)^#{1,6} (.{1,60})"


def whole_text(content: object) -> str | None:
    """Return a file's recorded content, or None where the record has none."""
    return content if isinstance(content, str) else None


def patch_hunk(first_line: int, lines: Iterable[str]) -> PatchHunk:
    """Return the hunk with these diff lines, which come without their line ends."""
    ended: list[str] = []
    for line in lines:
        if not line.startswith("\\"):
            ended.append((line.removesuffix("\r") or " ") + "\n")
        elif ended:  # "\ No newline at end of file"
            ended[-1] = ended[-1].removesuffix("\n")
    has_old_lines = any(not line.startswith("+") for line in ended)
    return PatchHunk(first_line - 1 if has_old_lines else first_line, tuple(ended))


def parse_patch(unified_diff: str) -> tuple[PatchHunk, ...]:
    """Return the hunks of one file's unified diff."""
    _, *parts = re.split(_HUNK_HEADER, unified_diff)
    hunks = []
    for first_line, body in zip(parts[::2], parts[1::2], strict=True):
        hunks.append(patch_hunk(int(first_line), body.removesuffix("\n").split("\n")))
    return tuple(hunks)


def with_indent_restored(patch: Sequence[PatchHunk], file_lines: Iterable[str]) -> tuple[PatchHunk, ...]:
    """Return a dedented patch with the indentation that makes the most of its lines occur in the file."""
    patch_lines = {line[1:].rstrip() for hunk in patch for line in hunk.lines} - {""}
    votes: Counter[str] = Counter()
    for line in {line.rstrip() for line in file_lines}:
        depth = len(line) - len(line.lstrip())
        votes.update(line[:cut] for cut in range(depth + 1) if line[cut:] in patch_lines)
    indent = max(sorted(votes), key=votes.__getitem__, default="")
    restored = []
    for hunk in patch:
        lines = [line[0] + indent + line[1:] if line[1:].strip("\r\n") else line for line in hunk.lines]
        restored.append(hunk._replace(lines=tuple(lines)))
    return tuple(restored)


def replaced(text: str, replacements: Iterable[Replacement]) -> str | None:
    """Return the text after the replacements, or None if one of them finds nothing to replace."""
    text = text.replace("\r\n", "\n")
    for replacement in replacements:
        old, new = replacement.old.replace("\r\n", "\n"), replacement.new
        if old not in text:
            return None
        leaves_line_end = not new and not old.endswith("\n") and old + "\n" in text
        if replacement.takes_line_end and leaves_line_end:
            old += "\n"
        text = text.replace(old, new, -1 if replacement.everywhere else 1)
    return text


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
        old = "".join(f"{line[1:]}\n" for line in lines if not line.startswith("+"))
        new = "".join(f"{line[1:]}\n" for line in lines if not line.startswith("-"))
        if change.change == "created" and not change.origin:
            return Edit(after="".join(f"{line[1:]}\n" for line in lines if line))
        if old != new:
            replacements.append(Replacement(old, new))
    return Edit(replacements=tuple(replacements))


def line_counts(edits: Iterable[Edit]) -> tuple[int, int]:
    """Return how many lines the edits add, and how many they remove."""
    signs: Counter[str] = Counter()
    for edit in edits:
        if edit.patch:
            signs.update(line[0] for hunk in edit.patch for line in hunk.lines)
            continue
        whole_file = Replacement(edit.before or "", edit.after or "")
        for replacement in edit.replacements or [whole_file]:
            old, new = Counter(replacement.old.splitlines()), Counter(replacement.new.splitlines())
            signs.update({"+": (new - old).total(), "-": (old - new).total()})
    return signs["+"], signs["-"]


def enclosing_name(edit: Edit, path: str) -> str:
    """Return the last definition or heading that opens at or before an edit's first changed line."""
    if not edit.patch:
        return ""
    hunk = edit.patch[0]
    above = (edit.before or "").split("\n")[: hunk.start]
    for line in hunk.lines:
        above.append(line[1:].rstrip())
        if not line.startswith(" "):
            break
    names = re.findall(_HEADING if path.endswith((".md", ".mdx")) else _DEFINITION, "\n".join(above))
    return names[-1] if names else ""
