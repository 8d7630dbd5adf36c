"""Looking at other processes: through /proc on Linux, and psutil elsewhere.

A process that has gone, or that may not be read, gives None or nothing. It never raises.
"""

import fcntl
import os
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

HAS_PROC = sys.platform == "linux"
_PS = "/bin/ps"
_HOST_NAMESPACE = "pid:[4026531836]"  # The kernel gives the first PID namespace this fixed number.


class Process(NamedTuple):
    pid: int
    parent: int
    name: str
    started: float  # Epoch seconds, good to about a second.
    birth: str  # Exact, and so tells it from a later process with its pid. On Linux, its start in ticks.
    session: int  # The pid of its session's leader.
    group: int


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def _link(path: str) -> str | None:
    try:
        return os.readlink(path)
    except OSError:
        return None


def _ask_psutil(pid: int | None, question: str) -> Any:
    """With no pid, it asks about the machine."""
    import psutil

    # On macOS a refused system call can surface as RuntimeError, or in psutil 7.2.2 as SystemError.
    try:
        return getattr(psutil if pid is None else psutil.Process(pid), question)()
    except (psutil.Error, OSError, ValueError, OverflowError, RuntimeError, SystemError):
        return None


@cache
def boot_time() -> float:
    if HAS_PROC:
        return float(_read("/proc/stat").partition(b"\nbtime ")[2].partition(b"\n")[0] or 0)
    return float(_ask_psutil(None, "boot_time") or 0)


def _from_proc(pid: int) -> Process | None:
    head, _, tail = _read(f"/proc/{pid}/stat").rpartition(b") ")
    fields = tail.split()
    if len(fields) < 20 or fields[0] in (b"Z", b"X"):
        return None
    started = boot_time() + int(fields[19]) / os.sysconf("SC_CLK_TCK")
    name = os.fsdecode(head.partition(b"(")[2])
    return Process(pid, int(fields[1]), name, started, fields[19].decode(), int(fields[3]), int(fields[2]))


def _from_psutil(pid: int) -> Process | None:
    started = _ask_psutil(pid, "create_time")
    if started is None or _ask_psutil(pid, "status") == "zombie":
        return None
    with suppress(OSError):
        parent, name = _ask_psutil(pid, "ppid") or 0, _ask_psutil(pid, "name") or ""
        return Process(pid, parent, name, started, repr(started), os.getsid(pid), os.getpgid(pid))
    return None


def process(pid: int) -> Process | None:
    """None for one that has exited, even if it is not yet reaped."""
    if pid <= 0:
        return None
    return _from_proc(pid) if HAS_PROC else _from_psutil(pid)


def is_running(pid: int, birth: str | None = None, *, started_by: float | None = None) -> bool:
    """Whether `pid` is still the process with that `birth`, or one that existed at `started_by`."""
    found = process(pid)
    if found is None or birth not in (None, found.birth):
        return False
    return started_by is None or found.started <= started_by + 2


def all_pids() -> list[int]:
    if HAS_PROC:
        return [int(name) for name in os.listdir("/proc") if name.isdecimal()]
    return list(_ask_psutil(None, "pids") or ())


def all_processes() -> list[Process]:
    return [found for pid in all_pids() if (found := process(pid))]


def ancestors(pid: int | None = None) -> list[int]:
    """The parent of `pid` (by default, of this process), then its parent, and so on."""
    chain: list[int] = []
    found = process(os.getpid() if pid is None else pid)
    while found and found.parent > 0 and found.parent not in chain:
        chain.append(found.parent)
        found = process(found.parent)
    return chain


def children(pid: int, *, recursive: bool = False) -> list[int]:
    """Parents come before their own children."""
    by_parent: dict[int, list[int]] = {}
    for each in all_processes():
        by_parent.setdefault(each.parent, []).append(each.pid)
    found = by_parent.pop(pid, [])
    if recursive:
        for child in found:
            found.extend(by_parent.pop(child, ()))
    return found


def foreground_group(pid: int) -> int | None:
    """The process group that keys typed at this process's terminal would reach."""
    if HAS_PROC:
        fields = _read(f"/proc/{pid}/stat").rpartition(b") ")[2].split()[5:6]
    else:
        import subprocess

        try:
            fields = subprocess.check_output(
                [_PS, "-o", "tpgid=", "-p", str(pid)], stderr=subprocess.DEVNULL
            ).split()
        except (OSError, subprocess.CalledProcessError):  # A sandbox may refuse to run it.
            return None
    return int(fields[0]) if fields and int(fields[0]) > 0 else None


