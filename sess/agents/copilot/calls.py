"""Copilot CLI's tool calls, each from the record that starts it to the one that ends it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sess.agents import events as e
from sess.agents.copilot import questions, texts
from sess.agents.copilot.edits import FILE_TOOLS, edits_in
from sess.agents.copilot.hooks import PLAN_TOOL, QUESTION_TOOL
from sess.agents.records import Record, first_text, posix_path, rows, table, text

if TYPE_CHECKING:
    from sess.agents.copilot.todos import TaskTable

_SHELL_TOOLS = ("bash", "powershell", "local_shell")
_SUBJECTS = ("path", "url", "description", "pattern", "skill")
_DENIALS = ("denied", "rejected")


@dataclass(slots=True)
class _OpenCall:
    """What must be remembered of a call until its result comes."""

    tool: str
    about: str = ""
    changes: list[e.FileChanged] = field(default_factory=list)
    form: list[questions.Field] = field(default_factory=list)  # Empty once it is answered.
    query: str = ""
    shell_id: str = ""  # The background shell that it reads or stops.
    awaits_permission: bool = False


class Calls:
    def __init__(self, cwd: str) -> None:
        self.cwd = cwd
        self._open: dict[str, _OpenCall] = {}
        self._requests: dict[str, str] = {}  # The call that each open permission request is for.
        # The call behind each background shell. It names the job, since shell ids start over on a resume.
        self._jobs: dict[str, str] = {}
        self._tasks: TaskTable | None = None

    def start(self, at: float, data: Record) -> Iterator[e.Event]:
        call_id, tool, arguments = text(data, "toolCallId"), text(data, "toolName"), data.get("arguments")
        given = arguments if isinstance(arguments, dict) else {}
        call = self._open[call_id] = _OpenCall(tool, posix_path(first_text(given, _SUBJECTS)))
        call.shell_id = first_text(given, ("shellId", "sessionId"))
        if tool in FILE_TOOLS:
            call.changes = [change for change, _ in edits_in(at, arguments or {}, self.cwd)]
            call.about = ", ".join(change.path for change in call.changes) or call.about
        command = text(given, "command") if tool in _SHELL_TOOLS else None
        # The client asks for permission, if at all, in a record of its own.
        yield e.CallStarted(at, call_id, tool, call.about, command, self.cwd or None, permitted=True)
        if tool == QUESTION_TOOL:
            call.form = questions.read_form(given)
            yield e.Asked(at, call_id, tuple(field.question for field in call.form))
        elif tool == PLAN_TOOL:
            yield e.PlanProposed(at, call_id, text(given, "summary"))
        elif tool == "sql" and "todos" in text(given, "query").lower():
            call.query = given["query"]

    def subject_of(self, call_id: str) -> str:
        """Return the path or the description that an open call was given."""
        return self._open[call_id].about if call_id in self._open else ""

    def request_permission(self, at: float, data: Record) -> Iterator[e.Event]:
        request = table(data, "permissionRequest")
        call_id = text(request, "toolCallId")
        if call_id in self._open:
            self._requests[text(data, "requestId")] = call_id
            self._open[call_id].awaits_permission = True
            yield e.PermissionAsked(at, call_id, text(request, "fileName"))

    def settle_permission(self, at: float, data: Record) -> Iterator[e.Event]:
        call_id = self._requests.pop(text(data, "requestId"), "")
        if call_id in self._open and text(table(data, "result"), "kind").startswith("approved"):
            self._open[call_id].awaits_permission = False
            yield e.CallPermitted(at, call_id)

    def answer(self, at: float, data: Record) -> Iterator[e.Event]:
        call, content = self._open.get(text(data, "toolCallId")), table(table(data, "response"), "content")
        if call and call.form and content:
            yield e.Answered(at, data["toolCallId"], questions.answers_to(call.form, content))
            call.form = []

    def end(self, at: float, data: Record) -> Iterator[e.Event]:
        call_id = text(data, "toolCallId")
        call = self._open.pop(call_id, None)
        if call is None:
            return
        if call.awaits_permission or table(data, "error").get("code") in _DENIALS:
            yield e.CallEnded(at, call_id, "denied", feedback=texts.feedback_in(data))
        elif call.tool in _SHELL_TOOLS:
            yield from self._end_shell(at, call_id, call, data)
        else:
            yield from self._effects(at, call_id, call, data)
            yield e.CallEnded(at, call_id, "ok" if data.get("success") else "failed")

    def _end_shell(self, at: float, call_id: str, call: _OpenCall, data: Record) -> Iterator[e.Event]:
        report = texts.read_shell_report(data)
        if report.running_as:
            self._jobs[report.running_as] = call_id
            yield e.JobStarted(at, call_id, "shell", call.about, call=call_id)
            yield e.CallEnded(at, call_id)
        elif report.exit_code is None and data.get("success"):
            yield e.CallEnded(at, call_id, "ok", e.UNKNOWN_EXIT, report.printed)
        else:
            outcome: e.CallOutcome = "ok" if report.exit_code == 0 else "failed"
            yield e.CallEnded(at, call_id, outcome, report.exit_code, report.printed)

    def _effects(self, at: float, call_id: str, call: _OpenCall, data: Record) -> Iterator[e.Event]:
        if call.changes:
            # A patch that fails half way lists the files that it did change.
            applied = {posix_path(text(edit, "path")) for edit in rows(data, "fileEdits")}
            for change in call.changes:
                if data.get("success") or change.path in applied:
                    yield change._replace(at=at, call=call_id)
        elif call.form:
            yield e.Answered(at, call_id, questions.answers_in_result(call.form, texts.result_text(data)))
        elif call.tool == PLAN_TOOL:
            is_approved = texts.result_text(data).startswith("Plan approved")
            yield e.PlanSettled(at, call_id, is_approved, texts.feedback_in(data))
        elif call.query and data.get("success"):
            from sess.agents.copilot import todos  # It loads SQLite.

            self._tasks = self._tasks or todos.TaskTable()
            yield from self._tasks.replay(at, call.query)
        elif call.shell_id and call.tool.startswith("stop_"):
            yield from self.end_job(at, call.shell_id, None)
        elif call.shell_id:
            exit_code = texts.read_shell_report(data).exit_code
            if exit_code is not None:
                yield from self.end_job(at, call.shell_id, exit_code)

    def end_job(self, at: float, shell_id: str, exit_code: int | None) -> Iterator[e.Event]:
        """End a background shell. Without an exit code, nothing is concluded from its command."""
        if shell_id in self._jobs:
            outcome: e.CallOutcome = "failed" if exit_code else "ok"
            yield e.JobEnded(at, self._jobs.pop(shell_id), "interrupted" if exit_code is None else outcome)

    def abandon(self, at: float) -> Iterator[e.Event]:
        """End the open calls, which get no result after an interrupt."""
        for call_id, call in self._open.items():
            if call.form:
                yield e.Answered(at, call_id, ())
            yield e.CallEnded(at, call_id, "denied" if call.awaits_permission else "interrupted")
        self._open.clear()
        self._requests.clear()
