"""Which of Codex's threads are loaded. A lock file outlives a crash, so only a lock that is held counts."""

import os
from collections.abc import Mapping
from pathlib import Path

from sess.agents.client import Live, Session
from sess.agents.client_processes import live_in
from sess.agents.codex import client as storage
from sess.agents.codex.client import CLIENT, Label, home_in_use, read_label, rollouts_of, thread_of
from sess.agents.folders import modified
from sess.agents.records import first_text
from sess.base import processes


def live_sessions() -> list[Session]:
    """Return the running threads that a person began, and not the subagents."""
    holders: dict[str, int | None] = {}
    for home in storage.homes():
        holders |= _holders(home)
    rollouts = rollouts_of(holders)
    served = [thread for thread, pid in holders.items() if pid and _is_server(pid)]
    reports = {}
    if served:
        from sess.agents.codex import daemon

        reports = daemon.reports(served)
    sessions = []
    for thread, pid in holders.items():
        rollout, report = rollouts.get(thread), reports.get(thread)
        written = modified(rollout or _locks_folder(home_in_use()) / f"{thread}.lock")
        if pid and thread not in served:
            cwd, live = str(processes.working_folder(pid) or ""), _live_without_daemon(pid, rollout)
        elif report and not report.is_helper:
            cwd, live = report.cwd, Live(None, report.status, written, report.waiting_for)
        elif rollout and not report:
            cwd, live = "", Live(None, "unknown", written, seen=pid is not None)
        else:
            continue
        label = Label(thread, cwd)
        if rollout:
            label = read_label(rollout) or label
        if not label.is_subagent:
            sessions.append(CLIENT.labelled(label, rollout, live))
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
        held = list(filter(processes.is_locked, sorted(_locks_folder(home).glob("[!.]*.lock"))))
        open_files = _open_files(held) if held else {}
        return {lock.stem: open_files.get(os.path.realpath(lock)) for lock in held}
    # Older versions take no lock, but keep the rollout open.
    folder = os.path.realpath(f"{home}/sessions")
    if not os.path.isdir(folder):
        return {}
    rollouts = {path: pid for path, pid in _open_files([]).items() if path.endswith(".jsonl")}
    return {thread_of(path): pid for path, pid in rollouts.items() if path.startswith(f"{folder}/")}


def _open_files(locks: list[Path]) -> dict[str, int]:
    """Return the files that Codex has open, each with its oldest holder, as a child may inherit one."""
    pids = dict.fromkeys(processes.lock_holders(locks) or processes.named("codex"))
    return {path: pid for pid in reversed(pids) for path in processes.open_files(pid).values()}


def _live_without_daemon(pid: int, rollout: str | None) -> Live:
    """Return the state of a thread that runs in its own process."""
    process, written = processes.process(pid), modified(rollout or "")
    started = process.started if process else 0
    live = live_in(pid, started, written, ("exec", "e", "review"))
    return live._replace(since=max(written, started))
