"""Keeping a report on the screen."""

import io
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import NoReturn

from sess.base.errors import UsageError
from sess.cli.options import Common
from sess.cli.output import progress_line, tell_warnings

_CLEAR = "\x1b[H\x1b[2J"
_BELL = "\a"


class _Frame(io.StringIO):
    """Collects one drawing, in the colours and the width that the real output would get."""

    def __init__(self, is_terminal: bool) -> None:
        super().__init__()
        self._is_terminal = is_terminal

    def isatty(self) -> bool:
        return self._is_terminal


def watch(common: Common, draw: Callable[[], int | None], seconds: float) -> NoReturn:
    """Show what `draw` prints, anew whenever it differs, until Ctrl-C. It may return how often to ring."""
    if common.json:
        raise UsageError("--watch cannot be combined with --json, which prints one value.", "Drop either.")
    shown, is_terminal = None, sys.stdout.isatty()
    while True:
        with redirect_stdout(_Frame(is_terminal)) as frame:
            rings = draw() or 0
        if frame.getvalue() != shown:
            shown = frame.getvalue()
            progress_line.clear()
            sys.stdout.write(_CLEAR * is_terminal + shown)
            tell_warnings()
        sys.stdout.write(_BELL * rings)
        sys.stdout.flush()
        time.sleep(seconds)
