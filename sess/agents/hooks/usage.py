"""How full a session's context is, read from the end of its transcript."""

import mmap
import os

from sess.agents.hooks.model import Hooks, parse

_TAIL_BYTES = 2 * 1024 * 1024
_LINES_TO_TRY = 8  # Other lines can hold the usage mark by chance.


def _mapped(path: str) -> mmap.mmap:
    """Map a file into memory. One that is missing or empty reads as a single zero byte."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError):
        return mmap.mmap(-1, 1)


def latest_usage(hooks: Hooks, transcript: str) -> tuple[int, int]:
    """Return the tokens in context and the window's size; both are 0 straight after a compaction."""
    with _mapped(transcript) as data:
        end = len(data)
        start = max(end - _TAIL_BYTES, 0)
        for _ in range(_LINES_TO_TRY):
            mark = data.rfind(hooks.usage_mark, start, end)
            if mark < 0 or data.find(hooks.compaction_mark, mark) >= 0:
                break
            line_start = max(data.rfind(b"\n", start, mark), start)
            tokens, window = hooks.usage(parse(data[line_start : data.find(b"\n", mark)]))
            if tokens:
                return tokens, window
            end = line_start
    return 0, 0


def last_compaction(hooks: Hooks, transcript: str) -> int:
    """Return the offset of a recent compaction's line in the transcript, or 0 if there is none."""
    with _mapped(transcript) as data:
        return max(data.rfind(hooks.compaction_mark, max(len(data) - _TAIL_BYTES, 0)), 0)
