"""Claude Code's tool calls and their results, as events. They are paired by id, never by order."""

from collections.abc import Iterator

from msgspec import Struct

from sess.agents import events as e
from sess.agents.claude.edits import FILE_TOOLS, file_changes, shell_changes
from sess.agents.claude.jobs import Jobs, background_shell
from sess.agents.claude.prompts import INTERRUPTION, content_text
from sess.agents.records import Record, first_text, posix_path, read_question, rows, table, text

# The arguments that say what a call is about, the best first.
_SUBJECT_KEYS = ("file_path", "notebook_path", "description", "skill", "pattern", "url", "query", "subject")
_PATH_KEYS = ("file_path", "notebook_path", "filePath")
_READING_TOOLS = frozenset({"Read", "Grep", "Glob", "WebFetch", "WebSearch", "ToolSearch"})
_TASK_TOOLS = ("TodoWrite", "TaskCreate", "TaskUpdate")
_TASK_STATUSES: dict[str, e.TaskStatus] = {
    "pending": "pending",
    "in_progress": "in-progress",
    "completed": "done",
    "deleted": "cancelled",
    "cancelled": "cancelled",
}
_REFUSAL = "The user doesn't want to"
_FEEDBACK_MARK = "the user said:\n"
_NEVER_RAN = ("<tool_use_error>", "Permission ", "PreToolUse:")


class _Call(Struct, frozen=True):
    id: str
    tool: str
    arguments: Record
    cwd: str
    at: float


def feedback_in(record: Record, output: str) -> str:
    """Return what the person said when they denied a call."""
    return text(record, "userFeedback") or output.partition(_FEEDBACK_MARK)[2].strip()


def _with_posix_paths(fields: Record) -> Record:
    return {**fields, **{key: posix_path(text(fields, key)) for key in _PATH_KEYS if key in fields}}


def _outcome(block: Record, record: Record, result: Record, output: str) -> e.CallOutcome:
    if not block.get("is_error"):
        return "interrupted" if result.get("interrupted") else "ok"
    if record.get("toolCallEnded") == "stopped_during_run" or INTERRUPTION in output[:200]:
        return "interrupted"
    if record.get("toolDenialKind") or output.startswith(_REFUSAL):
        return "denied"
    return "failed"


def _shell_ended(ended: e.CallEnded, output: str) -> e.CallEnded:
    """Return the end of a shell call with its output, and the exit code that opens a failure's output."""
    outcome, code = ended.outcome, None
    if outcome == "ok":
        code = 0
    elif outcome == "failed":
        stated = output[:30].removeprefix("Error: ").removeprefix("Exit code ").partition("\n")[0]
        if stated.isdecimal():
            code = int(stated)
        elif output.startswith(_NEVER_RAN) or "approval" in output[:80]:
            outcome = "denied"
    return e.CallEnded(ended.at, ended.id, outcome, code, output, ended.feedback)


def _answers(call: _Call, result: Record, output: str) -> tuple[str, ...]:
    """Return one answer for each question. There are none if the picker timed out."""
    recorded = table(result, "answers")
    answers = []
    for question in rows(call.arguments, "questions"):
        wording = text(question, "question")
        answer = recorded.get(wording) or output.partition(f'"{wording}"="')[2].partition('"')[0]
        answers.append(", ".join(answer) if isinstance(answer, list) else str(answer))
    if "afkTimeoutMs" in result or not any(answers):
        return ()
    return tuple(answers)


def _task_events(at: float, call: _Call, result: Record, output: str) -> Iterator[e.Event]:
    arguments = call.arguments
    if call.tool == "TodoWrite":
        tasks = []
        for todo in rows(arguments, "todos"):
            tasks.append((text(todo, "content"), _TASK_STATUSES.get(text(todo, "status"), "pending")))
        yield e.TaskListed(at, tuple(tasks))
    elif call.tool == "TaskCreate":
        task_id = table(result, "task").get("id") or output.partition("#")[2].partition(" ")[0]
        yield e.TaskChanged(at, str(task_id or call.id), text(arguments, "subject"), "pending")
    elif result.get("success", True):
        task_id = str(arguments["taskId"])
        status = _TASK_STATUSES.get(text(arguments, "status"))
        blockers = tuple(map(str, rows(arguments, "addBlockedBy")))
        yield e.TaskChanged(at, task_id, text(arguments, "subject") or None, status, blockers)
        for blocked in rows(arguments, "addBlocks"):
            yield e.TaskChanged(at, str(blocked), blocked_by=(task_id,))


