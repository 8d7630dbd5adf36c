"""Just enough Markdown to find code fences, and to see past a formatter's choices."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_LINE = r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+"
# https://spec.commonmark.org/0.31.2/#fenced-code-blocks, at any depth of a list.
_FENCE = r"(?P<indent>[ \t]*+(?:(?:[-*+]|\d{1,9}[.)]) ++)?)(?P<marker>`{3,}+(?!.*`)|~{3,}+)"
CODE_SPAN = r"(?<![`\\])(?P<ticks>`++).{1,2000}?(?<!`)(?P=ticks)(?!`)"
_ESCAPE = (
    r"\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|<(?P<address>https?://[^\s<>]+|[\w.+-]+@[\w.-]+)>"
    r"|(?P<entity>&#?\w+;)"
)


class Fence(NamedTuple):
    """A fenced code block, by the indexes of its opening and closing lines."""

    first: int
    last: int | None  # None if the block is never closed.
    closer: str  # A line that would close it.


def split_lines(raw: str) -> list[str]:
    """Return the lines with their line ends. Unlike in `str.splitlines`, a form feed ends no line."""
    return re.findall(_LINE, raw)


def fence_after(open_fence: str, line: str) -> str:
    """Return the code fence that is open after `line`, given the one that was open before it.

    An open fence is spelled as a line that would close it. The empty string means that none is open.
    """
    if "```" not in line and "~~~" not in line:
        return open_fence
    match = re.match(_FENCE, line)
    if not match:
        return open_fence
    indent = len(match["indent"].expandtabs(4))
    if not open_fence:
        return " " * indent + match["marker"]
    open_marker = open_fence.lstrip()
    open_indent = len(open_fence) - len(open_marker)
    is_bare = line.strip() == match["marker"]
    if is_bare and match["marker"].startswith(open_marker) and indent < open_indent + 4:
        return ""
    return open_fence


def code_fences(lines: Iterable[str]) -> list[Fence]:
    """Return the fenced code blocks in order. Only the last can be unclosed."""
    fences = []
    open_fence = ""
    first = 0
    for index, line in enumerate(lines):
        was_open, open_fence = open_fence, fence_after(open_fence, line)
        if open_fence and not was_open:
            first = index
        elif was_open and not open_fence:
            fences.append(Fence(first, index, was_open))
    if open_fence:
        fences.append(Fence(first, None, open_fence))
    return fences


def blank_code(lines: Sequence[str], *, keep_unclosed: bool = False) -> list[str]:
    """Return the lines with those of fenced code blocks emptied, so that line numbers still hold.

    An unclosed fence runs to the end, as Markdown says. With `keep_unclosed` it hides nothing.
    """
    blanked = list(lines)
    for fence in code_fences(lines):
        if fence.last is None and keep_unclosed:
            continue
        end = len(lines) if fence.last is None else fence.last + 1
        blanked[fence.first : end] = [""] * (end - fence.first)
    return blanked


def without_code(text: str) -> str:
    """Return `text` with every line of its fenced code blocks emptied."""
    return "\n".join(blank_code(text.split("\n")))


def prose_lines(text: str) -> list[str]:
    """Return the lines of a file, with fenced code and HTML comments emptied.

    A fence or a comment that is never closed hides nothing, so that one slip cannot hide the rest.
    """
    lines = text.split("\n")
    if "```" in text or "~~~" in text:
        lines = blank_code(lines, keep_unclosed=True)
    if "<!--" not in text:
        return lines
    comment_start = None
    for index, line in enumerate(lines):
        if comment_start is None and line.lstrip().startswith("<!--"):
            comment_start = index
        if comment_start is not None and "-->" in line:
            lines[comment_start : index + 1] = [""] * (index + 1 - comment_start)
            comment_start = None
    return lines


def without_escapes(text: str) -> str:
    """Return a paragraph with its backslash escapes, entities and autolinks as a reader sees them."""

    def shown(match: re.Match[str]) -> str:
        if match["entity"]:
            from html import unescape

            return unescape(match["entity"])
        return match["escaped"] or match["address"] or match[0]

    if "\\" not in text and "<" not in text and "&" not in text:
        return text
    return re.sub(f"{CODE_SPAN}|{_ESCAPE}", shown, text)


def without_bold(text: str) -> str:
    """Return a paragraph without its `**` and `__` marks. Code spans and `__init__.py` keep theirs."""
    kept = rf"(?P<kept>{CODE_SPAN}|__\w{{1,40}}__\.\w)"
    return re.sub(rf"{kept}|\*\*|(?<!\w)__|__(?!\w)", r"\g<kept>", text)


def fenced(text: str) -> str:
    """Return `text` as a fenced code block that nothing inside it can close."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    marker = "`" * max(3, longest_run + 1)
    return f"{marker}text\n{text}\n{marker}"
