"""Recording which files are dirty, and with what content, around each shell call and each turn.

A session has a log of observations, which `observations` reads. Each line holds only what differs from an
earlier line, its `base`. The newest observation is also kept whole in a file of its own, so that the next
hook neither reads the log nor hashes an unchanged file again.
"""

import os
import stat
import time
import zlib
from collections.abc import Callable

from sess.agents.hooks import log
from sess.agents.hooks.fields import Fields, opening, real_number, table, text
from sess.agents.hooks.log import parse_line, read_file, record_line
from sess.base.paths import state_folder

# Given a worktree and a time limit, it returns HEAD and the dirty paths.
StatusRunner = Callable[[str, float], tuple[str, list[str]] | None]

SECONDS_LIMIT = 3
FILE_COUNT_LIMIT = 10_000
PAUSE_SECONDS = 600
_HASHED_BYTES_LIMIT = 10 * 1024 * 1024
_COPIED_BYTES_LIMIT = 256 * 1024  # Or a growing log file would fill the disk, one copy for each command.
_COPIED_FILES_LIMIT = 200
_COMMAND_LIMIT = 2000
# A file can change again within one tick of its timestamp. See https://git-scm.com/docs/racy-git
_FINE_TICK_SECONDS = 0.05
_COARSE_TICK_SECONDS = 2


def blob_id(data: bytes) -> str:
    """Return the SHA-1 that `git hash-object --no-filters` gives `data`."""
    import hashlib  # Only now: it loads OpenSSL, and most events find no changed file.

    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def content_file(blob: str) -> str:
    """Return the path of the private copy of the content with this blob ID."""
    return f"{state_folder()}/{log.OBSERVATIONS_FOLDER}/{blob}.copy"


def log_file(agent: str, session_id: str, suffix: str = "jsonl") -> str:
    return f"{state_folder()}/{log.OBSERVATIONS_FOLDER}/{agent}-{session_id}.{suffix}"


def read_content(path: str, status: os.stat_result, limit: int) -> bytes | None:
    """Return a link's target or the bytes of a file within `limit`, and None for anything else."""
    try:
        if stat.S_ISLNK(status.st_mode):
            return os.fsencode(os.readlink(path))
        if stat.S_ISREG(status.st_mode) and status.st_size <= limit:
            with open(path, "rb") as file:
                return file.read()
    except OSError:
        pass
    return None


def identify(path: str, known: object = None, known_at: float = 0) -> Fields:
    """Return a file's `blob` ID (None if it is missing) and its `stat` signature.

    `known` is what this returned at the time `known_at`. It is reused if the file cannot have changed since.
    """
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return {"blob": None}
    signature = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
    tick = _COARSE_TICK_SECONDS if status.st_ctime.is_integer() else _FINE_TICK_SECONDS
    is_settled = status.st_ctime < known_at - tick
    if is_settled and isinstance(known, dict) and known.get("stat") == signature:
        return known
    content = read_content(path, status, _HASHED_BYTES_LIMIT)
    blob = f"stat:{status.st_size}:{status.st_mtime_ns}" if content is None else blob_id(content)
    return {"blob": blob, "stat": signature}


def _scan(root: str, run_status: StatusRunner, previous: Fields) -> tuple[str, Fields] | None:
    """Return HEAD and the identity of each dirty file. Raises `TimeoutError` past a limit."""
    deadline = time.monotonic() + SECONDS_LIMIT
    status = run_status(root, SECONDS_LIMIT)
    if status is None:
        return None
    head, paths = status
    known, known_at = table(previous, "files"), real_number(previous, "at")
    files: Fields = {}
    for path in paths:
        if len(paths) > FILE_COUNT_LIMIT or time.monotonic() > deadline:
            raise TimeoutError
        files[path] = identify(os.path.join(root, path), known.get(path), known_at)
    return head, files


def _copy_contents(root: str, paths: list[str]) -> None:
    """Keep what a command left in these files, so that a later change to one can be told from it."""
    for path in paths[:_COPIED_FILES_LIMIT]:
        full_path = os.path.join(root, path)
        if os.path.lexists(full_path):
            content = read_content(full_path, os.lstat(full_path), _COPIED_BYTES_LIMIT)
            if content is not None:
                header = record_line({"size": len(content)})
                log.replace_file(content_file(blob_id(content)), header + content)


def paused_worktree(agent: str, session_id: str) -> str:
    """Return the worktree that passed a limit at the session's last observation, or an empty string."""
    newest = parse_line(read_file(log_file(agent, session_id, "newest.json")))
    return text(newest, "root") if "paused_until" in newest else ""


def observe(agent: str, session_id: str, root: str, occasion: Fields, run_status: StatusRunner) -> None:
    """Record the state of the worktree `root`. `occasion` has the `moment`, as from `Hooks.shell_call`.

    It records all of the state or nothing. Past a limit it pauses, so that the agent is not held up again.
    """
    now = time.time()
    path, newest = log_file(agent, session_id), log_file(agent, session_id, "newest.json")
    previous = parse_line(read_file(newest))
    if previous.get("root") == root and now < real_number(previous, "paused_until"):
        return
    if previous.get("root") != root or not os.path.exists(path):
        previous = {}
    try:
        scanned = _scan(root, run_status, previous)
    except TimeoutError:
        log.replace_file(newest, record_line({"root": root, "paused_until": now + PAUSE_SECONDS}))
        return
    if scanned is None:
        return
    head, files = scanned
    known, command = table(previous, "files"), text(occasion, "command")
    changed = {name: state for name, state in files.items() if state != known.get(name)}
    if occasion["moment"] == "after_command" and "files" in previous:
        _copy_contents(root, list(changed))
    record = {
        "at": now,
        "moment": occasion["moment"],
        "root": root,
        "head": head,
        "base": previous.get("at"),
        "changed": changed,
        "cleaned": [name for name in known if name not in files],
        "call_id": text(occasion, "call"),
        "command": opening(command, _COMMAND_LIMIT) if occasion["moment"] == "before_command" else "",
        "checksum": zlib.crc32(command.encode(errors="replace")),
        "duration": real_number(occasion, "duration"),
    }
    line = record_line(record)
    with open(log.open_private(path, os.O_APPEND), "wb", buffering=0) as file:
        if file.write(line) == len(line):
            log.replace_file(newest, record_line({"at": now, "root": root, "files": files}))
