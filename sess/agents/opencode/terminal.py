"""OpenCode's terminal."""

from sess.agents.client import Session
from sess.agents.opencode.liveness import candidate_pids
from sess.agents.opencode.screen import DENIAL_TITLE, OPEN_FIELD, OWN_ANSWER, REVIEW_TITLE, read_screen
from sess.agents.terminal import Keys, Terminal
from sess.base.text import one_line

_TITLE_PREFIX = "OC | "


def _shows_session(session: Session, pid: int, title: str) -> bool:
    """One process can switch between sessions, and only its title tells which one would get a key."""
    shown = one_line(title.removeprefix(_TITLE_PREFIX))
    if not title.startswith(_TITLE_PREFIX):
        return False
    if shown.endswith(("…", "...")):
        return session.name.startswith(shown.rstrip("…. "))
    return session.name == shown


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
    candidate_pids=candidate_pids,
    shows_session=_shows_session,
)
