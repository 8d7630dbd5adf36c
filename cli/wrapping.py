"""Prose and paths, fitted to a terminal."""

import re
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from sess.cli.output import Styled, show, tell

_WIDEST, _NARROWEST = 100, 20
_ZERO_WIDTH_CATEGORIES = ("Mn", "Me", "Cf")  # Combining marks and format characters.
_CODE_SPAN = re.compile(r"`[^`]*`")
_GAP_AND_WORD = re.compile(r"( *)((?:`[^`]{0,70}`|[^ ])*)")  # A short code span counts as one word.


def cells(text: str) -> int:
    """Return how many columns a terminal gives `text`."""
    if text.isascii():
        return len(text)
    width = 0
    for character in text:
        if unicodedata.category(character) not in _ZERO_WIDTH_CATEGORIES:
            width += 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
    return width


def wrapped(text: str, indent: int = 0) -> list[str]:
    """Return lines that fit after `indent` columns. A path, or a command in backticks, is never split."""
    width = max(min(shutil.get_terminal_size().columns, _WIDEST) - indent, _NARROWEST)
    glued = _CODE_SPAN.sub(lambda span: span[0].replace(" ", "\0"), text)
    lines = textwrap.wrap(glued, width, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines] or [""]


def folded(text: str, indent: int, column: int = 0) -> str:
    """Return `text`, which starts at `column`, with line breaks between words. Later lines get `indent`."""
    width = shutil.get_terminal_size().columns
    result = ""
    for gap, word in _GAP_AND_WORD.findall(text):
        column += len(gap) + cells(word)
        fits_on_next_line = indent + cells(word) <= width
        if gap and column > width and fits_on_next_line:
            result += "\n" + " " * indent + word
            column = indent + cells(word)
        else:
            result += gap + word
    return result


def _text_of(piece: str | Styled) -> str:
    return piece if isinstance(piece, str) else piece.text


def _folded_pieces(pieces: Sequence[str | Styled], indent: int) -> list[str | Styled]:
    result: list[str | Styled] = []
    drawn = ""
    for piece in pieces:
        text = folded(_text_of(piece), indent, column=cells(drawn.rpartition("\n")[2]))
        result.append(Styled(text, piece.style) if isinstance(piece, Styled) else text)
        drawn += text
    return result


def show_folded(*pieces: str | Styled, indent: int = 0) -> None:
    """Print one line of the result, folded for a terminal. A pipe gets it whole."""
    if sys.stdout.isatty():
        show(*_folded_pieces(pieces, indent))
    else:
        show(*pieces)


def tell_folded(*pieces: str | Styled) -> None:
    """Print commentary, folded for a terminal unless it has line breaks of its own."""
    has_line_breaks = any("\n" in _text_of(piece) for piece in pieces)
    if sys.stderr.isatty() and not has_line_breaks:
        tell(*_folded_pieces(pieces, indent=2))
    else:
        tell(*pieces)


def from_home(path: Path) -> str:
    """Return `path` with `~` in place of the home folder."""
    if path.is_relative_to(Path.home()):
        return f"~/{path.relative_to(Path.home())}"
    return str(path)
