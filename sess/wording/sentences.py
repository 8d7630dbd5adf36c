"""Cutting what people and agents write into lines of prose and sentences."""

import re
from itertools import pairwise

from sess.base.markdown import blank_code

_LINE_MARKS = r"^(?:#{1,6} +|[-*+•] +(?:\[[ xX]\] +)?|\d{1,2}[.)] +)+"
_LINK = r"!?\[([^\[\]]{1,200})\]\([^()]{1,500}\)"
# Code spans, quotations and abbreviations match first, so that their stops end no sentence.
_SENTENCE_END = (
    r"""`[^`]{1,200}`|"[^"]{1,200}"|“[^”]{1,200}”|\b(?:e\.g|i\.e|vs|cf)\.|(?P<end>[.!?]+\)?(?= )|[。！？])"""
)


def is_list_item(line: str) -> bool:
    return bool(re.match(r"\s*(?:[-*+•]|\d{1,2}[.)]) +\S", line))


def normalised(text: str) -> str:
    """Return `text` as the patterns expect it: in lower case, with straight apostrophes."""
    return text.lower().replace("’", "'")


def without_links(line: str) -> str:
    """Return a line with each Markdown link reduced to its text."""
    return re.sub(_LINK, r"\1", line) if "](" in line else line


def without_markup(line: str) -> str:
    """Return one line without its heading or list mark, its bold and its link targets. Code spans stay."""
    line = without_links(re.sub(_LINE_MARKS, "", line.strip()))
    if "**" in line:
        line = re.sub(r"(`[^`]*`)|\*\*", r"\1", line)
    return " ".join(line.split())


def prose_lines(text: str) -> list[str]:
    """Return the lines in the writer's own voice: no code blocks, quotations, tables or rules."""
    lines = blank_code(text.split("\n"), keep_unclosed=True)
    with_words = [line for line in lines if any(map(str.isalnum, line))]
    return [line for line in with_words if not line.lstrip().startswith((">", "|"))]


def split_sentences(line: str) -> list[str]:
    """Return the sentences of one line, each with its closing mark."""
    ends = [match.end() for match in re.finditer(_SENTENCE_END, line) if match["end"]]
    pieces = [line[start:end].strip() for start, end in pairwise([0, *ends, len(line)])]
    return [piece for piece in pieces if piece]


def sentences(text: str) -> list[str]:
    """Return every sentence of the prose in `text`, without markup."""
    return [sentence for line in prose_lines(text) for sentence in split_sentences(without_markup(line))]


def first_sentence(text: str) -> str:
    return "".join(split_sentences(text)[:1])