def _plan_events(call: _Call, ended: e.CallEnded, result: Record) -> Iterator[e.Event]:
    if result.get("plan"):  # The person may have edited it.
        yield e.PlanProposed(call.at, call.id, text(result, "plan"), text(result, "filePath") or None)
    yield e.PlanSettled(ended.at, call.id, ended.outcome == "ok", ended.feedback)
    yield e.CallEnded(ended.at, call.id, ended.outcome)


class Tools:
    def __init__(self) -> None:
        self.jobs = Jobs()
        self._open: dict[str, _Call] = {}
        self._permitted_early: set[str] = set()  # The client may permit a call before it records it.

    def permit(self, at: float, call_id: str) -> list[e.Event]:
        if call_id in self._open:
            return [e.CallPermitted(at, call_id)]
        self._permitted_early.add(call_id)
        return []

    def start(self, at: float, block: Record, cwd: str) -> list[e.Event]:
        """Return the events of a `tool_use` block."""
        call_id, tool, arguments = text(block, "id"), text(block, "name"), table(block, "input")
        about = posix_path(first_text(arguments, _SUBJECT_KEYS))
        command = None
        if tool == "Bash":
            command = text(arguments, "command")
            arguments = {"description": about}  # The reader is cached, and a command may hold a secret.
        self._open[call_id] = _Call(call_id, tool, arguments, cwd, at)
        events: list[e.Event] = [e.CallStarted(at, call_id, tool, about, command, cwd or None)]
        if call_id in self._permitted_early:
            self._permitted_early.remove(call_id)
            events.append(e.CallPermitted(at, call_id))
        if tool == "AskUserQuestion":
            events.append(e.Asked(at, call_id, tuple(map(read_question, rows(arguments, "questions")))))
        elif tool == "ExitPlanMode":
            path = text(arguments, "planFilePath") or None
            events.append(e.PlanProposed(at, call_id, text(arguments, "plan"), path))
        return events

    def end(self, at: float, block: Record, record: Record) -> list[e.Event]:
        """Return the events of a `tool_result` block. The record holds the tool's own account of it."""
        call = self._open.pop(text(block, "tool_use_id"), None)
        if call is None:
            return []
        if call.tool in _READING_TOOLS and not block.get("is_error"):
            return [e.CallEnded(at, call.id)]
        output = content_text(block.get("content"))
        result = record.get("toolUseResult")
        if not isinstance(result, dict):
            result = {}
        outcome = _outcome(block, record, result, output)
        feedback = feedback_in(record, output) if outcome == "denied" else ""
        ended = e.CallEnded(at, call.id, outcome, feedback=feedback)
        if call.tool == "Bash":
            job = background_shell(at, call.id, text(call.arguments, "description"), result)
            ended = _shell_ended(ended, output)
            return [job, ended] if job and outcome == "ok" else [*shell_changes(at, call.id, result), ended]
        if call.tool == "ExitPlanMode":
            return list(_plan_events(call, ended, result))
        if call.tool == "AskUserQuestion":
            answers = _answers(call, result, output) if outcome == "ok" else ()
            return [e.Answered(at, call.id, answers), ended]
        if outcome != "ok":
            return [ended]
        return [*self._effects(at, call, result, output), ended]

    def _effects(self, at: float, call: _Call, result: Record, output: str) -> Iterator[e.Event]:
        """Yield what a successful call did to files, tasks or jobs."""
        if call.tool in FILE_TOOLS:
            is_new = output.startswith("File created")
            arguments, result = _with_posix_paths(call.arguments), _with_posix_paths(result)
            for change in file_changes(at, arguments, result, call.cwd, is_new):
                yield change._replace(call=call.id)
        elif call.tool in _TASK_TOOLS:
            yield from _task_events(at, call, result, output)
        else:
            yield from self.jobs.events_of(at, call.tool, call.arguments, result)
