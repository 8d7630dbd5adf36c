"""OpenCode's tool calls as events."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from sess.agents import events as e
from sess.agents.opencode.edits import file_changes
from sess.agents.opencode.hooks import CONTEXT_OPENING, SHELL_TOOL
from sess.agents.positions import TextPart
from sess.agents.records import Record, first_text, number, posix_path, rows, table, text

QUESTION_TOOL = "question"

# The arguments that say what a call is about, the best first.
_SUBJECT_KEYS = ("description", "pattern", "url", "query", "name", "path")
_TASK_STATUSES: dict[str, e.TaskStatus] = {
    "in_progress": "in-progress",
    "completed": "done",
    "cancelled": "cancelled",
}
_REFUSAL = "The user "  # As in "The user rejected permission" and "The user dismissed this question".
_FINAL_REFUSALS = ("rejected permission to use this specific tool call.", "dismissed this question")
_FEEDBACK = " with the following feedback: "
_ABORTED = "User aborted the command"


class Call(NamedTuple):
    id: str
    tool: str
    status: str
    started: float
    cwd: str
    arguments: Record
    metadata: Record
    state: Record

    @classmethod
    def of(cls, part: Record, at: float, cwd: str) -> "Call":
        state = part["state"]
        started = number(table(state, "time"), "start") / 1000 or at
        details = table(state, "input"), table(state, "metadata"), state
        return cls(text(part, "callID"), text(part, "tool"), state["status"], started, cwd, *details)

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.cwd, posix_path(path)))


def text_in(state: Record, part: TextPart | None) -> str:
    """Return one text of a call. The prompt of a shell escape is its command."""
    if part == "output":
        return text(state, "output").partition(CONTEXT_OPENING)[0]
    if part == "feedback":
        return text(state, "error").partition(_FEEDBACK)[2]
    return text(table(state, "input"), "command")


def stops_the_turn(part: Record) -> bool:
    """Return whether the person refused a call without saying why, after which the model is not asked."""
    error = table(part, "state").get("error")
    return isinstance(error, str) and error.endswith(_FINAL_REFUSALS)


def _question(question: Record) -> e.Question:
    options = [
        e.Option(text(option, "label"), text(option, "description")) for option in rows(question, "options")
    ]
    is_multiple = bool(question.get("multiple"))
    return e.Question(text(question, "question"), text(question, "header"), tuple(options), is_multiple)


def start_events(call: Call) -> Iterator[e.Event]:
    arguments = call.arguments
    path = first_text(arguments, ["filePath"])
    about = call.absolute(path) if path else first_text(arguments, _SUBJECT_KEYS)
    if call.tool == SHELL_TOOL:
        folder = call.absolute(first_text(arguments, ["workdir"])) if call.cwd else None
        command = first_text(arguments, ["command"])
        yield e.CallStarted(call.started, call.id, call.tool, about, command, folder)
        return
    yield e.CallStarted(call.started, call.id, call.tool, about)
    if call.tool == QUESTION_TOOL and isinstance(arguments.get("questions"), list):
        yield e.Asked(call.started, call.id, tuple(map(_question, arguments["questions"])))


def _error_end(at: float, call: Call) -> e.CallEnded:
    error = text(call.state, "error")
    if error.removeprefix("Error: ").startswith(_REFUSAL):
        return e.CallEnded(at, call.id, "denied", feedback=text_in(call.state, "feedback"))
    if "aborted" in error:
        return e.CallEnded(at, call.id, "interrupted")
    # A command that ran is completed, whatever its exit code.
    return e.CallEnded(at, call.id, "denied" if call.tool == SHELL_TOOL else "failed")


def _shell_end(at: float, call: Call) -> e.CallEnded:
    output = text_in(call.state, "output")
    if "exit" not in call.metadata:
        return e.CallEnded(at, call.id, "ok", e.UNKNOWN_EXIT, output)
    if call.metadata["exit"] is None:  # It was stopped by the person, or by its time limit.
        return e.CallEnded(at, call.id, "interrupted" if _ABORTED in output else "failed", None, output)
    code = number(call.metadata, "exit")
    return e.CallEnded(at, call.id, "failed" if code else "ok", code, output)


def end_events(call: Call) -> Iterator[e.Event]:
    at = number(table(call.state, "time"), "end") / 1000 or call.started
    if call.tool == QUESTION_TOOL:
        yield e.Answered(at, call.id, tuple(", ".join(labels) for labels in rows(call.metadata, "answers")))
    if call.status != "completed":
        yield _error_end(at, call)
        return
    if call.tool == SHELL_TOOL:
        yield _shell_end(at, call)
        return
    if call.tool == "todowrite":
        todos = rows(call.metadata, "todos") or rows(call.arguments, "todos")
        tasks = [
            (text(todo, "content"), _TASK_STATUSES.get(text(todo, "status"), "pending")) for todo in todos
        ]
        yield e.TaskListed(at, tuple(tasks))
    elif call.tool == "task" and call.metadata.get("background"):
        what = text(call.arguments, "description")
        yield e.JobStarted(at, text(call.metadata, "sessionId"), "subagent", what)
    for change in file_changes(at, call.tool, call.state, call.absolute):
        yield change._replace(call=call.id)
    yield e.CallEnded(at, call.id)
