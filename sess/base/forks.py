"""Using a second core for one long job.

This exists for two speed targets, which are met only when processes share the work: the first read of a long
transcript, which spends half of its time making events and half folding them, and the first index.
"""

import fcntl
import os
import pickle
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NoReturn, TypeVar

from sess.base.processes import usable_cores

T = TypeVar("T")
_PIPE_SIZE = 1024 * 1024


class ChildFailedError(Exception):
    """The child process could not start, or stopped before its last item."""


def can_fork() -> bool:
    """Return whether a second process is safe and of use. It would inherit any lock that a thread holds."""
    return threading.active_count() == 1 and usable_cores() > 1


def _produce(items: Iterable[object], source: int, sink: int) -> NoReturn:
    """Write the items to the pipe and then None, in the child."""
    try:
        os.close(source)  # So that a write fails once the parent is gone.
        with open(sink, "wb") as pipe:
            for item in items:
                pickle.dump(item, pipe, pickle.HIGHEST_PROTOCOL)
            pickle.dump(None, pipe)
    finally:
        os._exit(0)  # Buffers and clean-up are the parent's.


def ahead(items: Iterable[T]) -> Iterator[T]:
    """Yield items that a child process makes while the caller works on the earlier ones. None may be None."""
    source, sink = os.pipe()
    with suppress(AttributeError, OSError):  # Only Linux can widen a pipe.
        fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
    with open(source, "rb") as pipe:
        try:
            child = os.fork()
            if child == 0:
                _produce(items, source, sink)
        except OSError as error:
            raise ChildFailedError from error
        finally:
            os.close(sink)
        try:
            while (item := pickle.load(pipe)) is not None:
                yield item
        except (EOFError, pickle.UnpicklingError) as error:
            raise ChildFailedError from error
        finally:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
