"""Starting a session's own client on it again, and which sessions a crash or a reboot cut off."""

import os
import shlex
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sess.agents import clients
from sess.agents.client import Session
from sess.agents.hooks.state import HookState, hook_states
from sess.base import processes
from sess.base.errors import SessError
from sess.history.database import with_database
from sess.history.entry import Entry
from sess.history.index import RECENT_SECONDS, ended_since, entries_since
from sess.history.places import Places
from sess.ledger.state.session_flags import load_marks

_DAY = 24 * 60 * 60
_RESTART_SECONDS = 5 * 60  # A session that was active this shortly before a boot was ended by the restart.


class CutOff(NamedTuple):
    session: Session
    title: str
    is_proven: bool  # False where its client leaves the same files after a crash as after an exit.
    ticked: bool = True


def reopen_command(session: Session) -> list[str]:
    """Return the client's own command that goes on with the session. It must run in the session's folder."""
    return clients.client(session.agent).reopen_command(session)


def reopen_line(session: Session) -> str:
    """Return a line for a shell that reopens the session from any folder."""
    command = shlex.join(reopen_command(session))
    return f"cd {shlex.quote(str(session.cwd))} && {command}" if session.cwd else command


def checked_command(session: Session) -> tuple[list[str], Path]:
    """Return the command with its client's full path, and its folder. Fail if either is missing."""
    if session.cwd is None or not os.path.isdir(session.cwd):
        raise SessError(
            f"The folder of {session.name} ({session.cwd or 'unknown'}) is not on this machine.",
            f"Create it again, or read the session with `sess show --session {session.id}`.",
        )
    command = reopen_command(session)
    program = shutil.which(command[0])
    if program is None:
        raise SessError(f"`{command[0]}` is not on PATH.", f"Install {clients.client(session.agent).title}.")
    return [os.path.abspath(program), *command[1:]], session.cwd


def _was_cut_off(entry: Entry, hook: HookState | None, booted: float) -> bool | None:
    """Return whether the session ended without the person's exit, or None if nothing tells."""
    if entry.has_exited:
        return False
    # A restart lets a client exit in good order, so only the time shows it.
    if 0 <= booted - entry.updated < _RESTART_SECONDS:
        return True
    if hook and hook.state == "DONE" and hook.at >= entry.updated:
        return False
    if entry.was_working:
        return True
    by_client = clients.client(entry.agent).was_cut_off(entry.session)
    if by_client is None and hook:
        return hook.state != "DONE"
    return by_client


def _is_settled(entry: Entry, places: Places) -> bool:
    """Return whether the session was closed, dismissed or taken over after its last turn began."""
    if not places.state_folders(entry):
        return False
    marks = load_marks(places.store(entry), entry.agent, entry.id)
    return marks.last("closed", "parked", "dismissed", "taken") >= entry.last_prompted


def cut_off_sessions(live: Sequence[Session]) -> list[CutOff]:
    """Return the last seven days' sessions that a crash or a reboot ended, or may have, the newest first."""
    since = time.time() - RECENT_SECONDS
    ended, everything = with_database(
        lambda database: (ended_since(database, live, since), entries_since(database, since))
    )
    cleared = {entry.predecessor for entry in everything.values()}
    hooks, booted, places = hook_states(), processes.boot_time(), Places()
    found: list[CutOff] = []
    for entry in ended.values():
        if entry.headless or entry.id in cleared or _is_settled(entry, places):
            continue
        verdict = _was_cut_off(entry, hooks.get(entry.key), booted)
        if verdict is False:
            continue
        places.notice_rename(entry)
        # One that may have exited is ticked only if it was in use around the time of the others.
        is_near_newest = not found or found[0].session.updated - entry.updated < _DAY
        is_proven = verdict is True
        found.append(CutOff(places.session(entry), entry.title, is_proven, is_proven or is_near_newest))
    return found
