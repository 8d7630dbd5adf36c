"""Using a second core for one long job."""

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
_BUFFER = 1024 * 1024


def _produce(items: Iterable[object], source: int, sink: int) -> NoReturn:
    try:
        os.close(source)  # So that a write fails once the parent is gone.
        with open(sink, "wb") as pipe:
            for item in items:
                pipe.write(pickle.dumps(item, pickle.HIGHEST_PROTOCOL))
                pipe.flush()
    finally:
        os._exit(0)  # Buffers and clean-up are the parent's.


def _may_fork() -> bool:
    """A child would inherit any lock that another thread holds."""
    return threading.active_count() == 1 and usable_cores() > 1


def _fork(items: Iterable[object]) -> tuple[int, int] | None:
    """The child, and the pipe that it writes the items to."""
    if not _may_fork():
        return None
    source, sink = os.pipe()
    with suppress(AttributeError, OSError):  # Only Linux can widen a pipe.
        fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, _BUFFER)
    try:
        return os.fork() or _produce(items, source, sink), source
    except OSError:
        os.close(source)
        return None
    finally:
        os.close(sink)


def ahead(items: Iterable[T]) -> Iterator[T]:
    """The first of `items`, made in a child process while the caller works on those before.

    Usually that is all of them. It stops short, without a word, where the child fails or cannot start:
    the caller does the rest itself, and so meets any error first hand.
    """
    if not (forked := _fork(items)):
        return
    child, source = forked
    try:
        with open(source, "rb") as pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                yield pickle.load(pipe)
    finally:
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
