"""Prose and paths, fitted to a terminal."""

import re
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from sess.cli.output import Styled, show, tell

_WIDEST = 100


def cells(text: str) -> int:
    """How many columns a terminal gives it."""
    visible = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)


def wrapped(text: str, indent: int = 0) -> list[str]:
    """Lines that fit after `indent` columns. A path, or a command in backticks, is never split."""
    width = max(min(shutil.get_terminal_size().columns, _WIDEST) - indent, 20)
    glued = re.sub(r"`[^`]*`", lambda span: span[0].replace(" ", "\0"), text)
    lines = textwrap.wrap(glued, width, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines] or [""]


def folded(text: str, indent: int, column: int = 0) -> str:
    """`text`, begun at `column`, broken between words to fit the terminal. It goes on after `indent`."""
    width, result = shutil.get_terminal_size().columns, ""
    for gap, word in re.findall(r"( *)((?:`[^`]{0,70}`|[^ ])*)", text):
        column += len(gap) + cells(word)
        if gap and column > width >= indent + cells(word):
            gap, column = "\n" + " " * indent, indent + cells(word)
        result += gap + word
    return result


def _fitted(pieces: Sequence[str | Styled], indent: int) -> list[str | Styled]:
    fitted: list[str | Styled] = []
    drawn = ""
    for piece in pieces:
        column = cells(drawn.rpartition("\n")[2])
        text = folded(piece if isinstance(piece, str) else piece.text, indent, column)
        fitted.append(text if isinstance(piece, str) else piece._replace(text=text))
        drawn += text
    return fitted


def show_folded(*pieces: str | Styled, indent: int = 0) -> None:
    """One line of the result. A pipe gets it whole."""
    show(*(_fitted(pieces, indent) if sys.stdout.isatty() else pieces))


def tell_folded(*pieces: str | Styled) -> None:
    for_terminal = sys.stderr.isatty() and not any("\n" in each for each in pieces if isinstance(each, str))
    tell(*(_fitted(pieces, 2) if for_terminal else pieces))


def from_home(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)
