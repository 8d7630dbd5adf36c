"""Which terminal shows a thread.

Under the shared daemon no process is tied to a thread, and every tool and hook inherits the first
terminal's pane. Only the title can tell, by the thread's id or by a name that no other thread has.
"""

import os
import re
import time
from functools import lru_cache

from sess.agents.client import Session
from sess.agents.codex import storage
from sess.agents.codex.liveness import Thread, client_pids, is_server, loaded_threads
from sess.base import processes

_ID_START = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{4,12}")
_ACTIVITY = re.compile(r"^(?:[\u2800-\u28ff] |\[ . \] Action Required \| )")
_LOOKS_PER_SECOND = 10


@lru_cache(maxsize=1)
def _survey(_home: str, _moment: int) -> tuple[list[Thread], list[int]]:
    """The threads, and the daemon's terminals. Every session of one scan gets the same answer."""
    threads = loaded_threads()
    holders = {each.holder for each in threads}
    served = any(each.live.pid is None for each in threads)
    return threads, [
        pid for pid in (client_pids() if served else ()) if pid not in holders and _is_window(pid)
    ]


def _surveyed() -> tuple[list[Thread], list[int]]:
    return _survey(str(storage.home()), int(time.monotonic() * _LOOKS_PER_SECOND))


def _is_window(pid: int) -> bool:
    found = processes.variables(pid, ("CODEX_HOME", "HOME", "CODEX_THREAD_ID"))
    its_home = found.get("CODEX_HOME") or f"{found.get('HOME')}/.codex"
    is_ours = os.path.realpath(its_home) == os.path.realpath(storage.home())
    is_alone = not {"--no-daemon", "exec"}.isdisjoint(processes.command_line(pid))
    return is_ours and "CODEX_THREAD_ID" not in found and not is_server(pid) and not is_alone


def candidates(session: Session) -> list[int]:
    return [session.live.pid] if session.live and session.live.pid else _surveyed()[1]


def _is_titled(title: str, name: str) -> bool:
    """A long name is cut short."""
    shown = _ACTIVITY.sub("", title).rpartition(" | ")[0]
    return bool(name and shown) and (shown == name or (shown.endswith("...") and name.startswith(shown[:-3])))


def shows(session: Session, pid: int, title: str) -> bool:
    threads, names = _surveyed()[0], storage.thread_names()
    own = [each for each in threads if each.holder == pid]
    rivals = own or [each for each in threads if each.live.pid is None]
    shown_id = _ID_START.search(title)
    if shown_id and not any(shown_id[0] in name for name in names.values()):
        fitting = [each for each in rivals if each.label.id.startswith(shown_id[0])]
    elif len(own) == 1:
        fitting = own
    else:
        project = title.rpartition(" | ")[2].removesuffix("...")
        named = [each for each in rivals if _is_titled(title, names.get(each.label.id, ""))]
        fitting = [each for each in named if f"/{project}" in each.label.cwd]
    return [each.label.id for each in fitting] == [session.id]
