"""New text that repeats another doc word for word, without a link to it."""

import re
from collections.abc import Iterator, Sequence

from sess.base.text import markdown
from sess.closeout.docs.change import Change
from sess.closeout.docs.document import Document, Span, link_to
from sess.closeout.docs.model import Finding

_RUN_WORDS = 12
# Text that this many docs already share is a template's, and has no home.
_BOILERPLATE = 3
_WORD = re.compile(r"[^\W_]+")

Run = tuple[str, ...]


def _runs(text: str) -> set[Run]:
    words = _WORD.findall(text.lower())
    return set(zip(*(words[offset:] for offset in range(_RUN_WORDS)), strict=False))


def _new_paragraphs(change: Change) -> Iterator[tuple[Document, Span, set[Run]]]:
    for doc in change.durable_docs:
        if doc.path in change.paths:
            earlier = change.earlier(doc)
            old = _runs(earlier.words) if earlier else set()
            for span in doc.paragraphs:
                if runs := _runs(doc.words[slice(*span)]) - old:
                    yield doc, span, runs


def restatements(change: Change) -> Iterator[Finding]:
    paragraphs = list(_new_paragraphs(change))
    wanted: set[Run] = set().union(*(runs for _, _, runs in paragraphs))
    # Parsing is the slow part, so the raw text is tried first.
    holders = {
        doc: _runs(doc.words) & wanted
        for doc in (change.durable_docs if wanted else ())
        if doc.path in change.paths or not wanted.isdisjoint(_runs(doc.text))
    }
    linked = {doc: {link.path for link in doc.links} for doc, _, _ in paragraphs}
    for doc, span, runs in paragraphs:
        others = [other for other, held in holders.items() if other is not doc and held & runs]
        if 0 < len(others) < _BOILERPLATE and linked[doc].isdisjoint(other.path for other in others):
            linked[doc].update(other.path for other in others)  # One link answers for every paragraph.
            yield from _finding(change, doc, span, runs, others)


def _finding(
    change: Change, doc: Document, span: Span, runs: set[Run], others: Sequence[Document]
) -> Iterator[Finding]:
    homes = [other for other in others if (old := change.earlier(other)) and _runs(old.words) & runs]
    if len(homes) == 1:
        home = homes[0]
        title = markdown(home.path)
        end = span[0] + len(doc.text[slice(*span)].rstrip())
        fix = f" (See [{title}]({link_to(doc.path, home.path)}).)"
        yield Finding("restatement", doc, (end, end), f"it repeats {home.path} without a link", fix)
    # Two new copies are one finding, and none where the other links here.
    elif homes or (others[0].path < doc.path and all(link.path != doc.path for link in others[0].links)):
        yield Finding(
            "restatement", doc, span, f"it repeats {others[0].path}, and neither is clearly the home"
        )
