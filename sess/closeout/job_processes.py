"""The processes that a session started, less the close itself and the client's own helpers."""

import os
import re
import signal
import time
from collections.abc import Collection, Iterable, Sequence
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


class ProcessTable:
    """The machine's processes at one moment."""

    def __init__(self) -> None:
        self.by_pid = {process.pid: process for process in processes.all_processes()}
        self.streams = cache(processes.standard_streams)
        self._children: dict[int, list[int]] = {}
        for process in self.by_pid.values():
            self._children.setdefault(process.parent, []).append(process.pid)

    def below(self, pids: Iterable[int]) -> set[int]:
        """Return these processes and their descendants."""
        found = [pid for pid in pids if pid in self.by_pid]
        for pid in found:
            found += self._children.get(pid, ())
        return set(found)

    def above(self, pid: int | None) -> set[int]:
        """Return this process and its ancestors."""
        chain: set[int] = set()
        while pid in self.by_pid and pid not in chain:
            chain.add(pid)
            pid = self.by_pid[pid].parent
        return chain

    def roots(self, pids: Collection[int]) -> list[Process]:
        return [self.by_pid[pid] for pid in sorted(pids) if self.by_pid[pid].parent not in pids]

    def pipeline(self, pid: int, among: Collection[int]) -> set[int]:
        """Return `pid`, its ancestors and children, and the commands of `among` that it is piped to."""
        lineage = self.above(pid)
        stages = [self.by_pid[stage] for stage in lineage if stage == pid or stage in among]
        piped = {pid}
        for other in among:
            if other not in lineage and any(_shares_pipeline(stage, self.by_pid[other]) for stage in stages):
                piped.add(other)
        return lineage | self.below(piped)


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
        self.table = table = ProcessTable()
        self._has_helpers = session.agent not in MARK_ONLY_COMMANDS
        self.client = table.by_pid.get(session.live.pid or 0) if session.live else None
        client_chain = table.above(self.client.pid if self.client else None)
        marked = (_marked_by(session) & table.by_pid.keys()) - client_chain
        # Another `sess` may be a close that waits for this one.
        closes = {os.getpid(), *filter(_runs_sess, marked)}
        self._spared = client_chain.union(*(table.pipeline(pid, marked) for pid in closes))
        shared = (pid for pid in marked if _SHARED_DAEMON.match(command_of(pid)))
        self._unclaimed = table.below(marked - self._spared) - self._spared - table.below(shared)

    def claim(self, job: Job) -> set[int] | None:
        """Return the processes proven to be this job's, or None where the job is the close itself."""
        found = self.table.below(self._writing_to(job.output) or self._recorded(job) or self._running(job))
        if os.getpid() in found:
            return None
        self._unclaimed -= found
        return found - self._spared

    def _writing_to(self, output: str | None) -> list[int]:
        if not output:
            return []
        file = os.path.realpath(output)
        return [pid for pid in self.table.by_pid if file in self.table.streams(pid)[1:]]

    def _recorded(self, job: Job) -> list[int]:
        """Return the pid in the job's record, unless a later process has reused the number."""
        found = self.table.by_pid.get(job.pid or 0)
        return [found.pid] if found and found.started <= job.started + _CLOCK_SLACK else []

    def _running(self, job: Job) -> list[int]:
        """Return the client's shell that has the job's command on its own command line."""
        wanted = _letters(job.command or "")
        roots = self.table.roots(self._unclaimed) if wanted and not job.pid else []
        return [root.pid for root in roots if wanted in _letters(command_of(root.pid))][:1]

    def strays(self) -> list[tuple[Process, set[int]]]:
        """Return the root and the pids of each tree that no record explains, such as a `nohup` child's."""
        roots = [root for root in self.table.roots(self._unclaimed) if not self._is_helper(root)]
        return [(root, self.table.below([root.pid]) & self._unclaimed) for root in roots]

    def outputs(self, pids: Collection[int]) -> list[str]:
        """Return the files that the standard output and error of these processes go to."""
        streams = [stream for pid in sorted(pids) for stream in self.table.streams(pid)[1:]]
        return [stream for stream in dict.fromkeys(streams) if os.path.isfile(stream)]

    def _is_helper(self, root: Process) -> bool:
        """Return whether it is an MCP server, a hook, or a daemon that one of them left behind."""
        if not self._has_helpers:
            return False
        if not (self.client and root.parent == self.client.pid):
            # A variable that this process has too was exported by the user, and so tells nothing.
            return bool(processes.variables(root.pid, HELPER_VARIABLES).keys() - os.environ.keys())
        # A client reads a helper's output itself, and sends a job's to a file.
        return not self.table.streams(root.pid)[1]


def _letters(command: str) -> str:
    """Return the part of a command that no quoting changes."""
    return re.sub(r"\W", "", command)


def stop_processes(roots: Sequence[tuple[int, str]]) -> bool:
    """End these processes, each known by pid and birth, and their descendants. Return whether all ended."""
    table = ProcessTable()
    pids = table.below(pid for pid, birth in roots if processes.is_running(pid, birth))
    living = [table.by_pid[pid] for pid in sorted(pids - table.above(os.getpid()))]
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        for process in living:
            with suppress(OSError):
                os.kill(process.pid, signal_number)
        deadline = time.monotonic() + _GRACE_SECONDS
        while living and time.monotonic() < deadline:
            time.sleep(0.05)
            living = [process for process in living if processes.is_running(process.pid, process.birth)]
    return not living
