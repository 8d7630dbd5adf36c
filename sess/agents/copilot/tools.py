"""Copilot CLI's tool calls, each from the record that starts it to the one that ends it.

Every version records a file tool's arguments, so those are what tell its changes.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from sess.agents import diffs
from sess.agents import events as e
from sess.agents.changes import Edit, FileChange
from sess.agents.copilot import questions
from sess.agents.copilot.hooks import PLAN_TOOL, QUESTION_TOOL
from sess.agents.records import Record, absolute, first_text, posix_path, rows, table, text
from sess.agents.tool_calls import call_started, replacements_in, shell_ended

if TYPE_CHECKING:
    from sess.agents.copilot.todos import TaskTable

_SHELL_KEYS = ("shellId", "sessionId")  # They name the background shell that a call reads or stops.
_FILE_TOOLS = ("create", "edit", "str_replace_editor", "str_replace", "insert", "apply_patch")
_HOOK_GUIDANCE = re.compile(r'\n\nTool "\w+" \w+\. Additional guidance from ')


class ShellReport(NamedTuple):
    printed: str
    exit_code: int | None = None
    running_as: str = ""  # The id of its shell, if the command goes on in the background.


def _result_text(data: Record) -> str:
    """Return what a finished call told the model, without what a hook added."""
    told = text(table(data, "result"), "content") or text(table(data, "error"), "message")
    return _HOOK_GUIDANCE.split(told, maxsplit=1)[0]


def shell_report(data: Record) -> ShellReport:
    """Return how a shell call stands. The client says so in a last line, and recently in a field too."""
    told = _result_text(data)
    printed, _, last_line = told.rstrip().rpartition("\n")
    exited = re.fullmatch(r"<.* with exit code (-?\d+)>", last_line)
    if exited:
        return ShellReport(printed, int(exited[1]))
    if re.fullmatch(r"<command .*(?:background|still running).*>", last_line):
        shell = re.search(r"(?:shellId|sessionId|\bid): ([\w-]+)", last_line)
        return ShellReport(printed, running_as=shell[1] if shell else "unknown")
    code = table(data, "shellExecution").get("exitCode")
    return ShellReport(told, code if isinstance(code, int) else None)


def feedback_in(data: Record) -> str:
    """Return what the person said when they denied a call or rejected a plan."""
    feedback = _result_text(data).partition("User feedback:")[2]
    return feedback.partition("\n\nPlease update the plan")[0].strip()


def arguments_in(data: Record) -> Record:
    """Return a call's arguments. Those of `apply_patch` may be the bare patch."""
    arguments = data.get("arguments")
    return arguments if isinstance(arguments, dict) else {"input": arguments}


def _changes_by(arguments: Record, cwd: str) -> list[FileChange]:
    """Return the changes that a file tool's call asks for."""
    if "path" not in arguments:
        return diffs.requested_changes(first_text(arguments, ("input", "patch")), cwd)
    path = absolute(text(arguments, "path").strip().replace("\\", "/"), cwd)
    if "file_text" in arguments:
        return [FileChange(path, "created")]
    return [FileChange(path, "edited")] if "old_str" in arguments or "new_str" in arguments else []


def edit_in(arguments: Record, path: str) -> Edit:
    if "path" not in arguments:
        return diffs.requested_edit(first_text(arguments, ("input", "patch")), path)
    return Edit(after=diffs.whole_text(arguments.get("file_text")), replacements=replacements_in(arguments))


