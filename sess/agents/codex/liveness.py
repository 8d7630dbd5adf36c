"""Which of Codex's threads are loaded. A lock file outlives a crash, so only a lock that is held counts."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sess.agents.client import Live, Session
from sess.agents.codex import client as storage
from sess.agents.codex.client import CLIENT, Label, home_in_use, read_label, rollouts_of, thread_of
from sess.agents.folders import modified
from sess.agents.lines import read_tail
from sess.agents.records import first_text
from sess.base import processes

_TAIL_BYTES = 32 * 1024


def live_sessions() -> list[Session]:
    """Return the running threads that a person began, and not the subagents."""
    holders: dict[str, int | None] = {}
    for home in storage.homes():
        holders |= _holders(home)
    rollouts = rollouts_of(holders)
    servers = {pid for pid in set(holders.values()) if pid and _is_server(pid)}
    reports = {}
    if servers:
        from sess.agents.codex import daemon

        reports = daemon.reports(thread for thread, pid in holders.items() if pid in servers)
    sessions = []
    for thread, pid in holders.items():
        rollout, report = rollouts.get(thread), reports.get(thread)
        since = modified(rollout or _locks_folder(home_in_use()) / f"{thread}.lock")
        cwd = report.cwd if report else ""
        if pid and pid not in servers:
            cwd = str(processes.working_folder(pid) or "")
            live = _live_without_daemon(pid, rollout)
        elif report and not report.is_helper:
            live = Live(None, report.status, since, report.waiting_for)
        elif rollout and not report:
            live = Live(None, "unknown", since, seen=pid is not None)
        else:
            continue
        label = read_label(rollout) if rollout else None
        if label is None or not label.is_subagent:
            sessions.append(CLIENT.labelled(label or Label(thread, cwd), rollout, live))
    return sessions


def calling_session(environment: Mapping[str, str]) -> Session | None:
    thread = first_text(environment, CLIENT.session_variables)
    if not thread:
        return None
    label, rollout = Label(thread, ""), rollouts_of({thread}).get(thread)
    if rollout:
        label, rollout = storage.root_of(read_label(rollout) or label, rollout)
    states = {session.id: session.live for session in live_sessions()}
    return CLIENT.labelled(label, rollout, states.get(label.id))


def was_cut_off(session: Session) -> bool | None:
    """An exit removes the thread's lock file, and a crash leaves it until Codex next starts."""
    home = storage.home_of(session.transcript or "")
    if home is None:
        return False
    locks = list(_locks_folder(home).glob("*-*.lock"))
    abandoned = [lock.stem for lock in locks if not processes.is_locked(lock)]
    if abandoned:
        return session.id in abandoned
    has_started_since = bool(locks) or thread_of(next(storage.rollouts(), "")) != session.id
    return None if has_started_since else False


def daemon_terminals() -> list[int]:
    """Return the processes that show threads of the daemon which serves this config folder."""
    terminals = []
    for pid in processes.named("codex"):
        variables = processes.variables(pid, ("CODEX_HOME", "HOME", "CODEX_THREAD_ID"))
        home = variables.get("CODEX_HOME") or f"{variables.get('HOME')}/.codex"
        if os.path.realpath(home) != os.path.realpath(home_in_use()) or "CODEX_THREAD_ID" in variables:
            continue
        if not _is_server(pid) and {"--no-daemon", "exec"}.isdisjoint(processes.command_line(pid)):
            terminals.append(pid)
    return terminals


def _is_server(pid: int) -> bool:
    return any(word in ("app-server", "mcp-server") for word in processes.command_line(pid))


def _locks_folder(home: str | Path) -> Path:
    return Path(home, "thread-writer-locks")


def _holders(home: str) -> dict[str, int | None]:
    """Return the process that holds each loaded thread, or None where Codex's sandbox hides it."""
    if _locks_folder(home).is_dir():
        locks = sorted(_locks_folder(home).glob("[!.]*.lock"))
        seen = processes.lock_holders(locks, "codex")
        return {lock.stem: seen.get(lock) for lock in locks if lock in seen or processes.is_locked(lock)}
    # Older versions take no lock, but keep the rollout open.
    folder = os.path.realpath(f"{home}/sessions")
    writers: dict[str, int | None] = {}
    for pid in processes.named("codex") if os.path.isdir(folder) else ():
        for path in processes.open_files(pid).values():
            if path.startswith(f"{folder}/") and path.endswith(".jsonl"):
                writers[thread_of(path)] = pid
    return writers


def _live_without_daemon(pid: int, rollout: str | None) -> Live:
    """Return the state of a thread that runs in its own process, as far as its rollout's end tells."""
    process = processes.process(pid)
    started = process.started if process else 0
    is_headless = any(word in ("exec", "e", "review") for word in processes.command_line(pid)[1:])
    live = Live(pid, "idle", started, kind="headless" if is_headless else "interactive")
    if not rollout:
        return live
    written = modified(rollout)
    with suppress(OSError), open(rollout, "rb") as file:
        last_item = read_tail(file, _TAIL_BYTES).rpartition(b'"type":"response_item"')[2].partition(b"\n")[0]
        # A question from before the process started is one that a crash left open.
        if b'"name":"request_user_input"' in last_item and written > started + 1:
            return live._replace(status="waiting", since=written, waiting_for="input needed")
    return live._replace(status="unknown", since=max(written, started))
