"""Cutting quoted text to size by whole blocks, with each cut marked."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from sess.base.markdown import code_fences, fence_after
from sess.base.text import clip
from sess.ledger.summary import Message

GAP = "[…]"
_SHORT_CODE = 300  # A code block up to this size is usually a command, and is worth as much as prose.
_LABEL_AND_FENCE = 44  # What a quotation costs besides its text.
_SMALLEST_EXCERPT = 100
_BEFORE_LIST_ITEM = r"(?<=\n)(?= *(?:[-*+] |[|#]|\d+[.)] ))"
_AFTER_SENTENCE = r"(?<=[^\d\s][.!?][ \n])|(?<=[。！？])"
_AFTER_LINE = r"(?<=\n)"
_GROWTH = (1, 2, 4, 1000)  # Each round of `fit_messages` allows this multiple of a message's allowance.


def _size(text: str) -> int:
    """Return the length of `text` once each of its lines has a quotation mark."""
    return len(text) + 2 * text.count("\n")


def without_code_blocks(text: str, longer_than: int = 0) -> str:
    """Return `text` with a gap mark in place of each fenced code block above that size."""
    lines = text.split("\n")
    for fence in reversed(code_fences(lines)):
        end = len(lines) if fence.last is None else fence.last + 1
        if sum(map(len, lines[fence.first : end])) > longer_than:
            lines[fence.first : end] = [GAP]
    return re.sub(rf"(?:{re.escape(GAP)}\s+)+(?={re.escape(GAP)})", "", "\n".join(lines))


def _blocks(text: str) -> list[str]:
    """Return the paragraphs, lists and code blocks, each with the blank lines that follow it."""
    blocks = [""]
    fence = ""
    for line in text.splitlines(keepends=True):
        if blocks[-1].endswith("\n\n") and not fence:
            blocks.append("")
        blocks[-1] += line
        fence = fence_after(fence, line)
    return blocks


def _split_large(pieces: Sequence[str], boundary: str, largest: int) -> list[str]:
    smaller: list[str] = []
    for piece in pieces:
        smaller += re.split(boundary, piece) if _size(piece) > largest else [piece]
    return smaller


def _pieces(text: str, largest: int) -> list[str]:
    """Return the blocks of `text`. A block above `largest` is split at the best boundary that is enough."""
    pieces = _blocks(text)
    for boundary in (_BEFORE_LIST_ITEM, _AFTER_SENTENCE, _AFTER_LINE):
        pieces = _split_large(pieces, boundary, largest)
    return [piece for piece in pieces if piece]


def _leading(pieces: Sequence[str], room: int) -> list[str]:
    """Return as many pieces from the start as fit in `room`."""
    taken = []
    for piece in pieces:
        room -= _size(piece)
        if room < 0:
            break
        taken.append(piece)
    return taken


def cut(text: str, limit: int, tail_share: float = 0.4) -> str:
    """Return at most `limit` characters of `text`: its start and its end, with long code dropped first."""
    if _size(text) <= limit:
        return text
    prose = without_code_blocks(text, _SHORT_CODE)
    if prose.replace(GAP, "").strip():
        text = prose
    if _size(text) <= limit:
        return text
    room = limit - _size(f"\n{GAP}\n")
    pieces = _pieces(text, room // 3)
    head = _leading(pieces, int(room * (1 - tail_share)))
    if not head:  # It opens with one very long sentence.
        head = [clip(pieces[0], int(room * (1 - tail_share)))]
    tail = _leading(pieces[len(head) :][::-1], room - _size("".join(head)))[::-1]
    middle = pieces[len(head) : len(pieces) - len(tail)]
    head += _leading(middle, room - _size("".join(head + tail)))
    start = "".join(head).rstrip().removesuffix(GAP).rstrip()
    end = "".join(tail).strip().removeprefix(GAP).strip()
    return f"{start}\n{GAP}\n{end}".strip()


def fit_messages(messages: Sequence[Message], room: int) -> tuple[Message, ...]:
    """Return the messages that fit in `room`, cut as little as possible. Earlier ones are served first."""
    excerpts: dict[int, str] = {}
    for growth in _GROWTH:
        for index, message in enumerate(messages):
            current = excerpts.get(index)
            if current == message.text:
                continue
            available = room + (_size(current) if current else -_LABEL_AND_FENCE)
            # At first no message takes all that is left, so that a request and its reply both get some.
            limit = min(message.allowance * growth, available if current else available * 3 // 4)
            if limit < min(_SMALLEST_EXCERPT, _size(message.text)):
                continue
            # The end of the most important message holds its question or what remains to do.
            excerpt = cut(message.text, limit, tail_share=0.6 if index == 0 else 0.3)
            if len(excerpt) > len(current or ""):
                excerpts[index] = excerpt
                room = available - _size(excerpt)
    return tuple(replace(messages[index], text=excerpts[index]) for index in sorted(excerpts))
