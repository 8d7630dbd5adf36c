"""Claude Code's registry of its running processes. An entry outlives a crash, so each is checked."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, cast, get_args

from sess.agents.claude.client import CLIENT, CONFIG, transcript_of
from sess.agents.client import Live, LiveStatus, Session, WaitingFor
from sess.agents.client_processes import are_processes_hidden, sessions_above
from sess.agents.config_folders import config_folders
from sess.agents.folders import modified
from sess.agents.lines import parse_record
from sess.agents.records import WRONG_SHAPE, Record, first_text, number, text
from sess.base import processes
from sess.base.errors import SessError
from sess.base.files import SMALL_LIMIT, read_bytes

_REGISTRY_LAG = 60  # Seconds by which a session's last record may follow its last change of status.


class _Entry(NamedTuple):
    """A registry entry whose process runs, or may."""

    record: Record  # Its `pid` is as the client knows itself, which in a container is not as seen from here.
    live: Live
    moved_from: str = ""  # The id that the session had before it was moved to the agents view.

    def session(self) -> Session:
        session_id, cwd = self.record["sessionId"], first_text(self.record, ["cwd"])
        transcript = transcript_of(session_id, cwd)
        if self.moved_from:
            has_a_message = transcript and CLIENT.session_in(transcript).cwd
            transcript = transcript if has_a_message else transcript_of(self.moved_from, cwd)
        name = first_text(self.record, ["name"]) or CLIENT.short_id(session_id)
        return CLIENT.session(session_id, cwd, name, transcript, self.live)


def live_sessions() -> list[Session]:
    # Two processes can resume one session. One with an open prompt speaks for it, or else the latest.
    running = _running()
    running.sort(key=lambda entry: (entry.live.seen, entry.live.status == "waiting", entry.live.since))
    speakers = {entry.record["sessionId"]: entry for entry in running}
    return [entry.session() for entry in speakers.values()]


def calling_session(environment: Mapping[str, str]) -> Session | None:
    session_id, pid = environment.get("CLAUDE_CODE_SESSION_ID"), environment.get("CLAUDE_PID")
    for _, record in _registry():
        with suppress(*WRONG_SHAPE):
            if (record["sessionId"], str(record["pid"])) == (session_id, pid) and _is_plain(record):
                return _entry(record, number(record, "pid")).session()
    running = _running()
    by_pid = [entry for entry in running if str(entry.record.get("pid")) == pid]
    callers = [entry for entry in by_pid + running if entry.record["sessionId"] == session_id]
    callers += [entry for entry in by_pid if entry.live.seen]  # After /clear, an older shell has the old id.
    if callers:
        return callers[0].session()
    if not session_id:
        return next(iter(sessions_above([entry.session() for entry in running])), None)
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


def _running() -> list[_Entry]:
    """Return one entry for each process that runs a session, and is not only kept warm as a spare."""
    running = []
    viewers = {}  # A process whose session was moved to the agents view only shows that job from then on.
    for _, record in _registry():
        with suppress(*WRONG_SHAPE):
            if not text(record, "sessionId") or record.get("spare"):
                continue
            pid = _find_process(record)
            if pid is None and not _may_be_hidden(record):
                continue
            if text(record, "parkedJobId"):
                viewers[record["parkedJobId"]] = record["sessionId"]
            else:
                running.append(_entry(record, pid))
    for index, (record, live, _) in enumerate(running):
        moved_from = viewers.get(first_text(record, ["jobId"]))
        if moved_from:  # A person still attends to it.
            running[index] = _Entry(record, live._replace(kind="interactive"), moved_from)
    return running


def _registry() -> Iterator[tuple[Path, Record]]:
    for folder in config_folders(*CONFIG):
        for path in sorted(Path(folder, "sessions").glob("*.json")):  # The folder also holds keys.
            with suppress(SessError):
                yield path, parse_record(read_bytes(path, SMALL_LIMIT) or b"") or {}


def _entry(record: Record, pid: int | None) -> _Entry:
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
    return _Entry(record, live)


def _seconds(record: Record, *keys: str) -> float:
    """Return the first of these times that the record has, or else its start, in epoch seconds."""
    times = (number(record, key) / 1000 for key in (*keys, "startedAt"))
    return next(filter(None, times), 0)


def _find_process(record: Record) -> int | None:
    """Return the pid, as seen from here, of the process that wrote the record."""
    birth, pids = str(record.get("procStart")), [number(record, "pid"), *_pids_in(_other_namespace(record))]
    if processes.IS_LINUX and birth.isdecimal():
        return next((pid for pid in pids if processes.is_running(pid, birth)), None)
    started = _seconds(record) or None
    return next((pid for pid in pids if processes.is_running(pid, started_by=started)), None)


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
    if not processes.all_pids():
        return True
    namespace = _other_namespace(record)
    if namespace is None or _pids_in(namespace) or not processes.in_private_namespace():
        return False
    if namespace == processes.HOST_NAMESPACE or are_processes_hidden():
        return True
    # Either another container shares the home folder, or this one has been restarted since.
    init = processes.process(1)
    return init is None or _seconds(record, "updatedAt", "statusUpdatedAt") >= init.started
