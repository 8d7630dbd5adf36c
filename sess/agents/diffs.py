"""The content of edits: reading the clients' diffs, and fetching an edit from the record."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib import import_module

from sess.agents.changes import Edit, FileChanged, PatchHunk, Replacement, Touch
from sess.agents.records import WRONG_SHAPE

# The greedy start makes each pattern find the last match.
_DEFINITION = re.compile(
    r"(?s:.*)\n[ \t]{0,12}+(?:(?:export|default|async|pub|public|private|static) ){0,4}"
    r"(?:def|class|fn|function|func(?: \([^)]{0,80}\))?|interface|struct|impl) (\w{1,60})"
)
_HEADING = re.compile(r"(?s:.*)\n#{1,6} (.{1,60})")
_LOOK_BACK = 6000
_HUNK_HEADER = re.compile(r"^@@ -(\d+)\S* \+\S+ @@.*\n", re.MULTILINE)


def _near(path: str, lines: Sequence[str], before: object, start: int) -> str:
    """Return the last definition or heading that opens at or before the first changed line."""
    above = ""
    if isinstance(before, str) and start > 1:
        end = len(before) - len(before.split("\n", start - 1)[-1])
        above = f"\n{before[max(end - _LOOK_BACK, 0) : end]}"
    for line in lines:
        above += f"\n{line[1:]}"
        if line.startswith(("+", "-")):
            break
    pattern = _HEADING if path.endswith((".md", ".mdx")) else _DEFINITION
    found = pattern.match(above)
    return found[1] if found else ""


def created(at: float, path: str, content: str) -> FileChanged:
    """Return the event for a new file."""
    return FileChanged(at, path, "created", added=len(content.splitlines()))


def edited(
    at: float, path: str, lines: Sequence[str], *, start: int = 0, before: object = None
) -> FileChanged:
    """Return the event for an edit. `lines` are those of its diff, which begins at line `start`."""
    signs = [line[:1] for line in lines]
    near = _near(path, lines, before, start) if lines else ""
    return FileChanged(at, path, "edited", signs.count("+"), signs.count("-"), near)


def substituted(at: float, path: str, replacement: Replacement) -> FileChanged:
    """Return the event for an edit that is known only by its old and its new text."""
    old, new = Counter(replacement.old.splitlines()), Counter(replacement.new.splitlines())
    return FileChanged(at, path, "edited", (new - old).total(), (old - new).total())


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
    _, *parts = _HUNK_HEADER.split(unified_diff)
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
        if replacement.takes_line_end and not new and not old.endswith("\n") and old + "\n" in text:
            old += "\n"
        text = text.replace(old, new, -1 if replacement.everywhere else 1)
    return text


def edit_of(touch: Touch, path: str) -> Edit:
    """Fetch the content of an edit to the absolute `path`. It is empty if the record does not hold it.

    Each client's `edits` module has the `read_edit` function that this calls.
    """
    if touch.result_at is None:
        return Edit()
    try:
        edit: Edit = import_module(f"sess.agents.{touch.result_at.client}.edits").read_edit(touch, path)
    except WRONG_SHAPE:
        return Edit()
    return edit
