"""What OpenCode's file tools did."""

from collections.abc import Callable, Iterator

from sess.agents import diffs
from sess.agents.changes import Edit, FileChanged, Touch
from sess.agents.records import Record, first_text, posix_path, rows, table, text


def _edited(at: float, path: str, patch: str) -> FileChanged:
    header, *lines = patch.partition("\n@@ -")[2].split("\n")
    change = diffs.edited(at, path, lines)
    return change._replace(change="created") if header.startswith("0,0 ") else change


def _patch_of(file: Record) -> str:
    return first_text(file, ["patch", "diff"])


def _patched_files(at: float, metadata: Record, absolute: Callable[[str], str]) -> Iterator[FileChanged]:
    for file in rows(metadata, "files"):
        path = absolute(text(file, "filePath"))
        change = _edited(at, path, _patch_of(file))
        if file.get("type") == "delete":
            yield change._replace(change="deleted")
        elif file.get("movePath"):
            yield FileChanged(at, path, "deleted")
            yield change._replace(path=absolute(text(file, "movePath")), change="created", origin=path)
        else:
            yield change


def file_changes(at: float, tool: str, state: Record, absolute: Callable[[str], str]) -> list[FileChanged]:
    """Return the changes that a completed call made, which are none unless it is of a file tool."""
    arguments, metadata = table(state, "input"), table(state, "metadata")
    if tool == "apply_patch":
        return list(_patched_files(at, metadata, absolute))
    if tool == "edit":
        return [_edited(at, absolute(arguments["filePath"]), text(metadata, "diff"))]
    if tool == "write":
        change = diffs.created(at, absolute(arguments["filePath"]), text(arguments, "content"))
        return [change._replace(change="edited") if metadata.get("exists") else change]
    return []


def _edit_in(state: Record, path: str) -> Edit:
    arguments, metadata = table(state, "input"), table(state, "metadata")
    if "content" in arguments:
        return Edit(after=diffs.whole_text(arguments["content"]))
    file = {**metadata, **table(metadata, "filediff")}
    if "files" in metadata:
        file = {posix_path(patched["filePath"]): patched for patched in metadata["files"]}[path]
    # Older versions record the whole file. Every version strips the indentation that a patch's lines share.
    return Edit(
        before=diffs.whole_text(file.get("before")),
        after=diffs.whole_text(file.get("after")),
        patch=diffs.parse_patch(_patch_of(file)),
        is_dedented=True,
    )


def read_edit(touch: Touch, path: str) -> Edit:
    """Fetch the content of an edit from the message that holds its call."""
    from sess.agents.texts import record_at  # It imports the clients.

    if touch.result_at is None:
        return Edit()
    for part in rows(record_at(touch.result_at), "parts"):
        if part.get("callID") == touch.result_at.key:
            return _edit_in(table(part, "state"), touch.origin or path)
    return Edit()
