"""The hook's files in the state folder: the event log, and a memo for each session.

Writers never wait for each other. One `write` to a file that is opened for appending lands whole.
"""

import os

from sess.agents.hooks.fields import Fields, dump, number, parse
from sess.base.paths import state_folder

FORMAT = 1
ROTATE_BYTES = 8 * 1024 * 1024
# The files in these two expire by age. Each starts with a record, by which it is known as ours.
MEMO_FOLDER = "hooks"
OBSERVATIONS_FOLDER = "observations"


def record_line(record: Fields) -> bytes:
    return dump({"format": FORMAT, **record})


def parse_line(line: bytes) -> Fields:
    """Return the record in a line of a log, or an empty one if it is damaged or of another format."""
    # A full disk leaves half a record, and the next one is written straight after it.
    record = parse(line[max(line.rfind(b'{"format":'), 0) :])
    return record if record.get("format") == FORMAT else {}


def open_private(path: str, flags: int) -> int:
    """Open a file for writing that only the user can read, and return its descriptor."""
    for folder in (state_folder(), os.path.dirname(path)):
        os.makedirs(folder, 0o700, exist_ok=True)
    # A named pipe in its place must fail, and not wait.
    return os.open(path, flags | os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK, 0o600)


def read_file(path: str) -> bytes:
    """Return a file's content, or nothing if it cannot be read."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return file.read() or b""
    except OSError:
        return b""


def replace_file(path: str, content: bytes) -> bool:
    """Write a private file atomically, and return whether that worked."""
    temporary = f"{path}.{os.getpid()}.tmp"
    try:
        with open(open_private(temporary, os.O_TRUNC), "wb") as file:
            file.write(content)
        os.replace(temporary, path)
    except OSError:
        if os.path.exists(temporary):
            os.unlink(temporary)
        return False
    return True


def log_paths() -> tuple[str, str]:
    """Return the paths of the current event log and of the one before it."""
    return f"{state_folder()}/events.jsonl", f"{state_folder()}/events.1.jsonl"


def append_event(record: Fields) -> bool:
    """Add a record to the event log, and return whether this also rotated the log. It may be lost."""
    current, previous = log_paths()
    try:
        with open(open_private(current, os.O_APPEND), "wb", buffering=0) as log:
            log.write(record_line(record))
            if log.tell() <= ROTATE_BYTES:
                return False
            import fcntl

            # Of all the writers that find the log full, one moves it. A second move would overwrite it.
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.samestat(os.fstat(log.fileno()), os.stat(current)):
                return False
            os.replace(current, previous)
    except OSError:
        return False
    return True


def _session_file(agent: str, session_id: str, suffix: str) -> str:
    return f"{state_folder()}/{MEMO_FOLDER}/{agent}-{session_id}.{suffix}"


def load_memo(agent: str, session_id: str) -> Fields:
    """Return what the hook remembers about a session, such as a briefing that it still owes."""
    memo = parse(read_file(_session_file(agent, session_id, "json")))
    if number(memo, "format") > FORMAT:
        return {"format": memo["format"]}  # Only enough for `save_memo` to refuse it.
    return memo


def save_memo(agent: str, session_id: str, memo: Fields) -> bool:
    """Store a session's memo, and return whether that worked."""
    if number(memo, "format") > FORMAT:
        return False
    return replace_file(_session_file(agent, session_id, "json"), record_line(memo))


def claim_once(agent: str, session_id: str, name: str) -> bool:
    """Return True for only one call in a session, even when hooks for parallel tool calls run at once."""
    try:
        with open(open_private(_session_file(agent, session_id, name), os.O_EXCL), "wb") as file:
            file.write(record_line({"claimed": name}))
    except OSError:
        return False
    return True
