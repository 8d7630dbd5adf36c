"""Claude Code's tool calls and their results, as events. They are paired by id, never by order."""

from collections.abc import Iterator
from typing import NamedTuple

from sess.agents import events as e
from sess.agents.claude.edits import FILE_TOOLS, file_changes
from sess.agents.records import Record, rows, table, text

_ABOUT = ("file_path", "notebook_path", "description", "skill", "pattern", "url", "query", "subject")
_TASK_STATUSES: dict[str, e.TaskStatus] = {
    "pending": "pending",
    "in_progress": "in-progress",
    "completed": "done",
    "deleted": "cancelled",
    "cancelled": "cancelled",
}
_LOOKING_TOOLS = frozenset({"Read", "Grep", "Glob", "WebFetch", "WebSearch", "ToolSearch"})
_REFUSAL = "The user doesn't want to"
_FEEDBACK_MARK = "the user said:\n"
_WAKEUP = "wakeup"  # A session has at most one.
_MOST_OPEN = 200


class _Use(NamedTuple):
    id: str
    name: str
    given: Record
    cwd: str
    at: float


def content_text(content: object) -> str:
    """The text of a message or a result, which is a string or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(text(block, "text") for block in content if block.get("type") == "text")
    if content is None or isinstance(content, str):
        return content or ""
    raise TypeError("content")


def feedback_in(record: Record, output: str) -> str:
    return text(record, "userFeedback") or output.partition(_FEEDBACK_MARK)[2].strip()


def _about(given: Record) -> str:
    for key in _ABOUT:
        if isinstance(value := given.get(key), str):
            return value
    return ""


def _question(given: Record) -> e.Question:
    options = tuple(
        e.Option(text(each, "label"), text(each, "description")) for each in rows(given, "options")
    )
    return e.Question(text(given, "question"), text(given, "header"), options, bool(given.get("multiSelect")))


def _outcome(block: Record, record: Record, result: Record, output: str) -> e.CallOutcome:
    if not block.get("is_error"):
        return "interrupted" if result.get("interrupted") else "ok"
    if record.get("toolCallEnded") == "stopped_during_run" or "[Request interrupted by user" in output[:200]:
        return "interrupted"
    return "denied" if record.get("toolDenialKind") or output.startswith(_REFUSAL) else "failed"


def _shell_ending(outcome: e.CallOutcome, output: str) -> tuple[e.CallOutcome, int | None]:
    if outcome != "failed":
        return outcome, 0 if outcome == "ok" else None
    code = output[:30].removeprefix("Error: ").removeprefix("Exit code ").partition("\n")[0]
    if code.isdecimal():
        return outcome, int(code)
    never_ran = (
        output.startswith(("<tool_use_error>", "Permission ", "PreToolUse:")) or "approval" in output[:80]
    )
    return "denied" if never_ran else outcome, None


def _answers(use: _Use, result: Record, output: str) -> tuple[str, ...]:
    given = table(result, "answers")
    answers = []
    for question in (text(each, "question") for each in rows(use.given, "questions")):
        answer = given.get(question) or output.partition(f'"{question}"="')[2].partition('"')[0]
        answers.append(", ".join(answer) if isinstance(answer, list) else str(answer))
    return tuple(answers) if any(answers) and "afkTimeoutMs" not in result else ()


def _task_events(at: float, use: _Use, result: Record, output: str) -> Iterator[e.Event]:
    given = use.given
    if use.name == "TodoWrite":
        todos = rows(given, "todos")
        statuses = [_TASK_STATUSES.get(text(todo, "status"), "pending") for todo in todos]
        yield e.TaskListed(at, tuple(zip((text(todo, "content") for todo in todos), statuses, strict=True)))
    elif use.name == "TaskCreate":
        task_id = table(result, "task").get("id") or output.partition("#")[2].partition(" ")[0]
        yield e.TaskChanged(at, str(task_id or use.id), text(given, "subject"), "pending")
    elif use.name == "TaskUpdate" and result.get("success", True):
        task_id, status = str(given["taskId"]), _TASK_STATUSES.get(text(given, "status"))
        blockers = tuple(map(str, rows(given, "addBlockedBy")))
        yield e.TaskChanged(at, task_id, text(given, "subject") or None, status, blockers)
        yield from (e.TaskChanged(at, str(each), blocked_by=(task_id,)) for each in rows(given, "addBlocks"))


def _job_started(at: float, use: _Use, result: Record) -> e.JobStarted | None:
    given, what = use.given, text(use.given, "description")
    if job := text(result, "backgroundTaskId"):
        return e.JobStarted(
            at, job, "shell", what, output=text(result, "backgroundOutputPath") or None, call=use.id
        )
    if result.get("status") == "async_launched":
        return e.JobStarted(
            at, text(result, "agentId"), "subagent", what, output=text(result, "outputFile") or None
        )
    if use.name == "Monitor" and (job := text(result, "taskId")):
        return e.JobStarted(at, job, "monitor", what, text(given, "command") or None)
    if use.name == "CronCreate" and (job := text(result, "id")):
        schedule = text(result, "humanSchedule") or text(given, "cron")
        return e.JobStarted(at, job, "cron", f"{text(given, 'prompt')} ({schedule})")
    if use.name == "ScheduleWakeup" and not given.get("stop"):
        return e.JobStarted(at, _WAKEUP, "wakeup", text(given, "reason") or text(given, "prompt"))
    return None


def _job_ended(at: float, use: _Use, result: Record) -> e.JobEnded | None:
    given = use.given
    if use.name in ("TaskStop", "KillShell", "KillBash", "CronDelete"):
        return e.JobEnded(
            at, text(given, "task_id") or text(given, "shell_id") or text(given, "id"), "interrupted"
        )
    if use.name == "ScheduleWakeup":
        return e.JobEnded(at, _WAKEUP, "interrupted")
    if use.name in ("TaskOutput", "BashOutput"):
        state = table(result, "task") or result
        if state.get("status") in ("completed", "failed", "killed"):
            is_ok = state["status"] == "completed" and not state.get("exitCode")
            return e.JobEnded(
                at, text(given, "task_id") or text(given, "bash_id"), "ok" if is_ok else "failed"
            )
    return None


class Tools:
    def __init__(self) -> None:
        self._open: dict[str, _Use] = {}
        self._permitted: list[str] = []  # The client may say so before it records the call.
        self._alarms: dict[str, str] = {}  # The prompt that each one-off schedule will fire, by job.

    def permitted(self, at: float, call_id: str) -> list[e.Event]:
        if call_id in self._open:
            return [e.CallPermitted(at, call_id)]
        self._permitted = [*self._permitted[-_MOST_OPEN:], call_id]
        return []

    def only_looks(self, call_id: str) -> bool:
        return call_id in self._open and self._open[call_id].name in _LOOKING_TOOLS

    def are_several_open(self) -> bool:
        return len(self._open) > 1

    def used(self, at: float, block: Record, cwd: str) -> list[e.Event]:
        call_id, name, given = text(block, "id"), text(block, "name"), table(block, "input")
        about = _about(given)
        command = text(given, "command") if name == "Bash" else None
        self._open[call_id] = _Use(call_id, name, {"description": about} if command else given, cwd, at)
        if len(self._open) > _MOST_OPEN:
            del self._open[next(iter(self._open))]
        events: list[e.Event] = [e.CallStarted(at, call_id, name, about, command, cwd or None)]
        if call_id in self._permitted:
            self._permitted.remove(call_id)
            events.append(e.CallPermitted(at, call_id))
        if name == "AskUserQuestion":
            events.append(e.Asked(at, call_id, tuple(map(_question, rows(given, "questions")))))
        elif name == "ExitPlanMode":
            events.append(
                e.PlanProposed(at, call_id, text(given, "plan"), text(given, "planFilePath") or None)
            )
        return events

    def returned(self, at: float, block: Record, record: Record) -> list[e.Event]:
        use = self._open.pop(text(block, "tool_use_id"), None)
        if use is None:
            return []
        if use.name in _LOOKING_TOOLS and not block.get("is_error"):
            return [e.CallEnded(at, use.id)]
        output = content_text(block.get("content"))
        result = found if isinstance(found := record.get("toolUseResult"), dict) else {}
        outcome, feedback = _outcome(block, record, result, output), ""
        if outcome == "denied":
            feedback = feedback_in(record, output)
        if use.name == "Bash":
            outcome, code = _shell_ending(outcome, output)
            ended = e.CallEnded(at, use.id, outcome, code, output, feedback)
            job = _job_started(at, use, result) if outcome == "ok" and "backgroundTaskId" in result else None
            return [job, ended] if job else [ended]
        if use.name == "ExitPlanMode":
            path = text(result, "filePath") or None
            plan = [e.PlanProposed(use.at, use.id, text(result, "plan"), path)] if result.get("plan") else []
            return [
                *plan,
                e.PlanSettled(at, use.id, outcome == "ok", feedback),
                e.CallEnded(at, use.id, outcome),
            ]
        ended = e.CallEnded(at, use.id, outcome, None, "", feedback)
        if use.name == "AskUserQuestion":
            return [e.Answered(at, use.id, _answers(use, result, output) if outcome == "ok" else ()), ended]
        return [*self._effects(at, use, result, output), ended] if outcome == "ok" else [ended]

    def _effects(self, at: float, use: _Use, result: Record, output: str) -> Iterator[e.Event]:
        if use.name in FILE_TOOLS:
            is_new = output.startswith("File created")
            for change in file_changes(at, use.at, use.given, result, use.cwd, is_new):
                yield change._replace(call=use.id)
        elif use.name in ("TodoWrite", "TaskCreate", "TaskUpdate"):
            yield from _task_events(at, use, result, output)
        elif job := _job_started(at, use, result):
            if job.kind == "wakeup" or (job.kind == "cron" and result.get("recurring") is False):
                self._alarms[job.id] = text(use.given, "prompt")
            yield job
        elif ended := _job_ended(at, use, result):
            yield ended

    def fired(self, at: float, content: str) -> list[e.Event]:
        """The one-off schedules that this injected prompt came from."""
        jobs = [job for job, prompt in self._alarms.items() if prompt and prompt in content]
        for job in jobs:
            del self._alarms[job]
        return [e.JobEnded(at, job) for job in jobs]
