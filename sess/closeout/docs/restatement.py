"""New text that repeats another doc word for word, without a link to it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sess.base.text import markdown
from sess.cards.copies import word_runs, words_of
from sess.closeout.docs.change import Change
from sess.closeout.docs.document import Document, Span, link_to
from sess.closeout.docs.model import Finding

_RUN_WORDS = 12
# Text that this many docs already share is a template's, and has no home.
_BOILERPLATE = 3

Run = tuple[str, ...]


class _Paragraph(NamedTuple):
    doc: Document
    span: Span
    new_runs: set[Run]


def _runs(text: str) -> set[Run]:
    return set(word_runs(words_of(text), _RUN_WORDS))


def _runs_before(change: Change, doc: Document) -> set[Run]:
    earlier = change.earlier(doc)
    return _runs(earlier.words) if earlier else set()


def _new_paragraphs(change: Change) -> Iterator[_Paragraph]:
    for doc in change.durable_docs:
        if doc.path not in change.paths:
            continue
        old_runs = _runs_before(change, doc)
        for start, end in doc.paragraphs:
            if new_runs := _runs(doc.words[start:end]) - old_runs:
                yield _Paragraph(doc, (start, end), new_runs)


def _finding(change: Change, paragraph: _Paragraph, others: Sequence[Document]) -> Finding | None:
    """Return the finding on a paragraph that `others` also hold. Its home is the doc that had it first."""
    doc, (start, end), new_runs = paragraph
    homes = [other for other in others if _runs_before(change, other) & new_runs]
    if len(homes) == 1:
        home = homes[0].path
        end = start + len(doc.text[start:end].rstrip())
        fix = f" (See [{markdown(home)}]({link_to(doc.path, home)}).)"
        return Finding("restatement", doc, (end, end), f"it repeats {home} without a link", fix)
    other = others[0]
    # Two new copies make one finding, on the later doc, and none if the earlier doc links to it.
    if not homes and (doc.path < other.path or any(link.path == doc.path for link in other.links)):
        return None
    return Finding(
        "restatement", doc, (start, end), f"it repeats {other.path}, and neither is clearly the home"
    )


def restatements(change: Change) -> Iterator[Finding]:
    """Yield each new paragraph that shares twelve words in a row with a doc that it does not link to."""
    paragraphs = list(_new_paragraphs(change))
    if not paragraphs:
        return
    new_runs: set[Run] = set().union(*(paragraph.new_runs for paragraph in paragraphs))
    runs_by_doc = {}
    for doc in change.durable_docs:
        # Parsing is the slow part, so the raw text is tried first.
        if doc.path in change.paths or not new_runs.isdisjoint(_runs(doc.text)):
            runs_by_doc[doc] = _runs(doc.words) & new_runs
    linked_by_doc: dict[Document, set[str]] = {}
    for paragraph in paragraphs:
        doc = paragraph.doc
        linked = linked_by_doc.setdefault(doc, {link.path for link in doc.links})
        others = [
            other for other, runs in runs_by_doc.items() if other is not doc and runs & paragraph.new_runs
        ]
        other_paths = {other.path for other in others}
        if not others or len(others) >= _BOILERPLATE or linked & other_paths:
            continue
        linked.update(other_paths)  # One link answers for every paragraph.
        if finding := _finding(change, paragraph, others):
            yield finding
