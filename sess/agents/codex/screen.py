"""Reading Codex's screen, from the bottom up: the conversation above may quote anything."""

import re
from collections.abc import Sequence
from itertools import takewhile

from sess.agents.codex.messages import error_kind
from sess.agents.codex.questions import OWN_WORDS
from sess.agents.events import ErrorKind, Option, Question
from sess.agents.terminal import SCROLLED, Capture, Menu, Row, Screen, last_lines, undimmed

NOTES = "Add notes"
_FOOTER_LINES = 4
_MENU_FOOTER = re.compile(
    r"enter(?:/esc)? (?:to )?(?:confirm|submit|select|continue)|esc (?:to )?(?:cancel|back|close)"
)
_ROW = re.compile(r" {0,2}([› ]) (\d{1,2})\. (.*)")
# Only the box's mark has a style to itself. That of an earlier prompt or a row covers the space after it.
_BOX_MARK = re.compile(r"(?:\x1b\[[\d;:]*m)*[›!]\x1b")
_WORKING = re.compile(r"(?:[•◦] )?\S.* \(\d[\dhms ]* • esc to ")
_QUESTION_TOP = re.compile(r"  Question \d+/\d+|• Queued follow-up inputs")
_APPROVAL_TOP = re.compile(r"  (?:Would you like to|Do you want to) ")
_LEFT_OUT = re.compile(r" *\[… \d+ lines?\]")
_PLAN_TOP = "  Implement this plan?"
_NEEDS_ACTION = re.compile(r"\[ . \] Action Required")
_QUEUED = ("• Queued follow-up inputs", "• Messages to be submitted")


def read_screen(capture: Capture) -> Screen:
    lines = [line.rstrip(" ") for line in capture.lines]
    box = _find_box(lines, capture.styled)
    if box is None:
        ending = last_lines(lines, 2)
        is_menu = _MENU_FOOTER.search(" ".join(" ".join(ending).split())) or _NEEDS_ACTION.match(
            capture.title
        )
        return (
            Screen(menu=_read_menu(lines))
            if is_menu
            else Screen("busy" if _spins(capture.title) else "unknown")
        )
    top, bottom = box
    above = last_lines(lines[:top], 8)
    busy = _spins(capture.title) or any(map(_WORKING.match, above))
    return Screen(
        activity="busy" if busy else "idle",
        draft=_read_draft(lines[top:bottom], capture.styled[top]),
        error=None if busy else _read_error(lines[:top]),
        queued=any(line.startswith(_QUEUED) for line in above) and any("↳" in line for line in above),
    )


def _spins(title: str) -> bool:
    return "\u2801" <= title[:1] <= "\u28ff"


def _field_end(lines: Sequence[str], top: int) -> int:
    """A field ends at its rule or, where it is shaded instead, at the blank line above the footer."""
    written = max(index for index, line in enumerate(lines) if line)
    rule = lines[top][: -len(lines[top].lstrip())] + "───"
    rules = [index for index in range(top, written + 1) if lines[index].startswith(rule)]
    return max(rules or (index for index in range(top, written) if not lines[index]), default=written + 1)


def _find_box(lines: Sequence[str], styled: Sequence[str]) -> tuple[int, int] | None:
    """The lines of the input box, with no more than a footer below them.

    It has rules only in a terminal that does not report its colours.
    """
    top = max((index for index, line in enumerate(lines) if line[:1].strip(" ─")), default=0)
    if not top or not lines[top].startswith(("›", "!")):
        return None
    if not (lines[top - 1].startswith("───") or _BOX_MARK.match(styled[top])):
        return None
    bottom = _field_end(lines, top)
    below = list(filter(None, lines[bottom + 1 :]))
    return (top, bottom) if len(below) <= _FOOTER_LINES and not any(map(_ROW.fullmatch, below)) else None


def _read_draft(inside: Sequence[str], styled: str) -> str:
    text = "\n".join(inside).removeprefix("›").strip()
    if inside[0].endswith(" ↑"):
        return SCROLLED + text.replace(" ↑\n", "\n", 1)
    is_placeholder = len(inside) == 1 and not undimmed(styled).strip().removeprefix("›").strip()
    return "" if is_placeholder else text


