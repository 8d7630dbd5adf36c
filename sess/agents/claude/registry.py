"""Claude Code's list of its running processes. An entry outlives a crash, so each is checked."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, cast, get_args

from sess.agents.client import Live, LiveStatus, WaitingFor
from sess.agents.lines import parse_record
from sess.agents.records import Record, number, text
from sess.base import processes
from sess.base.errors import SessError
from sess.base.files import SMALL_LIMIT, read_bytes


class Entry(NamedTuple):
    pid: int  # As the client knows itself, which in a container is not the pid seen from here.
    session_id: str
    name: str
    cwd: str
    live: Live
    job: str  # Of one that runs in the background. It outlasts a `/clear`.
    parked_job: str  # The job that its session became. This process is then only a viewer.
    moved_from: str = ""  # Of such a job, the id that it had before.


def config_folder() -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")))


def _is_same_process(pid: int, record: Record) -> bool:
    birth = str(record.get("procStart") or "")
    if processes.IS_LINUX and birth.isdecimal():
        return processes.is_running(pid, birth)
    return processes.is_running(pid, started_by=number(record, "startedAt") / 1000 or None)


def _find_process(record: Record) -> tuple[int | None, bool] | None:
    """Its pid as seen from here, and whether it was seen. None where it is known to be gone."""
    pid = number(record, "pid")
    if _is_same_process(pid, record):
        return pid, True
    machine, _, namespace = text(record, "pidDomain").partition(":")[2].partition(":")
    if not namespace or namespace == processes.pid_namespace() or machine != processes.machine_id():
        return None
    neighbours = [each for each in processes.all_pids() if processes.pid_namespace(each) == namespace]
    if neighbours:
        return next(((each, True) for each in neighbours if _is_same_process(each, record)), None)
    is_from_this_boot = number(record, "startedAt") / 1000 >= processes.boot_time()
    return (None, False) if is_from_this_boot and processes.in_private_namespace() else None


def _kind(record: Record) -> Literal["interactive", "background", "headless"]:
    if text(record, "kind") in ("bg", "background"):
        return "background"
    return "headless" if text(record, "entrypoint").startswith("sdk") else "interactive"


def _entry(record: Record) -> Entry | None:
    status, waiting_for = text(record, "status"), text(record, "waitingFor")
    is_session = status and text(record, "sessionId") and not record.get("spare")  # One that is kept warm.
    if not is_session or not (found := _find_process(record)):
        return None
    since = number(record, "statusUpdatedAt") or number(record, "updatedAt") or number(record, "startedAt")
    if waiting_for and waiting_for not in get_args(WaitingFor):
        waiting_for = "dialog open"
    live = Live(
        pid=found[0],
        status=cast(LiveStatus, status if status in get_args(LiveStatus) else "unknown"),
        since=since / 1000,
        waiting_for=cast(WaitingFor, waiting_for) if status == "waiting" and waiting_for else None,
        kind=_kind(record),
        seen=found[1],
    )
    session_id, name, cwd = (text(record, key) for key in ("sessionId", "name", "cwd"))
    jobs = text(record, "jobId"), text(record, "parkedJobId")
    return Entry(number(record, "pid"), session_id, name, cwd, live, *jobs)


def _entries() -> Iterator[Entry]:
    # The folder also holds keys, which are never opened.
    for path in sorted((config_folder() / "sessions").glob("*.json")):
        with suppress(SessError, TypeError, ValueError, OverflowError):
            record = parse_record(read_bytes(path, SMALL_LIMIT) or b"")
            if record and (entry := _entry(record)):
                yield entry


def live_entries() -> Iterator[Entry]:
    """A session that was moved to the agents view still has its person, but no pane: that shows any job."""
    entries = list(_entries())
    viewers = {each.parked_job: each for each in entries if each.parked_job}
    for entry in (each for each in entries if not each.parked_job):
        if viewer := viewers.get(entry.job):
            yield entry._replace(live=entry.live._replace(kind="interactive"), moved_from=viewer.session_id)
        else:
            yield entry
