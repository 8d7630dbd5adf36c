"""Printing. Results go to stdout, all else to stderr, and no foreign escape code reaches either."""

import json
import os
import re
import shutil
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

from sess.base.notices import take_warnings
from sess.base.text import plain

SCHEMA = 1
_BAR_CELLS = 20
_WIDEST, _NARROWEST = 100, 20
_GAP_AND_WORD = re.compile(r"( *)((?:`[^`]*`|[^ ])*)")  # A code span counts as one word.

Style = Literal["bold", "dim", "red", "green", "yellow", "blue", "cyan"]
_CODES: dict[Style, int] = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}


class Styled(NamedTuple):
    text: str
    style: Style


def uses_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _painted(piece: str | Styled, stream: TextIO) -> str:
    if isinstance(piece, str):
        return plain(piece)
    text = plain(piece.text)
    return f"\x1b[{_CODES[piece.style]}m{text}\x1b[0m" if uses_colour(stream) else text


def _fold(text: str, width: int, indent: int) -> str:
    """Break the text between words, and indent what follows.

    rich's own wrapping would split a long path or a code span, which could then no longer be copied.
    """
    from rich.cells import cell_len

    lines = []
    for paragraph in text.split("\n"):
        line = ""
        for gap, word in _GAP_AND_WORD.findall(paragraph):
            if word and line and cell_len(plain(line + gap + word)) > width:
                lines.append(line)
                line = " " * indent + word
            else:
                line += gap + word
        lines.append(line)
    return "\n".join(lines)


def wrapped(text: str, indent: int = 0) -> list[str]:
    """Return the text as lines that fit after `indent` columns."""
    width = max(min(shutil.get_terminal_size().columns, _WIDEST) - indent, _NARROWEST)
    return _fold(text.expandtabs().replace("\n", " ").rstrip(), width, 0).split("\n")


def _write(stream: TextIO, pieces: Sequence[str | Styled], indent: int | None) -> None:
    progress_line.clear()
    line = "".join(_painted(piece, stream) for piece in pieces)
    if indent is not None and stream.isatty():
        line = _fold(line, shutil.get_terminal_size().columns, indent)
    stream.write(f"{line}\n")


def show(*pieces: str | Styled, indent: int | None = None) -> None:
    """Print one line of the result, on stdout. With an `indent`, it is folded for a terminal."""
    _write(sys.stdout, pieces, indent)


def tell(*pieces: str | Styled, indent: int | None = None) -> None:
    """Print one line of commentary, on stderr. With an `indent`, it is folded for a terminal."""
    sys.stdout.flush()
    try:
        _write(sys.stderr, pieces, indent)
    except OSError:  # Losing commentary is no reason to stop the work.
        silence(sys.stderr)


def from_home(path: Path) -> str:
    """Return `path` with `~` in place of the home folder."""
    if path.is_relative_to(Path.home()):
        return f"~/{path.relative_to(Path.home())}"
    return str(path)


def silence(stream: TextIO) -> None:
    """Send a broken stream to /dev/null, or Python would complain when it flushes the stream at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def show_json(value: Mapping[str, object] | Sequence[object]) -> None:
    """Print the result as JSON. An object gains `schema` and `warnings`; an array's warnings go to stderr."""
    if isinstance(value, Mapping):
        warnings = [plain(warning) for warning in take_warnings()]
        value = {"schema": SCHEMA, **value, "warnings": warnings}
    progress_line.clear()
    sys.stdout.write(json.dumps(value, indent=2 if sys.stdout.isatty() else None) + "\n")


def tell_warnings() -> None:
    for message in take_warnings():
        tell(Styled("warning: ", "yellow"), message, indent=2)


def hand_over_streams(*, is_json: bool) -> None:
    """Finish printing, before another program takes over the standard streams."""
    progress_line.clear()
    tell_warnings()
    sys.stdout.flush()
    if is_json:  # Standard output holds one JSON value, so the program's goes elsewhere.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


class _ProgressLine:
    """One line on a terminal's stderr that appears once a command has taken a second. `\\r` flushes it."""

    def __init__(self) -> None:
        self._next_draw = time.monotonic() + 1
        self._visible = False

    def __call__(self, doing: str, fraction: float | None) -> None:
        if time.monotonic() >= self._next_draw and sys.stderr.isatty():
            share = ""
            if fraction is not None:
                bar = "█" * int(fraction * _BAR_CELLS)
                share = f" {bar:░<{_BAR_CELLS}} {fraction:.0%}"
            sys.stderr.write(f"\r\x1b[K{plain(doing)[:50]}…{share}")
            self._next_draw = time.monotonic() + 0.1
            self._visible = True

    def clear(self) -> None:
        if self._visible:
            sys.stderr.write("\r\x1b[K")
            self._visible = False


progress_line = _ProgressLine()
