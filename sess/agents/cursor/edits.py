"""What Cursor's file tools were asked to do. Its transcript does not say whether they did it."""

from sess.agents import diffs
from sess.agents.changes import Edit, FileChanged, Replacement, Touch
from sess.agents.records import Record, rows, table, text


def call_in(record: Record, call_id: str) -> Record:
    """Return a call's arguments. Calls have no ids, so the reader's own end in the number of their block."""
    return table(rows(table(record, "message"), "content")[int(call_id.rpartition(".")[2])], "input")


def _replacement(given: Record) -> Replacement:
    return Replacement(text(given, "old_string"), text(given, "new_string"), bool(given.get("replace_all")))


def file_change(at: float, tool: str, path: str, given: Record) -> FileChanged | None:
    """Return the change that a call asks for, if it is a file tool's."""
    if tool == "Write":  # Nothing says whether the file was there before.
        return diffs.created(at, path, text(given, "contents"))._replace(change="edited")
    if tool == "StrReplace":
        return diffs.substituted(at, path, _replacement(given))
    return FileChanged(at, path, "deleted") if tool == "Delete" else None


def read_edit(touch: Touch, path: str) -> Edit:
    """Fetch the content of an edit from the transcript."""
    from sess.agents.texts import record_at  # It imports the clients.

    if touch.result_at is None:
        return Edit()
    given = call_in(record_at(touch.result_at), touch.result_at.key)
    if "old_string" in given:
        return Edit(replacements=(_replacement(given),))
    return Edit(after=diffs.whole_text(given.get("contents")))
