"""What differs between clients about the work that runs in their background."""

import shlex
from contextlib import suppress

from sess.agents.client_processes import are_processes_hidden
from sess.agents.clients import NAMES, client
from sess.agents.digest import Job
from sess.base.notices import warn

# Set for a client's hooks and MCP servers, and not for its shell tool.
HELPER_VARIABLES = ("CLAUDE_PROJECT_DIR",)
# These clients give their session id only to shell commands, and read those commands through pipes.
MARK_ONLY_COMMANDS = ("codex",)
# Without hooks, these clients mark their commands only with their own pid, in this variable.
PID_VARIABLES = {"opencode": "OPENCODE_PID"}
_HOW_TO_STOP = {
    ("claude", "cron"): "have {title} call CronDelete with the id {id}",
    ("claude", "wakeup"): "have {title} call ScheduleWakeup with stop: true",
    ("claude", ""): "have {title} call TaskStop with the id {id}",
    ("copilot", ""): "stop it in {title}'s /tasks list",
    ("codex", "shell"): "type /stop in {title}, which closes its background terminals",
}


def unwrapped(command_line: list[str]) -> list[str]:
    """Return the command itself, without the sandbox and the preamble that a client may run it in."""
    if command_line and command_line[0].endswith("/codex-linux-sandbox"):
        with suppress(ValueError):
            return shlex.split(command_line[-1].partition("\nexec ")[2])[-1:] or command_line[-1:]
    return command_line


def how_to_stop(agent: str, job: Job) -> str:
    """Return the advice for stopping a job that lives inside the client, where no signal reaches it."""
    for_any_kind = _HOW_TO_STOP.get((agent, ""), "have {title} stop {id}")
    advice = _HOW_TO_STOP.get((agent, job.kind), for_any_kind)
    return advice.format(title=client(agent).title, id=job.id)


def warn_if_possibly_open(agent: str, name: str) -> None:
    """Say so if a session that is not known to be live could be, before its work is closed or taken."""
    if agent not in NAMES:
        return
    title, proof = client(agent).title, client(agent).known_live_by
    if proof == "turn" or (proof == "process" and are_processes_hidden()):
        warn(f"sess cannot tell whether {name} is still open in {title}. If it is, stop it there.")
