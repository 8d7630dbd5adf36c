"""What a successful call to one of Claude Code's file tools did."""

import os
from collections.abc import Iterator

from sess.agents import diffs
from sess.agents.events import FileChanged
from sess.agents.records import Record, number, rows, text

FILE_TOOLS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit"})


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
        yield diffs.created(at, began, path, after)
        return
    hunks = rows(result, "structuredPatch")
    lines = [line for hunk in hunks for line in rows(hunk, "lines")] if hunks else None
    start = number(hunks[0], "oldStart") if hunks else 0
    yield diffs.edited(at, began, path, lines, start=start, before=original, after=after)
