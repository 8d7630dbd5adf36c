"""What `sess find`, `sess reopen` and `sess list --recent` share: `--since`, and how a session is shown."""

import re
import shlex
import shutil
import time

from rich.cells import cell_len

from sess.agents.client import Session
from sess.agents.clients import client
from sess.base.errors import UsageError
from sess.base.text import age, one_line, timestamp
from sess.cli.output import Styled, show

_SECONDS_IN = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AGE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(m|min|minutes?|h|hours?|d|days?|w|weeks?)")
_DETAIL_INDENT = 10  # Past a short id.
_WIDTHS = (60, 140)


def time_ago(since: str) -> float:
    """Return the moment that a value of `--since` names."""
    match = _AGE.fullmatch(since.strip().lower())
    if match is None:
        raise UsageError(f"--since cannot read `{one_line(since, 40)}`.", "Give an age: 30m, 12h, 3d or 2w.")
    return time.time() - float(match[1]) * _SECONDS_IN[match[2][0]]


def whereabouts_json(session: Session, repository: str | None) -> dict[str, object]:
    return {
        "repo": repository,
        "updated": timestamp(session.updated),
        "live": session.live is not None,
        "reopen": shlex.join(client(session.agent).reopen_command(session)),
    }


def whereabouts(session: Session, repository: str | None) -> str:
    """Return words such as `api · Codex · 3d ago`."""
    when = "live" if session.live else f"{age(time.time() - session.updated)} ago"
    parts = [one_line(repository, 30)] if repository else []
    return " · ".join([*parts, client(session.agent).nickname, when])


def _fitted(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    text = text[:width]
    while text and cell_len(text) >= width:
        text = text[:-1]
    return f"{text.rstrip()}…"


def show_session(session: Session, title: str, repository: str | None, detail: str = "") -> None:
    """Print a session on one line, with the id that other commands take, and the detail on another."""
    narrowest, widest = _WIDTHS
    room = min(max(shutil.get_terminal_size((widest, 0)).columns, narrowest), widest) - _DETAIL_INDENT
    place = whereabouts(session, repository)
    short_id = client(session.agent).short_id(session.id).ljust(_DETAIL_INDENT)
    heading = _fitted(title, room - cell_len(place) - 2)
    show(Styled(short_id, "yellow"), Styled(heading, "bold"), "  ", Styled(place, "dim"))
    if detail:
        show(" " * _DETAIL_INDENT, _fitted(detail, room))
