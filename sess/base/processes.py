"""Looking at other processes, through psutil. Linux's /proc adds what psutil lacks, such as locks.

A process that has gone, or that may not be read, gives None or an empty result. Nothing here raises.
psutil is slow to import, so that waits until a process is looked at.
"""

import fcntl
import os
import re
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    import psutil

IS_LINUX = sys.platform == "linux"
_PS = "/bin/ps"
HOST_NAMESPACE = "pid:[4026531836]"  # The kernel gives the first PID namespace this fixed number.
_CLOCK_SLACK_SECONDS = 2
_HELD_LOCK = r"(?m)^\d+: (?:\w+ +){3}(\d+) \w+:\w+:(\d+) "  # Its pid and inode, in /proc/locks.


class Process(Struct, frozen=True):
    pid: int
    parent: int
    name: str
    started: float  # Epoch seconds, good to about a second.
    birth: str  # Exact, and so tells this process from a later one with the same pid.
    session: int  # The pid of its session's leader.
    group: int


def _if_readable() -> suppress:
    import psutil

    # On macOS a refused system call can surface as RuntimeError, or in psutil 7.2.2 as SystemError.
    return suppress(psutil.Error, OSError, ValueError, OverflowError, RuntimeError, SystemError)


def _handle(pid: int) -> "psutil.Process":
    import psutil

    return psutil.Process(pid)


def boot_time() -> float:
    import psutil

    with _if_readable():
        return psutil.boot_time()
    return 0


def process(pid: int) -> Process | None:
    """Describe a running process. Return None for one that has exited, even if it is not yet reaped."""
    if pid <= 0:
        return None
    with _if_readable():
        handle = _handle(pid)
        with handle.oneshot():
            if handle.status() in ("zombie", "dead"):
                return None
            parent, name, started = handle.ppid(), handle.name(), handle.create_time()
        # Claude Code records the ticks since boot, which a change of the clock leaves alone.
        birth = round((started - boot_time()) * os.sysconf("SC_CLK_TCK")) if IS_LINUX else started
        return Process(pid, parent, name, started, str(birth), os.getsid(pid), os.getpgid(pid))
    return None


def is_running(pid: int, birth: str | None = None, *, started_by: float | None = None) -> bool:
    """Return whether `pid` is still the process with that `birth`, or one that existed at `started_by`."""
    found = process(pid)
    if found is None or birth not in (None, found.birth):
        return False
    return started_by is None or found.started <= started_by + _CLOCK_SLACK_SECONDS


def is_taken(pid: int) -> bool:
    """Return whether some process of this user's has the pid."""
    with suppress(OSError, OverflowError):
        os.kill(pid, 0)
        return pid > 0
    return False


def all_pids() -> list[int]:
    import psutil

    with _if_readable():
        return psutil.pids()
    return []


def named(program: str) -> list[int]:
    """Return the processes whose name starts with `program`, the oldest first."""
    import psutil

    found = []
    with _if_readable():
        for handle in psutil.process_iter(["name"], ad_value=""):
            if handle.info["name"].startswith(program):
                found.append(process(handle.pid))
    return [entry.pid for entry in sorted(filter(None, found), key=attrgetter("started"))]


def ancestors(pid: int | None = None) -> list[int]:
    """Return the parent of `pid` (by default, of this process), then its parent, and so on."""
    chain: list[int] = []
    found = process(os.getpid() if pid is None else pid)
    while found and found.parent > 0 and found.parent not in chain:
        chain.append(found.parent)
        found = process(found.parent)
    return chain


def children(pid: int, *, recursive: bool = False) -> list[int]:
    """Return the running children of `pid`. Parents come before their own children."""
    with _if_readable():
        return [child.pid for child in _handle(pid).children(recursive) if process(child.pid)]
    return []


def foreground_group(pid: int) -> int | None:
    """Return the process group that keys typed at this process's terminal would reach.

    psutil does not report it, and a slim Linux image has no `ps`.
    """
    try:
        if IS_LINUX:
            group = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].split()[5])
        else:
            command = [_PS, "-o", "tpgid=", "-p", str(pid)]
            group = int(subprocess.check_output(command, stderr=subprocess.DEVNULL))
    except (OSError, ValueError, IndexError, subprocess.CalledProcessError):
        return None
    return group if group > 0 else None


def working_folder(pid: int) -> Path | None:
    with _if_readable():
        folder = _handle(pid).cwd()
        return Path(folder) if folder else None
    return None


def command_line(pid: int) -> list[str]:
    words: list[str] = []
    with _if_readable():
        words = _handle(pid).cmdline()
    while words and not words[-1]:  # A program that renames itself pads the rest with empty words.
        words.pop()
    return words


def variables(pid: int, names: Collection[str]) -> dict[str, str]:
    """Return these variables from the environment that a process started with. The rest may be credentials.

    macOS hides the environment of its own programs, such as /bin/zsh.
    """
    with _if_readable():
        environment = _handle(pid).environ()
        return {name: environment[name] for name in names if name in environment}
    return {}


def carrying(names: Collection[str], value: str) -> list[int]:
    """Return the processes in which one of these variables has this value."""
    return [pid for pid in all_pids() if value in variables(pid, names).values()]


def open_files(pid: int) -> dict[int, str]:
    """Return the path of each regular file that a process has open, by its descriptor."""
    with _if_readable():
        return {file.fd: file.path for file in _handle(pid).open_files()}
    return {}


def standard_streams(pid: int) -> tuple[str, ...]:
    """Return the files behind descriptors 0, 1 and 2. A pipe or a terminal gives an empty string."""
    files = open_files(pid)
    return tuple(files.get(descriptor, "") for descriptor in range(3))


def is_listening(pid: int) -> bool:
    with _if_readable():
        return any(socket.status == "LISTEN" for socket in _handle(pid).net_connections())
    return False


def is_locked(path: Path) -> bool:
    """Return whether anyone holds an exclusive `flock`. To find out, briefly take a shared one."""
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def lock_holders(paths: Collection[Path]) -> list[int]:
    """Return the processes that, by Linux's /proc, hold a lock on a file with the inode of one of these."""
    if not paths or not IS_LINUX:  # Reading the kernel's table takes about 15 ms.
        return []
    with suppress(OSError):
        inodes = {str(path.stat().st_ino) for path in paths}
        locks = re.findall(_HELD_LOCK, Path("/proc/locks").read_text())
        return [int(pid) for pid, inode in locks if inode in inodes]
    return []


def pid_namespace(pid: int | None = None) -> str | None:
    """Return a name such as `pid:[4026531836]`. A pid means something only within its namespace."""
    with suppress(OSError):
        return os.readlink(f"/proc/{pid or 'self'}/ns/pid")
    return None


def in_private_namespace() -> bool:
    """Return whether this machine may run processes that cannot be seen from here."""
    return pid_namespace() not in (None, HOST_NAMESPACE)


@cache
def machine_id() -> str:
    with suppress(OSError):
        return Path("/etc/machine-id").read_text(errors="replace").strip()
    return ""


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
