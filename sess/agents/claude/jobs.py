"""The calls by which Claude Code starts and stops work in the background."""

from sess.agents import events as e
from sess.agents.records import Record, table, text

_WAKEUP = "wakeup"  # The id of a scheduled wake-up. A session has at most one.
_STOPPING_TOOLS = ("TaskStop", "KillShell", "KillBash", "CronDelete")
_POLLING_TOOLS = ("TaskOutput", "BashOutput")


def background_shell(at: float, call_id: str, description: str, result: Record) -> e.JobStarted | None:
    """Return the job that a shell call goes on as, if it does."""
    job_id = text(result, "backgroundTaskId")
    if not job_id:
        return None
    output = text(result, "backgroundOutputPath") or None
    return e.JobStarted(at, job_id, "shell", description, output=output, call=call_id)


def _started(at: float, tool: str, arguments: Record, result: Record) -> e.JobStarted | None:
    description = text(arguments, "description")
    if result.get("status") == "async_launched":  # A subagent, or a workflow of several.
        job_id = text(result, "agentId") or text(result, "taskId")
        what = description or text(result, "summary") or text(result, "workflowName")
        return e.JobStarted(at, job_id, "subagent", what, output=text(result, "outputFile") or None)
    if tool == "Monitor":
        return e.JobStarted(
            at, text(result, "taskId"), "monitor", description, text(arguments, "command") or None
        )
    if tool == "CronCreate":
        schedule = text(result, "humanSchedule") or text(arguments, "cron")
        return e.JobStarted(at, text(result, "id"), "cron", f"{text(arguments, 'prompt')} ({schedule})")
    if tool == "ScheduleWakeup" and not arguments.get("stop"):
        return e.JobStarted(at, _WAKEUP, "wakeup", text(arguments, "reason") or text(arguments, "prompt"))
    return None


def _named_job(arguments: Record) -> str:
    for key in ("task_id", "shell_id", "bash_id", "id"):
        if arguments.get(key):
            return text(arguments, key)
    return ""


def _ended(at: float, tool: str, arguments: Record, result: Record) -> e.JobEnded | None:
    if tool in _STOPPING_TOOLS:
        return e.JobEnded(at, _named_job(arguments), "interrupted")
    if tool == "ScheduleWakeup":
        return e.JobEnded(at, _WAKEUP, "interrupted")
    if tool not in _POLLING_TOOLS:
        return None
    state = table(result, "task") or result
    if state.get("status") == "killed":
        return e.JobEnded(at, _named_job(arguments), "interrupted")
    if state.get("status") not in ("completed", "failed"):
        return None
    succeeded = state["status"] == "completed" and not state.get("exitCode")
    return e.JobEnded(at, _named_job(arguments), "ok" if succeeded else "failed")


class Jobs:
    def __init__(self) -> None:
        self._alarms: dict[str, str] = {}  # The prompt that each one-off schedule will fire, by job.

    def events_of(self, at: float, tool: str, arguments: Record, result: Record) -> list[e.Event]:
        """Return the start or the end of a job that a successful call brought about, if any."""
        job = _started(at, tool, arguments, result)
        if job is None:
            ended = _ended(at, tool, arguments, result)
            return [ended] if ended else []
        if not job.id:  # Nothing could ever report its end.
            return []
        if job.kind == "wakeup" or (job.kind == "cron" and result.get("recurring") is False):
            self._alarms[job.id] = text(arguments, "prompt")
        return [job]

    def fired_by(self, at: float, words: str) -> list[e.Event]:
        """Return the ends of the one-off schedules that an injected prompt came from."""
        fired = [job_id for job_id, prompt in self._alarms.items() if prompt and prompt in words]
        for job_id in fired:
            del self._alarms[job_id]
        return [e.JobEnded(at, job_id) for job_id in fired]
