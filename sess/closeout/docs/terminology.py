"""New lines that use a word which the glossary avoids, or one of its terms without a link to it."""

import re
from collections.abc import Iterator

from sess.closeout.docs.change import Change
from sess.closeout.docs.document import Document, covers, link_to
from sess.closeout.docs.model import Finding
from sess.wording.docs import Term, glossary_terms

GLOSSARY = "docs/terminology.md"


def _whole_word(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w/.-]){re.escape(word)}(?![\w/-]|\.\w)", re.IGNORECASE)


def _new_uses(change: Change, doc: Document, word: str) -> list[re.Match[str]]:
    """Return the uses of a word in added lines, if the doc now has more of them than it had."""
    pattern = _whole_word(word)
    earlier = change.earlier(doc)
    uses_before = len(pattern.findall(earlier.words)) if earlier else 0
    if len(pattern.findall(doc.words)) <= uses_before:
        return []
    headings = {start for start, _ in doc.headings}
    uses: list[re.Match[str]] = []
    for start, end in change.added_lines(doc):
        if start not in headings:  # Rewording a heading would move its anchor.
            uses += pattern.finditer(doc.words, start, end)
    return uses


def _cased_like(term: str, word: str) -> str:
    """Return the term as it should stand in place of `word`. An acronym keeps its capitals."""
    if word[0].isupper():
        return term[0].upper() + term[1:]
    if term.istitle() or term[1:] == term[1:].lower():
        return term.lower()
    return term


def _misuses(change: Change, doc: Document, term: Term) -> Iterator[Finding]:
    proper_uses = [match.span() for match in _whole_word(term.name).finditer(doc.words)]
    for word in term.avoid:
        for use in _new_uses(change, doc, word):
            if not covers(proper_uses, use.start()):
                problem = f'"{use[0]}" is avoided: the term is {term.name}'
                yield Finding("terminology", doc, use.span(), problem, _cased_like(term.name, use[0]))
    if all(link.path != GLOSSARY for link in doc.links):
        for use in _new_uses(change, doc, term.name)[:1]:
            link = f"[{use[0]}]({link_to(doc.path, GLOSSARY)})"
            yield Finding("terminology", doc, use.span(), f"{term.name} is not linked to the glossary", link)


def terminology(change: Change) -> Iterator[Finding]:
    """Yield the findings against the glossary. Without a glossary there are none."""
    glossary = change.after(GLOSSARY)
    if glossary is None:
        return
    terms = glossary_terms(glossary.unfenced)
    for doc in change.durable_docs:
        if doc.path != GLOSSARY and change.added_lines(doc):
            for term in terms:
                yield from _misuses(change, doc, term)
