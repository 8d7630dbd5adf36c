"""Finding the sentences in what people and agents write."""

import re
from functools import cache
from operator import add

# It opens with the marks, so that `re` skips to them. Group 1 is the mark, which stays with its sentence.
_BOUNDARY = r"([.!?。！？])(?:(?<=[。！？]) *|(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\.\.\.) +(?![)\]]))"


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compiled on first use, since most runs need few. Case is ignored unless a pattern says otherwise."""
    return re.compile(source, re.IGNORECASE)


def find(source: str, text: str) -> re.Match[str] | None:
    return pattern(source).search(text)


def without_code(text: str) -> str:
    """`text` less its fenced blocks and quotations, which hold someone else's words."""
    if "```" not in text and "~~~" not in text and ">" not in text:
        return text
    kept, fenced = [], False
    for line in text.split("\n"):
        bare = line.lstrip()
        if bare.startswith(("```", "~~~")) and bare.count("```") < 2:
            fenced = not fenced
        elif not fenced and not bare.startswith(">"):
            kept.append(line)
    return "\n".join(kept)


def split_sentences(line: str) -> list[str]:
    pieces: list[str] = []
    parts = pattern(_BOUNDARY).split(line)
    for piece in map(add, parts[::2], [*parts[1::2], ""]):
        if pieces and (pieces[-1].count("`") % 2 or pieces[-1].count("(") > pieces[-1].count(")")):
            pieces[-1] += " " + piece
        elif piece:
            pieces.append(piece)
    return pieces