def _read_error(above: Sequence[str]) -> tuple[ErrorKind, str] | None:
    start = max(
        (index for index, line in enumerate(above) if line.startswith(("■ ", "› ", "• "))), default=None
    )
    if start is None or not above[start].startswith("■ ") or "Conversation interrupted" in above[start]:
        return None
    message = _prose(above[start : [*above, ""].index("", start)])[2:]
    return error_kind(message), message


def _prose(lines: Sequence[str], joint: str = " ") -> str:
    return joint.join(filter(None, map(str.strip, lines)))


def _read_rows(lines: Sequence[str]) -> tuple[Row, ...]:
    rows: list[Row] = []
    for line in lines:
        if match := _ROW.fullmatch(line):
            label, _, description = match[3].partition("  ")
            rows.append(Row(int(match[2]), label, description.strip(), focused=match[1] == "›"))
        elif line.startswith(" " * 5):
            rows[-1] = rows[-1]._replace(more=f"{rows[-1].more} {line.strip()}".lstrip())
        else:
            break
    return tuple(rows)


def _read_menu(lines: Sequence[str]) -> Menu:
    # Notes that are being written lie below the rows, and may be a numbered list themselves.
    marks = [index for index, line in enumerate(lines) if line.startswith("  › ")]
    notes = marks[-1] if marks and "to clear notes" in _prose(last_lines(lines, 3)) else None
    numbers = (row and row[2] for row in map(_ROW.fullmatch, lines[:notes]))
    first = max((index for index, number in enumerate(numbers) if number == "1"), default=None)
    if first is None:
        return Menu("dialog", subject=_prose(last_lines(lines, 1)))
    # The panel is indented, and the conversation's own entries start at the margin.
    margin = max((index for index, line in enumerate(lines[:first]) if line[:1].strip()), default=0)
    panel, rows = lines[margin:first], _read_rows(lines[first:])
    if rows[0].label.startswith("Yes, implement this plan") and _PLAN_TOP in panel:
        return Menu("plan", rows, subject=_PLAN_TOP.strip(), body=_PLAN_TOP.strip())
    if tops := [index for index, line in enumerate(panel) if _QUESTION_TOP.match(line)]:
        written = _prose(lines[notes : _field_end(lines, notes)]).removeprefix("› ") if notes else None
        return _question_menu(panel[tops[-1] + 1 :], rows, written)
    # The first of them: a command may hold a line that looks like the start of another request.
    top = next((index for index, line in enumerate(panel) if _APPROVAL_TOP.match(line)), None)
    if rows[0].label.startswith("Yes") and (top is not None or rows[0].label.startswith("Yes, proceed")):
        return _permission_menu(panel[top or 0 :], rows)
    paragraph = "\n".join(panel).strip().rpartition("\n\n")[2].split("\n")
    return Menu("dialog", rows, subject=paragraph[0].strip(), body=_prose(paragraph))


def _question_menu(head: Sequence[str], rows: tuple[Row, ...], notes: str | None) -> Menu:
    """The field for notes is given as a row with no number."""
    text = _prose([line for line in head if not re.fullmatch(r"  \d+ of \d+", line)])
    options = tuple(Option(row.label, row.more) for row in rows if row.label not in (OWN_WORDS, "Other"))
    if notes is not None:
        rows = (*rows, Row(None, notes))
    return Menu("question", rows, subject=text, body=text, question=Question(text, options=options))


def _permission_menu(head: Sequence[str], rows: tuple[Row, ...]) -> Menu:
    shown = list(takewhile(lambda line: not _LEFT_OUT.match(line), head))
    body, mark = _prose(head), SCROLLED * (len(shown) < len(head))
    start = next((index for index, line in enumerate(shown) if line.startswith("  $ ")), None)
    if start is not None:
        command = _prose(shown[start:], "\n").removeprefix("$ ")
        return Menu("permission", rows, "exec_command", mark + command, body)
    if files := [each.strip() for each in _prose(shown).split("Destination: ")[1:]]:
        return Menu("permission", rows, "apply_patch", mark + ", ".join(files), body)
    mark = mark if head and _APPROVAL_TOP.match(head[0]) else SCROLLED
    return Menu("permission", rows, subject=mark + body, body=body)
