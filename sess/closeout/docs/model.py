"""What a doc rule reports."""

from typing import NamedTuple

from sess.closeout.docs.document import Document, Span


class Finding(NamedTuple):
    kind: str  # The kind of move that it becomes.
    doc: Document
    span: Span
    problem: str
    fix: str | None = None  # What replaces the span, where that takes no judgment.
    cause: str | None = None  # The changed path behind it, where that is not the doc itself.
    mends_reference: bool = False  # The fix only points a link or a path at where its target went.

    @property
    def line(self) -> int:
        return self.doc.text.count("\n", 0, self.span[0]) + 1
