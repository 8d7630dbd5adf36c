"""Reading Codex's screen. It is read from the bottom up, as the conversation may quote anything."""

import re
from collections.abc import Sequence
from itertools import takewhile

from sess.agents.codex.tools import OWN_WORDS
from sess.agents.events import Option, Question
from sess.agents.screen_text import indexes, joined, last_lines, starting_with, undimmed
from sess.agents.terminal import SCROLLED, Capture, Menu, MenuRow, Screen
from sess.wording.api_errors import ErrorKind, error_kind

OWN_ANSWERS = (OWN_WORDS, "Other")  # In the picker that blocks the turn, and in the one that does not.
_FOOTER_LINES = 4
_MENU_FOOTER = re.compile(
    r"enter(?:/esc)? (?:to )?(?:confirm|submit|select|continue)|esc (?:to )?(?:cancel|back|close)"
)
_ROW = re.compile(r" {0,2}([› ]) (\d{1,2})\. (.*)")
_FIRST_ROW = re.compile(r" {0,2}[› ] 1\. ")
# Only the box's mark has a style to itself. That of an earlier prompt or a row covers the space after it.
_BOX_MARK = re.compile(r"(?:\x1b\[[\d;:]*m)*[›!]\x1b")
_WORKING = re.compile(r"(?:[•◦] )?\S.* \(\d[\dhms ]* • esc to ")
_QUESTION_TOP = re.compile(r"  Question \d+/\d+|• Queued follow-up inputs")
_APPROVAL_TOPS = ("  Would you like to ", "  Do you want to ")
_LINES_LEFT_OUT = re.compile(r" *\[… \d+ lines?\]")
_PLAN_TOP = "  Implement this plan?"
_NEEDS_ACTION = re.compile(r"\[ . \] Action Required")
_QUEUED = ("• Queued follow-up inputs", "• Messages to be submitted")


def read_screen(capture: Capture) -> Screen:
    lines = [line.rstrip(" ") for line in capture.lines]
    title_spins = "\u2801" <= capture.title[:1] <= "\u28ff"
    box = _find_input_box(lines, capture.styled)
    if box is None:
        if _MENU_FOOTER.search(joined(last_lines(lines, 2))) or _NEEDS_ACTION.match(capture.title):
            return Screen(menu=_read_menu(lines))
        return Screen("busy" if title_spins else "unknown")
    top, bottom = box
    above = last_lines(lines[:top], 8)
    is_busy = title_spins or any(map(_WORKING.match, above))
    return Screen(
        activity="busy" if is_busy else "idle",
        draft=_read_draft(lines[top:bottom], capture.styled[top]),
        error=None if is_busy else _read_error(lines[:top]),
        queued=bool(starting_with(above, *_QUEUED)) and "↳" in joined(above),
    )


def _field_end(lines: Sequence[str], top: int) -> int:
    """Return where a text field ends: at its rule or, if it is shaded, at the empty line above the footer."""
    last = indexes(lines, bool)[-1]
    indent = " " * (len(lines[top]) - len(lines[top].lstrip()))
    rest = lines[top : last + 1]
    ends = starting_with(rest, f"{indent}───") or indexes(rest, lambda line: not line)
    return top + ends[-1] if ends else last + 1


def _find_input_box(lines: Sequence[str], styled: Sequence[str]) -> tuple[int, int] | None:
    """Return the range of the input box's lines. It has rules only if the terminal reports no colours."""
    top = max(indexes(lines, lambda line: line[:1].strip(" ─")), default=0)
    if not top or not lines[top].startswith(("›", "!")):
        return None
    if not lines[top - 1].startswith("───") and not _BOX_MARK.match(styled[top]):
        return None
    bottom = _field_end(lines, top)
    below = [line for line in lines[bottom + 1 :] if line]
    if len(below) > _FOOTER_LINES or any(map(_ROW.fullmatch, below)):
        return None
    return top, bottom


def _read_draft(box: Sequence[str], styled_first_line: str) -> str:
    text = "\n".join(box).removeprefix("›").strip()
    if box[0].endswith(" ↑"):
        return SCROLLED + text.replace(" ↑\n", "\n", 1)
    bright = undimmed(styled_first_line).strip().removeprefix("›").strip()
    is_placeholder = len(box) == 1 and not bright
    return "" if is_placeholder else text


