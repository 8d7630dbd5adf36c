"""Codex's tool calls, direct or from a script, paired with what is later recorded of them.

A command's own record comes only when it exits. One that outlives its call goes on as a job.
"""

import json
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from sess.agents import apply_patch, diffs
from sess.agents import events as e
from sess.agents.changes import Change, Edit, FileChange
from sess.agents.codex.hooks import QUESTION_TOOL
from sess.agents.codex.scripts import nested_calls
from sess.agents.lines import parse_record
from sess.agents.records import Record, absolute, first_text, output_ends, posix_path, rows, table, text
from sess.agents.tool_calls import FOLDER_KEYS, outcome_of, questions_in, task_list

OWN_WORDS = "None of the above"  # The option under which the person types an answer.
HEADER_LENGTH = 400  # Past this many characters, an output is the command's own.
_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "local_shell", "container.exec")
_PATCH_TOOL = "apply_patch"
_POLLING_TOOLS = ("write_stdin", "wait")
_EXIT_CODE = r"(?m)^(?:Process exited with code|Exit code:) (-?\d+)"
_RUNNING_JOB = r'(?m)(?:^Process running with session ID |"session_id":)(\d+)'
_REFUSED = r"rejected by user|Rejected\(|approval policy is"
_ABORTED = "aborted by user"
_PLAN_FAILURES = ("Script failed", "failed to", "unsupported", _ABORTED)
# A patch's own record uses the words, and its output the letters.
_CHANGES: dict[str, Change] = {"add": "created", "delete": "deleted", "A": "created", "D": "deleted"}


class _Call(NamedTuple):
    outer_id: str  # The id of the model's call, which as a script may hold several of these.
    tool: str
    arguments: Record
    command: str | None = None
    cwd: str = ""


def arguments_of(call: Record) -> Record:
    """Return a direct call's arguments. A model may write broken JSON, which is no damage to the file."""
    if "arguments" in call:
        return parse_record(text(call, "arguments").encode(errors="replace")) or {}
    return table(call, "action") or call


def command_in(fields: Record) -> str:
    """Return the shell line in a call's arguments or a command's record, where it may be a list of words."""
    command = fields.get("cmd") or fields.get("command") or ""
    if not isinstance(command, list):
        return str(command)
    if len(command) == 3 and command[1] in ("-c", "-lc"):
        return str(command[2])
    if command[0] == _PATCH_TOOL:  # Quoting would change the patch.
        return "\n".join(command)
    return shlex.join(command)


def _patch_in(arguments: Record) -> str:
    """Return the patch of a call, which is its input or a part of its shell command."""
    return text(arguments, "input") or command_in(arguments)


def read_output(output: object) -> tuple[str, int | None]:
    """Return the text of a call's output, and the exit code that it states."""
    if isinstance(output, list):
        return "".join(text(part, "text") for part in output), None
    body = text(output, "content") if isinstance(output, dict) else str(output or "")
    if body.startswith('{"output":') and body.endswith("}}"):
        wrapped = json.loads(body)
        return text(wrapped, "output"), table(wrapped, "metadata").get("exit_code")
    stated = re.search(_EXIT_CODE, body[:HEADER_LENGTH].partition("\nOutput:")[0])
    return body, int(stated[1]) if stated else None


def edit_in(call: Record, result: Record, file: FileChange) -> Edit:
    """Return the content of an edit, from the patch's own record or else from the model's call."""
    wanted = file.origin or file.path
    for name, change in table(result, "changes").items():
        if wanted == absolute(name, "") or wanted.endswith(f"/{name}"):
            content = diffs.whole_text(change.get("content"))
            if change.get("type") == "add":
                return Edit(after=content)
            unified_diff = text(change, "unified_diff").partition("\n\nMoved to: ")[0]
            return Edit(before=content, patch=diffs.parse_patch(unified_diff))
    return apply_patch.requested_edit(_patch_in(arguments_of(call)), file.path)


