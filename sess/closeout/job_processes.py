"""The processes that a session started, less the close itself and the client's own helpers."""

import os
import re
import signal
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache

from sess.agents.background import HELPER_VARIABLES, MARK_ONLY_COMMANDS, PID_VARIABLES, unwrapped
from sess.agents.client import Session
from sess.agents.clients import client
from sess.agents.digest import Job
from sess.base import processes
from sess.base.processes import Process

_GRACE_SECONDS = 5
_CLOCK_SLACK = 2
# Whoever first needs one of these starts it, and all that it serves then inherits that session's id.
_SHARED_DAEMON = re.compile(
    r"(?:\S*/)?(?:tmux|screen|zellij|gpg-agent|keyboxd|scdaemon|dirmngr|ssh-agent|dbus-\w+|watchman|sccache"
    r"|code|cursor|emacs|firefox|chrome|chromium"
    r"|git[ -](?:fsmonitor--daemon|credential-cache--daemon|gc|maintenance))(?![\w./-])"
    r"|ssh: .*\[mux\]|.*\.(?:Gradle|KotlinCompile)Daemon\b",
    re.IGNORECASE,
)


def command_of(pid: int) -> str:
    return " ".join(unwrapped(processes.command_line(pid)))


def _runs_sess(pid: int) -> bool:
    return "sess" in map(os.path.basename, processes.command_line(pid)[:2])


def _existing(pids: Collection[int]) -> list[Process]:
    return [found for found in map(processes.process, sorted(pids)) if found]


def roots_of(pids: Collection[int]) -> list[Process]:
    """Return those of these processes whose parent is not among them."""
    return [process for process in _existing(pids) if process.parent not in pids]


def _below(pids: Collection[int]) -> set[int]:
    """Return these processes and their descendants."""
    roots = {root.pid for root in roots_of(pids)}
    return roots.union(*(processes.children(pid, recursive=True) for pid in roots))


def _above(pid: int) -> set[int]:
    return {pid, *processes.ancestors(pid)}


def _pipeline(pid: int, among: set[int]) -> set[int]:
    """Return `pid`, its ancestors and children, and the commands of `among` that it is piped to."""
    lineage = _above(pid)
    stages = _existing({pid} | (lineage & among))
    others = _existing(among - lineage)
    piped = [other.pid for other in others if any(_shares_pipeline(stage, other) for stage in stages)]
    return lineage | _below({pid, *piped})


def _shares_pipeline(stage: Process, other: Process) -> bool:
    """psutil shows no pipes, but a shell starts a pipeline all at once, from left to right.

    An earlier sibling is a background job, as in `job & sess close`. Only `yes` feeds a pipe for ever.
    """
    if (stage.parent, stage.group) != (other.parent, other.group):
        return False
    if abs(other.started - stage.started) > _CLOCK_SLACK:
        return False
    return (other.started, other.pid) > (stage.started, stage.pid) or other.name == "yes"


def _marked_by(session: Session) -> set[int]:
    """Return the processes whose environment names the session, or only the process of its client."""
    session_variables = client(session.agent).session_variables
    marked = set(processes.carrying(session_variables, session.id))
    if session.agent in PID_VARIABLES and session.live and session.live.pid:
        for pid in processes.carrying([PID_VARIABLES[session.agent]], str(session.live.pid)):
            if not processes.variables(pid, session_variables):
                marked.add(pid)
    return marked


class SessionProcesses:
    """Hands each of a session's processes out once: to the job that it belongs to, or as a stray."""

    def __init__(self, session: Session) -> None:
        self._has_helpers = session.agent not in MARK_ONLY_COMMANDS
        self._streams = cache(processes.standard_streams)
        self.client = processes.process(session.live.pid or 0) if session.live else None
        self._spared = _above(self.client.pid) if self.client else set()
        marked = _marked_by(session) - self._spared
        for pid in {os.getpid(), *filter(_runs_sess, marked)}:  # Another may be a close that waits for this.
            self._spared |= _pipeline(pid, marked)
        shared = [pid for pid in marked if _SHARED_DAEMON.match(command_of(pid))]
        self._unclaimed = _below(marked - self._spared) - self._spared - _below(shared)

    def claim(self, job: Job) -> set[int] | None:
        """Return the processes proven to be this job's, or None where the job is the close itself."""
        found = _below(self._proven(job))
        if os.getpid() in found:
            return None
        self._unclaimed -= found
        return found - self._spared

    def _proven(self, job: Job) -> list[int]:
        """A job is known by the file that it writes to, by its recorded pid, or by its command line."""
        if job.output:
            file = os.path.realpath(job.output)
            if writers := [pid for pid in processes.all_pids() if file in self._streams(pid)[1:]]:
                return writers
        if job.pid:  # A later process may have reused the number.
            return [job.pid] if processes.is_running(job.pid, started_by=job.started) else []
        wanted = _letters(job.command or "")
        roots = roots_of(self._unclaimed) if wanted else []
        return [root.pid for root in roots if wanted in _letters(command_of(root.pid))][:1]

    def strays(self) -> list[tuple[Process, set[int]]]:
        """Return the root and the pids of each tree that no record explains, such as a `nohup` child's."""
        roots = roots_of(self._unclaimed)
        if self._has_helpers:
            roots = [root for root in roots if not self._is_helper(root)]
        return [(root, _below([root.pid]) & self._unclaimed) for root in roots]

    def outputs(self, pids: Collection[int]) -> tuple[str, ...]:
        """Return the files that the standard output and error of these processes go to."""
        streams = [stream for pid in sorted(pids) for stream in self._streams(pid)[1:]]
        return tuple(stream for stream in dict.fromkeys(streams) if os.path.isfile(stream))

    def _is_helper(self, root: Process) -> bool:
        """Return whether it is an MCP server, a hook, or a daemon that one of them left behind."""
        if self.client and root.parent == self.client.pid:
            return not self._streams(root.pid)[1]  # A client sends only a job's output to a file.
        # A variable that this process has too was exported by the user, and so tells nothing.
        return bool(processes.variables(root.pid, HELPER_VARIABLES).keys() - os.environ.keys())


def _letters(command: str) -> str:
    """Return the part of a command that no quoting changes."""
    return re.sub(r"\W", "", command)


def stop_processes(roots: Sequence[tuple[int, str]]) -> bool:
    """End these processes, each known by pid and birth, and their descendants. Return whether all ended."""
    pids = _below([pid for pid, birth in roots if processes.is_running(pid, birth)]) - _above(os.getpid())
    living = _existing(pids)
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        for process in living:
            with suppress(OSError):
                os.kill(process.pid, signal_number)
        deadline = time.monotonic() + _GRACE_SECONDS
        while living and time.monotonic() < deadline:
            time.sleep(0.05)
            living = [process for process in living if processes.is_running(process.pid, process.birth)]
    return not living
