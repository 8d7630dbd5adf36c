"""Gemini CLI's tool calls as events. Each is written once as scheduled and again with its result."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from sess.agents import diffs
from sess.agents import events as e
from sess.agents.gemini.hooks import PLAN_TOOL, QUESTION_TOOL, SHELL_TOOL
from sess.agents.gemini.storage import projects_folder
from sess.agents.records import Record, moment, rows, table, text

_REMEMBERED = 500
_FILE_TOOLS = ("write_file", "replace")
_ABOUT = ("description", "dir_path", "pattern", "query", "name", "agent_name", "prompt")
_OUTCOMES: dict[str, e.CallOutcome] = {"success": "ok", "error": "failed", "cancelled": "interrupted"}
_TASK_STATUSES: dict[str, e.TaskStatus] = {
    "in_progress": "in-progress",
    "completed": "done",
    "cancelled": "cancelled",
}
_REFUSALS = ("User denied", "User did not allow", "denied by policy")
_PLAN_FEEDBACK = "Plan rejected. User feedback: "
_CREATED = ("Successfully created and wrote to new file: ", "Created new file")
_BACKGROUNDED = re.compile(r"Command (?:moved to background \(|is running in background\. )PID: (\d{1,9})")
# The lines that may follow a command's output, which could itself say anything. The last comes first.
_TRAILER = {
    "Process Group PGID": r".{1,20}",
    "Background PIDs": r".{1,400}",
    "Signal": r".{1,20}",
    "Exit Code": r"-?\d{1,9}|\(none\)",
}


def remember(seen: dict[str, Any], key: str, value: object = None) -> None:
    """Only recent records are ever written again."""
    seen[key] = value
    if len(seen) > _REMEMBERED:
        del seen[next(iter(seen))]


def _output(call: Record) -> str:
    result = call.get("result")
    parts = [each for each in result if isinstance(each, dict)] if isinstance(result, list) else []
    answers = [table(table(part, "functionResponse"), "response") for part in parts]
    words = next((str(each[key]) for each in answers for key in ("output", "error") if each.get(key)), "")
    return words.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")


def _question(given: Record) -> e.Question:
    options = [e.Option(text(each, "label"), text(each, "description")) for each in rows(given, "options")]
    fixed = {"yesno": [e.Option("Yes"), e.Option("No")], "text": []}.get(text(given, "type"), options)
    return e.Question(
        text(given, "question"), text(given, "header"), tuple(fixed), bool(given.get("multiSelect"))
    )


def _answers(given: Record, output: str) -> tuple[str, ...]:
    answers = table(json.loads(output), "answers") if output.startswith("{") else {}
    return tuple(text(answers, str(n)) for n in range(len(rows(given, "questions")))) if answers else ()


def _file_changes(
    at: float, began: float, path: str, given: Record, shown: Record, is_new: bool
) -> list[e.FileChanged]:
    before, after = shown.get("originalContent"), shown.get("newContent", given.get("content"))
    if isinstance(after, str) and is_new:
        return [diffs.created(at, began, path, after)]
    header, *lines = text(shown, "fileDiff").partition("\n@@ -")[2].split("\n")
    start = int(number) if (number := header.partition(",")[0]).isdecimal() else 0
    return [diffs.edited(at, began, path, lines or None, start=start, before=before, after=after)]


def _split_trailer(output: str) -> tuple[str, dict[str, str]]:
    fields = {}
    for label, shape in _TRAILER.items():
        start = output.rfind("\n")
        if start >= 0 and output.startswith(f"{label}: ", start + 1):
            value = output[start + len(label) + 3 :]
            if re.fullmatch(shape, value):
                output, fields[label] = output[:start], value
    return output, {label: value for label, value in fields.items() if value != "(none)"}


def _shell_ended(at: float, call_id: str, given: Record, output: str) -> Iterator[e.Event]:
    """A command that fails is a call that succeeded."""
    what = text(given, "description")
    if job := _BACKGROUNDED.match(output):
        log = str(projects_folder() / f"background-processes/background-{job[1]}.log")
        yield e.JobStarted(at, job[1], "shell", what, output=log, pid=int(job[1]), call=call_id)
        yield e.CallEnded(at, call_id)
        return
    if output.startswith(("Command was cancelled", "Command was automatically cancelled")):
        yield e.CallEnded(at, call_id, "interrupted")
        return
    output, trailer = _split_trailer(output)
    for pid in re.findall(r"\d{1,9}", trailer.get("Background PIDs", "")):
        yield e.JobStarted(at, pid, "shell", what, text(given, "command"), pid=int(pid))
    code = int(trailer.get("Exit Code", 0))
    is_ok = not code and trailer.get("Signal", "0") == "0"
    printed = output.partition("Output: ")[2].removesuffix("\nError: (none)")
    yield e.CallEnded(at, call_id, "ok" if is_ok else "failed", code if code or is_ok else None, printed)


class Tools:
    def __init__(self, cwd: str) -> None:
        self.cwd = cwd
        self._open: dict[str, float] = {}  # When each began.
        self._ended: dict[str, None] = {}

    @property
    def has_open_calls(self) -> bool:
        return bool(self._open)

    def abandon(self, at: float) -> list[e.Event]:
        calls, self._open = self._open, {}
        return [event for key in calls for event in (e.Answered(at, key, ()), e.CallEnded(at, key, "denied"))]

    def read(self, at: float, call: Record) -> Iterator[e.Event]:
        call_id, name, given = text(call, "id"), text(call, "name"), table(call, "args")
        if call_id in self._ended:
            return
        if name in _FILE_TOOLS and not self.cwd:
            yield from self._locate(at, call)
        if call_id not in self._open:
            remember(self._open, call_id, at)
            yield from self._started(at, call_id, name, given)
        if outcome := _OUTCOMES.get(text(call, "status")):
            remember(self._ended, call_id)
            ended = max(moment(call["timestamp"]), at) if call.get("timestamp") else at
            yield from self._returned(ended, self._open.pop(call_id), call, outcome)

    def _locate(self, at: float, call: Record) -> Iterator[e.Event]:
        """A chat that was moved out of its project tells its folder only by where a relative path led."""
        shown, named = call.get("resultDisplay"), "/" + text(table(call, "args"), "file_path")
        whole = text(shown, "filePath") if isinstance(shown, dict) else ""
        for path in (whole, _output(call).partition(": ")[2]):
            if path.startswith("/") and named in path:
                self.cwd = path.partition(named)[0]
                yield e.Observed(at, self.cwd)
                return

    def _absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.cwd, path))

    def _started(self, at: float, call_id: str, name: str, given: Record) -> Iterator[e.Event]:
        if name == "update_topic":  # The model's heading for its work, which is no work itself.
            yield e.Observed(at, title=text(given, "title") or None)
            return
        if isinstance(path := given.get("file_path"), str):
            about = self._absolute(path)
        else:
            about = next((value for key in _ABOUT if isinstance(value := given.get(key), str)), "")
        if name == SHELL_TOOL:
            folder = self._absolute(text(given, "dir_path") or text(given, "directory"))
            yield e.CallStarted(
                at, call_id, name, about, text(given, "command"), folder if self.cwd else None
            )
            return
        yield e.CallStarted(at, call_id, name, about)
        if name == QUESTION_TOOL:
            yield e.Asked(at, call_id, tuple(map(_question, rows(given, "questions"))))
        elif name == PLAN_TOOL:
            yield e.PlanProposed(at, call_id)

    def _returned(self, at: float, began: float, call: Record, outcome: e.CallOutcome) -> Iterator[e.Event]:
        call_id, name, given, output = (
            text(call, "id"),
            text(call, "name"),
            table(call, "args"),
            _output(call),
        )
        if outcome != "ok" and any(refusal in output[:200] for refusal in _REFUSALS):
            outcome = "denied"
        if name == SHELL_TOOL and outcome == "ok":
            yield from _shell_ended(at, call_id, given, output)
            return
        if name == SHELL_TOOL and outcome == "failed":  # It never ran.
            outcome = "denied"
        elif name == QUESTION_TOOL:
            yield e.Answered(at, call_id, _answers(given, output))
        elif name == PLAN_TOOL:
            feedback = output.partition(_PLAN_FEEDBACK)[2].partition("\n\nThe plan is stored at")[0]
            yield e.PlanSettled(at, call_id, output.startswith("Plan approved"), feedback)
        elif name in _FILE_TOOLS and outcome == "ok":
            yield from self._wrote(at, began, call, output)
        elif name == "write_todos" and outcome == "ok":
            todos = [(text(each, "description"), text(each, "status")) for each in rows(given, "todos")]
            yield e.TaskListed(at, tuple((what, _TASK_STATUSES.get(how, "pending")) for what, how in todos))
        yield e.CallEnded(at, call_id, outcome)

    def _wrote(self, at: float, began: float, call: Record, output: str) -> Iterator[e.Event]:
        shown = found if isinstance(found := call.get("resultDisplay"), dict) else {}
        path = self._absolute(text(shown, "filePath") or text(table(call, "args"), "file_path"))
        if "/.gemini/tmp/" not in path:
            is_new = bool(shown.get("isNewFile")) or output.startswith(_CREATED)
            for change in _file_changes(at, began, path, table(call, "args"), shown, is_new):
                yield change._replace(call=text(call, "id"))
        elif "/plans/" in path:
            yield e.PlanDrafted(at, text(call, "id"), text(shown, "newContent"), path)
