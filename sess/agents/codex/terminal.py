"""Codex's terminal."""

import re
import shutil
import subprocess

from sess.agents.client import Session
from sess.agents.codex.client import thread_names
from sess.agents.codex.liveness import daemon_terminals
from sess.agents.codex.screen import OWN_ANSWERS, read_screen
from sess.agents.codex.tools import OWN_WORDS
from sess.agents.screen_text import shows_name
from sess.agents.terminal import Terminal
from sess.base.errors import SessError
from sess.base.text import one_line

_IMAGE_PATH = r"(?:\S+|['\"][^\n]+)\.(?:png|jpe?g|gif|webp)['\"]?"  # Pasted alone, it becomes an attachment.
_QUEUE_SECONDS = 30
_ID_PREFIX = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{4,12}")
_ACTIVITY_PREFIX = re.compile(r"^(?:[\u2800-\u28ff] |\[ . \] Action Required \| )")


def _shown_sessions(sessions: list[Session], pid: int, title: str) -> list[Session]:
    """Under the daemon no process is tied to a thread, so only the title tells: by an id, or by a name."""
    names = thread_names()
    shown_id = _ID_PREFIX.search(title)
    if shown_id and not any(shown_id[0] in name for name in names.values()):
        return [session for session in sessions if session.id.startswith(shown_id[0])]
    if [session.live.pid for session in sessions if session.live] == [pid]:
        return sessions
    name, _, folder = _ACTIVITY_PREFIX.sub("", title).rpartition(" | ")  # Either part may be cut short.
    in_folder = [session for session in sessions if f"/{folder.removesuffix('...')}" in str(session.cwd)]
    return [session for session in in_folder if shows_name(name, names.get(session.id, ""))]


def _queue_message(session: Session, text: str) -> bool:
    program = shutil.which("codex")
    is_interactive = session.live is not None and session.live.kind == "interactive"
    if not program or not session.transcript or not is_interactive:
        return False
    command = [program, "queue", f"--thread={session.id}", f"--message={text}"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_QUEUE_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        hint = "Look at the session before you send again."
        raise SessError("`codex queue` did not finish.", hint) from error
    if done.returncode:
        raise SessError(f"`codex queue` failed: {one_line(done.stderr.decode(errors='replace'), 200)}")
    return True


TERMINAL = Terminal(
    read=read_screen,
    command=rf"(?is)[!/].*|{_IMAGE_PATH}",
    allow_once={
        "permission": ["Yes, proceed (y)", "Yes, just this once (y)"],
        "plan": ["Yes, implement this plan"],
    },
    empty_fields=["Add notes", *OWN_ANSWERS],
    closed_fields=[OWN_WORDS],
    collapsed_paste=r"\[Pasted Content (?P<chars>\d+) chars\]",
    seconds_after_paste=0.4,
    unproven_pids=daemon_terminals,
    shown_sessions=_shown_sessions,
    queue_message=_queue_message,
)
