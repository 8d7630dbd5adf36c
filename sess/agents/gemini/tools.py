"""Gemini CLI's tool calls as events. Each is written once as scheduled and again with its result."""

import json
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from sess.agents import events as e
from sess.agents.gemini.edits import file_change
from sess.agents.gemini.hooks import PLAN_TOOL, QUESTION_TOOL, SHELL_TOOL
from sess.agents.gemini.storage import projects_folder
from sess.agents.records import Record, first_text, moment, posix_path, read_question, rows, table, text

_FILE_TOOLS = ("write_file", "replace")
# The arguments that say what a call is about, the best first.
_SUBJECT_KEYS = ("description", "dir_path", "pattern", "query", "name", "agent_name", "prompt")
_OUTCOMES: dict[str, e.CallOutcome] = {"success": "ok", "error": "failed", "cancelled": "interrupted"}
_TASK_STATUSES: dict[str, e.TaskStatus] = {
    "in_progress": "in-progress",
    "completed": "done",
    "cancelled": "cancelled",
}
_REFUSALS = ("User denied", "User did not allow", "denied by policy")
_CREATED = ("Successfully created and wrote to new file: ", "Created new file")
_BACKGROUNDED = re.compile(r"Command (?:moved to background \(|is running in background\. )PID: (\d{1,9})")
# The lines that may follow a command's output, which could itself say anything. The last comes first.
_TRAILER = {
    "Process Group PGID": re.compile(r".{1,20}"),
    "Background PIDs": re.compile(r".{1,400}"),
    "Signal": re.compile(r".{1,20}"),
    "Exit Code": re.compile(r"-?\d{1,9}|\(none\)"),
}


class ShellOutput(NamedTuple):
    printed: str
    trailer: dict[str, str]  # What the client added below it, such as `Exit Code`.


def output_of(call: Record) -> str:
    """Return what the model was told of a call's result."""
    parts = call.get("result")
    for part in parts if isinstance(parts, list) else ():
        response = table(table(part, "functionResponse"), "response") if isinstance(part, dict) else {}
        output = response.get("output") or response.get("error")
        if output:
            return str(output).removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    return ""


def read_shell_output(output: str) -> ShellOutput:
    trailer = {}
    for name, shape in _TRAILER.items():
        above, _, last_line = output.rpartition("\n")
        value = last_line.removeprefix(f"{name}: ")
        if above and value != last_line and shape.fullmatch(value):
            output = above
            if value != "(none)":
                trailer[name] = value
    return ShellOutput(output.partition("Output: ")[2].removesuffix("\nError: (none)"), trailer)


def plan_feedback(output: str) -> str:
    """Return what the person said when they rejected a plan."""
    return output.partition("Plan rejected. User feedback: ")[2].partition("\n\nThe plan is stored at")[0]


def _question(record: Record) -> e.Question:
    question = read_question(record)
    if record.get("type") == "yesno":
        return question._replace(options=(e.Option("Yes"), e.Option("No")))
    if record.get("type") == "text":
        return question._replace(options=())
    return question


def _answers(arguments: Record, output: str) -> tuple[str, ...]:
    answers = table(json.loads(output), "answers") if output.startswith("{") else {}
    if not answers:
        return ()
    return tuple(text(answers, str(index)) for index in range(len(rows(arguments, "questions"))))


def _task_list(at: float, arguments: Record) -> e.TaskListed:
    tasks = []
    for todo in rows(arguments, "todos"):
        tasks.append((text(todo, "description"), _TASK_STATUSES.get(text(todo, "status"), "pending")))
    return e.TaskListed(at, tuple(tasks))


def _shell_ended(at: float, call_id: str, arguments: Record, output: str) -> Iterator[e.Event]:
    """Yield the end of a shell call that the client counts as a success, as it does a failed command."""
    description = text(arguments, "description")
    backgrounded = _BACKGROUNDED.match(output)
    if backgrounded:
        pid = backgrounded[1]
        log = str(projects_folder() / f"background-processes/background-{pid}.log")
        yield e.JobStarted(at, pid, "shell", description, output=log, pid=int(pid), call=call_id)
        yield e.CallEnded(at, call_id)
        return
    if output.startswith(("Command was cancelled", "Command was automatically cancelled")):
        yield e.CallEnded(at, call_id, "interrupted")
        return
    printed, trailer = read_shell_output(output)
    for pid in re.findall(r"\d{1,9}", trailer.get("Background PIDs", "")):
        yield e.JobStarted(at, pid, "shell", description, text(arguments, "command"), pid=int(pid))
    code = int(trailer.get("Exit Code", 0))
    if code or trailer.get("Signal", "0") != "0":
        yield e.CallEnded(at, call_id, "failed", code or None, printed)
    else:
        yield e.CallEnded(at, call_id, "ok", 0, printed)


