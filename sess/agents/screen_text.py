"""Finding text on a screen, and comparing it with text that is known from elsewhere."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from sess.base.secrets import MASK

_INVISIBLE = (  # Unicode's default ignorable code points.
    r"[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    r"\ufe00-\ufe0f\ufeff\uffa0\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_STYLE = r"\x1b\[([\d;:]*)m"
_STYLE_CODE = r"[345]8;(?:5;\d+|2;\d+;\d+;\d+)|[\d:]+"  # An extended colour takes several numbers.
_BACKGROUND_CODE = r"48[;:].*|4[0-7]|10[0-7]"
_FRAME_EDGE = r"^ *[│┃] ?| +[│┃]$"
_FRAME_LINE = r"[ ╭╮╰╯┌┐└┘─━╌]*"


def matching(lines: Sequence[str], pattern: str) -> list[int]:
    """Return the indexes of the lines whose start fits a regex."""
    return [index for index, line in enumerate(lines) if re.match(pattern, line)]


def starting_with(lines: Sequence[str], *prefixes: str) -> list[int]:
    """Return the indexes of the lines that start with one of the prefixes."""
    return [index for index, line in enumerate(lines) if line.startswith(prefixes)]


def last(indexes: Sequence[int], default: int = 0) -> int:
    return indexes[-1] if indexes else default


def top_of_block(lines: Sequence[str], bottom: int, *prefixes: str) -> int:
    """Return the index of the first of the lines just above `bottom` that all start with a prefix."""
    top = bottom
    while top > 0 and lines[top - 1].startswith(prefixes):
        top -= 1
    return top


def last_lines(lines: Sequence[str], count: int) -> list[str]:
    """Return the last `count` lines that are not empty."""
    return [line for line in lines if line][-count:]


def joined(lines: Iterable[str], separator: str = " ") -> str:
    """Return the lines as one text, without indentation and empty lines."""
    return separator.join(line.strip() for line in lines if line.strip())


def prose(lines: Iterable[str], separator: str = " ") -> str:
    """Return the lines as one text, without the frames and rules that a client draws around a passage."""
    inner = [re.sub(_FRAME_EDGE, "", line) for line in lines]
    return joined((line for line in inner if not re.fullmatch(_FRAME_LINE, line)), separator)


def frame_content(lines: Iterable[str]) -> list[str]:
    """Return the text of the lines that lie inside a frame."""
    return [line[1:].removesuffix("│").strip() for line in lines if line.startswith("│")]


def _styled_pieces(styled: str) -> Iterator[tuple[list[str], str]]:
    """Yield each piece of a line's text, with the style codes that come before it."""
    first, *rest = re.split(_STYLE, styled)
    yield [], first
    for style, piece in zip(rest[::2], rest[1::2], strict=True):
        yield re.findall(_STYLE_CODE, style) or ["0"], piece


def undimmed(styled: str) -> str:
    """Return the characters of a styled line that are not faint."""
    text, is_faint = "", False
    for codes, piece in _styled_pieces(styled):
        for code in codes:
            if code in ("0", "2", "22"):
                is_faint = code == "2"
        if not is_faint:
            text += piece
    return text


def backgrounds(styled_lines: Iterable[str]) -> Iterator[list[str]]:
    """Yield each character's background colour, line by line. A colour lasts from one line to the next."""
    colour = ""
    for styled in styled_lines:
        colours = []
        for codes, piece in _styled_pieces(styled):
            for code in codes:
                if code in ("0", "49"):
                    colour = ""
                elif re.fullmatch(_BACKGROUND_CODE, code):
                    colour = code
            colours += [colour] * len(piece)
        yield colours


def without_invisibles(text: str, keep: str = "") -> str:
    return re.sub(_INVISIBLE, lambda match: match[0] if match[0] in keep else "", text)


def visible(text: str) -> str:
    """Return the text as a client may keep it: with accents composed and invisible characters dropped."""
    return unicodedata.normalize("NFC", without_invisibles(text))


def squash(text: str) -> str:
    """Return the visible text without white space, which a screen adds and drops as it wraps."""
    return "".join(visible(text).split())


def begins_with(shown: str, known: str) -> bool:
    """Return whether text on a screen starts with `known`, which may have been masked and clipped."""
    first, *others = squash(known).removesuffix("…").split(MASK)
    shown = squash(shown)
    position = len(first)
    for piece in others:
        position = shown.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return shown.startswith(first)


def shows_name(shown: str, name: str) -> bool:
    """Return whether a pane's title, which may be cut short, is this name."""
    if name and shown.endswith(("…", "...")):
        return name.startswith(shown.rstrip("…. "))
    return bool(name) and name == shown
