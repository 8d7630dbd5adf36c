"""The closing sentences of a reply that are in the agent's own voice."""

from collections.abc import Iterator
from itertools import pairwise, zip_longest
from typing import NamedTuple

from sess.base.sentences import pattern
from sess.base.text import one_line

_READ = 4000
_CLOSING = 500  # How much prose may follow a question that still stands.
_LIST_MARK = r"(?:[-*+•]|\(?(?:\d{1,2}|[A-Za-z])[.)]|option \w[:.)])\s+(?:\[[ xX]\]\s+)?"
# Code spans and quotations are passed over, so that their punctuation ends no sentence.
_OPENING_MARKS = '`"“'
_SENTENCE_END = (
    r"(?-i:`[^`]{1,200}`|\"[^\"]{1,200}\"|“[^”]{1,200}”|\.(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\bcf\.)"
    r"\)?(?=\s)|!\)?(?=\s)|\?\)?(?=\s)|。|？|！)"
)


class Sentence(NamedTuple):
    text: str
    listed: bool  # Part of a list item.
    opens_line: bool


def _prose_lines(reply: str) -> Iterator[str]:
    """The lines in the agent's own voice, last first: no code, quotations, tables or rules."""
    lines = [line.strip() for line in reply.split("\n")]
    fences = [at for at, line in enumerate(lines) if line[:3] in ("```", "~~~") and line.count(line[:3]) == 1]
    # Paired from the end, since a clipped reply may begin inside a block.
    for closes, opens in zip_longest(fences[::-2], fences[-2::-2], fillvalue=0):
        lines[opens : closes + 1] = [""] * (closes + 1 - opens)
    lines = [line for line in lines if line.strip("-*_=─` ") and line[0] not in ">|"]
    for line in reversed("\n".join(lines)[-_READ:].split("\n")):
        line = line.replace("**", "")
        if "](" in line:
            line = pattern(r"\[([^\[\]]{1,200})\]\([^()\s]{1,500}\)").sub(r"\1", line)
        if line.startswith(("#", "*", "_")) or line.endswith(("*", "_")):
            line = pattern(r"^#{1,6} |^[*_](?=\w)|(?<=[.?!])[*_]$").sub("", line)
        yield one_line(line).replace("’", "'")


def _sentences_of(line: str) -> list[Sentence]:
    mark = pattern(_LIST_MARK).match(line)
    body = line[mark.end() if mark else 0 :]
    body = body if body[:1].isalpha() else pattern(r"^[^\w`\"“(#@¿]+").sub("", body)
    ends = (each.end() for each in pattern(_SENTENCE_END).finditer(body) if each[0][0] not in _OPENING_MARKS)
    cuts = [0, *ends, len(body)]
    pieces = filter(None, (body[start:end].strip() for start, end in pairwise(cuts)))
    return [Sentence(piece[-_CLOSING:], bool(mark), not at) for at, piece in enumerate(pieces)]


def closing_sentences(reply: str) -> list[Sentence]:
    """The sentences that a reader takes as the reply's last word. A list of options costs little room."""
    closing, room = [], _CLOSING
    for sentence in (each for line in _prose_lines(reply) for each in reversed(_sentences_of(line))):
        closing.append(sentence)
        room -= len(sentence.text) // (4 if sentence.listed else 1)
        if room <= 0:
            break
    return closing[::-1]