def _display(call: Record) -> Record:
    """Return what the client showed of a file tool's result."""
    shown = call.get("resultDisplay")
    return shown if isinstance(shown, dict) else {}


class Tools:
    def __init__(self, cwd: str) -> None:
        self.cwd = cwd
        self._open: dict[str, float] = {}  # When each open call began.
        self._ended: set[str] = set()

    @property
    def has_open_calls(self) -> bool:
        return bool(self._open)

    def abandon(self, at: float) -> Iterator[e.Event]:
        for call_id in self._open:
            yield e.Answered(at, call_id, ())
            yield e.CallEnded(at, call_id, "denied")
        self._open.clear()

    def read(self, at: float, call: Record) -> Iterator[e.Event]:
        """Yield what is new in a call's record."""
        call_id, tool = text(call, "id"), text(call, "name")
        if call_id in self._ended:
            return
        if tool in _FILE_TOOLS and not self.cwd:
            yield from self._find_cwd(at, call)
        if call_id not in self._open:
            self._open[call_id] = at
            yield from self._start(at, call_id, tool, table(call, "args"))
        outcome = _OUTCOMES.get(text(call, "status"))
        if outcome:
            self._ended.add(call_id)
            ended_at = max(moment(call["timestamp"]), at) if call.get("timestamp") else at
            del self._open[call_id]
            yield from self._end(ended_at, call, outcome)

    def _find_cwd(self, at: float, call: Record) -> Iterator[e.Event]:
        """A chat that was moved out of its project tells its folder only by where a relative path led."""
        relative = "/" + text(table(call, "args"), "file_path").replace("\\", "/")
        for recorded in (text(_display(call), "filePath"), output_of(call).partition(": ")[2]):
            path = posix_path(recorded)
            if path.startswith("/") and relative in path:
                self.cwd = path.partition(relative)[0]
                yield e.Observed(at, self.cwd)
                return

    def _absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.cwd, posix_path(path)))

    def _start(self, at: float, call_id: str, tool: str, arguments: Record) -> Iterator[e.Event]:
        if tool == "update_topic":  # The model's heading for its work, which is no work itself.
            yield e.Observed(at, title=text(arguments, "title") or None)
            return
        path = first_text(arguments, ["file_path"])
        about = self._absolute(path) if path else first_text(arguments, _SUBJECT_KEYS)
        if tool == SHELL_TOOL:
            folder = self._absolute(first_text(arguments, ["dir_path", "directory"])) if self.cwd else None
            yield e.CallStarted(at, call_id, tool, about, text(arguments, "command"), folder)
            return
        yield e.CallStarted(at, call_id, tool, about)
        if tool == QUESTION_TOOL:
            yield e.Asked(at, call_id, tuple(map(_question, rows(arguments, "questions"))))
        elif tool == PLAN_TOOL:
            yield e.PlanProposed(at, call_id)

    def _end(self, at: float, call: Record, outcome: e.CallOutcome) -> Iterator[e.Event]:
        call_id, tool, arguments = text(call, "id"), text(call, "name"), table(call, "args")
        output = output_of(call)
        if outcome != "ok" and any(refusal in output[:200] for refusal in _REFUSALS):
            outcome = "denied"
        if tool == SHELL_TOOL and outcome == "ok":
            yield from _shell_ended(at, call_id, arguments, output)
            return
        if tool == SHELL_TOOL and outcome == "failed":  # It never ran.
            outcome = "denied"
        elif tool == QUESTION_TOOL:
            yield e.Answered(at, call_id, _answers(arguments, output))
        elif tool == PLAN_TOOL:
            yield e.PlanSettled(at, call_id, output.startswith("Plan approved"), plan_feedback(output))
        elif tool in _FILE_TOOLS and outcome == "ok":
            yield from self._file_written(at, call, output)
        elif tool == "write_todos" and outcome == "ok":
            yield _task_list(at, arguments)
        yield e.CallEnded(at, call_id, outcome)

    def _file_written(self, at: float, call: Record, output: str) -> Iterator[e.Event]:
        shown = _display(call)
        path = self._absolute(text(shown, "filePath") or text(table(call, "args"), "file_path"))
        if "/.gemini/tmp/" not in path:
            is_new = bool(shown.get("isNewFile")) or output.startswith(_CREATED)
            yield file_change(at, path, table(call, "args"), shown, is_new)._replace(call=text(call, "id"))
        elif "/plans/" in path:
            yield e.PlanDrafted(at, text(call, "id"), text(shown, "newContent"), path)
