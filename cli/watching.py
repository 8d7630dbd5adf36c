"""Keeping a report current, for `--watch`."""

import io
import os
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout

from sess.base.errors import UsageError
from sess.cli.options import Common
from sess.cli.output import tell_warnings
from sess.cli.prompts import at_terminal


class _Frame(io.StringIO):
    """Collects one report, in the colours and the width that the real output would get."""

    def isatty(self) -> bool:
        return os.isatty(1)


def watch(common: Common, draw: Callable[[], int | None], seconds: float) -> int:
    """Show what `draw` prints until `q` or Ctrl-C, and ring as often as it returns.

    A pipe gets each report that differs from the last.
    """
    if common.json:
        raise UsageError("--watch cannot be combined with --json, which prints one value.", "Drop either.")

    def capture() -> tuple[str, int]:
        with redirect_stdout(_Frame()) as frame:
            rings = draw() or 0
        return frame.getvalue(), rings

    if at_terminal():
        from sess.cli.ui.dialogs import Watch
        from sess.cli.ui.terminal import run_screen

        return run_screen(Watch(capture, seconds))
    shown = None
    while True:
        report, rings = capture()
        if report != shown:
            shown = report
            sys.stdout.write(report)
            tell_warnings()
        sys.stdout.write("\a" * rings)
        sys.stdout.flush()
        time.sleep(seconds)
