"""Codex's tool calls, direct or from a script, paired with what is later recorded of them.

A command's own record comes only when it exits. One that outlives its call goes on as a job.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from sess.agents import events as e
from sess.agents.codex.edits import file_changes, patched_paths, summarised_changes
from sess.agents.codex.scripts import PATCH_START, nested_calls
from sess.agents.records import Record, number, output_ends, rows, table, text

_SHELL_TOOLS = frozenset({"exec_command", "shell", "shell_command", "local_shell", "container.exec"})
_PATCH_TOOL = "apply_patch"
_POLLS = frozenset({"write_stdin", "wait"})
_TASK_STATUSES: dict[str, e.TaskStatus] = {"completed": "done", "in_progress": "in-progress"}
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)
_STILL_RUNS = re.compile(r'(?:^Process running with session ID |"session_id":)(\d+)', re.MULTILINE)
_REFUSED = re.compile(r"rejected by user|Rejected\(|approval policy is")
_ABORTED = "aborted by user"
_HEADER = 400  # Past this, an output is the command's own.


class _Open(NamedTuple):
    call: str  # The model's call, which as a script may hold several of these.
    tool: str
    began: float
    command: str | None = None
    escalated: bool = False  # It waits for approval before it runs.
    job: str = ""  # The one that it polls.


def shell_line(command: object) -> str:
    if not isinstance(command, list):
        return str(command or "")
    return str(command[2]) if len(command) == 3 and command[1] in ("-c", "-lc") else shlex.join(command)


def _outcome(code: int | None) -> e.CallOutcome:
    return "ok" if code == 0 else "interrupted" if code == -1 else "failed"


def result_of(output: object) -> tuple[str, int | None]:
    """The text of a call's output, and the exit code that it states."""
    if isinstance(output, list):
        return "".join(text(part, "text") for part in output), None
    body = text(output, "content") if isinstance(output, dict) else str(output or "")
    if body.startswith('{"output":') and body.endswith("}}"):
        wrapped = json.loads(body)
        return text(wrapped, "output"), table(wrapped, "metadata").get("exit_code")
    stated = _EXIT_CODE.search(body[:_HEADER].partition("\nOutput:")[0])
    return body, int(stated[1]) if stated else None


