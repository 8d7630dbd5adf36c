"""Codex's tool calls, direct or from a script, paired with what is later recorded of them.

A command's own record comes only when it exits. One that outlives its call goes on as a job.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from sess.agents import events as e
from sess.agents.codex.commands import HEADER_LENGTH, command_in, read_output
from sess.agents.codex.edits import file_changes, patched_paths, summarised_changes
from sess.agents.codex.scripts import PATCH_START, nested_calls
from sess.agents.records import Record, number, output_ends, posix_path, rows, table, text

_SHELL_TOOLS = frozenset({"exec_command", "shell", "shell_command", "local_shell", "container.exec"})
_PATCH_TOOL = "apply_patch"
_POLLING_TOOLS = frozenset({"write_stdin", "wait"})
_TASK_STATUSES: dict[str, e.TaskStatus] = {"completed": "done", "in_progress": "in-progress"}
_RUNNING_JOB = re.compile(r'(?:^Process running with session ID |"session_id":)(\d+)', re.MULTILINE)
_REFUSED = re.compile(r"rejected by user|Rejected\(|approval policy is")
_ABORTED = "aborted by user"
_PLAN_FAILURES = ("Script failed", "failed to", "unsupported", _ABORTED)


class _Call(NamedTuple):
    outer_id: str  # The id of the model's call, which as a script may hold several of these.
    tool: str
    command: str | None = None
    escalated: bool = False  # It waits for approval before it runs.
    polled_job: str = ""


def _outcome(code: int | None) -> e.CallOutcome:
    if code == 0:
        return "ok"
    return "interrupted" if code == -1 else "failed"


def _task_list(at: float, arguments: Record) -> e.TaskListed:
    tasks = []
    for step in rows(arguments, "plan"):
        tasks.append((text(step, "step"), _TASK_STATUSES.get(text(step, "status"), "pending")))
    return e.TaskListed(at, tuple(tasks))


def _folder_of(record: Record) -> str:
    folder = text(record, "cwd")
    return posix_path(unquote(folder.removeprefix("file://")) if folder.startswith("file://") else folder)


class Calls:
    def __init__(self) -> None:
        self.cwd = ""
        self._open: dict[str, _Call] = {}
        self._task_lists: dict[str, Record] = {}  # By call, until the call is known to have succeeded.
        self._unsettled: list[str] = []  # Commands whose script is over: running on, or never reached.
        self._jobs: set[str] = set()
        # Esc leaves a command running, and it gets the id of a job only in the next turn.
        self._interrupted_command: str | None = None

    def start_script(self, at: float, outer_id: str, source: str) -> Iterator[e.Event]:
        for index, (tool, arguments) in enumerate(nested_calls(source) or [("exec", {})]):
            yield from self.start(at, outer_id, tool, arguments, f"{outer_id}/{index}")

    def start(
        self, at: float, outer_id: str, tool: str, arguments: Record, call_id: str = ""
    ) -> Iterator[e.Event]:
        yield from self.abandon_unsettled(at)
        call_id = call_id or outer_id
        if tool == "update_plan":
            self._task_lists[outer_id] = arguments
            return
        if tool in _POLLING_TOOLS:
            self._open[call_id] = _Call(outer_id, tool, polled_job=str(arguments.get("session_id", "")))
            return
        command = command_in(arguments) if tool in _SHELL_TOOLS else None
        if command == "":  # A script computes it, so its own record will be the first to tell.
            return
        cwd = os.path.join(self.cwd, posix_path(text(arguments, "workdir"))).rstrip("/") or self.cwd
        about = ""
        if tool == _PATCH_TOOL or (command and command.startswith(_PATCH_TOOL) and PATCH_START in command):
            about = ", ".join(patched_paths(command or text(arguments, "input"), cwd))
            tool, command = _PATCH_TOOL, None
        is_escalated = arguments.get("sandbox_permissions") == "require_escalated"
        self._open[call_id] = _Call(outer_id, tool, command, is_escalated)
        yield e.CallStarted(at, call_id, tool, about, command, cwd or None)

    def awaits(self, outer_id: str) -> bool:
        """Return whether the output of one of the model's calls could say anything new."""
        if self._unsettled or outer_id in self._task_lists:
            return True
        return any(call.outer_id == outer_id for call in self._open.values())

    def end(self, at: float, outer_id: str, output: object) -> Iterator[e.Event]:
        """Yield what the output of one of the model's calls says of the calls within it."""
        body, code = read_output(output)
        task_list = self._task_lists.pop(outer_id, {})
        if "plan" in task_list and not body.startswith(_PLAN_FAILURES):
            yield _task_list(at, task_list)
        if body.startswith("Script running"):
            return
        for call_id, call in list(self._open.items()):
            if call.outer_id == outer_id:
                yield from self._end_call(at, call_id, body, code)
        if self._unsettled:
            for job_id in _RUNNING_JOB.findall(body):
                if self._unsettled:
                    yield from self._start_job(at, job_id)

    def _end_call(self, at: float, call_id: str, body: str, code: int | None) -> Iterator[e.Event]:
        call = self._open[call_id]
        is_aborted = body.startswith(_ABORTED)
        is_refused = is_aborted and call.escalated
        if code is None and _REFUSED.search(body, 0, HEADER_LENGTH):
            is_refused = True
        if call.command and code is None and not (is_aborted or is_refused):
            self._unsettled.append(call_id)
            return
        del self._open[call_id]
        if call.tool in _POLLING_TOOLS:
            if code is not None:
                yield from self._end_job(at, call.polled_job, code, body)
        elif is_refused:
            self._interrupted_command = None
            yield e.CallEnded(at, call_id, "denied")
        elif is_aborted:
            self._interrupted_command = call.command
            yield e.CallEnded(at, call_id, "interrupted")
        elif call.tool == _PATCH_TOOL:
            changes = list(summarised_changes(at, body, self.cwd))
            for change in changes:
                yield change._replace(call=call_id)
            yield e.CallEnded(at, call_id, "ok" if changes else "failed")
        else:
            yield e.CallEnded(at, call_id, _outcome(code or 0), code, body)

    def abandon_unsettled(self, at: float) -> Iterator[e.Event]:
        """The model has gone on, so a command that is neither over nor a job never ran."""
        while self._unsettled:
            call_id = self._unsettled.pop(0)
            if self._open.pop(call_id, None):
                yield e.CallEnded(at, call_id, "denied")

    def abandon_all(self, at: float) -> Iterator[e.Event]:
        """The turn is over, so no call that is still open ever ran."""
        self._unsettled = list(self._open)
        return self.abandon_unsettled(at)

    def _start_job(self, at: float, job_id: str) -> Iterator[e.Event]:
        """A job is the oldest unsettled command, or else the one that Esc left running."""
        if job_id in self._jobs:
            return
        self._jobs.add(job_id)
        call_id, command = None, self._interrupted_command
        self._interrupted_command = None
        if self._unsettled:
            call_id = self._unsettled.pop(0)
            command = self._open.pop(call_id).command
        yield e.JobStarted(at, job_id, "shell", command or "a background terminal", command, call=call_id)
        if call_id:
            yield e.CallEnded(at, call_id)

    def _end_job(self, at: float, job_id: str, code: int | None, output: str) -> Iterator[e.Event]:
        if job_id in self._jobs:
            self._jobs.remove(job_id)
            outcome = "interrupted" if code is None else _outcome(code)
            yield e.CallEnded(at, job_id, outcome, code, output)  # This gives the fold its verdict.
            yield e.JobEnded(at, job_id, outcome)

    def update_terminals(self, at: float, terminals: Record) -> Iterator[e.Event]:
        """Yield what the client's own list of background terminals shows to have changed."""
        for job_id, state in terminals.items():
            if state is None or state.get("status") == "Exited":
                yield from self._end_job(at, job_id, None, "")
            elif state.get("status") == "Running":
                yield from self._start_job(at, job_id)

    def _find_call(self, record: Record, command: str | None) -> str:
        """Return the id of the open call that a record ends. The calls in a script go by other ids."""
        record_id = text(record, "call_id") or text(record, "id")
        if record_id in self._open:
            return record_id
        for call_id, call in self._open.items():
            if call.command == command and (command or call.tool == _PATCH_TOOL):
                return call_id
        return record_id

    def end_command(self, at: float, record: Record, began: float, *, in_turn: bool) -> Iterator[e.Event]:
        """Yield the events of a command's own record."""
        code = None if record.get("exit_code") is None else number(record, "exit_code")
        output = output_ends(text(record, "aggregated_output"))
        job_id = str(record.get("process_id"))
        if job_id in self._jobs:
            yield from self._end_job(at, job_id, code, output)
            return
        command = command_in(record)
        call_id = self._find_call(record, command)
        if self._open.pop(call_id, None) is None:
            is_leftover = not in_turn or command == self._interrupted_command
            if is_leftover or record.get("source") == "unified_exec_interaction":
                return
            yield e.CallStarted(began or at, call_id, "exec_command", "", command, _folder_of(record) or None)
        if call_id in self._unsettled:
            self._unsettled.remove(call_id)
        is_refused = code is None or record.get("status") == "declined"
        yield e.CallEnded(at, call_id, "denied" if is_refused else _outcome(code), code, output)

    def end_patch(self, at: float, record: Record) -> Iterator[e.Event]:
        """Yield the events of a patch's own record."""
        call_id = self._find_call(record, None)
        call = self._open.get(call_id)
        is_applied = record.get("success", True) and record.get("status", "completed") == "completed"
        if is_applied:
            changes = {posix_path(path): change for path, change in table(record, "changes").items()}
            for change in file_changes(at, changes, self.cwd):
                yield change._replace(call=call_id)
        if call and call.tool == _PATCH_TOOL:
            del self._open[call_id]
            yield e.CallEnded(at, call_id, "ok" if is_applied else "failed")
