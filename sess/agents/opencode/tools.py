"""OpenCode's tool calls as events. One part of a message holds a call and, later, its result."""

import re
from collections.abc import Iterator

from sess.agents import apply_patch, diffs
from sess.agents import events as e
from sess.agents.changes import Change, Edit, FileChange, TextPart
from sess.agents.opencode.hooks import CONTEXT_OPENING, SHELL_TOOL
from sess.agents.records import Record, first_text, number, posix_path, rows, table, text
from sess.agents.tool_calls import call_started, questions_in, shell_ended, task_list

QUESTION_TOOL = "question"
_REFUSAL = "The user "  # As in "The user rejected permission" and "The user dismissed this question".
_FINAL_REFUSAL = r"The user (?:rejected permission to use this specific tool call\.|dismissed this question)"


def text_in(state: Record, part: TextPart | None) -> str:
    """Return one text of a call. The prompt of a shell escape is its command."""
    if part == "output":
        return text(state, "output").partition(CONTEXT_OPENING)[0]
    if part == "feedback":
        return text(state, "error").partition(" with the following feedback: ")[2]
    return text(table(state, "input"), "command")


def edit_in(state: Record, path: str) -> Edit:
    arguments, metadata = table(state, "input"), table(state, "metadata")
    if "content" in arguments:
        return Edit(after=diffs.whole_text(arguments["content"]))
    file = {**metadata, **table(metadata, "filediff")}
    if "files" in metadata:
        file = {posix_path(patched["filePath"]): patched for patched in metadata["files"]}[path]
    # Older versions record the whole file. Every version strips the indentation that a patch's lines share.
    before, after = diffs.whole_text(file.get("before")), diffs.whole_text(file.get("after"))
    return Edit(before, after, diffs.parse_patch(first_text(file, ["patch", "diff"])), is_dedented=True)


def stops_the_turn(part: Record) -> bool:
    """Return whether the person refused a call without saying why, after which the model is not asked."""
    error = table(part, "state").get("error")
    return bool(error and re.search(_FINAL_REFUSAL, str(error)))


def delegated_changes(parts: list[Record]) -> list[FileChange]:
    """Return the files that changed during a step that ran a subagent, whose own work an export lacks."""
    if not any(part.get("tool") == "task" for part in parts):
        return []
    paths = [path for part in parts if part.get("type") == "patch" for path in rows(part, "files")]
    return [FileChange(posix_path(path), "edited") for path in paths]


def _change_by(patched: Record) -> Change:
    if patched.get("type") == "delete":
        return "deleted"
    return "created" if "\n@@ -0,0 " in first_text(patched, ["patch", "diff"]) else "edited"


def _effects(at: float, call: e.CallStarted, arguments: Record, metadata: Record) -> Iterator[e.Event]:
    """Yield what a completed call did to files, tasks or jobs."""
    if call.tool in ("edit", "write") and call.about:
        is_new = not metadata.get("exists") if call.tool == "write" else _change_by(metadata) == "created"
        yield e.FilesChanged(at, call.id, [FileChange(call.about, "created" if is_new else "edited")])
    elif call.tool == "apply_patch":
        for file in rows(metadata, "files"):
            path, moved_to = text(file, "filePath"), text(file, "movePath")
            changes = apply_patch.file_changes(path, _change_by(file), moved_to, call.cwd)
            yield e.FilesChanged(at, call.id, changes)
    elif call.tool == "todowrite":
        yield task_list(at, rows(metadata, "todos") or rows(arguments, "todos"))
    elif call.tool == "task" and metadata.get("background"):
        yield e.JobStarted(at, text(metadata, "sessionId"), "subagent", call.about)


def _error_end(at: float, call: e.CallStarted, state: Record) -> e.CallEnded:
    error = text(state, "error")
    if error.removeprefix("Error: ").startswith(_REFUSAL):
        return e.CallEnded(at, call.id, "denied", feedback=text_in(state, "feedback"))
    if "aborted" in error:
        return e.CallEnded(at, call.id, "interrupted")
    # A command that ran is completed, whatever its exit code.
    return e.CallEnded(at, call.id, "denied" if call.tool == SHELL_TOOL else "failed")


def _shell_end(at: float, call_id: str, code: int | None, output: str) -> e.CallEnded:
    if code is not None:
        return shell_ended(at, call_id, int(code), output)
    is_stopped = "User aborted the command" in output  # Otherwise it met its time limit.
    return e.CallEnded(at, call_id, "interrupted" if is_stopped else "failed", None, output)


def call_events(at: float, part: Record, cwd: str) -> Iterator[e.Event]:
    """Yield the events of a call, as far as it has come."""
    state = part["state"]
    if state["status"] == "pending":  # Its arguments are still arriving.
        return
    arguments, metadata, times = table(state, "input"), table(state, "metadata"), table(state, "time")
    began = number(times, "start") / 1000 or at
    call = call_started(began, text(part, "callID"), text(part, "tool"), arguments, cwd)
    call.permitted = "output" in metadata
    yield call
    if call.tool == QUESTION_TOOL and isinstance(arguments.get("questions"), list):
        yield e.Asked(call.at, call.id, questions_in(arguments))
    if state["status"] == "running":
        return
    ended = number(times, "end") / 1000 or began
    if call.tool == QUESTION_TOOL:
        yield e.Answered(ended, call.id, [", ".join(labels) for labels in rows(metadata, "answers")])
    if state["status"] != "completed":
        yield _error_end(ended, call, state)
    elif call.tool == SHELL_TOOL:
        yield _shell_end(ended, call.id, metadata.get("exit", e.UNKNOWN_EXIT), text_in(state, "output"))
    else:
        yield from _effects(ended, call, arguments, metadata)
        yield e.CallEnded(ended, call.id)
