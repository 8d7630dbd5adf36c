"""Codex's terminal."""

import shutil
import subprocess

from sess.agents.client import Session
from sess.agents.codex import windows
from sess.agents.codex.liveness import PROGRAM
from sess.agents.codex.questions import OWN_WORDS
from sess.agents.codex.screen import OWN_ANSWERS, read_screen
from sess.agents.terminal import Terminal
from sess.base.errors import SessError
from sess.base.text import one_line

_IMAGE_PATH = r"(?:\S+|['\"][^\n]+)\.(?:png|jpe?g|gif|webp)['\"]?"  # Pasted alone, it becomes an attachment.
_QUEUE_SECONDS = 30


def _queue_message(session: Session, text: str) -> bool:
    program = shutil.which(PROGRAM)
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
    candidate_pids=windows.candidate_pids,
    shows_session=windows.shows_session,
    queue_message=_queue_message,
)
