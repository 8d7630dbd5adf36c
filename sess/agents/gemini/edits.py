"""What Gemini CLI's file tools did."""

from sess.agents import diffs
from sess.agents.changes import Edit, FileChanged, Replacement, Touch
from sess.agents.records import Record, rows, table, text


def file_change(at: float, path: str, given: Record, shown: Record, is_new: bool) -> FileChanged:
    """Return the change that a file tool made. `shown` is the call's `resultDisplay`."""
    if is_new:
        return diffs.created(at, path, text(shown, "newContent") or text(given, "content"))
    header, *lines = text(shown, "fileDiff").partition("\n@@ -")[2].split("\n")
    first_line = header.partition(",")[0]
    start = int(first_line) if first_line.isdecimal() else 0
    return diffs.edited(at, path, lines, start=start, before=shown.get("originalContent"))


def _edit_in(call: Record) -> Edit:
    given, shown = table(call, "args"), call.get("resultDisplay")
    if not isinstance(shown, dict):
        shown = {}
    if shown.get("isNewFile"):  # Its `originalContent` is empty, as that of an empty file would be.
        return Edit(after=diffs.whole_text(shown.get("newContent", given.get("content"))))
    replacements = []
    if "old_string" in given:
        everywhere = bool(given.get("allow_multiple"))
        replacements.append(Replacement(text(given, "old_string"), text(given, "new_string"), everywhere))
    return Edit(
        before=diffs.whole_text(shown.get("originalContent")),
        after=diffs.whole_text(shown.get("newContent", given.get("content"))),
        patch=diffs.parse_patch(text(shown, "fileDiff")),
        replacements=tuple(replacements),
    )


def read_edit(touch: Touch, path: str) -> Edit:
    """Fetch the content of an edit from the chat."""
    from sess.agents.texts import record_at  # It imports the clients.

    if touch.result_at is None:
        return Edit()
    record = record_at(touch.result_at)
    # A record is one message, or a checkpoint that holds them all.
    for message in rows(table(record, "$set") or record, "messages") or [record]:
        for call in rows(message, "toolCalls"):
            if call.get("id") == touch.result_at.key:
                return _edit_in(call)
    return Edit()
