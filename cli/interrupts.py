"""What Ctrl-C does once a command has begun to change things."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sess.cli.output import tell


@contextmanager
def finishing() -> Iterator[None]:
    """For a few quick writes that belong together: only a second Ctrl-C comes between them."""
    before = signal.getsignal(signal.SIGINT)

    def hold_off(*_: object) -> None:
        signal.signal(signal.SIGINT, before)
        with suppress(OSError):  # Not through the stream, which may be in the middle of a write.
            os.write(2, b"Finishing this change. Another Ctrl-C stops at once.\n")

    if callable(before):
        signal.signal(signal.SIGINT, hold_off)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def if_interrupted(way_on: Callable[[], str]) -> Iterator[None]:
    """For work that may take long: Ctrl-C stops it, and the person learns where that leaves things."""
    try:
        yield
    except KeyboardInterrupt:
        tell(f"Interrupted. {way_on()}")
        raise
