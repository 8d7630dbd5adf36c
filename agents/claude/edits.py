"""What a successful call to one of Claude Code's file tools did."""

import os
from collections.abc import Iterator

from sess.agents.events import FileChanged
from sess.agents.records import Record, line_sum, number, rows, text, whole_fingerprint
from sess.agents.surroundings import enclosing_name

FILE_TOOLS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit"})
_LOOK_BACK = 6000


def _edited(original: str, edits: list[Record]) -> str | None:
    for edit in edits:
        old, new = text(edit, "old_string"), text(edit, "new_string")
        if old not in original:
            return None
        # Deleting text takes the line end after it too.
        if not new and not old.endswith("\n") and old + "\n" in original:
            old += "\n"
        original = original.replace(old, new, -1 if edit.get("replace_all") else 1)
    return original


def _near(path: str, original: object, hunk: Record) -> str:
    """The last definition or heading that opens at or before the hunk's first change."""
    lines = rows(hunk, "lines")
    first = next((n for n, line in enumerate(lines) if line[:1] != " "), 0)
    above = "".join(f"\n{line[1:]}" for line in lines[: first + 1])
    if isinstance(original, str) and (start := number(hunk, "oldStart") - 1) > 0:
        end = len(original) - len(original.split("\n", start)[-1])
        above = f"\n{original[max(end - _LOOK_BACK, 0) : end]}{above}"
    return enclosing_name(path, above)


def _content_after(given: Record, result: Record, original: object) -> object:
    if "content" in given or "updated_file" in result:
        return result.get("updated_file", result.get("content", given.get("content")))
    if not isinstance(original, str):
        return None
    if "oldString" in result:  # It differs from the call's when the person amended the edit.
        given = {**given, "old_string": result["oldString"], "new_string": result.get("newString")}
    return (
        _edited(original, rows(given, "edits") or [given])
        if "old_string" in given or "edits" in given
        else None
    )


def file_changes(
    at: float, began: float, given: Record, result: Record, cwd: str, created: bool
) -> Iterator[FileChanged]:
    """`result` is empty for a subagent's call, and lacks the original of a large file."""
    named = text(result, "filePath") or text(given, "file_path") or text(given, "notebook_path")
    path = os.path.normpath(named if named.startswith("/") else os.path.join(cwd, named))
    if not named or result.get("staged") or result.get("error") or "/.claude/plans/" in path:
        return
    original = result.get("originalFile", result.get("original_file"))
    after = _content_after(given, result, original)
    if isinstance(after, str) and (created or result.get("type") == "create"):
        added, shift = len(after.splitlines()), line_sum([after])
        yield FileChanged(at, path, "created", None, whole_fingerprint(after), added, 0, "", shift, began)
        return
    hunks = rows(result, "structuredPatch")
    lines = [line for hunk in hunks for line in rows(hunk, "lines")]
    new, old = ([line[1:] for line in lines if line[:1] == sign] for sign in "+-")
    yield FileChanged(
        at,
        path,
        "edited",
        before=whole_fingerprint(original),
        after=whole_fingerprint(after),
        added=len(new),
        removed=len(old),
        near=_near(path, original, hunks[0]) if hunks else "",
        shift=line_sum(new) - line_sum(old) if hunks else None,
        began=began,
    )
