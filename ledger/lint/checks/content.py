"""Checks on any ledger's text: conflicts, secrets, and that what it points at is there and is not copied."""

import os
import re
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from urllib.parse import unquote

from sess.base.markdown import prose_lines
from sess.base.secrets import find_secrets
from sess.cards.copies import copy_at, words_of
from sess.cards.grammar import colliding_cards
from sess.cards.ids import id_of_file, is_plausible, mentioned_ids, mentions
from sess.ledger.files.parse import Document
from sess.ledger.lint.files import LintedFile, Problem, Project

# Code spans and escapes are matched only so that they are passed over.
_LINK = (
    r"`[^`]*+`|\\.|(?<=[^\\]\])\((?=[^()\s]{0,200}[./])"
    r"<?(?P<target>[^()<>\s]{1,1000}+)>?(?: \"[^\"]{0,200}\")?\)"
)
_WORD = r"\[[^\[\]]*+\]\([^()\s]*+\)|`(?P<code>[^`]++)`|(?P<bare>[^\s`,;()\[\]*\"']++)"
_FILE = r"(?=[^\s\\]{1,1000}\Z)(?:.*/|.*[\w\]-]{2}\.[a-z][a-z0-9]{0,4}(?::[\d:-]+|#.*)?)"
_NOT_A_PATH = r"[/~#]|[A-Za-z][\w+.-]*+:(?!\d)|.*[*{}<>$|…]"
_CONFLICT_ADVICE = {
    "card": "Keep the text of both sides",
    "readme": "Keep the higher high-water mark of each type",
}
_secrets_in = lru_cache(1)(find_secrets)  # Two rules ask about each file.


def unreadable(file: LintedFile) -> Iterator[Problem]:
    if file.error:
        yield Problem(1, str(file.error).replace(f"{file.project.root}/", ""))


def conflict_lines(text: str) -> list[int]:
    """Return the first line of each merge conflict. Markers in a code fence are an example."""
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return []
    lines = []
    is_open = False
    for number, line in enumerate(prose_lines(text), 1):
        if re.match(r"(?:<{7}|>{7})(?: |$)", line):
            if not is_open:
                lines.append(number)
            is_open = line.startswith("<")
    return lines


def conflicts(file: LintedFile) -> Iterator[Problem]:
    lines = conflict_lines(file.text)
    if lines and file.kind == "card" and colliding_cards(file.text):
        advice = f"Run `sess card renumber {file.card.id}`, which gives yours a fresh ID and loses neither."
        yield Problem(lines[0], f"Two different cards have the ID {file.card.id}. {advice}")
        return
    advice = _CONFLICT_ADVICE.get(file.kind, "Keep one side whole")
    for line in lines:
        yield Problem(line, f"A merge conflict is unresolved. {advice}, and delete the markers.")


def secrets(file: LintedFile, *, certain: bool = True) -> Iterator[Problem]:
    verb = "holds" if certain else "may hold"
    advice = "Remove it, and revoke it if it was ever pushed."
    line, counted_to = 1, 0
    for secret in _secrets_in(file.text):
        if secret.certain == certain:
            line += file.text.count("\n", counted_to, secret.start)
            counted_to = secret.start
            column = secret.start - file.text.rfind("\n", 0, secret.start)
            yield Problem(line, f"This line {verb} a secret ({secret.kind}). {advice}", column)


def _lines_under(document: Document, roles: Collection[str]) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines of the sections with these roles, and of the subsections under them."""
    first = document.sections[0].line
    lines = document.body.split("\n")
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
    if re.match(_NOT_A_PATH, reference) or id_of_file(path):
        return False
    for folder in (".", file.folder):
        for spelling in (reference, path, unquote(path)):
            if os.path.lexists(os.path.normpath(file.project.root / folder / spelling)):
                return False
    return True


def missing_files(file: LintedFile) -> Iterator[Problem]:
    if file.is_sample:
        return
    references = list(_link_targets(file.text)) if file.kind == "card" else []
    for document, _ in file.documents:
        references += _paths_to_read(document)
        quoted = dict(_lines_under(document, ["conversation"]))
        for target, line, column in _link_targets(document.body, document.sections[0].line):
            if line not in quoted:
                references.append((target, line, column))
    for reference, line, column in references:
        if _is_gone(reference, file):
            yield Problem(line, f"{reference} does not exist. Point at where it went, or drop it.", column)


@cache
def _open_cards(project: Project) -> dict[str, str]:
    """Return the path of each card in the cards folder, or beside any card that is being linted, by ID."""
    folders = {project.file(path, kind).folder for path, kind in project.targets.items() if kind == "card"}
    paths = {}
    for folder in sorted({project.settings.cards_dir, *folders}):
        paths.update({card_id: path for path, card_id in project.cards_in(folder).items()})
    return paths


def missing_cards(file: LintedFile) -> Iterator[Problem]:
    if file.is_sample:
        return
    for document, keys in file.documents:
        listed = mentions(" ".join(document.summary.cards))
        places = {mention.id: (keys.line_of("cards"), 1) for mention in listed}
        # Where `sess` wrote the file, an ID in the Anchor or the Next step is only quoted from a prompt.
        is_from_sess = document.header and document.header.label
        roles = ["read_first"] if is_from_sess else ["anchor", "read_first", "next"]
        for number, line in _lines_under(document, roles):
            for mention in mentions(line):
                if line[mention.start].isupper() and is_plausible(mention.id):
                    places.setdefault(mention.id, (number, mention.start + 1))
        for card_id, (line_number, column) in places.items():
            if card_id not in _open_cards(file.project):
                advice = "If it was resolved, drop the reference, or the whole carry."
                yield Problem(line_number, f"There is no card {card_id}. {advice}", column)


def restated_progress(carry: LintedFile) -> Iterator[Problem]:
    words, word_lines = [], []
    for document, _ in carry.documents:
        for number, line in _lines_under(document, ["state", "watch_outs"]):
            for word in words_of(line):
                words.append(word)
                word_lines.append(number)
    paths = _open_cards(carry.project)
    for card_id in mentioned_ids(carry.text, paths):
        progress = carry.project.file(paths[card_id], "card").card.latest("progress")
        position = copy_at(words, progress.body) if progress else None
        if position is not None:
            message = f"This repeats the Progress on {card_id}, and the two will drift. Leave it to the card."
            yield Problem(word_lines[position], message)
