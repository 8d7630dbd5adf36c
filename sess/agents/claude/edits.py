"""What Claude Code's file tools did, and what it saw a shell command do to files."""

import os
from collections.abc import Iterator
from functools import partial

from sess.agents import diffs
from sess.agents.changes import Edit, FileChanged, PatchHunk, Replacement, Touch
from sess.agents.records import Record, number, rows, table, text

FILE_TOOLS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit"})


def _diff_lines(hunks: list[Record]) -> list[str]:
    lines = []
    for hunk in hunks:
        lines += rows(hunk, "lines")
    return lines


def file_changes(at: float, given: Record, result: Record, cwd: str, created: bool) -> Iterator[FileChanged]:
    """Yield the change that a file tool made. `result` is empty for a foreground subagent's call."""
    named = text(result, "filePath") or text(given, "file_path") or text(given, "notebook_path")
    path = os.path.normpath(os.path.join(cwd, named))
    if not named or result.get("staged") or result.get("error") or "/.claude/plans/" in path:
        return
    if created or result.get("type") == "create":
        yield diffs.created(at, path, text(given, "content") or text(given, "new_string"))
        return
    hunks = rows(result, "structuredPatch")
    start = number(hunks[0], "oldStart") if hunks else 0
    yield diffs.edited(at, path, _diff_lines(hunks), start=start, before=result.get("originalFile"))


def shell_changes(at: float, call: str, result: Record) -> Iterator[FileChanged]:
    """Yield the files that differed after a shell command. Another process may have written them."""
    for file in rows(table(result, "bashEditDiff"), "files"):
        change = diffs.edited(at, text(file, "filePath"), _diff_lines(rows(file, "hunks")))
        if file.get("created"):
            change = change._replace(change="created")
        elif file.get("deleted"):
            change = change._replace(change="deleted")
        yield change._replace(call=call)


def _patch(hunks: list[Record]) -> tuple[PatchHunk, ...]:
    return tuple(diffs.patch_hunk(number(hunk, "oldStart"), rows(hunk, "lines")) for hunk in hunks)


def _input_of(record: Record, call: str) -> Record:
    for block in rows(table(record, "message"), "content"):
        if block.get("id") == call:
            return table(block, "input")
    return {}


def _replacements(given: Record, result: Record) -> tuple[Replacement, ...]:
    replacement = partial(Replacement, takes_line_end=True)
    if "oldString" in result:  # It differs from the call's when the person amended the edit.
        everywhere = bool(result.get("replaceAll") or given.get("replace_all"))
        return (replacement(text(result, "oldString"), text(result, "newString"), everywhere),)
    return tuple(
        replacement(text(edit, "old_string"), text(edit, "new_string"), bool(edit.get("replace_all")))
        for edit in rows(given, "edits") or [given]
        if "old_string" in edit
    )


def edit_in(given: Record, result: Record) -> Edit:
    """Return the content of a file tool's edit. The original is recorded only up to 10,000 characters."""
    before = diffs.whole_text(result.get("originalFile", result.get("original_file")))
    after = diffs.whole_text(result.get("updated_file", result.get("content", given.get("content"))))
    replacements = _replacements(given, result)
    if replacements and before is not None:
        after = diffs.replaced(before, replacements)
    elif replacements and not replacements[0].old:  # This is how the Edit tool creates a file.
        after = diffs.replaced("", replacements)
    return Edit(before, after, _patch(rows(result, "structuredPatch")), replacements, tabs_as_spaces=True)


def read_edit(touch: Touch, path: str) -> Edit:
    """Fetch the content of an edit from the transcript."""
    from sess.agents.texts import record_at  # It imports the clients.

    result = record_at(touch.result_at).get("toolUseResult") if touch.result_at else None
    if not isinstance(result, dict):
        result = {}
    for file in rows(table(result, "bashEditDiff"), "files"):
        if text(file, "filePath") == path:
            return Edit(patch=_patch(rows(file, "hunks")), tabs_as_spaces=True)
    given = _input_of(record_at(touch.call_at), touch.call_at.key) if touch.call_at else {}
    return edit_in(given, result)
