"""Taking values out of a client's records. A missing one is empty; one of the wrong type raises."""

import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

Record = Mapping[str, Any]

# What a record of an unexpected shape makes the code that reads it raise.
WRONG_SHAPE = (TypeError, AttributeError, LookupError, ValueError, ArithmeticError, RecursionError)
_OUTPUT_END = 3000


def text(record: Record, key: str) -> str:
    value = record.get(key)
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    raise TypeError(key)


def first_text(record: Record, keys: Iterable[str]) -> str:
    """Return the first of these keys' values that is text and not empty."""
    for key in keys:
        value = record.get(key)
        if value and isinstance(value, str):
            return value
    return ""


def table(record: Record, key: str) -> Record:
    value = record.get(key)
    if isinstance(value, dict):
        return value
    if value is None:
        return {}
    raise TypeError(key)


def table_if_any(record: Record, key: str) -> Record:
    """Return a table from a field that holds text instead when a call went wrong."""
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def rows(record: Record, key: str) -> list[Any]:
    value = record.get(key)
    if isinstance(value, list):
        return value
    if value is None:
        return []
    raise TypeError(key)


def number(record: Record, key: str) -> int:
    value = record.get(key)
    if isinstance(value, (int, float)):
        return int(value)
    if value is None:
        return 0
    raise TypeError(key)


def moment(stamp: str) -> float:
    """Return an ISO 8601 time as epoch seconds."""
    return datetime.fromisoformat(stamp).timestamp()


def posix_path(path: str) -> str:
    """Return a path from Windows as Git Bash spells it, so `C:\\app` is `/c/app`. Others stay as they are."""
    if path[1:3] not in (":\\", ":/"):
        return path
    return f"/{path[0].lower()}{path[2:]}".replace("\\", "/")


@lru_cache(maxsize=1024)  # A session names the same files again and again.
def absolute(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, posix_path(path)))


def output_ends(output: str) -> str:
    """Return as much of a command's output as is searched for a verdict."""
    if len(output) <= 2 * _OUTPUT_END + 1:
        return output
    return f"{output[:_OUTPUT_END]}\n{output[-_OUTPUT_END:]}"
