"""The hook's files in the state folder: the event log, and a memo for each session.

Writers never wait for each other. One `write` to a file opened for appending lands whole.
"""

import os

from sess.agents.hooks.light_json import dump, parse
from sess.agents.hooks.model import Fields, number
from sess.base.paths import state_folder

FORMAT = 1
ROTATE_BYTES = 8 * 1024 * 1024
RECORD_START = b'{"format":'
MEMO_FOLDER = "hooks"


def log_paths() -> tuple[str, str]:
    """The current log and the one before it."""
    folder = state_folder()
    return f"{folder}/events.jsonl", f"{folder}/events.1.jsonl"


def _open_private(path: str, flags: int) -> int:
    # O_NONBLOCK: a named pipe in the file's place must fail, not wait.
    flags |= os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK
    try:
        return os.open(path, flags, 0o600)
    except FileNotFoundError:
        for folder in (state_folder(), os.path.dirname(path)):
            os.makedirs(folder, 0o700, exist_ok=True)
        return os.open(path, flags, 0o600)


def append_event(record: Fields) -> bool:
    """Whether this also rotated the log."""
    descriptor = _open_private(log_paths()[0], os.O_APPEND)
    try:
        os.write(descriptor, dump({"format": FORMAT, **record}))
        return os.fstat(descriptor).st_size > ROTATE_BYTES and _rotate(descriptor)
    finally:
        os.close(descriptor)


def _rotate(descriptor: int) -> bool:
    """Of all the writers that find the log full, one moves it. A second move would overwrite it."""
    import fcntl

    current, previous = log_paths()
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not os.path.samestat(os.fstat(descriptor), os.stat(current)):
            return False
        os.replace(current, previous)
    except OSError:
        return False
    return True


def _memo_path(agent: str, session_id: str) -> str:
    return f"{state_folder()}/{MEMO_FOLDER}/{agent}-{session_id}.json"


def load_memo(agent: str, session_id: str) -> Fields:
    """What the hook has told this session, and still owes it."""
    try:
        with open(os.open(_memo_path(agent, session_id), os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            memo = parse(file.read())
    except OSError:
        return {}
    # Of a newer one only the number is kept, for `save_memo` to refuse.
    return {"format": memo["format"]} if number(memo, "format") > FORMAT else memo


def save_memo(agent: str, session_id: str, memo: Fields) -> bool:
    """Whether it was kept."""
    if number(memo, "format") > FORMAT:
        return False
    path = _memo_path(agent, session_id)
    temporary = f"{path}.{os.getpid()}.tmp"
    try:
        with open(_open_private(temporary, os.O_TRUNC), "wb") as file:
            file.write(dump({"format": FORMAT, **memo}))
        os.replace(temporary, path)
    except OSError:
        if os.path.exists(temporary):
            os.unlink(temporary)
        return False
    return True
