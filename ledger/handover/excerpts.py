"""Cutting quoted text to size by whole blocks, with each cut marked."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from msgspec.structs import replace

from sess.base.markdown import code_fences
from sess.base.text import clip
from sess.ledger.summary import Message

GAP = "[…]"
EXCHANGE = 2  # The most important messages are the last reply and the last request.
_GROWTH = (1, 2, 4, 1000)  # Each round of `fit_messages` allows this multiple of a message's allowance.
_SHORT_CODE = 300  # A code block up to this size is usually a command, and is worth as much as prose.
_LABEL_AND_FENCE = 44  # What a quotation costs besides its text.
_SMALLEST_EXCERPT = 100
# Where text may be cut, best first: after a paragraph, before a list item, after a sentence, after a line.
_BOUNDARIES = (
    r"(?<=\n\n)",
    r"(?<=\n)(?= *(?:[-*+] |[|#]|\d+[.)] ))",
    r"(?<=[^\d\s][.!?][ \n])|(?<=[。！？])",
    r"(?<=\n)",
)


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


def _pieces(text: str, largest: int, boundaries: Sequence[str]) -> Iterator[str]:
    """Split `text` at the best boundaries that bring each piece down to `largest`."""
    if _size(text) <= largest or not boundaries:
        yield text
        return
    for part in filter(None, re.split(boundaries[0], text)):
        yield from _pieces(part, largest, boundaries[1:])


def _leading(pieces: Sequence[str], room: int) -> list[str]:
    """Return as many pieces from the start as fit in `room`."""
    return [piece for piece, used in zip(pieces, accumulate(map(_size, pieces)), strict=True) if used <= room]


def cut(text: str, limit: int, tail_share: float = 0.6) -> str:
    """Return at most `limit` characters of `text`: its start and its end, with long code dropped first."""
    prose = without_code_blocks(text, _SHORT_CODE)
    if _size(text) > limit and prose.replace(GAP, "").strip():
        text = prose
    if _size(text) <= limit:
        return text
    room = limit - _size(f"\n{GAP}\n")
    pieces = list(_pieces(text, room // 3, _BOUNDARIES))
    head_room = int(room * (1 - tail_share))
    head = _leading(pieces, head_room) or [clip(pieces[0], head_room)]
    rest = pieces[len(head) :]
    tail = _leading(rest[::-1], room - _size("".join(head)))[::-1]
    middle = rest[: len(rest) - len(tail)]
    head += _leading(middle, room - _size("".join(head + tail)))  # The head gets what the tail has left.
    start = "".join(head).rstrip().removesuffix(GAP).rstrip()
    end = "".join(tail).strip().removeprefix(GAP).strip()
    return f"{start}\n{GAP}\n{end}".strip()


def fit_messages(messages: Sequence[Message], room: int) -> tuple[Message, ...]:
    """Return the messages that fit in `room`, cut as little as possible. Earlier ones are served first."""
    excerpts: dict[int, str] = {}
    for growth in _GROWTH:
        for index, message in enumerate(messages):
            current = excerpts.get(index, "")
            available = share = room + _size(current)
            if not current:
                available -= _LABEL_AND_FENCE
                # At first it leaves some, so that a request and its reply both fit.
                share = available * 3 // 4
            limit = min(message.allowance * growth, share)
            if current == message.text or limit < min(_SMALLEST_EXCERPT, _size(message.text)):
                continue
            # The end of the most important message holds its question or what remains to do.
            excerpt = cut(message.text, limit, tail_share=0.6 if index == 0 else 0.3)
            if len(excerpt) > len(current):
                excerpts[index] = excerpt
                room = available - _size(excerpt)
    return tuple(replace(messages[index], text=excerpts[index]) for index in sorted(excerpts))


def letters(text: str) -> str:
    """Return what is left of `text` without its markup, spacing and case."""
    return "".join(filter(str.isalnum, text)).casefold()


def is_quoted_in(words: str, messages: Iterable[Message]) -> bool:
    """Whether the messages hold the start or the end of `words`."""
    wanted = letters(words)
    quoted = "".join(letters(message.text) for message in messages)
    return any(part in quoted for part in (wanted[:60], wanted[-60:]) if part)
