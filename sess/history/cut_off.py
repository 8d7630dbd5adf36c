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
from sess.history.entry import Entry, Key
from sess.history.index import RECENT_SECONDS, entries_since, with_database
from sess.history.lookup import Places
from sess.ledger.state.session_flags import load_marks

_DAY = 24 * 60 * 60
_RESTART_SECONDS = 5 * 60  # A boot this soon after a shutdown is a restart.
_SHUTDOWN_SECONDS = 90  # How long a shutdown lets its programs take to exit.
_IDLE_SECONDS = 5 * 60  # A file that is written this long after its last turn shows the client's exit.

Hooks = Mapping[Key, HookState]


class CutOff(NamedTuple):
    session: Session  # Named by its title.
    is_proven: bool  # False where the person's own exit would have left the same traces.
    ticked: bool


def _hooked_exit(entry: Entry, hooks: Hooks) -> float:
    """Return when a hook saw the session end, or 0."""
    hook = hooks.get(entry.key)
    if hook and hook.state == "DONE" and hook.at >= entry.updated:
        return hook.at
    return 0


def _last_to_stop(entries: Sequence[Entry], hooks: Hooks) -> tuple[list[Entry], bool]:
    """Return the sessions that a shutdown may have ended, and whether the machine restarted at once.

    A shutdown lets clients exit in good order. Its trace is an exit after which nothing ran until the boot.
    """
    booted = processes.boot_time()
    stops = {entry.key: max(entry.written, _hooked_exit(entry, hooks)) for entry in entries}
    last_stop = max((stop for stop in stops.values() if stop < booted), default=0)
    last = [entry for entry in entries if 0 <= last_stop - stops[entry.key] < _SHUTDOWN_SECONDS]
    if booted - last_stop < _RESTART_SECONDS:
        return last, True
    for entry in last:
        if _hooked_exit(entry, hooks) or entry.written - entry.updated > _IDLE_SECONDS:
            return last, False
    return [], False


def _was_killed(entry: Entry, hooks: Hooks) -> bool | None:
    """Return whether the session's client died without exiting, or None if nothing tells."""
    if _hooked_exit(entry, hooks):
        return False
    if entry.was_working:
        return True
    by_client = client(entry.agent).was_cut_off(entry.session)
    if by_client is None and entry.key in hooks:
        return hooks[entry.key].state != "DONE"
    return by_client


def _was_ended_on_purpose(entry: Entry, places: Places) -> bool:
    """Return whether the person typed the order to exit, or has dealt with the session since."""
    if entry.has_exited or client(entry.agent).has_typed_exit(entry.session):
        return True
    marks = load_marks(places.store(entry), entry.agent, entry.id)
    return marks.last("closed", "parked", "dismissed", "taken") >= entry.last_prompted


def cut_off_sessions(live: Sequence[Session]) -> list[CutOff]:
    """Return the last seven days' sessions that were cut off, or may have been, the newest first."""
    since = time.time() - RECENT_SECONDS
    places = Places()
    # A live session may have replaced an ended one by a clear, so it is read too.
    indexed = with_database(lambda database: entries_since(database, live, since, with_live=True))
    entries = places.relocated(indexed)
    running = {session.key for session in live}
    cleared = {entry.predecessor for entry in entries}
    hooks = hook_states()
    last_to_stop, was_restart = _last_to_stop(entries, hooks)
    found: list[CutOff] = []
    for entry in entries:
        if entry.key in running or entry.id in cleared or entry.headless:
            continue
        was_killed = _was_killed(entry, hooks)
        if was_killed:
            ticked = True
        elif was_killed is None:  # It is ticked if it was in use around the time of the others.
            ticked = all(other.session.updated - entry.updated < _DAY for other in found if other.ticked)
            ticked &= client(entry.agent).known_live_by != "turn"  # Its editor may still have it open.
        elif entry in last_to_stop:  # People often exit their clients before they switch off for the night.
            ticked = was_restart
        else:
            continue
        if _was_ended_on_purpose(entry, places):
            continue
        if os.path.isdir(entry.cwd or ""):
            found.append(CutOff(entry.titled_session, bool(was_killed), ticked))
        else:
            warn(f"{entry.title} is left out: its folder, {entry.cwd or 'unknown'}, is gone.")
    return found
