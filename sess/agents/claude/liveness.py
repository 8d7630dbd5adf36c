"""Claude Code's registry of its running processes. An entry outlives a crash, so each is checked."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, cast, get_args

from sess.agents.claude.client import CLIENT, CONFIG, transcript_of
from sess.agents.client import Live, LiveStatus, Session, WaitingFor
from sess.agents.config_folders import config_folders
from sess.agents.folders import modified
from sess.agents.lines import parse_record
from sess.agents.records import WRONG_SHAPE, Record, number, text
from sess.base import processes
from sess.base.errors import SessError
from sess.base.files import SMALL_LIMIT, read_bytes

_SANDBOX_PROGRAMS = ("bwrap", "codex")
_SHELL_TOOL_VARIABLES = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")
_REGISTRY_LAG = 60  # Seconds by which a session's last record may follow its last change of status.


class Entry(NamedTuple):
    pid: int  # As the client knows itself, which in a container is not the pid seen from here.
    session_id: str
    name: str
    cwd: str
    live: Live
    moved_from: str = ""  # The id that the session had before it was moved to the agents view.


def live_sessions() -> list[Session]:
    # Two processes can resume one session. One with an open prompt speaks for it, or else the latest.
    entries = live_entries()
    entries.sort(key=lambda entry: (entry.live.seen, entry.live.status == "waiting", entry.live.since))
    speakers = {entry.session_id: entry for entry in entries}
    return [_session(entry) for entry in speakers.values()]


def calling_session(environment: Mapping[str, str]) -> Session | None:
    session_id, pid = environment.get("CLAUDE_CODE_SESSION_ID", ""), environment.get("CLAUDE_PID")
    for _, record in _registry():
        with suppress(*WRONG_SHAPE):
            if record["sessionId"] == session_id and str(record["pid"]) == pid and _is_plain(record):
                return _session(_entry(record, number(record, "pid")))
    entries = sorted(live_entries(), key=lambda entry: str(entry.pid) != pid)
    callers = [entry for entry in entries if entry.session_id == session_id]
    # After /clear, an older shell still carries the old id.
    callers += [entry for entry in entries if str(entry.pid) == pid and entry.live.seen]
    if not session_id:
        callers += [entry for above in processes.ancestors() for entry in entries if entry.live.pid == above]
    if callers:
        return _session(callers[0])
    if not session_id:
        return None
    transcript = transcript_of(session_id)
    return CLIENT.session_in(transcript) if transcript else CLIENT.session(session_id, "", "", None)


def _is_plain(record: Record) -> bool:
    """Return whether the record of the client that started this command can be taken at its word.

    That spares the usual call from a shell tool the import of psutil, and a look at every other session.
    """
    is_special = any(record.get(key) for key in ("spare", "jobId", "parkedJobId")) or _other_namespace(record)
    return not is_special and processes.is_taken(number(record, "pid"))


def was_cut_off(session: Session) -> bool | None:
    """An exit removes the registry entry. One from before the last turn is an earlier crash's."""
    files = [path for path, record in _registry() if record.get("sessionId") == session.id]
    return any(modified(path) > session.updated - _REGISTRY_LAG for path in files)


def live_entries() -> list[Entry]:
    """Return one entry for each process that runs a session, and is not only kept warm as a spare."""
    running = []
    viewers = {}  # A process whose session was moved to the agents view only shows that job from then on.
    for _, record in _registry():
        with suppress(*WRONG_SHAPE):
            entry = _read_entry(record)
            if entry and text(record, "parkedJobId"):
                viewers[text(record, "parkedJobId")] = entry.session_id
            elif entry:
                running.append((text(record, "jobId"), entry))
    entries = []
    for job, entry in running:
        if job in viewers:  # A person still attends to it.
            entry = entry._replace(live=entry.live._replace(kind="interactive"), moved_from=viewers[job])
        entries.append(entry)
    return entries