class Tools:
    def __init__(self) -> None:
        self._open: dict[str, tuple[e.CallStarted, Record]] = {}  # Each call, with its arguments.
        self._requests: dict[str, str] = {}  # The call that each open permission request is for.
        self._unapproved: set[str] = set()  # The calls that asked for permission, and did not get it.
        self._answered: set[str] = set()  # The open forms whose answers have a record of their own.
        # The call behind each background shell. It names the job, since shell ids start over on a resume.
        self._jobs: dict[str, str] = {}
        self._tasks: TaskTable | None = None

    def start(self, at: float, data: Record, cwd: str) -> Iterator[e.Event]:
        call_id, tool, arguments = text(data, "toolCallId"), text(data, "toolName"), arguments_in(data)
        call = call_started(at, call_id, tool, arguments, cwd)
        call.permitted = True  # The client asks for permission, if at all, in a record of its own.
        if tool in _FILE_TOOLS:
            call.about = ", ".join(change.path for change in _changes_by(arguments, cwd)) or call.about
        self._open[call_id] = call, arguments
        yield call
        if tool == QUESTION_TOOL:
            yield e.Asked(at, call_id, [field.question for field in questions.read_form(arguments)])
        elif tool == PLAN_TOOL:
            yield e.PlanProposed(at, call_id, text(arguments, "summary"))

    def subject_of(self, call_id: str) -> str:
        """Return the path or the description that an open call was given."""
        return self._open[call_id][0].about if call_id in self._open else ""

    def request_permission(self, at: float, data: Record) -> Iterator[e.Event]:
        request = table(data, "permissionRequest")
        call_id = text(request, "toolCallId")
        if call_id in self._open:
            self._requests[text(data, "requestId")] = call_id
            self._unapproved.add(call_id)
            yield e.PermissionChanged(at, call_id, permitted=False, about=text(request, "fileName"))

    def settle_permission(self, at: float, data: Record) -> Iterator[e.Event]:
        call_id = self._requests.pop(text(data, "requestId"), "")
        if text(table(data, "result"), "kind").startswith("approved"):
            self._unapproved.discard(call_id)
            yield e.PermissionChanged(at, call_id, permitted=True)

    def answer(self, at: float, data: Record) -> Iterator[e.Event]:
        call_id, content = text(data, "toolCallId"), table(table(data, "response"), "content")
        if call_id in self._open and content:
            self._answered.add(call_id)
            form = questions.read_form(self._open[call_id][1])
            yield e.Answered(at, call_id, questions.answers_to(form, content))

    def end(self, at: float, data: Record) -> Iterator[e.Event]:
        if data.get("toolCallId") not in self._open:
            return
        call, arguments = self._open.pop(data["toolCallId"])
        if call.id in self._unapproved or table(data, "error").get("code") in ("denied", "rejected"):
            yield e.CallEnded(at, call.id, "denied", feedback=feedback_in(data))
        elif call.command is not None:
            yield from self._end_shell(at, call, data)
        else:
            yield from self._effects(at, call, arguments, data)
            yield e.CallEnded(at, call.id, "ok" if data.get("success") else "failed")

    def _end_shell(self, at: float, call: e.CallStarted, data: Record) -> Iterator[e.Event]:
        printed, exit_code, running_as = shell_report(data)
        if running_as:
            self._jobs[running_as] = call.id
            yield e.JobStarted(at, call.id, "shell", call.about, call=call.id)
        if exit_code is None and not data.get("success"):
            yield e.CallEnded(at, call.id, "failed", None, printed)
        else:
            yield shell_ended(at, call.id, e.UNKNOWN_EXIT if exit_code is None else exit_code, printed)

    def _effects(self, at: float, call: e.CallStarted, arguments: Record, data: Record) -> Iterator[e.Event]:
        if call.tool in _FILE_TOOLS:
            changes = _changes_by(arguments, call.cwd)
            if not data.get("success"):  # A patch that fails half way lists the files that it did change.
                applied = {posix_path(text(edit, "path")) for edit in rows(data, "fileEdits")}
                changes = [change for change in changes if change.path in applied]
            yield e.FilesChanged(at, call.id, changes)
        elif call.tool == QUESTION_TOOL and call.id not in self._answered:
            form = questions.read_form(arguments)
            yield e.Answered(at, call.id, questions.answers_in_result(form, _result_text(data)))
        elif call.tool == PLAN_TOOL:
            is_approved = _result_text(data).startswith("Plan approved")
            yield e.PlanSettled(at, call.id, is_approved, feedback_in(data))
        elif call.tool == "sql" and data.get("success") and "todos" in text(arguments, "query").lower():
            from sess.agents.copilot import todos  # It loads SQLite.

            self._tasks = self._tasks or todos.TaskTable()
            yield from self._tasks.replay(at, arguments["query"])
        elif call.tool.startswith("stop_"):
            yield from self.end_job(at, first_text(arguments, _SHELL_KEYS), None)
        elif first_text(arguments, _SHELL_KEYS) and shell_report(data).exit_code is not None:
            yield from self.end_job(at, first_text(arguments, _SHELL_KEYS), shell_report(data).exit_code)

    def end_job(self, at: float, shell_id: str, exit_code: int | None) -> Iterator[e.Event]:
        """End a background shell. Without an exit code, nothing is concluded from its command."""
        if shell_id in self._jobs:
            outcome: e.CallOutcome = "failed" if exit_code else "ok"
            yield e.JobEnded(at, self._jobs.pop(shell_id), "interrupted" if exit_code is None else outcome)

    def abandon(self, at: float) -> e.Event:
        """End the open calls, which get no result after an interrupt."""
        self._open.clear()
        return e.CallsAbandoned(at)