def _read_error(conversation: Sequence[str]) -> tuple[ErrorKind, str] | None:
    entries = starting_with(conversation, "■ ", "› ", "• ")
    if not entries:
        return None
    last_entry = joined(takewhile(bool, conversation[entries[-1] :]))
    if not last_entry.startswith("■ ") or "Conversation interrupted" in last_entry:
        return None
    message = last_entry.removeprefix("■ ")
    return error_kind(message), message


def _read_rows(lines: Sequence[str]) -> tuple[MenuRow, ...]:
    rows: list[MenuRow] = []
    for line in lines:
        match = _ROW.fullmatch(line)
        if match:
            label, _, description = match[3].partition("  ")
            rows.append(MenuRow(int(match[2]), label, description.strip(), focused=match[1] == "›"))
        elif rows and line.startswith(" " * 5):
            rows[-1] = rows[-1]._replace(more=joined([rows[-1].more, line]))
        else:
            break
    return tuple(rows)


def _read_menu(lines: Sequence[str]) -> Menu:
    notes = None
    cursors = starting_with(lines, "  › ")
    if cursors and "to clear notes" in joined(last_lines(lines, 3)):
        # The field for notes lies below the rows, and may hold a numbered list itself.
        notes = joined(lines[cursors[-1] : _field_end(lines, cursors[-1])]).removeprefix("› ")
        lines = lines[: cursors[-1]]
    first_rows = indexes(lines, _FIRST_ROW.match)
    if not first_rows:
        return Menu("dialog", subject=joined(last_lines(lines, 1)))
    above, rows = lines[: first_rows[-1]], _read_rows(lines[first_rows[-1] :])
    # The panel is indented, and the conversation's own entries start at the margin.
    panel = above[max(indexes(above, lambda line: line[:1].strip()), default=0) :]
    first_label = rows[0].label
    if first_label.startswith("Yes, implement this plan") and _PLAN_TOP in panel:
        return Menu("plan", rows, subject=_PLAN_TOP.strip(), body=_PLAN_TOP.strip())
    question_tops = indexes(panel, _QUESTION_TOP.match)
    if question_tops:
        return _question_menu(panel[question_tops[-1] + 1 :], rows, notes)
    approval_tops = starting_with(panel, *_APPROVAL_TOPS)
    if first_label.startswith("Yes, proceed") or (approval_tops and first_label.startswith("Yes")):
        # The first one counts: a command may hold a line that looks like the start of another request.
        return _permission_menu(panel[min(approval_tops, default=0) :], rows)
    last_paragraph = "\n".join(panel).strip().rpartition("\n\n")[2].split("\n")
    return Menu("dialog", rows, subject=last_paragraph[0].strip(), body=joined(last_paragraph))


def _question_menu(head: Sequence[str], rows: tuple[MenuRow, ...], notes: str | None) -> Menu:
    text = joined(line for line in head if not re.fullmatch(r"  \d+ of \d+", line))
    options = tuple(Option(row.label, row.more) for row in rows if row.label not in OWN_ANSWERS)
    if notes is not None and rows[-1].focused:  # Notes on the last row are the person's own answer.
        rows = (*rows[:-1], MenuRow(rows[-1].number, notes, focused=True))
    elif notes is not None:  # Keys would go to the notes on some option, and not to the rows.
        rows = tuple(row._replace(focused=False) for row in rows)
    return Menu("question", rows, subject=text, body=text, question=Question(text, options=options))


def _permission_menu(head: Sequence[str], rows: tuple[MenuRow, ...]) -> Menu:
    shown = list(takewhile(lambda line: not _LINES_LEFT_OUT.match(line), head))
    is_whole = len(shown) == len(head)
    commands = starting_with(shown, "  $ ")
    files = joined(shown).split("Destination: ")[1:]
    if commands:
        tool, subject = "exec_command", joined(shown[commands[0] :], "\n").removeprefix("$ ")
    elif files:
        tool, subject = "apply_patch", joined(files, ", ")
    else:
        tool, subject = "", joined(head)
        is_whole = is_whole and bool(starting_with(head[:1], *_APPROVAL_TOPS))
    return Menu("permission", rows, tool, subject if is_whole else SCROLLED + subject, joined(head))
