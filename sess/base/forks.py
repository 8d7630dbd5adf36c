"""Using a second core for one long job.

This exists for two speed targets, which are met only when processes share the work: the first read of a long
transcript, which spends half of its time making events and half folding them, and the first index.
"""

import fcntl
import os
import pickle
import signal
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NoReturn, TypeVar

from sess.base.processes import usable_cores

T = TypeVar("T")
_PIPE_SIZE = 1024 * 1024


def can_fork() -> bool:
    """Return whether a second process is safe and of use. It would inherit any lock that a thread holds."""
    return threading.active_count() == 1 and usable_cores() > 1


def _produce(items: Iterator[object], source: int, sink: int) -> NoReturn:
    """Write the items to the pipe and then None, in the child."""
    try:
        os.close(source)  # So that a write fails once the parent is gone.
        with open(sink, "wb") as pipe:
            for item in items:
                pickle.dump(item, pipe, pickle.HIGHEST_PROTOCOL)
            pickle.dump(None, pipe)
    finally:
        os._exit(0)  # Buffers and clean-up are the parent's.


def ahead(items: Iterator[T]) -> Iterator[T]:
    """Yield items that a child process makes while the caller works on the earlier ones. None may be None.

    If the child cannot start or fails, this process makes them all again and yields those that are missing.
    """
    received = 0
    source, sink = os.pipe()
    with suppress(AttributeError, OSError):  # Only Linux can widen a pipe.
        fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
    with suppress(OSError, EOFError, pickle.UnpicklingError), open(source, "rb") as pipe:
        try:
            child = os.fork()
            if child == 0:
                _produce(items, source, sink)
        finally:
            os.close(sink)
        try:
            while (item := pickle.load(pipe)) is not None:
                yield item
                received += 1
            return
        finally:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
    yield from islice(items, received, None)
