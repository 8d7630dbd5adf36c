"""Which sessions a crash, a reboot or a shutdown cut off."""

import os
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sess.agents.client import Session
from sess.agents.clients import client
from sess.agents.hooks.state import HookState, hook_states
from sess.base import processes
from sess.base.notices import warn
from sess.history.entry import Entry
from sess.history.index import RECENT_SECONDS, entries_since, with_database
from sess.history.lookup import Places
from sess.ledger.state.session_flags import load_marks

_DAY = 24 * 60 * 60
_RESTART_SECONDS = 5 * 60  # A session that stopped this shortly before a boot was ended by the restart.
_SHUTDOWN_SECONDS = 90  # How long a shutdown lets its programs take to exit.
_IDLE_SECONDS = 5 * 60  # A file that is written this long after its last turn shows the client's exit.

Hooks = Mapping[tuple[str, str], HookState]


class CutOff(NamedTuple):
    session: Session  # Named by its title.
    is_proven: bool  # False where the person's own exit would have left the same traces.
    ticked: bool


def _hooked_exit(entry: Entry, hooks: Hooks) -> float:
    """Return when a hook saw the session end, or 0."""
    hook = hooks.get(entry.key)
    return hook.at if hook and hook.state == "DONE" and hook.at >= entry.updated else 0


def _stopped_at(entry: Entry, hooks: Hooks) -> float:
    return max(entry.written, _hooked_exit(entry, hooks))


def _ended_by_shutdown(entries: Sequence[Entry], hooks: Hooks, booted: float) -> list[Entry]:
    """Return the sessions that may have been open when the machine was shut down.

    A shutdown lets clients exit in good order. Its trace is an exit after which nothing ran until the boot.
    """
    before_boot = [entry for entry in entries if _stopped_at(entry, hooks) < booted]
    last_stop = max((_stopped_at(entry, hooks) for entry in before_boot), default=0)
    last = [entry for entry in before_boot if last_stop - _stopped_at(entry, hooks) < _SHUTDOWN_SECONDS]
    for entry in last:
        if _hooked_exit(entry, hooks) or entry.written - entry.updated > _IDLE_SECONDS:
            return last
    return []


def _was_cut_off(entry: Entry, hooks: Hooks, booted: float) -> bool | None:
    """Return whether the session ended without the person's exit, or None if nothing tells."""
    if any(0 <= booted - at < _RESTART_SECONDS for at in (entry.updated, _stopped_at(entry, hooks))):
        return True
    if _hooked_exit(entry, hooks):
        return False
    if entry.was_working:
        return True
    by_client = client(entry.agent).was_cut_off(entry.session)
    if by_client is None and entry.key in hooks:
        return hooks[entry.key].state != "DONE"
    return by_client


def cut_off_sessions(live: Sequence[Session]) -> list[CutOff]:
    """Return the last seven days' sessions that were cut off, or may have been, the newest first."""
    since, places = time.time() - RECENT_SECONDS, Places()
    # A live session may have replaced an ended one by a clear, so it is read too.
    indexed = with_database(lambda database: entries_since(database, live, since, with_live=True))
    entries = list(places.relocated(indexed).values())
    running, cleared = {session.key for session in live}, {entry.predecessor for entry in entries}
    hooks, booted = hook_states(), processes.boot_time()
    shut_down = _ended_by_shutdown(entries, hooks, booted)
    found: list[CutOff] = []
    for entry in entries:
        if entry.key in running or entry.id in cleared or entry.headless or entry.has_exited:
            continue
        marks = load_marks(places.store(entry), entry.agent, entry.id)
        if marks.last("closed", "parked", "dismissed", "taken") >= entry.last_prompted:
            continue
        verdict = _was_cut_off(entry, hooks, booted)
        if verdict is False and entry not in shut_down:
            continue
        if not os.path.isdir(entry.cwd or ""):
            warn(f"{entry.title} is left out: its folder, {entry.cwd or 'unknown'}, is gone.")
            continue
        # One that may have exited is ticked only if it was in use around the time of the others.
        is_near_newest = not found or found[0].session.updated - _stopped_at(entry, hooks) < _DAY
        found.append(CutOff(entry.titled_session, verdict is True, verdict is True or is_near_newest))
    return found
