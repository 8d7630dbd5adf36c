"""Claude Code's registry of its running processes. An entry outlives a crash, so each is checked."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, cast, get_args

from sess.agents.claude.storage import CONFIG
from sess.agents.client import Live, LiveStatus, WaitingFor
from sess.agents.config_folders import config_folders, folder_in_use
from sess.agents.folders import modified
from sess.agents.lines import parse_record
from sess.agents.records import Record, number, text
from sess.base import processes
from sess.base.errors import SessError
from sess.base.files import SMALL_LIMIT, read_bytes

_SANDBOX_PROGRAMS = ("bwrap", "codex")
_SHELL_TOOL_VARIABLES = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")


class Entry(NamedTuple):
    pid: int  # As the client knows itself, which in a container is not the pid seen from here.
    session_id: str
    name: str
    cwd: str
    live: Live
    job: str  # The id of a background job. It outlasts a `/clear`.
    parked_job: str  # The job that this process's session became. The process is then only a viewer.
    moved_from: str = ""  # For such a job, the session id that it had before.


def config_folder() -> Path:
    return Path(folder_in_use(*CONFIG))


def _records() -> Iterator[tuple[Path, Record]]:
    """Yield each file of the registry with its record, in every config folder."""
    for folder in config_folders(*CONFIG):
        for path in sorted(Path(folder, "sessions").glob("*.json")):  # The folder also holds keys.
            with suppress(SessError):
                yield path, parse_record(read_bytes(path, SMALL_LIMIT) or b"") or {}


def last_registered(session_id: str) -> float:
    """Return when an entry that names this session was last written, or 0 if there is none."""
    return max(
        (modified(path) for path, record in _records() if record.get("sessionId") == session_id), default=0
    )


def live_entries() -> list[Entry]:
    """Return one entry for each process that runs a session."""
    entries = []
    for _, record in _records():
        with suppress(TypeError, ValueError, OverflowError):
            entry = _read_entry(record)
            if entry:
                entries.append(entry)
    viewers = {entry.parked_job: entry for entry in entries if entry.parked_job}
    running = []
    for entry in entries:
        if entry.parked_job:
            continue
        if entry.job in viewers:  # It was moved to the agents view, where a person still attends to it.
            live = entry.live._replace(kind="interactive")
            entry = entry._replace(live=live, moved_from=viewers[entry.job].session_id)
        running.append(entry)
    return running


def _read_entry(record: Record) -> Entry | None:
    """Return the entry, or None if its process is gone or is only kept warm as a spare."""
    if not text(record, "sessionId") or record.get("spare"):
        return None
    pid = _find_process(record)
    if pid is None and not _may_be_hidden(record):
        return None
    status = text(record, "status")  # A session that an SDK drives may have none.
    live = Live(
        pid=pid,
        status=cast(LiveStatus, status) if status in get_args(LiveStatus) else "unknown",
        since=_seconds(record, "statusUpdatedAt", "updatedAt", "startedAt"),
        waiting_for=_waiting_for(record),
        kind=_kind(record),
        seen=pid is not None,
    )
    return Entry(
        pid=number(record, "pid"),
        session_id=text(record, "sessionId"),
        name=text(record, "name"),
        cwd=text(record, "cwd"),
        live=live,
        job=text(record, "jobId"),
        parked_job=text(record, "parkedJobId"),
    )


def _seconds(record: Record, *keys: str) -> float:
    """Return the first of these times that the record has, in epoch seconds, or else 0."""
    for key in keys:
        if number(record, key):
            return number(record, key) / 1000
    return 0


def _waiting_for(record: Record) -> WaitingFor | None:
    reason = text(record, "waitingFor")
    if text(record, "status") != "waiting" or not reason:
        return None
    return cast(WaitingFor, reason) if reason in get_args(WaitingFor) else "dialog open"


def _kind(record: Record) -> Literal["interactive", "background", "headless"]:
    if text(record, "kind") in ("bg", "background"):
        return "background"
    return "headless" if text(record, "entrypoint").startswith("sdk") else "interactive"


def _find_process(record: Record) -> int | None:
    """Return the pid, as seen from here, of the process that wrote the record."""
    if _is_same_process(number(record, "pid"), record):
        return number(record, "pid")
    for pid in _pids_in(_other_namespace(record)):
        if _is_same_process(pid, record):
            return pid
    return None


def _is_same_process(pid: int, record: Record) -> bool:
    birth = str(record.get("procStart") or "")
    if processes.IS_LINUX and birth.isdecimal():
        return processes.is_running(pid, birth)
    return processes.is_running(pid, started_by=_seconds(record, "startedAt") or None)


def _other_namespace(record: Record) -> str | None:
    """Return the record's PID namespace, if it is on this machine and is not our own."""
    _, _, domain = text(record, "pidDomain").partition(":")
    machine, _, namespace = domain.partition(":")
    if not namespace or machine != processes.machine_id() or namespace == processes.pid_namespace():
        return None
    return namespace


def _pids_in(namespace: str | None) -> list[int]:
    if namespace is None:
        return []
    return [pid for pid in processes.all_pids() if processes.pid_namespace(pid) == namespace]


def _may_be_hidden(record: Record) -> bool:
    """Return whether a process that was not found may be running where this one cannot see it."""
    if _seconds(record, "startedAt") < processes.boot_time():
        return False
    if not processes.all_pids():  # Codex's sandbox on macOS forbids listing processes.
        return True
    namespace = _other_namespace(record)
    if namespace is None or _pids_in(namespace) or not processes.in_private_namespace():
        return False
    if namespace == processes.HOST_NAMESPACE:
        return True
    # Either an agent's sandbox runs this command inside a container, or the container has been restarted.
    init = processes.process(1)
    if init is None or init.name.startswith(_SANDBOX_PROGRAMS):
        return True
    if processes.variables(1, _SHELL_TOOL_VARIABLES):
        return True
    return _seconds(record, "updatedAt", "statusUpdatedAt", "startedAt") >= init.started
