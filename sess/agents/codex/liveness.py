"""Which of Codex's threads are loaded. A lock file outlives a crash, so only a lock that is held counts."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sess.agents.client import Live
from sess.agents.codex import storage
from sess.agents.codex.storage import Label
from sess.agents.folders import modified, names_in
from sess.base import processes

PROGRAM = "codex"
_TAIL_BYTES = 32 * 1024


class Thread(NamedTuple):
    label: Label
    rollout: str | None  # None before the first prompt.
    live: Live
    holder: int | None  # A terminal client, or a server that runs many threads. None where it is hidden.


def client_pids() -> list[int]:
    return [each.pid for each in processes.all_processes() if each.name.startswith(PROGRAM)]


def is_server(pid: int) -> bool:
    return not {"app-server", "mcp-server"}.isdisjoint(processes.command_line(pid))


def _holders() -> dict[str, int | None]:
    folder = storage.home() / "thread-writer-locks"
    if not folder.is_dir():
        return _writers()
    locks = [folder / name for name in names_in(folder) if name.endswith(".lock") and name[0] != "."]
    seen = processes.lock_holders(locks, PROGRAM) if locks else {}
    may_be_hidden = processes.in_private_namespace()
    return {
        lock.stem: seen.get(lock)
        for lock in locks
        if lock in seen or (may_be_hidden and processes.is_locked(lock))
    }


def _writers() -> dict[str, int | None]:
    """Older versions take no lock, but keep the rollout open."""
    folder = os.path.realpath(storage.home() / "sessions")
    return {
        storage.thread_of(path): pid
        for pid in (client_pids() if os.path.isdir(folder) else ())
        for path in processes.open_files(pid)
        if path.startswith(f"{folder}/") and path.endswith(".jsonl")
    }


def _ends_on_a_question(rollout: str) -> bool:
    """Whether the model's last item is a call to the question tool that blocks."""
    with suppress(OSError), open(rollout, "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
        last = file.read().rpartition(b'"type":"response_item"')[2].partition(b"\n")[0]
        return b'"name":"request_user_input"' in last
    return False


def _own_process(thread: str, rollout: str | None, label: Label | None, pid: int) -> Thread:
    found, written = processes.process(pid), modified(rollout) if rollout else 0
    started = found.started if found else 0
    is_headless = not {"exec", "e", "review"}.isdisjoint(processes.command_line(pid)[1:])
    live = Live(pid, "unknown", max(written, started), kind="headless" if is_headless else "interactive")
    if not rollout:
        live = live._replace(status="idle")
    elif written > started + 1 and _ends_on_a_question(rollout):  # Not one that a crash left open.
        live = live._replace(status="waiting", waiting_for="input needed")
    return Thread(label or Label(thread, str(processes.working_folder(pid) or "")), rollout, live, pid)


def loaded_threads() -> list[Thread]:
    """Those that a person began. Without the daemon's report, the rollout and the screen tell the status."""
    holders = _holders()
    paths = storage.rollouts_of(holders)
    servers = set(filter(is_server, set(filter(None, holders.values()))))
    reports = {}
    if servers:
        from sess.agents.codex import daemon

        reports = daemon.reports(thread for thread, pid in holders.items() if pid in servers)
    threads = []
    for thread, pid in holders.items():
        rollout, report = paths.get(thread), reports.get(thread)
        label = (storage.read_label(rollout) or Label(thread, "")) if rollout else None
        if pid and pid not in servers:
            threads.append(_own_process(thread, rollout, label, pid))
            continue
        since = modified(rollout or Path(storage.home(), "thread-writer-locks", f"{thread}.lock"))
        if report and not report.is_helper:
            live = Live(None, report.status, since, report.waiting_for)
            threads.append(Thread(label or Label(thread, report.cwd), rollout, live, pid))
        elif label and not report:
            threads.append(Thread(label, rollout, Live(None, "unknown", since, seen=bool(pid)), pid))
    return [each for each in threads if not each.label.is_subagent]
