"""Checks on what a ledger points at: that it is still there, and is not copied."""

import os
import re
from collections.abc import Collection, Iterator
from urllib.parse import unquote

from sess.base.markdown import prose_lines
from sess.cards.copies import copy_at, words_of
from sess.cards.grammar import card_from
from sess.cards.ids import id_of_file, is_plausible, mentioned_ids, mentions
from sess.ledger.files.parse import Document
from sess.ledger.lint.files import LintedFile, Problem

# Code spans and escapes are matched only so that they are passed over.
_LINK = (
    r"`[^`]*+`|\\.|(?<=[^\\]\])\((?=[^()\s]{0,200}[./])"
    r"<?(?P<target>[^()<>\s]{1,1000}+)>?(?: \"[^\"]{0,200}\")?\)"
)
_WORD = r"\[[^\[\]]*+\]\([^()\s]*+\)|`(?P<code>[^`]++)`|(?P<bare>[^\s`,;()\[\]*\"']++)"
_FILE = r"(?=[^\s\\]{1,1000}\Z)(?:.*/|.*[\w\]-]{2}\.[a-z][a-z0-9]{0,4}(?::[\d:-]+|#.*)?)"
_NOT_A_PATH = r"[/~#]|[A-Za-z][\w+.-]*+:(?!\d)|.*[*{}<>$|…]"


def _is_sample(file: LintedFile) -> bool:
    """Return whether a carry or a handover is a sample, which describes some other project."""
    return file.kind != "card" and file.folder.endswith(".example")


def _lines_under(document: Document, roles: Collection[str]) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines of the sections with these roles, and of the subsections under them."""
    first, lines = document.sections[0].line, document.body.split("\n")
    ends = [section.line for section in document.sections[1:]] + [first + len(lines)]
    level = 0
    for section, end in zip(document.sections, ends, strict=True):
        if section.role in roles:
            level = section.level
        elif section.level <= level or section.role:
            level = 0
        if level:
            yield from enumerate(lines[section.line - first : end - first], section.line)


def _link_targets(text: str, first_line: int = 1) -> Iterator[tuple[str, int, int]]:
    """Yield the target, the line and the column of each Markdown link."""
    if "](" not in text:
        return
    for number, line in enumerate(prose_lines(text), first_line):
        for match in re.finditer(_LINK, line):
            if match["target"]:
                yield match["target"], number, match.start("target") + 1


def _paths_to_read(document: Document) -> Iterator[tuple[str, int, int]]:
    """Yield each path under Read first, with its line and column."""
    for number, line in _lines_under(document, ["read_first"]):
        for match in re.finditer(_WORD, line):
            word = match["code"] or (match["bare"] or "").rstrip(".:")
            # A name with no folder counts only in code or at the end of its line, so `Node.js` does not.
            is_marked = match["code"] or "/" in word or line.strip("-*. ").endswith(word)
            if is_marked and re.fullmatch(_FILE, word):
                yield word, number, match.start() + 1


def _is_gone(reference: str, file: LintedFile) -> bool:
    """Return whether a relative path names nothing, seen from the root and from the file's own folder."""
    path = re.split(r"[#?]|:\d|::", reference)[0]
    # Resolving a card deletes it, and the cards that link to it cannot be rewritten.
    if re.match(_NOT_A_PATH, reference) or id_of_file(os.path.basename(path)):
        return False
    for folder in (".", file.folder):
        for spelling in (reference, path, unquote(path)):
            if os.path.lexists(os.path.normpath(file.run.project.root / folder / spelling)):
                return False
    return True


def missing_files(file: LintedFile) -> Iterator[Problem]:
    references: list[tuple[str, int, int]] = []
    if file.kind == "card":
        references += _link_targets(file.text)
    elif not _is_sample(file):
        for document, _ in file.stored.documents:
            references += _paths_to_read(document)
            quoted = dict(_lines_under(document, ["conversation"]))
            for target, line, column in _link_targets(document.body, document.sections[0].line):
                if line not in quoted:
                    references.append((target, line, column))
    for reference, line, column in references:
        if _is_gone(reference, file):
            yield Problem(line, f"{reference} does not exist. Point at where it went, or drop it.", column)


def _cards_relied_on(document: Document, cards_line: int) -> dict[str, tuple[int, int]]:
    """Return the line and column of each card ID that a document rests on."""
    places = {mention.id: (cards_line, 1) for mention in mentions(" ".join(document.summary.cards))}
    # Where `sess` wrote the file, an ID in the Anchor or the Next step is only quoted from a prompt.
    is_from_sess = document.header and document.header.label
    roles = ["read_first"] if is_from_sess else ["anchor", "read_first", "next"]
    for number, line in _lines_under(document, roles):
        for mention in mentions(line):
            if line[mention.start].isupper() and is_plausible(mention.id):
                places.setdefault(mention.id, (number, mention.start + 1))
    return places


def missing_cards(file: LintedFile) -> Iterator[Problem]:
    if _is_sample(file):
        return
    for document, keys in file.stored.documents:
        for card_id, (line, column) in _cards_relied_on(document, keys.line_of("cards")).items():
            if card_id not in file.run.open_cards:
                advice = "If it was resolved, drop the reference, or the whole carry."
                yield Problem(line, f"There is no card {card_id}. {advice}", column)


def restated_progress(carry: LintedFile) -> Iterator[Problem]:
    words, word_lines = [], []
    for document, _ in carry.stored.documents:
        for number, line in _lines_under(document, ["state", "watch_outs"]):
            for word in words_of(line):
                words.append(word)
                word_lines.append(number)
    for card_id in mentioned_ids(carry.text, carry.run.open_cards):
        progress = card_from(carry.run.open_cards[card_id].outline, card_id, "").latest("progress")
        position = copy_at(words, progress.body) if progress else None
        if position is not None:
            message = f"This repeats the Progress on {card_id}, and the two will drift. Leave it to the card."
            yield Problem(word_lines[position], message)
