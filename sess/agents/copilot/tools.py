"""Copilot CLI's tool calls, each from the record that starts it to the one that ends it.

Every version records a file tool's arguments, so those are what tell its changes.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sess.agents import apply_patch, diffs
from sess.agents import events as e
from sess.agents.changes import Edit, FileChange
from sess.agents.copilot import questions
from sess.agents.copilot.hooks import PLAN_TOOL, QUESTION_TOOL
from sess.agents.copilot.todos import TaskTable
from sess.agents.records import Record, absolute, first_text, output_ends, posix_path, rows, table, text
from sess.agents.tool_calls import call_started, outcome_of, replacements_in, shell_ended

_SHELL_KEYS = ("shellId", "sessionId")  # They name the background shell that a call reads or stops.
_FILE_TOOLS = ("create", "edit", "str_replace_editor", "str_replace", "insert", "apply_patch")
# The agent keeps its plan and its notes in the session's own folder.
_SESSION_FOLDER = re.compile(r"/session-state/[\da-f-]{36}/")
_HOOK_GUIDANCE = re.compile(r'\n\nTool "\w+" \w+\. Additional guidance from ')


class ShellReport(NamedTuple):
    printed: str
    exit_code: int | None = None
    running_as: str = ""  # The id of its shell, if the command goes on in the background.


def _result_text(data: Record, field: str = "content") -> str:
    """Return what a finished call told the model, or another field of its result, less what a hook added."""
    told = first_text(table(data, "result"), (field, "content")) or text(table(data, "error"), "message")
    return _HOOK_GUIDANCE.split(told, maxsplit=1)[0]


def shell_report(data: Record) -> ShellReport:
    """Return how a shell call stands. The client says so in a last line, and recently in a field too."""
    told = _result_text(data)
    printed, _, last_line = told.rstrip().rpartition("\n")
    exited = re.fullmatch(r"<.* with exit code (-?\d+)>", last_line)
    if exited:
        return ShellReport(printed, int(exited[1]))
    if re.fullmatch(r"<(?:command .*(?:background|still running)|waiting for command ).*>", last_line):
        shell = re.search(r"(?i)id: ([\w-]+)", last_line)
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
        return apply_patch.requested_changes(first_text(arguments, ("input", "patch")), cwd)
    path = absolute(text(arguments, "path").strip().replace("\\", "/"), cwd)
    if "file_text" in arguments:
        return [FileChange(path, "created")]
    if "old_str" in arguments or "new_str" in arguments:
        return [FileChange(path, "edited")]
    return []


def edit_in(arguments: Record, path: str) -> Edit:
    if "path" not in arguments:
        return apply_patch.requested_edit(first_text(arguments, ("input", "patch")), path)
    return Edit(after=diffs.whole_text(arguments.get("file_text")), replacements=replacements_in(arguments))


def _checklist(at: float, markdown: str) -> e.TaskListed:
    """Return the task list of `update_todo`, which early versions had in place of SQL."""
    tasks: list[tuple[str, e.TaskStatus]] = []
    for mark, task in re.findall(r"(?m)^\s*(?:[-*]|\d+\.) \[(.)\] (.+)", markdown):
        tasks.append((task, "done" if mark in "xX" else "pending"))
    return e.TaskListed(at, tasks)


class Tools:
    def __init__(self) -> None:
        self._open: dict[str, tuple[e.CallStarted, Record]] = {}  # Each call, with its arguments.
        # The call behind each background shell. It names the job, since shell ids start over on a resume.
        self._jobs: dict[str, str] = {}
        self._tasks = TaskTable()
        self._plan_file = ""

    def start(self, at: float, data: Record, cwd: str) -> Iterator[e.Event]:
        call_id, tool, arguments = text(data, "toolCallId"), text(data, "toolName"), arguments_in(data)
        if tool == "report_intent":  # It sets the status line, which is no work.
            return
        call = call_started(at, call_id, tool, arguments, cwd)
        call.permitted = True  # The client asks for permission, if at all, in a record of its own.
        if tool in _FILE_TOOLS:
            call.about = ", ".join(change.path for change in _changes_by(arguments, cwd)) or call.about
        self._open[call_id] = call, arguments
        yield call
        if tool == QUESTION_TOOL:
            yield e.Asked(at, call_id, questions.read_form(arguments))
        elif tool == PLAN_TOOL:
            yield e.PlanProposed(at, call_id, text(arguments, "summary"), self._plan_file)

    def subject_of(self, call_id: str) -> str:
        """Return the path or the description that an open call was given."""
        return self._open[call_id][0].about if call_id in self._open else ""

    def end(self, at: float, data: Record) -> Iterator[e.Event]:
        if data.get("toolCallId") not in self._open:
            return
        call, arguments = self._open.pop(data["toolCallId"])
        if table(data, "error").get("code") in ("denied", "rejected"):
            yield e.CallEnded(at, call.id, "denied", feedback=feedback_in(data))
        elif call.command is not None:
            yield from self._end_shell(at, call, data)
        else:
            yield from self._effects(at, call, arguments, data)
            yield e.CallEnded(at, call.id, "ok" if data.get("success") else "failed")

    def _end_shell(self, at: float, call: e.CallStarted, data: Record) -> Iterator[e.Event]:
        printed, exit_code, running_as = shell_report(data)
        if running_as:
            yield from self.end_job(at, running_as, None)  # A shell runs one command at a time.
            self._jobs[running_as] = call.id
            yield e.JobStarted(at, call.id, "shell", call.about, call=call.id)
        if exit_code is not None:
            yield shell_ended(at, call.id, exit_code, printed)
        elif data.get("success"):
            yield shell_ended(at, call.id, e.UNKNOWN_EXIT, printed)
        else:
            yield e.CallEnded(at, call.id, "failed", None, printed)

    def _effects(self, at: float, call: e.CallStarted, arguments: Record, data: Record) -> Iterable[e.Event]:
        shell_id = first_text(arguments, _SHELL_KEYS)
        if call.tool in _FILE_TOOLS:
            return [e.FilesChanged(at, call.id, self._changes_made(call, arguments, data))]
        if call.tool == QUESTION_TOOL:
            answers = questions.read_answers(arguments, _result_text(data, "detailedContent"))
            return [e.Answered(at, call.id, answers)]
        if call.tool == PLAN_TOOL:
            is_approved = _result_text(data).startswith("Plan approved")
            return [e.PlanSettled(at, call.id, is_approved, feedback_in(data))]
        if call.tool == "update_todo":
            return [_checklist(at, text(arguments, "todos"))]
        if call.tool == "sql" and data.get("success"):
            return self._tasks.replay(at, text(arguments, "query"))
        if shell_id:
            printed, exit_code, _ = shell_report(data)
            if exit_code is not None or call.tool.startswith("stop_"):
                return self.end_job(at, shell_id, exit_code, printed)
        return ()

    def _changes_made(self, call: e.CallStarted, arguments: Record, data: Record) -> list[FileChange]:
        # A patch that fails half way lists the files that it did change.
        applied = {posix_path(text(edit, "path")) for edit in rows(data, "fileEdits")}
        changes = []
        for change in _changes_by(arguments, call.cwd):
            if not _SESSION_FOLDER.search(change.path):
                if data.get("success") or change.path in applied:
                    changes.append(change)
            elif change.path.endswith("/plan.md"):
                self._plan_file = change.path
        return changes

    def end_job(self, at: float, shell_id: str, exit_code: int | None, output: str = "") -> Iterator[e.Event]:
        """End a background shell. Without an exit code, nothing is concluded from its command."""
        if shell_id in self._jobs:
            yield e.JobEnded(at, self._jobs.pop(shell_id), outcome_of(exit_code), output=output_ends(output))

    def abandon(self, at: float) -> Iterator[e.Event]:
        """End the open calls, which get no result after an interrupt, and any subagent that one waits for."""
        for call_id in self._open:
            yield e.JobEnded(at, call_id, "interrupted")
        self._open.clear()
        yield e.CallsAbandoned(at)
