"""Turning the fixes for one doc into edits, each of which quotes text that occurs exactly once.

`base` is the doc with only the drafts that the move requires, since the others may be declined.
"""

from collections.abc import Sequence

from sess.closeout.docs.document import Span
from sess.closeout.docs.model import Finding
from sess.ledger.files.edits import Edit


def _is_unique(quote: str, text: str) -> bool:
    first = text.find(quote)
    return bool(quote.strip()) and first >= 0 and text.find(quote, first + 1) < 0


def _unique_window(span: Span, text: str, base: str) -> Span | None:
    """Return the smallest stretch around `span` that occurs once in both texts.

    It is kept small so that another move can edit the same line.
    """
    for margin in (0, *(2**power for power in range(22))):
        for start, end in (
            (span[0] - margin, span[1]),
            (span[0], span[1] + margin),
            (span[0] - margin, span[1] + margin),
        ):
            quote = text[max(start, 0) : end]
            if _is_unique(quote, text) and _is_unique(quote, base):
                return max(start, 0), min(end, len(text))
    return None


def can_splice(finding: Finding, base: str) -> bool:
    """Return whether a finding has a fix that can be written as an edit."""
    return finding.fix is not None and _unique_window(finding.span, finding.doc.text, base) is not None


def with_fixes(findings: Sequence[Finding], window: Span) -> str:
    """Return a stretch of the doc with the fixes made. Of two fixes that overlap, the first holds."""
    text, position = findings[0].doc.text, window[0]
    pieces = []
    for finding in sorted(findings, key=lambda finding: finding.span):
        start, end = finding.span
        if position <= start and end <= window[1]:
            pieces += [text[position:start], finding.fix or ""]
            position = end
    return "".join(pieces) + text[position : window[1]]


def _replaced_in_turn(text: str, pairs: Sequence[tuple[str, str]]) -> str | None:
    for old, new in pairs:
        if not _is_unique(old, text):
            return None
        text = text.replace(old, new)
    return text


def splices(findings: Sequence[Finding], base: str) -> tuple[Edit, ...]:
    """Return the edits that fix the findings of one doc, each of which `can_splice`."""
    doc = findings[0].doc
    found = [_unique_window(finding.span, doc.text, base) for finding in findings]
    windows = sorted(window for window in found if window)
    pairs = [(doc.text[start:end], with_fixes(findings, (start, end))) for start, end in windows]
    if _replaced_in_turn(doc.text, pairs) != with_fixes(findings, (0, len(doc.text))):
        # The edits get in each other's way, so one edit spans them all.
        start, end = windows[0][0], max(end for _, end in windows)
        pairs = [(doc.text[start:end], with_fixes(findings, (start, end)))]
    return tuple(Edit(doc.path, old=old, new=new) for old, new in pairs)
