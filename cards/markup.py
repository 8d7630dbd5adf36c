"""Just enough Markdown to tell a file's own structure from what it quotes."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_OPENING = re.compile(r"[ \t]*+(?:(`{3,}+)[^`]*$|(~{3,})|(<!--))")
_HEADING = re.compile(
    r" {0,3}(#{1,6}+)(?:\s+|$|(?=(?i:BUG|DEBT|GAP|Plan|Progress|Amendment|Design|Verdict)\b))"
)
_UNDERLINE = re.compile(r" {0,3}(?:={3,}|-{3,})\s*")


class Quoted(NamedTuple):
    """A fenced block or a comment, by the indexes of its first and last line."""

    first: int
    last: int | None  # None where it is never closed.
    closer: str


def _closes(line: str, closer: str) -> bool:
    if closer == "-->":
        return closer in line
    bare = line.strip()
    return bare.startswith(closer) and not bare.strip(closer[0])


def quoted_spans(lines: Sequence[str]) -> Iterator[Quoted]:
    """An opening that is never closed quotes nothing, so that it cannot hide the rest of the file."""
    resume = 0
    unclosed: dict[str, int] = {}  # By character: the shortest closer that is known not to follow.
    for index, line in enumerate(lines):
        if index < resume or not (match := _OPENING.match(line)):
            continue
        closer = match[1] or match[2] or "-->"
        last = None
        if len(closer) < unclosed.get(closer[0], 64):
            candidates = range(index if match[3] else index + 1, len(lines))
            last = next((each for each in candidates if _closes(lines[each], closer)), None)
            if last is None:
                unclosed[closer[0]] = len(closer)
        resume = (index if last is None else last) + 1
        yield Quoted(index, last, closer)


def unquoted_lines(text: str) -> list[str]:
    """The lines of `text`, with those of fenced blocks and comments left empty."""
    lines = text.split("\n")
    if "```" in text or "~~~" in text or "<!--" in text:
        for first, last, _ in list(quoted_spans(lines)):
            if last is not None:
                lines[first : last + 1] = [""] * (last + 1 - first)
    return lines


def heading_of(line: str) -> tuple[int, str] | None:
    """The level and text of a `#` heading."""
    match = _HEADING.match(line)
    return (len(match[1]), line[match.end() :].strip()) if match else None


def is_underline(line: str) -> bool:
    return bool(_UNDERLINE.fullmatch(line))
