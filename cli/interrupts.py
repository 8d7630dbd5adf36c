"""What Ctrl-C does once a command has begun to change things."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sess.cli.output import tell


@contextmanager
def finishing() -> Iterator[None]:
    """Let a few quick writes that belong together finish. Only a second Ctrl-C stops the block."""
    previous_handler = signal.getsignal(signal.SIGINT)

    def hold_off(*_: object) -> None:
        signal.signal(signal.SIGINT, previous_handler)
        with suppress(OSError):  # Not through the stream, which may be in the middle of a write.
            os.write(2, b"Finishing this change. Another Ctrl-C stops at once.\n")

    if callable(previous_handler):
        signal.signal(signal.SIGINT, hold_off)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)


@contextmanager
def if_interrupted(advice: Callable[[], str]) -> Iterator[None]:
    """Let Ctrl-C stop slow work at once, and then print `advice()` on how to go on."""
    try:
        yield
    except KeyboardInterrupt:
        tell(f"Interrupted. {advice()}")
        raise
