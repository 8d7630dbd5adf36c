"""OpenCode's terminal."""

from sess.agents.client import Session
from sess.agents.opencode.liveness import running_clients
from sess.agents.opencode.screen import DENIAL_TITLE, OPEN_FIELD, OWN_ANSWER, REVIEW_TITLE, read_screen
from sess.agents.screen_text import shows_name
from sess.agents.terminal import Keys, Terminal
from sess.base import processes
from sess.base.files import is_same_folder
from sess.base.text import one_line

_TITLE_PREFIX = "OC | "


def _shown_sessions(sessions: list[Session], pid: int, title: str) -> list[Session]:
    """One process can switch between sessions, and only its title tells which one would get a key."""
    if not title.startswith(_TITLE_PREFIX):
        return []
    name = one_line(title.removeprefix(_TITLE_PREFIX))
    shown = []
    for session in sessions:
        is_own = session.live is not None and session.live.pid == pid
        is_near = is_own or is_same_folder(session.cwd or "", processes.working_folder(pid) or "")
        if is_near and shows_name(name, session.name):
            shown.append(session)
    return shown


TERMINAL = Terminal(
    read=read_screen,
    command=r"(?is)[!/].*|exit|quit|:q",
    allow_once={"permission": ["Allow once"]},
    empty_fields=(OWN_ANSWER, OPEN_FIELD),
    closed_fields=(OWN_ANSWER,),
    collapsed_paste=r"\[Pasted ~\d+ lines\]",
    is_review_page=lambda menu: menu.subject == REVIEW_TITLE and not menu.rows,
    is_denial_page=lambda menu: menu.subject == DENIAL_TITLE,
    keys=Keys(open_field="Enter", end_checklist="Tab"),
    unproven_pids=lambda: [client.pid for client in running_clients()],
    shown_sessions=_shown_sessions,
)
