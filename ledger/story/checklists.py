"""Progress reports drawn as a checklist, a column of marks or a table."""

from collections.abc import Sequence

from sess.base.sentences import pattern
from sess.ledger.story.prose import bare

_SIGNS = "[|✅"
_BULLET = r"\s*(?:(?:[-*+]|\d{1,2}[.)]) +)?"
_DONE = r"\[x\]|[✅✔✓☑]"
_OPEN = r"\[ \]|[⏳⬜🔲🚧🔄☐⏸]"
_DONE_WORDS = r"done|completed?|fixed|implemented"
_OPEN_WORDS = r"not (?:yet )?(?:started|done|implemented|fixed)|to ?do|pending|in progress|blocked|partial"
# A cross alone also marks bad input, or how things were before.
_CROSSED = rf"❌(?=.*\b(?:{_OPEN_WORDS}|needs|could(?:n['’]t| not)|still)\b)"
_FAILED = r"❌\ufe0f? *(?:failed|skipped|not\b)"


def _row(line: str) -> tuple[str, bool] | None:
    """What the line names, and whether that is done."""
    if line.lstrip().startswith("|"):
        filled = [each for each in map(str.strip, line.split("|")) if each and not each.isdigit()]
        name, *cells = filled or [""]
        for is_done, marks, words in ((False, _OPEN, _OPEN_WORDS), (True, _DONE, _DONE_WORDS)):
            if any(pattern(rf"{marks}|\W*(?:{words})\b(?! \w)").match(cell) for cell in cells):
                return name, is_done
        return (name, False) if any(pattern(_FAILED).match(cell) for cell in cells) else None
    match = pattern(rf"{_BULLET}(?:({_DONE})|{_OPEN}|{_CROSSED})\ufe0f? *(.+)").match(line)
    return (match[2], bool(match[1])) if match else None


def open_rows(lines: Sequence[str]) -> list[str]:
    """Only where other rows of the same list are done: a test plan has nothing but empty boxes."""
    found: list[str] = []
    rows: list[tuple[str, bool]] = []
    if not any(sign in line for line in lines for sign in _SIGNS):
        return found
    for line in (*lines, "#"):
        if row := _row(line[:400]):
            rows.append(row)
        elif line.strip() and not line.startswith((" ", "|", "❌")):
            if any(is_done for _, is_done in rows):
                found += [bare(name) for name, is_done in rows if not is_done]
            rows = []
    return [name for name in found if name]
