"""What `sess find`, `sess reopen` and `sess list --recent` share: `--since`, and how a session is shown."""

import re
import shlex
import shutil
import time
from functools import cache
from pathlib import Path

from rich.cells import cell_len, set_cell_size

from sess.agents.client import Session
from sess.agents.clients import client
from sess.base.errors import UsageError
from sess.base.text import age, one_line, timestamp
from sess.cli.output import Styled, show
from sess.cli.selection import identity_json
from sess.repo.checkout import repository_name

_SECONDS_IN = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AGE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(m|min|minutes?|h|hours?|d|days?|w|weeks?)")
_INDENT = 10  # Past a short id.
_NARROWEST, _WIDEST = 60, 140
_repository_of = cache(repository_name)  # Many sessions share a folder.


def time_ago(since: str) -> float:
    """Return the moment that a value of `--since` names."""
    match = _AGE.fullmatch(since.strip().lower())
    if match is None:
        raise UsageError(f"--since cannot read `{one_line(since, 40)}`.", "Give an age: 30m, 12h, 3d or 2w.")
    return time.time() - float(match[1]) * _SECONDS_IN[match[2][0]]


def session_json(session: Session, worktree: Path | None) -> dict[str, object]:
    return {
        **identity_json(session),
        "repo": _repository_of(worktree or session.cwd),
        "updated": timestamp(session.updated),
        "live": session.live is not None,
        "reopen": shlex.join(client(session.agent).reopen_command(session)),
    }


def whereabouts(session: Session, worktree: Path | None = None) -> str:
    """Return words such as `api · Codex · 3d ago`."""
    repository = one_line(_repository_of(worktree or session.cwd) or "", 30)
    when = "live" if session.live else f"{age(time.time() - session.updated)} ago"
    return " · ".join(filter(None, [repository, client(session.agent).nickname, when]))


def _fitted(text: str, width: int) -> str:
    return text if cell_len(text) <= width else f"{set_cell_size(text, width - 1).rstrip(' …')}…"


def show_session(session: Session, worktree: Path | None, detail: str = "") -> None:
    """Print a session on one line, with the id that other commands take, and the detail on another."""
    room = min(max(shutil.get_terminal_size((_WIDEST, 0)).columns, _NARROWEST), _WIDEST) - _INDENT
    place = whereabouts(session, worktree)
    short_id = client(session.agent).short_id(session.id).ljust(_INDENT)
    heading = _fitted(session.name, room - cell_len(place) - 2)
    show(Styled(short_id, "yellow"), Styled(heading, "bold"), "  ", Styled(place, "dim"))
    if detail:
        show(" " * _INDENT, _fitted(detail, room))