def _listed_changes(output: str, cwd: str) -> Iterator[FileChange]:
    """Yield the changes that a patch's output lists. Old versions record nothing else."""
    listing = output.partition("Updated the following files:\n")[2]
    for letter, name in re.findall(r"(?m)^([AMD]) (.+)", listing):
        yield FileChange(absolute(name.strip(), cwd), _CHANGES.get(letter, "edited"))


def _answers(arguments: Record, output: str) -> Iterator[str]:
    recorded = table(json.loads(output), "answers") if output.startswith("{") else {}
    for question in rows(arguments, "questions"):
        parts = rows(table(recorded, text(question, "id")), "answers")
        chosen = [part.removeprefix("user_note: ") for part in parts if part != OWN_WORDS]
        yield ", ".join(chosen or parts)


class Tools:
    def __init__(self) -> None:
        self.cwd = ""
        self._open: dict[str, _Call] = {}
        self._unsettled: list[str] = []  # Commands whose script is over: running on, or never reached.
        self._jobs: set[str] = set()
        # Esc leaves a command running, and it gets the id of a job only in the next turn.
        self._interrupted_command = ""

    def start(self, at: float, item: Record) -> Iterator[e.Event]:
        """Yield the events of one of the model's calls."""
        outer_id, tool = text(item, "call_id"), text(item, "name") or "local_shell"
        yield from self.abandon_unsettled(at)
        if tool != "exec" or "input" not in item:
            yield from self._start(at, outer_id, outer_id, tool, arguments_of(item))
            return
        for index, (tool, arguments) in enumerate(nested_calls(text(item, "input")) or [("exec", {})]):
            yield from self._start(at, f"{outer_id}/{index}", outer_id, tool, arguments)

    def _start(self, at: float, call_id: str, outer_id: str, tool: str, given: Record) -> Iterator[e.Event]:
        if tool in (QUESTION_TOOL, "update_plan", *_POLLING_TOOLS):  # These are not work.
            self._open[call_id] = _Call(outer_id, tool, given)
            if tool == QUESTION_TOOL and call_id == outer_id:
                yield e.Asked(at, call_id, questions_in(given))
            return
        command = None
        if tool in _SHELL_TOOLS:
            command = command_in(given)
            if not command:  # A script computes it, so its own record will be the first to tell.
                return
            if command.startswith(_PATCH_TOOL) and apply_patch.PATCH_START in command:
                tool, command = _PATCH_TOOL, None
        folder = first_text(given, FOLDER_KEYS)
        cwd = absolute(folder, self.cwd) if folder else self.cwd
        about = ""
        if tool == _PATCH_TOOL:
            changes = apply_patch.requested_changes(_patch_in(given), cwd)
            about = ", ".join(sorted(change.path for change in changes))
        self._open[call_id] = _Call(outer_id, tool, given, command, cwd)
        yield e.CallStarted(at, call_id, tool, about, command, cwd)

    def awaits(self, outer_id: str) -> bool:
        """Return whether the output of one of the model's calls could say anything new."""
        return bool(self._unsettled) or any(call.outer_id == outer_id for call in self._open.values())

    def end(self, at: float, outer_id: str, output: object) -> Iterator[e.Event]:
        """Yield what the output of one of the model's calls says of the calls within it."""
        body, code = read_output(output)
        is_running = body.startswith("Script running")
        for call_id, call in list(self._open.items()):
            if call.outer_id != outer_id:
                continue
            if call.tool == "update_plan":
                del self._open[call_id]
                if "plan" in call.arguments and not body.startswith(_PLAN_FAILURES):
                    yield task_list(at, rows(call.arguments, "plan"))
            elif not is_running:
                yield from self._end_call(at, call_id, body, code)
        if self._unsettled and not is_running:
            for job_id in re.findall(_RUNNING_JOB, body):
                if self._unsettled:
                    yield from self._start_job(at, job_id)

    def _end_call(self, at: float, call_id: str, body: str, code: int | None) -> Iterator[e.Event]:
        call = self._open[call_id]
        is_aborted = body.startswith(_ABORTED)
        was_asking = is_aborted and call.arguments.get("sandbox_permissions") == "require_escalated"
        was_rejected = code is None and re.search(_REFUSED, body[:HEADER_LENGTH])
        has_ended = code is not None or is_aborted or was_rejected
        if call.command and not has_ended:
            self._unsettled.append(call_id)
            return
        del self._open[call_id]
        if call.tool == QUESTION_TOOL:
            yield e.Answered(at, call_id, list(_answers(call.arguments, body)))
        elif call.tool in _POLLING_TOOLS:
            if code is not None:
                yield from self._end_job(at, str(call.arguments.get("session_id")), code, body)
        elif was_asking or was_rejected:
            self._interrupted_command = ""
            yield e.CallEnded(at, call_id, "denied")
        elif is_aborted:
            self._interrupted_command = call.command or ""
            yield e.CallEnded(at, call_id, "interrupted")
        elif call.tool == _PATCH_TOOL:
            changes = list(_listed_changes(body, call.cwd))
            yield e.FilesChanged(at, call_id, changes)
            yield e.CallEnded(at, call_id, "ok" if changes else "failed")
        else:
            yield e.CallEnded(at, call_id, outcome_of(code or 0), code, output_ends(body))

    def abandon_unsettled(self, at: float) -> Iterator[e.Event]:
        """The model has gone on, so a command that is neither over nor a job never ran."""
        while self._unsettled:
            call_id = self._unsettled.pop(0)
            if self._open.pop(call_id, None):
                yield e.CallEnded(at, call_id, "denied")

    def abandon_all(self, at: float) -> e.Event:
        self._open.clear()
        self._unsettled.clear()
        return e.CallsAbandoned(at)

    def _start_job(self, at: float, job_id: str) -> Iterator[e.Event]:
        """A job is the oldest unsettled command, or else the one that Esc left running."""
        if job_id in self._jobs:
            return
        self._jobs.add(job_id)
        call_id, command = "", self._interrupted_command
        self._interrupted_command = ""
        if self._unsettled:
            call_id = self._unsettled.pop(0)
            command = self._open.pop(call_id).command or ""
        what = command or "a background terminal"
        yield e.JobStarted(at, job_id, "shell", what, command, call=call_id, outlasted_wait=True)

    def _end_job(self, at: float, job_id: str, code: int | None, output: str) -> Iterator[e.Event]:
        if job_id in self._jobs:
            self._jobs.remove(job_id)
            yield e.JobEnded(at, job_id, outcome_of(code), code, output)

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
            is_match = call.tool == _PATCH_TOOL if command is None else call.command == command
            if is_match:
                return call_id
        return record_id

    def end_command(self, at: float, record: Record, began: float, *, in_turn: bool) -> Iterator[e.Event]:
        """Yield the events of a command's own record."""
        code = None if record.get("exit_code") is None else int(record["exit_code"])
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
            folder = text(record, "cwd")
            if folder.startswith("file://"):
                folder = unquote(folder.removeprefix("file://"))
            yield e.CallStarted(began or at, call_id, "exec_command", "", command, posix_path(folder))
        if call_id in self._unsettled:
            self._unsettled.remove(call_id)
        is_refused = code is None or record.get("status") == "declined"
        yield e.CallEnded(at, call_id, "denied" if is_refused else outcome_of(code), code, output)

    def end_patch(self, at: float, record: Record) -> Iterator[e.Event]:
        """Yield the events of a patch's own record."""
        call_id = self._find_call(record, None)
        is_applied = record.get("success", True) and record.get("status", "completed") == "completed"
        changes = table(record, "changes") if is_applied else {}
        for name, change in sorted(changes.items()):
            kind, moved_to = _CHANGES.get(text(change, "type"), "edited"), text(change, "move_path")
            yield e.FilesChanged(at, call_id, apply_patch.file_changes(name, kind, moved_to, self.cwd))
        if call_id in self._open and self._open[call_id].tool == _PATCH_TOOL:
            del self._open[call_id]
            yield e.CallEnded(at, call_id, "ok" if is_applied else "failed")
