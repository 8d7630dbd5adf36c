"""Turning the fixes for one doc into edits, each of which quotes text that occurs exactly once.

`base` is the doc with only the drafts that the row requires: the others may be declined.
"""

from collections.abc import Sequence

from sess.closeout.docs.document import Span
from sess.closeout.docs.model import Finding
from sess.ledger.files.edits import Edit


def _is_unique(quote: str, text: str) -> bool:
    first = text.find(quote)
    return bool(quote.strip()) and first >= 0 and text.find(quote, first + 1) < 0


def _unique_window(span: Span, text: str, base: str) -> Span | None:
    """The least that will do, so that another row can edit the same line. It occurs once in `base` too."""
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
    return finding.fix is not None and _unique_window(finding.span, finding.doc.text, base) is not None


def with_fixes(findings: Sequence[Finding], window: Span) -> str:
    """That stretch of the doc, mended. Of two fixes that overlap, the first holds."""
    text, pieces, position = findings[0].doc.text, [], window[0]
    for finding in sorted(findings, key=lambda each: each.span):
        start, end = finding.span
        if position <= start and end <= window[1]:
            pieces += [text[position:start], finding.fix or ""]
            position = end
    return "".join(pieces) + text[position : window[1]]


def splices(findings: Sequence[Finding], base: str) -> tuple[Edit, ...]:
    """For findings of one doc, each of which `can_splice`."""
    doc = findings[0].doc
    windows = sorted(filter(None, (_unique_window(each.span, doc.text, base) for each in findings)))
    pairs = [(doc.text[slice(*window)], with_fixes(findings, window)) for window in windows]
    result: str | None = doc.text
    for old, new in pairs:
        result = result.replace(old, new) if result and _is_unique(old, result) else None
    if result != with_fixes(findings, (0, len(doc.text))):
        # They get in each other's way, so one edit spans them all.
        whole = (windows[0][0], max(end for _, end in windows))
        pairs = [(doc.text[slice(*whole)], with_fixes(findings, whole))]
    return tuple(Edit(doc.path, old=old, new=new) for old, new in pairs)
