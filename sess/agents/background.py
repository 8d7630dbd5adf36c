"""What differs between clients about the work that runs in their background."""

import shlex
from contextlib import suppress

from sess.agents.clients import client
from sess.agents.digest import Job

# Set for a client's hooks and MCP servers, and not for its shell tool.
HELPER_VARIABLES = ("CLAUDE_PROJECT_DIR",)
# These give their session id to shell commands alone, and read those through pipes.
MARK_ONLY_COMMANDS = ("codex",)
_WAYS = {
    ("claude", "cron"): "have {title} call CronDelete with the id {id}",
    ("claude", "wakeup"): "have {title} call ScheduleWakeup with stop: true",
    ("claude", ""): "have {title} call TaskStop with the id {id}",
    ("codex", "shell"): "type /stop in {title}, which closes its background terminals",
}


def unwrapped(command_line: list[str]) -> list[str]:
    """The command itself, where a client runs it in a sandbox after a preamble of its own."""
    if command_line and command_line[0].endswith("/codex-linux-sandbox"):
        with suppress(ValueError):
            return shlex.split(command_line[-1].partition("\nexec ")[2])[-1:] or command_line[-1:]
    return command_line


def how_to_stop(agent: str, job: Job) -> str:
    """For work that lives inside the client, where no signal reaches it."""
    way = _WAYS.get((agent, job.kind)) or _WAYS.get((agent, "")) or "have {title} stop {id}"
    return way.format(title=client(agent).title, id=job.id)
