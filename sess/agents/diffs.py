"""The content of edits: reading the clients' diffs, and applying and measuring an edit."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from sess.agents.changes import Edit, PatchHunk, Replacement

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