def _session(entry: Entry) -> Session:
    transcript = transcript_of(entry.session_id, entry.cwd)
    if entry.moved_from and not (transcript and CLIENT.session_in(transcript).cwd):  # No message there yet.
        transcript = transcript_of(entry.moved_from, entry.cwd)
    name = entry.name or CLIENT.short_id(entry.session_id)
    return CLIENT.session(entry.session_id, entry.cwd, name, transcript, entry.live)


def _registry() -> Iterator[tuple[Path, Record]]:
    for folder in config_folders(*CONFIG):
        for path in sorted(Path(folder, "sessions").glob("*.json")):  # The folder also holds keys.
            with suppress(SessError):
                yield path, parse_record(read_bytes(path, SMALL_LIMIT) or b"") or {}


def _read_entry(record: Record) -> Entry | None:
    if not text(record, "sessionId") or record.get("spare"):
        return None
    pid = _find_process(record)
    if pid is None and not _may_be_hidden(record):
        return None
    return _entry(record, pid)


def _entry(record: Record, pid: int | None) -> Entry:
    live = Live(pid, "unknown", _seconds(record, "statusUpdatedAt", "updatedAt"), seen=pid is not None)
    status, reason = text(record, "status"), text(record, "waitingFor")
    if status in get_args(LiveStatus):  # A session that an SDK drives may have none.
        live = live._replace(status=cast(LiveStatus, status))
    if status == "waiting" and reason:
        is_known = reason in get_args(WaitingFor)
        live = live._replace(waiting_for=cast(WaitingFor, reason) if is_known else "dialog open")
    if text(record, "kind") in ("bg", "background"):
        live = live._replace(kind="background")
    elif text(record, "entrypoint").startswith("sdk"):
        live = live._replace(kind="headless")
    return Entry(number(record, "pid"), record["sessionId"], text(record, "name"), text(record, "cwd"), live)


def _seconds(record: Record, *keys: str) -> float:
    """Return the first of these times that the record has, or else its start, in epoch seconds."""
    times = (number(record, key) / 1000 for key in (*keys, "startedAt"))
    return next(filter(None, times), 0)


def _find_process(record: Record) -> int | None:
    """Return the pid, as seen from here, of the process that wrote the record."""
    birth = str(record.get("procStart"))
    for pid in [number(record, "pid"), *_pids_in(_other_namespace(record))]:
        if processes.IS_LINUX and birth.isdecimal():
            is_same = processes.is_running(pid, birth)
        else:
            is_same = processes.is_running(pid, started_by=_seconds(record) or None)
        if is_same:
            return pid
    return None


def _other_namespace(record: Record) -> str | None:
    """Return the record's PID namespace, if it is on this machine and is not our own."""
    machine, _, namespace = text(record, "pidDomain").partition(":")[2].partition(":")
    if machine != processes.machine_id() or namespace in ("", processes.pid_namespace()):
        return None
    return namespace


def _pids_in(namespace: str | None) -> list[int]:
    if namespace is None:
        return []
    return [pid for pid in processes.all_pids() if processes.pid_namespace(pid) == namespace]


def _may_be_hidden(record: Record) -> bool:
    """Return whether a process that was not found may be running where this one cannot see it."""
    if _seconds(record) < processes.boot_time():
        return False
    if not processes.all_pids():  # Codex's sandbox on macOS forbids listing processes.
        return True
    namespace = _other_namespace(record)
    if namespace is None or _pids_in(namespace) or not processes.in_private_namespace():
        return False
    init = processes.process(1)
    if namespace == processes.HOST_NAMESPACE or init is None:
        return True
    # Either an agent's sandbox runs this command inside a container, or the container has been restarted.
    if init.name.startswith(_SANDBOX_PROGRAMS) or processes.variables(1, _SHELL_TOOL_VARIABLES):
        return True
    return _seconds(record, "updatedAt", "statusUpdatedAt") >= init.started
