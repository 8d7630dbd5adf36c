"""Which of Codex's threads are loaded. A lock file outlives a crash, so only a lock that is held counts."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sess.agents.client import Live
from sess.agents.codex import storage
from sess.agents.codex.storage import Label
from sess.agents.folders import modified, names_in
from sess.agents.lines import read_tail
from sess.base import processes

PROGRAM = "codex"
_TAIL_BYTES = 32 * 1024


class Thread(NamedTuple):
    label: Label
    rollout: str | None  # None before the first prompt.
    live: Live
    holder: int | None  # A terminal client, or a server that runs many threads. None where it is hidden.


def loaded_threads() -> list[Thread]:
    """Return the running threads that a person began, and not the subagents."""
    holders = _holders()
    rollouts = storage.rollouts_of(holders)
    servers = {pid for pid in set(holders.values()) if pid and is_server(pid)}
    reports = {}
    if servers:
        from sess.agents.codex import daemon

        reports = daemon.reports(thread_id for thread_id, pid in holders.items() if pid in servers)
    threads = []
    for thread_id, pid in holders.items():
        rollout, report = rollouts.get(thread_id), reports.get(thread_id)
        label = None
        if rollout:
            label = storage.read_label(rollout) or Label(thread_id, "")
        since = modified(rollout or locks_folder(storage.home()) / f"{thread_id}.lock")
        if pid and pid not in servers:
            label = label or Label(thread_id, str(processes.working_folder(pid) or ""))
            threads.append(Thread(label, rollout, _live_without_daemon(pid, rollout), pid))
        elif report and not report.is_helper:
            live = Live(None, report.status, since, report.waiting_for)
            threads.append(Thread(label or Label(thread_id, report.cwd), rollout, live, pid))
        elif label and not report:
            threads.append(Thread(label, rollout, Live(None, "unknown", since, seen=pid is not None), pid))
    return [thread for thread in threads if not thread.label.is_subagent]


def client_pids() -> list[int]:
    return [process.pid for process in processes.all_processes() if process.name.startswith(PROGRAM)]


def is_server(pid: int) -> bool:
    return any(word in ("app-server", "mcp-server") for word in processes.command_line(pid))


def locks_folder(home: str | Path) -> Path:
    return Path(home, "thread-writer-locks")


def _holders() -> dict[str, int | None]:
    """Return the process that holds each loaded thread, or None where it cannot be seen."""
    holders: dict[str, int | None] = {}
    for home in storage.homes():
        folder = locks_folder(home)
        holders |= _lock_holders(folder) if folder.is_dir() else _rollout_writers(home)
    return holders


def _lock_holders(folder: Path) -> dict[str, int | None]:
    locks = [folder / name for name in names_in(folder) if name.endswith(".lock") and name[0] != "."]
    seen = processes.lock_holders(locks, PROGRAM) if locks else {}
    # Codex's sandbox hides other processes: by a PID namespace on Linux, and by Seatbelt on macOS.
    return {lock.stem: seen.get(lock) for lock in locks if lock in seen or processes.is_locked(lock)}


def _rollout_writers(home: str) -> dict[str, int | None]:
    """Return the process that has each thread's rollout open. Older versions of Codex take no lock."""
    folder = os.path.realpath(f"{home}/sessions")
    if not os.path.isdir(folder):
        return {}
    writers: dict[str, int | None] = {}
    for pid in client_pids():
        for path in processes.open_files(pid):
            if path.startswith(f"{folder}/") and path.endswith(".jsonl"):
                writers[storage.thread_of(path)] = pid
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
    # A question from before the process started is one that a crash left open.
    if written > started + 1 and _ends_on_a_question(rollout):
        return live._replace(status="waiting", since=written, waiting_for="input needed")
    return live._replace(status="unknown", since=max(written, started))


def _ends_on_a_question(rollout: str) -> bool:
    """Return whether the model's last item is a call to the question tool that blocks the turn."""
    with suppress(OSError), open(rollout, "rb") as file:
        last_item = read_tail(file, _TAIL_BYTES).rpartition(b'"type":"response_item"')[2].partition(b"\n")[0]
        return b'"name":"request_user_input"' in last_item
    return False
