"""The entry point. A hook runs on every tool call, so it is sent on before anything heavy is imported."""

import gc
import os
import sys

_OBJECTS_PER_COLLECTION = 200_000  # Most commands end before the first.
_SECONDS_PER_THREAD = 0.0002  # A thread that drives git waits this long after each system call.


def main() -> int:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    sys.setswitchinterval(_SECONDS_PER_THREAD)
    try:
        return _run(sys.argv[1:])
    finally:
        gc.freeze()  # Else the exit searches every object for cycles, several times.


def _run(arguments: list[str]) -> int:
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from sess.cli.hook_entry import run_hook

        return run_hook(arguments[1:])
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # Arguments and file names would lose their accents, and would not match those in a transcript.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    try:
        from sess.cli.boundary import run

        return run(arguments)
    except KeyboardInterrupt:
        return 130
