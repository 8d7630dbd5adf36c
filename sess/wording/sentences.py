"""Cutting what people and agents write into lines of prose and sentences."""

import re

from sess.base.markdown import blank_code

_LINE_MARKS = re.compile(r"^(?:#{1,6} +|[-*+•] +(?:\[[ xX]\] +)?|\d{1,2}[.)] +)+")
_LIST_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)]) +\S")
_LINK = re.compile(r"!?\[([^\[\]]{1,200})\]\([^()]{1,500}\)")
_BOLD_OUTSIDE_CODE = re.compile(r"(`[^`]*`)|\*\*")
# Code spans, quotations and abbreviations match first, so that their stops end no sentence.
_SENTENCE_END = re.compile(
    r"""`[^`]{1,200}`|"[^"]{1,200}"|“[^”]{1,200}”|\b(?:e\.g|i\.e|vs|cf)\.|(?P<end>[.!?]+\)?(?= )|[。！？])"""
)


def is_list_item(line: str) -> bool:
    """Return whether a line opens a bulleted or numbered entry."""
    return _LIST_ITEM.match(line) is not None


def without_links(line: str) -> str:
    """Return a line with each Markdown link reduced to its text."""
    return _LINK.sub(r"\1", line) if "](" in line else line


def without_markup(line: str) -> str:
    """Return one line without its heading or list mark, its bold and its link targets. Code spans stay."""
    line = without_links(_LINE_MARKS.sub("", line.strip()))
    if "**" in line:
        line = _BOLD_OUTSIDE_CODE.sub(r"\1", line)
    return " ".join(line.split())


def prose_lines(text: str) -> list[str]:
    """Return the lines in the writer's own voice: no code blocks, quotations, tables or rules."""
    lines = []
    for line in blank_code(text.split("\n"), keep_unclosed=True):
        if not line.lstrip().startswith((">", "|")) and any(map(str.isalnum, line)):
            lines.append(line)
    return lines


def split_sentences(line: str) -> list[str]:
    """Return the sentences of one line, each with its closing mark."""
    found, start = [], 0
    for match in _SENTENCE_END.finditer(line):
        if match["end"]:
            found.append(line[start : match.end()].strip())
            start = match.end()
    if line[start:].strip():
        found.append(line[start:].strip())
    return found


def sentences(text: str) -> list[str]:
    """Return every sentence of the prose in `text`, without markup."""
    found = []
    for line in prose_lines(text):
        found += split_sentences(without_markup(line))
    return found