class Calls:
    def __init__(self) -> None:
        self.cwd = ""
        self._open: dict[str, _Open] = {}
        self._plans: dict[str, Record] = {}  # By call, until it is known to have succeeded.
        self._unsettled: list[str] = []  # Commands whose script is over: running on, or never reached.
        self._jobs: set[str] = set()
        # Esc leaves a command running, and it gets an id only in the next turn.
        self._interrupted: str | None = None

    def start_script(self, at: float, call: str, source: str) -> Iterator[e.Event]:
        for index, (tool, arguments) in enumerate(nested_calls(source) or [("exec", {})]):
            yield from self.start(at, call, tool, arguments, f"{call}/{index}")

    def start(self, at: float, call: str, tool: str, given: Record, own_id: str = "") -> Iterator[e.Event]:
        yield from self.settle(at)
        own_id, about, command = own_id or call, "", None
        cwd = os.path.join(self.cwd, text(given, "workdir")).rstrip("/") or self.cwd
        if tool == "update_plan":
            self._plans[call] = given
            return
        if tool in _POLLS:
            self._open[own_id] = _Open(call, tool, at, job=str(given.get("session_id", "")))
            return
        if tool in _SHELL_TOOLS:
            command = shell_line(given.get("cmd") or given.get("command"))
            if not command:  # A script computes it, so its own record will be the first to tell.
                return
        if tool == _PATCH_TOOL or (command and command.startswith(_PATCH_TOOL) and PATCH_START in command):
            tool, about = _PATCH_TOOL, ", ".join(patched_paths(command or text(given, "input"), cwd))
            command = None
        self._open[own_id] = _Open(
            call, tool, at, command, given.get("sandbox_permissions") == "require_escalated"
        )
        yield e.CallStarted(at, own_id, tool, about, command, cwd or None)

    def awaits(self, call: str) -> bool:
        """Whether the output of this call could say anything new."""
        is_open = any(each.call == call for each in self._open.values())
        return is_open or call in self._plans or bool(self._unsettled)

    def end(self, at: float, call: str, output: object) -> Iterator[e.Event]:
        body, code = result_of(output)
        plan = self._plans.pop(call, {})
        if "plan" in plan and not body.startswith(("Script failed", "failed to", "unsupported", _ABORTED)):
            steps = (
                (text(row, "step"), _TASK_STATUSES.get(text(row, "status"), "pending"))
                for row in rows(plan, "plan")
            )
            yield e.TaskListed(at, tuple(steps))
        if body.startswith("Script running"):
            return
        for own_id in [key for key, each in self._open.items() if each.call == call]:
            yield from self._end_one(at, own_id, body, code)
        for job in _STILL_RUNS.findall(body) if self._unsettled else ():
            if self._unsettled:
                yield from self._became_job(at, job)

    def _end_one(self, at: float, own_id: str, body: str, code: int | None) -> Iterator[e.Event]:
        call, is_aborted = self._open[own_id], body.startswith(_ABORTED)
        is_refused = (is_aborted and call.escalated) or (code is None and _REFUSED.search(body[:_HEADER]))
        if call.command and code is None and not (is_aborted or is_refused):
            self._unsettled.append(own_id)
            return
        del self._open[own_id]
        if call.tool in _POLLS:
            yield from self._end_job(at, call.job, code, body) if code is not None else ()
        elif is_refused or is_aborted:
            self._interrupted = None if is_refused else call.command
            yield e.CallEnded(at, own_id, "denied" if is_refused else "interrupted")
        elif call.tool == _PATCH_TOOL:
            changes = list(summarised_changes(at, call.began, body, self.cwd))
            yield from (change._replace(call=own_id) for change in changes)
            yield e.CallEnded(at, own_id, "ok" if changes else "failed")
        else:
            yield e.CallEnded(at, own_id, _outcome(code or 0), code, body)

    def settle(self, at: float, *, everything: bool = False) -> Iterator[e.Event]:
        """The model has gone on, so a command that is neither over nor a job never ran."""
        for own_id in list(self._open) if everything else self._unsettled:
            if self._open.pop(own_id, None):
                yield e.CallEnded(at, own_id, "denied")
        self._unsettled = []

    def _became_job(self, at: float, job: str) -> Iterator[e.Event]:
        if job in self._jobs:
            return
        self._jobs.add(job)
        own_id = self._unsettled.pop(0) if self._unsettled else None
        command = self._open.pop(own_id).command if own_id else self._interrupted
        self._interrupted = None
        yield e.JobStarted(at, job, "shell", command or "a background terminal", command, call=own_id)
        if own_id:
            yield e.CallEnded(at, own_id)

    def _end_job(self, at: float, job: str, code: int | None, output: str) -> Iterator[e.Event]:
        if job in self._jobs:
            self._jobs.remove(job)
            outcome = "interrupted" if code is None else _outcome(code)
            yield e.CallEnded(at, job, outcome, code, output)  # This gives the fold its verdict.
            yield e.JobEnded(at, job, outcome)

    def terminals_changed(self, at: float, terminals: Record) -> Iterator[e.Event]:
        for job, state in terminals.items():
            if state is None or state.get("status") == "Exited":
                yield from self._end_job(at, job, None, "")
            elif state.get("status") == "Running":
                yield from self._became_job(at, job)

    def command_ended(self, at: float, record: Record, *, in_turn: bool) -> Iterator[e.Event]:
        code, output = record.get("exit_code"), output_ends(text(record, "aggregated_output"))
        code = None if code is None else number(record, "exit_code")
        if (job := str(record.get("process_id"))) in self._jobs:
            yield from self._end_job(at, job, code, output)
            return
        own_id, command = text(record, "call_id") or text(record, "id"), shell_line(record.get("command"))
        if own_id not in self._open:
            own_id = next((key for key, each in self._open.items() if each.command == command), own_id)
        if self._open.pop(own_id, None) is None:
            if (
                not in_turn
                or command == self._interrupted
                or record.get("source") == "unified_exec_interaction"
            ):
                return
            folder = text(record, "cwd")
            folder = unquote(folder.removeprefix("file://")) if folder.startswith("file://") else folder
            yield e.CallStarted(
                record.get("began") or at, own_id, "exec_command", "", command, folder or None
            )
        self._unsettled = [each for each in self._unsettled if each != own_id]
        is_refused = code is None or record.get("status") == "declined"
        yield e.CallEnded(at, own_id, "denied" if is_refused else _outcome(code), code, output)

    def patch_ended(self, at: float, record: Record) -> Iterator[e.Event]:
        own_id = text(record, "call_id") or text(record, "id")
        if own_id not in self._open:
            own_id = next((key for key, each in self._open.items() if each.tool == _PATCH_TOOL), "")
        call = self._open.get(own_id)
        is_applied = record.get("success", True) and record.get("status", "completed") == "completed"
        if is_applied:
            began = call.began if call else record.get("began")
            for change in file_changes(at, began, table(record, "changes"), self.cwd):
                yield change._replace(call=own_id)
        if call and call.tool == _PATCH_TOOL:
            del self._open[own_id]
            yield e.CallEnded(at, own_id, "ok" if is_applied else "failed")
