"""Which Copilot CLI sessions are running, and whether one waits for a permission."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from sess.agents.client import Live, Session
from sess.agents.client_processes import live_in, sessions_above
from sess.agents.config_folders import config_folders
from sess.agents.copilot.client import CLIENT, TRANSCRIPT, session_paths
from sess.agents.copilot.hooks import HOME
from sess.agents.folders import modified, names_in
from sess.agents.hooks.log import read_file
from sess.agents.lines import parse_record, read_tail
from sess.base import processes

_HEADLESS_FLAGS = ("-p", "--prompt", "--acp", "--server", "--headless")
_MARK_NAME = re.compile(r"inuse\.(\d{1,9})\.lock")
_LOG_NAME = re.compile(r"process-(\d+)-(\d{1,9})\.log")
_TAIL_BYTES = 256 * 1024


def live_sessions() -> list[Session]:
    locked = {session.id: session for session in map(_if_locked, session_paths()) if session}
    resumed = {session.id: session for home in config_folders(*HOME) for session in _resumed(home)}
    return list((resumed | locked).values())


def calling_session(environment: Mapping[str, str]) -> Session | None:
    for path in session_paths():
        if os.path.basename(path) == environment.get("COPILOT_AGENT_SESSION_ID"):
            return _if_locked(path) or CLIENT.session_in(path)
    callers = sessions_above(live_sessions())  # Older versions export no id, and a subagent has its own.
    return callers[0] if len(callers) == 1 else None


def was_cut_off(session: Session) -> bool | None:
    if session.transcript is None or session.transcript.name != TRANSCRIPT:
        return None
    return bool(_marking_pids(str(session.transcript.parent)))


def _marking_pids(folder: str) -> list[int]:
    """Return the processes that have marked a session as in use. A crash leaves its mark behind."""
    return [int(mark[1]) for mark in map(_MARK_NAME.fullmatch, names_in(folder)) if mark]


def _if_locked(folder: str) -> Session | None:
    for pid in _marking_pids(folder):
        opened, hold = modified(f"{folder}/inuse.{pid}.lock"), Path(f"{folder}/inuse.{pid}.hold")
        if hold.exists():
            is_seen = os.path.realpath(hold) in processes.open_files(pid).values()
        else:  # Older versions hold no lock.
            is_seen = processes.is_running(pid, started_by=opened)
        if not is_seen and not processes.is_locked(hold):
            continue
        session = CLIENT.session_in(folder)
        since = max(session.updated, opened)
        live = live_in(pid, opened, session.updated, _HEADLESS_FLAGS)._replace(since=since)
        if not is_seen:
            live = Live(None, live.status, since, seen=False)
        if live.status != "idle" and _awaits_permission(f"{folder}/{TRANSCRIPT}"):
            live = live._replace(status="waiting", waiting_for="permission prompt")
        return session._replace(live=live, updated=since)
    return None


def _awaits_permission(transcript: str) -> bool:
    """Return whether a permission prompt is open at the end of the transcript."""
    requests = set()
    with suppress(OSError), open(transcript, "rb") as file:
        for line in read_tail(file, _TAIL_BYTES).split(b"\n"):
            match parse_record(line):
                case {"type": "permission.requested", "data": {"requestId": str(request)}}:
                    requests.add(request)
                case {"type": "permission.completed", "data": {"requestId": str(request)}}:
                    requests.discard(request)
                case {"type": "abort" | "session.resume" | "session.shutdown"}:
                    requests.clear()
    return bool(requests)


def _resumed(home: str) -> Iterator[Session]:
    """Yield the sessions that a running client was told to resume, and that hold no lock until a prompt.

    A crash leaves its session listed as open, but only a running client keeps its log open.
    """
    listed = parse_record(read_file(f"{home}/open-sessions-state.json"))
    if not listed:
        return
    booted = processes.boot_time()
    for log in filter(None, map(_LOG_NAME.fullmatch, names_in(f"{home}/logs"))):
        started, pid = int(log[1]) / 1000, int(log[2])
        if started < booted:
            continue
        named = {word.removeprefix("--resume=") for word in processes.command_line(pid)} & listed.keys()
        if named and os.path.realpath(f"{home}/logs/{log[0]}") in processes.open_files(pid).values():
            session = CLIENT.session_in(f"{home}/session-state/{named.pop()}")
            yield session._replace(live=Live(pid, "idle", started))
