"""Gemini CLI's tool calls as events. Each is written once as scheduled and again with its result."""

import json
import re
from collections.abc import Iterator

from sess.agents import diffs
from sess.agents import events as e
from sess.agents.changes import Edit, FileChange, TextPart
from sess.agents.gemini.client import projects_folder
from sess.agents.gemini.hooks import PLAN_TOOL, QUESTION_TOOL, SHELL_TOOL
from sess.agents.records import Record, absolute, posix_path, rows, table, table_if_any, text
from sess.agents.tool_calls import questions_in, replacements_in, shell_ended, task_list

FILE_TOOLS = ("write_file", "replace")
OUTCOMES: dict[object, e.CallOutcome] = {"success": "ok", "error": "failed", "cancelled": "interrupted"}
_REFUSALS = ("User denied", "User did not allow", "denied by policy")
_CREATED = ("Successfully created and wrote to new file: ", "Created new file")
_BACKGROUNDED = r"Command (?:moved to background \(|is running in background\. )PID: (\d{1,9})"
# The lines that may follow a command's output, which could itself say anything. The last comes first.
_TRAILER = {
    "Process Group PGID: ": re.compile(r".{1,20}"),
    "Background PIDs: ": re.compile(r".{1,400}"),
    "Signal: ": re.compile(r".{1,20}"),
    "Exit Code: ": re.compile(r"-?\d{1,9}|\(none\)"),
}


def _output_of(call: Record) -> str:
    """Return what the model was told of a call's result."""
    parts = call.get("result")
    for part in parts if isinstance(parts, list) else ():
        response = table(table(part, "functionResponse"), "response") if isinstance(part, dict) else {}
        output = response.get("output") or response.get("error")
        if output:
            return str(output).removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    return ""


def _split_shell_output(output: str) -> tuple[str, dict[str, str]]:
    """Return what a command printed, and what the client added below it."""
    trailer = {}
    for name, shape in _TRAILER.items():
        above, _, last_line = output.rpartition("\n")
        if above and last_line.startswith(name) and shape.fullmatch(last_line, len(name)):
            output = above
            trailer[name] = last_line.removeprefix(name).replace("(none)", "")
    return output.partition("Output: ")[2].removesuffix("\nError: (none)"), trailer


def text_in(call: Record, part: TextPart | None) -> str:
    if part == "command":
        return text(table(call, "args"), "command")
    if part == "plan":
        return text(table(call, "resultDisplay"), "newContent")
    if part == "feedback":
        feedback = _output_of(call).partition("Plan rejected. User feedback: ")[2]
        return feedback.partition("\n\nThe plan is stored at")[0]
    if call.get("name") == SHELL_TOOL:
        return _split_shell_output(_output_of(call))[0]
    return _output_of(call)


def edit_in(call: Record) -> Edit:
    given, shown = table(call, "args"), table_if_any(call, "resultDisplay")
    after = diffs.whole_text(shown.get("newContent", given.get("content")))
    if shown.get("isNewFile"):  # Its `originalContent` is empty, as that of an empty file would be.
        return Edit(after=after)
    before = diffs.whole_text(shown.get("originalContent"))
    return Edit(before, after, diffs.parse_patch(text(shown, "fileDiff")), replacements_in(given))


def folder_of(call: Record) -> str:
    """Return the folder from which a file tool's relative path led, or empty text."""
    relative = "/" + text(table(call, "args"), "file_path").replace("\\", "/")
    shown = text(table_if_any(call, "resultDisplay"), "filePath")
    for recorded in (shown, _output_of(call).partition(": ")[2]):
        path = posix_path(recorded)
        if path.startswith("/") and relative in path:
            return path.partition(relative)[0]
    return ""


def start_events(call: e.CallStarted, arguments: Record) -> Iterator[e.Event]:
    if call.tool == "update_topic":  # The model's heading for its work, which is no work itself.
        yield e.Observed(call.at, title=text(arguments, "title"))
        return
    yield call
    if call.tool == QUESTION_TOOL:
        yield e.Asked(call.at, call.id, questions_in(arguments))
    elif call.tool == PLAN_TOOL:
        yield e.PlanProposed(call.at, call.id)


def _shell_events(at: float, call: e.CallStarted, output: str) -> Iterator[e.Event]:
    """Yield the end of a shell call that the client counts as a success, as it does a failed command."""
    backgrounded = re.match(_BACKGROUNDED, output)
    if backgrounded:
        pid = backgrounded[1]
        log = str(projects_folder() / f"background-processes/background-{pid}.log")
        yield e.JobStarted(at, pid, "shell", call.about, output=log, pid=int(pid), call=call.id)
    if output.startswith(("Command was cancelled", "Command was automatically cancelled")):
        yield e.CallEnded(at, call.id, "interrupted")
        return
    printed, trailer = _split_shell_output(output)
    for pid in re.findall(r"\d{1,9}", trailer.get("Background PIDs: ", "")):
        yield e.JobStarted(at, pid, "shell", call.about, call.command or "", pid=int(pid))
    code = int(trailer.get("Exit Code: ") or 0)
    if not code and trailer.get("Signal: ", "") not in ("", "0"):
        yield e.CallEnded(at, call.id, "failed", None, printed)
    else:
        yield shell_ended(at, call.id, code, printed)


def _file_events(at: float, call: e.CallStarted, shown: Record, output: str) -> Iterator[e.Event]:
    path = absolute(text(shown, "filePath") or call.about, call.cwd)
    if "/.gemini/tmp/" not in path:
        is_new = shown.get("isNewFile") or output.startswith(_CREATED)
        yield e.FilesChanged(at, call.id, [FileChange(path, "created" if is_new else "edited")])
    elif "/plans/" in path:
        yield e.PlanProposed(at, call.id, text(shown, "newContent"), path, is_draft=True)


def end_events(at: float, call: e.CallStarted, record: Record) -> Iterator[e.Event]:
    arguments, output = table(record, "args"), _output_of(record)
    outcome = OUTCOMES[record["status"]]
    if outcome != "ok" and any(refusal in output[:200] for refusal in _REFUSALS):
        outcome = "denied"
    if call.tool == SHELL_TOOL and outcome == "ok":
        yield from _shell_events(at, call, output)
        return
    if call.tool == SHELL_TOOL and outcome == "failed":  # It never ran.
        outcome = "denied"
    elif call.tool == QUESTION_TOOL:
        answers = table(json.loads(output), "answers") if output.startswith("{") else {}
        numbers = range(len(rows(arguments, "questions")))
        yield e.Answered(at, call.id, [text(answers, str(number)) for number in numbers])
    elif call.tool == PLAN_TOOL:
        yield e.PlanSettled(at, call.id, output.startswith("Plan approved"), text_in(record, "feedback"))
    elif call.tool in FILE_TOOLS and outcome == "ok":
        yield from _file_events(at, call, table_if_any(record, "resultDisplay"), output)
    elif call.tool == "write_todos" and outcome == "ok":
        yield task_list(at, rows(arguments, "todos"))
    yield e.CallEnded(at, call.id, outcome)
