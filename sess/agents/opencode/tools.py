"""OpenCode's tool calls as events. One part of a message holds a call and, later, its result."""

from collections.abc import Iterator

from sess.agents import diffs
from sess.agents import events as e
from sess.agents.changes import Change, Edit, FileChange, TextPart
from sess.agents.opencode.hooks import CONTEXT_OPENING, SHELL_TOOL
from sess.agents.records import Record, absolute, first_text, number, posix_path, rows, table, text
from sess.agents.tool_calls import call_started, questions_in, shell_ended, shell_started, task_list

QUESTION_TOOL = "question"
_REFUSAL = "The user "  # As in "The user rejected permission" and "The user dismissed this question".
_FINAL_REFUSALS = ("rejected permission to use this specific tool call.", "dismissed this question")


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
    return "state" in part and str(table(part, "state").get("error")).endswith(_FINAL_REFUSALS)


def _change_by(patched: Record) -> Change:
    if patched.get("type") == "delete":
        return "deleted"
    return "created" if "\n@@ -0,0 " in first_text(patched, ["patch", "diff"]) else "edited"


def _effects(at: float, call: e.CallStarted, arguments: Record, metadata: Record) -> Iterator[e.Event]:
    """Yield what a completed call did to files, tasks or jobs."""
    cwd = call.cwd or ""
    if call.tool == "edit":
        yield e.FilesChanged(
            at, call.id, [FileChange(absolute(arguments["filePath"], cwd), _change_by(metadata))]
        )
    elif call.tool == "write":
        change: Change = "edited" if metadata.get("exists") else "created"
        yield e.FilesChanged(at, call.id, [FileChange(absolute(arguments["filePath"], cwd), change)])
    elif call.tool == "apply_patch":
        for file in rows(metadata, "files"):
            changes = diffs.file_changes(
                text(file, "filePath"), _change_by(file), text(file, "movePath"), cwd
            )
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
    # It was stopped by the person, or by its time limit.
    return e.CallEnded(
        at, call_id, "interrupted" if "User aborted the command" in output else "failed", None, output
    )


def call_in(part: Record, at: float, cwd: str) -> e.CallStarted:
    state, tool = part["state"], text(part, "tool")
    started = shell_started if tool == SHELL_TOOL else call_started
    at = number(table(state, "time"), "start") / 1000 or at
    return started(at, text(part, "callID"), tool, table(state, "input"), cwd)


def call_events(at: float, part: Record, cwd: str) -> Iterator[e.Event]:
    """Yield the events of a call, as far as it has come."""
    state, tool = part["state"], text(part, "tool")
    if state["status"] == "pending":  # Its arguments are still arriving.
        return
    call, arguments, metadata = call_in(part, at, cwd), table(state, "input"), table(state, "metadata")
    call.permitted = "output" in metadata
    yield call
    if tool == QUESTION_TOOL and isinstance(arguments.get("questions"), list):
        yield e.Asked(call.at, call.id, questions_in(arguments))
    if state["status"] == "running":
        return
    ended = number(table(state, "time"), "end") / 1000 or call.at
    if tool == QUESTION_TOOL:
        yield e.Answered(ended, call.id, [", ".join(labels) for labels in rows(metadata, "answers")])
    if state["status"] != "completed":
        yield _error_end(ended, call, state)
    elif tool == SHELL_TOOL:
        yield _shell_end(ended, call.id, metadata.get("exit", e.UNKNOWN_EXIT), text_in(state, "output"))
    else:
        yield from _effects(ended, call, arguments, metadata)
        yield e.CallEnded(ended, call.id)
