"""Which terminal shows a Codex thread.

Under the shared daemon no process is tied to a thread, and every tool and hook inherits the first
terminal's pane. Only the pane's title can tell, by the thread's id or by a name that no other thread has.
"""

import os
import re
import time
from functools import lru_cache
from typing import NamedTuple

from sess.agents.client import Session
from sess.agents.codex import storage
from sess.agents.codex.liveness import Thread, client_pids, is_server, loaded_threads
from sess.agents.terminal import own_process
from sess.base import processes

_ID_PREFIX = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{4,12}")
_ACTIVITY_PREFIX = re.compile(r"^(?:[\u2800-\u28ff] |\[ . \] Action Required \| )")
_SCANS_PER_SECOND = 10


class _Scan(NamedTuple):
    threads: list[Thread]
    daemon_terminals: list[int]


def candidate_pids(session: Session) -> list[int]:
    """Return the processes that may be showing the session."""
    return own_process(session) or _scan().daemon_terminals


def shows_session(session: Session, pid: int, title: str) -> bool:
    """Return whether the session is the only one that this process, with this pane title, can be showing."""
    threads, names = _scan().threads, storage.thread_names()
    held = [thread for thread in threads if thread.holder == pid]
    possible = held or [thread for thread in threads if thread.live.pid is None]
    shown_id = _ID_PREFIX.search(title)
    if shown_id and not any(shown_id[0] in name for name in names.values()):
        possible = [thread for thread in possible if thread.label.id.startswith(shown_id[0])]
    elif len(held) != 1:
        possible = [thread for thread in possible if _fits(title, names.get(thread.label.id, ""), thread)]
    return [thread.label.id for thread in possible] == [session.id]


def _fits(title: str, name: str, thread: Thread) -> bool:
    """Return whether a title, which is `name | folder` with either part cut short, is the thread's."""
    shown_name, _, shown_folder = _ACTIVITY_PREFIX.sub("", title).rpartition(" | ")
    if not name or not shown_name or f"/{shown_folder.removesuffix('...')}" not in thread.label.cwd:
        return False
    if shown_name.endswith("..."):
        return name.startswith(shown_name.removesuffix("..."))
    return name == shown_name


def _scan() -> _Scan:
    """Return the threads and terminals. A scan is reused for a moment, since every session asks for one."""
    return _scan_at(str(storage.home()), int(time.monotonic() * _SCANS_PER_SECOND))


@lru_cache(maxsize=1)
def _scan_at(_home: str, _tick: int) -> _Scan:
    threads = loaded_threads()
    if all(thread.live.pid for thread in threads):
        return _Scan(threads, [])
    holders = {thread.holder for thread in threads}
    return _Scan(threads, [pid for pid in client_pids() if pid not in holders and _is_daemon_terminal(pid)])


def _is_daemon_terminal(pid: int) -> bool:
    environment = processes.variables(pid, ("CODEX_HOME", "HOME", "CODEX_THREAD_ID"))
    codex_home = environment.get("CODEX_HOME") or f"{environment.get('HOME')}/.codex"
    if os.path.realpath(codex_home) != os.path.realpath(storage.home()) or "CODEX_THREAD_ID" in environment:
        return False
    runs_alone = any(word in ("--no-daemon", "exec") for word in processes.command_line(pid))
    return not runs_alone and not is_server(pid)
