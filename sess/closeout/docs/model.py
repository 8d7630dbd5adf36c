"""What a doc rule reports."""

from typing import NamedTuple

from sess.closeout.docs.document import Document, Span


class Finding(NamedTuple):
    kind: str
    doc: Document
    span: Span
    problem: str
    fix: str | None = None  # What replaces the span, where that takes no judgment.
    cause: str | None = None  # The changed path behind it, where that is not the doc itself.

    @property
    def line(self) -> int:
        return self.doc.text.count("\n", 0, self.span[0]) + 1
