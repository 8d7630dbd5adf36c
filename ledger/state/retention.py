"""Expiring the state folder's files, by age and never by count. The event log and caches bound themselves."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sess.agents.hooks.log import MEMO_FOLDER, OBSERVATIONS_FOLDER
from sess.base.errors import SessError
from sess.base.files import locked
from sess.base.state import FORMAT, Store

_DAY = 24 * 60 * 60
_SESSION_DAYS = 60
_UNCLOSED_DAYS = 365
_IRREPLACEABLE = ("notes", "inheritance", "marks", "handover")  # No transcript can give these back.
_DAYS_KEPT = {
    f"{MEMO_FOLDER}/*": _SESSION_DAYS,
    f"{OBSERVATIONS_FOLDER}/*": _SESSION_DAYS,
    "worktrees/*/snapshots/*": 30,
    "closes/*/*": _SESSION_DAYS,
    "closes/*.json": _UNCLOSED_DAYS,
    "merges/*": _SESSION_DAYS,  # Only the first release wrote these.
    "repositories/*/offers/*": _UNCLOSED_DAYS,
    "kept/**/*.md": _UNCLOSED_DAYS,
    "prunes/*": _UNCLOSED_DAYS,
}
# A document that was set aside, a write that was cut off, or a copy of a ledger file.
_OUR_NAMES = r".+\.damaged-[^.]*|\.sess-.*\.tmp|.+-[0-9a-f]{8}\.md"
_STAMP = "tidied"


def _is_ours(path: Path) -> bool:
    """Return whether this release wrote the file. SESS_STATE_DIR may name a folder that holds others too."""
    if path.is_symlink() or not path.is_file():
        return False
    if re.fullmatch(_OUR_NAMES, path.name):
        return True
    with path.open("rb") as file:
        return file.read(32).replace(b" ", b"").startswith(b'{"format":%d,' % FORMAT)


def _days_old(path: Path) -> float:
    return (time.time() - path.lstat().st_mtime) / _DAY


def _expired_in_session(store: Store, folder: Path) -> list[Path]:
    """Return a session's expired files. It is as old as the last thing that `sess` did for it."""
    files = list(folder.iterdir())
    age = min((_days_old(path) for path in files), default=0)
    if age < _SESSION_DAYS:
        return []
    closed = store.load(f"sessions/{folder.name}/marks").get("times", {}).get("closed", 0)
    notes = folder / "notes.json"
    is_noted_since = notes.exists() and notes.stat().st_mtime > closed + 1
    is_over = closed and not is_noted_since
    if is_over or age > _UNCLOSED_DAYS:
        return files
    return [path for path in files if path.stem not in _IRREPLACEABLE]


def _expired(store: Store) -> Iterator[Path]:
    for folder in store.home.glob("sessions/*"):
        with suppress(OSError, SessError):
            yield from _expired_in_session(store, folder)
    for pattern, days in _DAYS_KEPT.items():
        for path in store.home.glob(pattern):
            with suppress(OSError):
                if _days_old(path) > days:
                    yield path


def tidy_state() -> None:
    """Delete what has expired, at most once a day. Every other call costs one `stat`, and none fails."""
    store = Store()
    stamp = store.home / _STAMP
    with suppress(OSError):
        if stamp.exists() and 0 <= _days_old(stamp) < 1:
            return
        stamp.touch(0o600)
        with locked(store.home):
            for path in list(_expired(store)):
                with suppress(OSError):
                    if _is_ours(path):
                        path.unlink()
                        path.parent.rmdir()