def working_folder(pid: int) -> Path | None:
    folder = _link(f"/proc/{pid}/cwd") if HAS_PROC else _ask_psutil(pid, "cwd")
    if folder and not os.path.exists(folder):
        folder = folder.removesuffix(" (deleted)")  # The kernel's remark is no part of the name.
    return Path(folder) if folder else None


def command_line(pid: int) -> list[str]:
    if not HAS_PROC:
        return list(_ask_psutil(pid, "cmdline") or ())
    data = _read(f"/proc/{pid}/cmdline").rstrip(b"\0")
    return os.fsdecode(data).split("\0") if data else []


def variables(pid: int, names: Collection[str]) -> dict[str, str]:
    """Only these, from the environment that it started with. The rest may be credentials.

    macOS hides the environment of its own programs, such as /bin/zsh.
    """
    pairs: Iterable[tuple[str, str]]
    if HAS_PROC:
        pairs = (
            entry.partition("=")[::2] for entry in os.fsdecode(_read(f"/proc/{pid}/environ")).split("\0")
        )
    else:
        pairs = (_ask_psutil(pid, "environ") or {}).items()
    return {name: value for name, value in pairs if name in names}


def carrying(names: Collection[str], value: str) -> list[int]:
    """The processes in which one of these variables has this value."""
    return [pid for pid in all_pids() if value in variables(pid, names).values()]


def open_files(pid: int) -> list[str]:
    if not HAS_PROC:
        return [file.path for file in _ask_psutil(pid, "open_files") or ()]
    with suppress(OSError):
        links = (_link(f"/proc/{pid}/fd/{number}") for number in os.listdir(f"/proc/{pid}/fd"))
        return [link for link in links if link and link.startswith("/")]
    return []


def _openers(paths: Iterable[Path]) -> dict[Path, int]:
    """psutil sees no locks, only who has a file open. Of several, the oldest is taken for the holder."""
    wanted = {os.path.realpath(path): path for path in paths}
    newest_first = sorted(all_processes() if wanted else (), key=lambda each: -each.started)
    return {
        wanted[file]: each.pid for each in newest_first for file in open_files(each.pid) if file in wanted
    }


def lock_holders(paths: Iterable[Path]) -> dict[Path, int]:
    """The pid that holds a lock on each of these files. A sandbox hides holders: see `is_locked`."""
    if not HAS_PROC:
        return _openers(filter(is_locked, paths))
    rows = (line.split() for line in _read("/proc/locks").decode().splitlines() if "->" not in line)
    # The device in a row is not always the one that stat gives, so the holder's own files confirm it.
    locks = [(int(row[5].rpartition(":")[2]), int(row[4])) for row in rows if len(row) > 5 and ":" in row[5]]
    holders: dict[Path, int] = {}
    files_of = cache(open_files)
    for path in paths:
        with suppress(OSError):
            inode, real = path.stat().st_ino, os.path.realpath(path)
            holders.update((path, pid) for held, pid in locks if held == inode and real in files_of(pid))
    return holders


def is_locked(path: Path) -> bool:
    """Whether anyone holds an exclusive `flock`. It takes a shared one for an instant to find out."""
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def pid_namespace(pid: int | None = None) -> str | None:
    """Such as `pid:[4026531836]`. A pid means something only within its namespace."""
    return _link(f"/proc/{pid or 'self'}/ns/pid") if HAS_PROC else None


def in_private_namespace() -> bool:
    """Whether this machine may run processes that cannot be seen from here."""
    return pid_namespace() not in (None, _HOST_NAMESPACE)


@cache
def machine_id() -> str:
    return _read("/etc/machine-id").decode(errors="replace").strip()


def standard_streams(pid: int) -> tuple[str, ...]:
    """Where descriptors 0, 1 and 2 lead: a path, `pipe:[N]` or `socket:[N]`. Elsewhere, only files show."""
    if HAS_PROC:
        return tuple(_link(f"/proc/{pid}/fd/{number}") or "" for number in range(3))
    files = {file.fd: file.path for file in _ask_psutil(pid, "open_files") or ()}
    return tuple(files.get(number, "") for number in range(3))


def is_listening(pid: int) -> bool:
    return any(each.status == "LISTEN" for each in _ask_psutil(pid, "net_connections") or ())


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
