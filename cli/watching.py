"""Keeping a report current, for `--watch`."""

import io
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial

from sess.base.errors import UsageError
from sess.cli.options import Common
from sess.cli.output import tell_warnings
from sess.cli.prompts import at_terminal

Draw = Callable[[], int | None]  # Prints the report. It may return how often to ring.


class _Frame(io.StringIO):
    """Collects one drawing, in the colours and the width that the real output would get."""

    def __init__(self, is_terminal: bool) -> None:
        super().__init__()
        self._is_terminal = is_terminal

    def isatty(self) -> bool:
        return self._is_terminal


def _capture(draw: Draw, is_terminal: bool) -> tuple[str, int]:
    with redirect_stdout(_Frame(is_terminal)) as frame:
        rings = draw() or 0
    return frame.getvalue(), rings


def watch(common: Common, draw: Draw, seconds: float) -> int:
    """Show what `draw` prints until `q` or Ctrl-C. A pipe gets each report that differs from the last."""
    if common.json:
        raise UsageError("--watch cannot be combined with --json, which prints one value.", "Drop either.")
    capture = partial(_capture, draw, sys.stdout.isatty())
    if at_terminal():
        from sess.cli.ui.terminal import run_screen
        from sess.cli.ui.watch import Watch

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
