"""Claude Code's tool calls and their results, as events. They are paired by id, never by order."""

from collections.abc import Iterator

from sess.agents import diffs
from sess.agents import events as e
from sess.agents.changes import Change, Edit, FileChange, PatchHunk
from sess.agents.records import Record, absolute, first_text, number, rows, table, table_if_any, text
from sess.agents.tool_calls import (
    TASK_STATUSES,
    call_started,
    questions_in,
    replacements_in,
    shell_ended,
    task_list,
)

INTERRUPTION = "[Request interrupted by user"
_FILE_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_READING_TOOLS = ("Read", "Grep", "Glob", "WebFetch", "WebSearch", "ToolSearch")
_STOPPING_TOOLS = ("TaskStop", "KillShell", "KillBash", "CronDelete")
_POLLING_TOOLS = ("TaskOutput", "BashOutput")
_WAKEUP = "wakeup"  # The id of a scheduled wake-up. A session has at most one.
_NEVER_RAN = ("<tool_use_error>", "Permission ", "PreToolUse:")


def content_text(content: object) -> str:
    """Return the text of a message or a result, which is a string or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(text(block, "text") for block in content if block.get("type") == "text")
    return text({"content": content}, "content")


def feedback_in(record: Record, output: str) -> str:
    """Return what the person said when they denied a call."""
    return text(record, "userFeedback") or output.partition("the user said:\n")[2].strip()


def _outcome(block: Record, record: Record, output: str) -> e.CallOutcome:
    if not block.get("is_error"):
        return "interrupted" if table_if_any(record, "toolUseResult").get("interrupted") else "ok"
    if record.get("toolCallEnded") == "stopped_during_run" or INTERRUPTION in output[:200]:
        return "interrupted"
    if record.get("toolDenialKind") or output.startswith("The user doesn't want to"):
        return "denied"
    return "failed"


def _shell_events(ended: e.CallEnded, description: str, result: Record, output: str) -> Iterator[e.Event]:
    at, call_id = ended.at, ended.id
    if result.get("backgroundTaskId") and ended.outcome == "ok":
        job_id, log = text(result, "backgroundTaskId"), text(result, "backgroundOutputPath")
        yield e.JobStarted(at, job_id, "shell", description, output=log, call=call_id)
    # These files differed after the command. Another process may have written them.
    for file in rows(table(result, "bashEditDiff"), "files"):
        change: Change = "deleted" if file.get("deleted") else "edited"
        if file.get("created"):
            change = "created"
        yield e.FilesChanged(at, call_id, [FileChange(text(file, "filePath"), change)])
    stated_code = output[:30].removeprefix("Error: ").removeprefix("Exit code ").partition("\n")[0]
    never_ran = output.startswith(_NEVER_RAN) or "approval" in output[:80]
    if ended.outcome == "ok":
        yield shell_ended(at, call_id, 0, output)
    elif ended.outcome == "failed" and stated_code.isdecimal():
        yield shell_ended(at, call_id, int(stated_code), output)
    elif ended.outcome == "failed" and never_ran:
        yield e.CallEnded(at, call_id, "denied")
    else:
        yield e.CallEnded(at, call_id, ended.outcome, None, output, ended.feedback)


def _answers(arguments: Record, result: Record, output: str) -> list[str]:
    """Return one answer for each question. There are none if the picker timed out."""
    answers = []
    for question in questions_in(arguments):
        stated = output.partition(f'"{question.text}"="')[2].partition('"')[0]
        answer = table(result, "answers").get(question.text) or stated
        answers.append(", ".join(answer) if isinstance(answer, list) else str(answer))
    return [] if "afkTimeoutMs" in result else answers


def _task_changes(at: float, arguments: Record) -> Iterator[e.Event]:
    task_id, status = str(arguments["taskId"]), TASK_STATUSES.get(text(arguments, "status"))
    blockers = tuple(map(str, rows(arguments, "addBlockedBy")))
    yield e.TaskChanged(at, task_id, text(arguments, "subject"), status, blockers)
    for blocked in rows(arguments, "addBlocks"):
        yield e.TaskChanged(at, str(blocked), blocked_by=(task_id,))


def _job_started(at: float, tool: str, arguments: Record, result: Record) -> e.JobStarted | None:
    if result.get("status") == "async_launched":  # A subagent, or a workflow of several.
        what = first_text({**result, **arguments}, ("description", "summary", "workflowName"))
        job_id = first_text(result, ("agentId", "taskId"))
        return e.JobStarted(at, job_id, "subagent", what, output=text(result, "outputFile"))
    if tool == "Monitor":
        what, command = text(arguments, "description"), text(arguments, "command")
        return e.JobStarted(at, text(result, "taskId"), "monitor", what, command)
    if tool == "CronCreate":
        schedule = text(result, "humanSchedule") or text(arguments, "cron")
        return e.JobStarted(at, text(result, "id"), "cron", f"{text(arguments, 'prompt')} ({schedule})")
    if tool == "ScheduleWakeup" and not arguments.get("stop"):
        return e.JobStarted(at, _WAKEUP, "wakeup", first_text(arguments, ("reason", "prompt")))
    return None


def _job_ends(at: float, tool: str, arguments: Record, result: Record) -> Iterator[e.Event]:
    job_id = first_text(arguments, ("task_id", "shell_id", "bash_id", "id"))
    state = (table(result, "task") or result) if tool in _POLLING_TOOLS else {}
    if tool == "ScheduleWakeup":
        yield e.JobEnded(at, _WAKEUP, "interrupted")
    elif tool in _STOPPING_TOOLS or state.get("status") == "killed":
        yield e.JobEnded(at, job_id, "interrupted")
    elif state.get("status") == "failed" or state.get("exitCode"):
        yield e.JobEnded(at, job_id, "failed")
    elif state.get("status") == "completed":
        yield e.JobEnded(at, job_id)


class Tools:
    def __init__(self) -> None:
        self._open: dict[str, tuple[e.CallStarted, Record]] = {}  # Each call, with its arguments.
        self._permitted_early: set[str] = set()  # The client may permit a call before it records it.
        self._alarms: dict[str, str] = {}  # The prompt that each one-off schedule will fire, by job.

    def permit(self, at: float, call_id: str) -> Iterator[e.Event]:
        if call_id in self._open:
            yield e.PermissionChanged(at, call_id, permitted=True)
        else:
            self._permitted_early.add(call_id)

    def fired_by(self, at: float, words: str) -> Iterator[e.Event]:
        """Yield the ends of the one-off schedules that an injected prompt came from."""
        for job_id, prompt in list(self._alarms.items()):
            if prompt and prompt in words:
                del self._alarms[job_id]
                yield e.JobEnded(at, job_id)

    def start(self, at: float, block: Record, cwd: str) -> Iterator[e.Event]:
        """Yield the events of a `tool_use` block."""
        call_id, tool, arguments = text(block, "id"), text(block, "name"), table(block, "input")
        call = call_started(at, call_id, tool, arguments, cwd)
        call.permitted = call_id in self._permitted_early
        self._permitted_early.discard(call_id)
        self._open[call_id] = call, arguments
        yield call
        if tool == "AskUserQuestion":
            yield e.Asked(at, call_id, questions_in(arguments))
        elif tool == "ExitPlanMode":
            yield e.PlanProposed(at, call_id, text(arguments, "plan"), text(arguments, "planFilePath"))

    def end(self, at: float, block: Record, record: Record) -> Iterator[e.Event]:
        """Yield the events of a `tool_result` block. The record holds the tool's own account of it."""
        if block.get("tool_use_id") not in self._open:
            return
        call, arguments = self._open.pop(block["tool_use_id"])
        ended = e.CallEnded(at, call.id)
        if call.tool in _READING_TOOLS and not block.get("is_error"):
            yield ended
            return
        # A foreground subagent's call has no account of its own.
        result = table_if_any(record, "toolUseResult")
        output = content_text(block.get("content"))
        ended.outcome = _outcome(block, record, output)
        if ended.outcome == "denied":
            ended.feedback = feedback_in(record, output)
        if call.command is not None:
            yield from _shell_events(ended, call.about, result, output)
            return
        if call.tool == "ExitPlanMode":
            if result.get("plan"):  # The person may have edited it.
                yield e.PlanProposed(call.at, call.id, text(result, "plan"), text(result, "filePath"))
            yield e.PlanSettled(at, call.id, ended.outcome == "ok", ended.feedback)
            ended.feedback = ""
        elif call.tool == "AskUserQuestion":
            answers = _answers(arguments, result, output) if ended.outcome == "ok" else []
            yield e.Answered(at, call.id, answers)
        elif ended.outcome == "ok":
            yield from self._effects(at, call, arguments, result, output)
        yield ended

    def _effects(
        self, at: float, call: e.CallStarted, arguments: Record, result: Record, output: str
    ) -> Iterator[e.Event]:
        """Yield what a successful call did to files, tasks or jobs."""
        if call.tool in _FILE_TOOLS:
            path = absolute(text(result, "filePath") or call.about, call.cwd)
            is_new = output.startswith("File created") or result.get("type") == "create"
            was_written = not (result.get("staged") or result.get("error"))
            if call.about and was_written and "/.claude/plans/" not in path:
                yield e.FilesChanged(at, call.id, [FileChange(path, "created" if is_new else "edited")])
        elif call.tool == "TodoWrite":
            yield task_list(at, rows(arguments, "todos"))
        elif call.tool == "TaskCreate":
            task_id = table(result, "task").get("id") or output.partition("#")[2].partition(" ")[0]
            yield e.TaskChanged(at, str(task_id or call.id), text(arguments, "subject"), "pending")
        elif call.tool == "TaskUpdate" and result.get("success", True):
            yield from _task_changes(at, arguments)
        else:
            yield from self._job_events(at, call.tool, arguments, result)

    def _job_events(self, at: float, tool: str, arguments: Record, result: Record) -> Iterator[e.Event]:
        job = _job_started(at, tool, arguments, result)
        if job is None:
            yield from _job_ends(at, tool, arguments, result)
        elif job.id:  # Without one, nothing could ever report its end.
            yield job
            if job.kind == "wakeup" or result.get("recurring") is False:
                self._alarms[job.id] = text(arguments, "prompt")


def _patch(hunks: list[Record]) -> tuple[PatchHunk, ...]:
    return tuple(diffs.patch_hunk(number(hunk, "oldStart"), rows(hunk, "lines")) for hunk in hunks)


def edit_in(given: Record, result: Record, path: str) -> Edit:
    """Return the content of a call's edit. The original is recorded only up to 10,000 characters."""
    for file in rows(table(result, "bashEditDiff"), "files"):
        if text(file, "filePath") == path:
            return Edit(patch=_patch(rows(file, "hunks")), tabs_as_spaces=True)
    before = diffs.whole_text(result.get("originalFile", result.get("original_file")))
    after = diffs.whole_text(result.get("updated_file", result.get("content", given.get("content"))))
    # The result differs from the call when the person amended the edit.
    asked = replacements_in({**given, **result} if "oldString" in result else given)
    replacements = tuple(replacement._replace(takes_line_end=True) for replacement in asked)
    if replacements and before is not None:
        after = diffs.replaced(before, replacements)
    elif replacements and not replacements[0].old:  # This is how the Edit tool creates a file.
        after = diffs.replaced("", replacements)
    return Edit(before, after, _patch(rows(result, "structuredPatch")), replacements, tabs_as_spaces=True)
