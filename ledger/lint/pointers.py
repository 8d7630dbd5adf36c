"""What a carry or a handover points at: that it is still there, and is not copied."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from sess.cards.ids import id_of_file, is_plausible, mentions
from sess.cards.model import Card
from sess.ledger.files.parse import Document
from sess.ledger.lint.content import is_gone, missing_file
from sess.ledger.lint.rules import Problem, Rule

_WORD = re.compile(r"\[[^\[\]]*+\]\([^()\s]*+\)|`([^`]++)`|([^\s`,;()\[\]*\"']++)")
_FILE = re.compile(r"(?=[^\s\\]*\Z)(?:.*/|.*[\w\]-]{2}\.[a-z][a-z0-9]{0,4}(?::[\d:-]+|#.*)?)")
_COPIED_RUN = 10
_SHORTEST_COPY = 5


def _lines(document: Document, roles: Collection[str]) -> Iterator[tuple[int, str]]:
    """The numbered lines of the sections with these roles, and of the plain ones under them."""
    first, lines = document.sections[0].line, document.body.split("\n")
    ends = [*(section.line for section in document.sections[1:]), first + len(lines)]
    level = 0
    for section, end in zip(document.sections, ends, strict=True):
        if section.role in roles:
            level = section.level
        elif section.level <= level or section.role:
            level = 0
        if level:
            yield from enumerate(lines[section.line - first : end - first], section.line)


def _is_typed(document: Document) -> bool:
    return not (document.header and document.header.label)


def _cards_named(document: Document, cards_line: int) -> dict[str, tuple[int, int]]:
    """The cards that it rests on, with line and column. An ID in a prompt that `sess` quotes is not one."""
    named = dict.fromkeys(
        (mention.id for mention in mentions(" ".join(document.summary.cards))), (cards_line, 1)
    )
    for number, line in _lines(
        document, ("anchor", "read_first", "next") if _is_typed(document) else ("read_first",)
    ):
        for mention in mentions(line):
            if line[mention.start].isupper() and is_plausible(mention.id):
                named.setdefault(mention.id, (number, mention.start + 1))
    return named


def missing_cards(document: Document, cards_line: int, known: Collection[str]) -> Iterator[Problem]:
    for card_id, (line, column) in _cards_named(document, cards_line).items():
        if card_id not in known:
            message = (
                f"There is no card {card_id}. If it was resolved, drop the reference, or the whole carry."
            )
            yield Problem(Rule.MISSING_CARD, line, message, column)


def missing_reading(document: Document, root: Path, folder: str) -> Iterator[Problem]:
    """Paths under Read first. A name with no folder counts only in code or alone, so `Node.js` does not."""
    for number, line in _lines(document, ("read_first",)):
        for match in _WORD.finditer(line):
            word = match[1] or (match[2] or "").rstrip(".:")
            is_marked = match[1] or "/" in word or line.strip("-*. ").endswith(word)
            is_file = (
                is_marked
                and len(word) < 1000
                and _FILE.fullmatch(word)
                and not id_of_file(os.path.basename(word))
            )
            if is_file and is_gone(word, root, folder):
                yield missing_file(word, number, match.start() + 1)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _runs(words: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[offset:] for offset in range(length)), strict=False)


def _copy_at(words: Sequence[str], progress: str) -> int | None:
    """Where `words` repeat a long run of a Progress block, or all of a short one."""
    theirs = _words(progress)
    if len(theirs) < _SHORTEST_COPY:
        return None
    length = min(len(theirs), _COPIED_RUN)
    copied = set(_runs(theirs, length))
    return next((index for index, run in enumerate(_runs(words, length)) if run in copied), None)


def copies(text: str, progress: str) -> bool:
    return _copy_at(_words(text), progress) is not None


def restatements(document: Document, cards: Iterable[Card]) -> Iterator[Problem]:
    numbered = [
        (number, word) for number, line in _lines(document, ("state", "watch_outs")) for word in _words(line)
    ]
    own = [word for _, word in numbered]
    for card in cards:
        progress = card.latest("progress")
        if progress and (at := _copy_at(own, progress.body)) is not None:
            message = f"This repeats the Progress on {card.id}, and the two will drift. Leave it to the card."
            yield Problem(Rule.RESTATED_CARD, numbered[at][0], message)
