"""Reading OpenCode's screen. Its panels have a bar on the left, and only colour shows the cursor."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sess.agents.events import Option, Question
from sess.agents.screen_text import backgrounds, indexes, joined, starting_with
from sess.agents.terminal import SCROLLED, Capture, Menu, MenuRow, Screen

OWN_ANSWER = "Type your own answer"
OPEN_FIELD = "(an empty field)"  # Our label for that row while its field is open.
DENIAL_TITLE = "△ Reject permission"
REVIEW_TITLE = "Review"

_BAR, _BOX_CORNER = "┃", "╹"
_BUTTONS = ("Allow once", "Allow always", "Reject")
_TALLEST_PERMISSION = 15  # Lines. A longer command is cut off, with nothing to show it.
_MULTI_SELECT = " (select all that apply)"
_ROW = re.compile(r"(\d{1,2})\. (?:\[(.)\] )?(.*)")
_DIALOG_TITLE = re.compile(r"\S {10,}esc(?: {2}|$)")


class _Line(NamedTuple):
    """A line of a panel."""

    text: str
    highlighted: str  # The part of it that has a background of its own.


def read_screen(capture: Capture) -> Screen:
    lines = [line.rstrip() for line in capture.lines]
    if indexes(lines, _DIALOG_TITLE.search):
        return Screen(menu=Menu("dialog"))
    stripped = [line.lstrip() for line in lines]
    bottom = max(starting_with(stripped, _BAR), default=-1)
    top = bottom
    while top > 0 and stripped[top - 1].startswith(_BAR):
        top -= 1
    if bottom < 0:
        return Screen()
    colours = backgrounds(capture.styled[: bottom + 1])
    panel = [_panel_line(capture.lines[index], colours[index]) for index in range(top, bottom + 1)]
    footer = joined(lines[bottom + 1 :])
    if not footer.startswith(_BOX_CORNER):
        return Screen(menu=_read_menu(panel))
    draft = "\n".join(line.text for line in panel[:-1]).strip()  # The last line names the model.
    if "esc exit shell mode" in footer:
        draft = f"!{draft}"
    is_busy = "esc interrupt" in footer or "again to interrupt" in footer
    is_queued = any(line.removeprefix(_BAR).split()[:1] == ["QUEUED"] for line in stripped)
    return Screen("busy" if is_busy else "idle", draft, queued=is_queued)


def _panel_line(line: str, colours: Sequence[str]) -> _Line:
    """Return what lies between the bar and the page's own colour, past which there may be a sidebar."""
    start = line.index(_BAR) + 1
    cells = list(zip(line[start:], colours[start:], strict=False))
    text = highlighted = ""
    for character, colour in cells:
        is_panel = colour == cells[0][1]
        if colour == colours[0] and not is_panel:
            break
        text += character
        if not is_panel:
            highlighted += character
    return _Line(text[2:].rstrip(), highlighted.strip())


def _read_menu(panel: Sequence[_Line]) -> Menu | None:
    texts = [line.text for line in panel]
    hints = indexes(texts, lambda text: "enter confirm" in text or "esc dismiss" in text)
    if not hints:
        return None
    title = next(text for text in texts if text)
    if "esc dismiss" in texts[hints[-1]]:
        return _question_menu(panel[: hints[-1]], has_tabs="⇆ tab" in texts[hints[-1]])
    buttons = indexes(texts, lambda text: text.split()[:5] == " ".join(_BUTTONS).split())
    if title == "△ Permission required" and buttons:
        return _permission_menu(texts[: buttons[-1]], panel[buttons[-1]], len(panel) >= _TALLEST_PERMISSION)
    return Menu("dialog", subject=title, body=joined(texts))


def _permission_menu(head: Sequence[str], buttons: _Line, is_full: bool) -> Menu:
    rows = [
        MenuRow(number, label, focused=label == buttons.highlighted)
        for number, label in enumerate(_BUTTONS, 1)
    ]
    _, heading, *details = [*(text.strip() for text in head if text.strip()), "", ""]
    action = heading[2:]  # After an icon.
    if heading.startswith("#") and details[0].startswith("$ "):
        tool, subject = "bash", joined(details, "\n")[2:]
        if is_full:
            subject = SCROLLED + subject
    elif action.startswith(("Edit ", "Read ")):
        tool, _, subject = action.partition(" ")
    else:
        tool, subject = "", joined([action, *details])
    return Menu("permission", tuple(rows), tool.lower(), subject, joined(head), is_horizontal=True)


def _question_menu(panel: Sequence[_Line], has_tabs: bool) -> Menu:
    filled = [line for line in panel if line.text][has_tabs:]
    texts = [line.text for line in filled]
    if has_tabs and texts[:1] == [REVIEW_TITLE]:
        return Menu("question", subject=REVIEW_TITLE, body=joined(texts))
    # A numbered list in the question itself comes before the last row that has the number 1.
    first_row = max(starting_with(texts, "1. "), default=len(texts))
    rows: list[MenuRow] = []
    for line in filled[first_row:]:
        row = _ROW.fullmatch(line.text)
        if row:
            ticked = None if row[2] is None else row[2] != " "
            rows.append(MenuRow(int(row[1]), row[3].removesuffix(" ✓"), "", bool(line.highlighted), ticked))
        else:
            rows[-1] = rows[-1]._replace(more=joined([rows[-1].more, line.text]))
    options = tuple(Option(row.label, row.more) for row in rows if row.label != OWN_ANSWER)
    if rows and rows[-1].label == OWN_ANSWER and rows[-1].more:  # The field opens below its label.
        typed = OPEN_FIELD if rows[-1].more == OWN_ANSWER else rows[-1].more
        rows[-1] = rows[-1]._replace(label=typed, more="")
    text = joined(texts[:first_row])
    question = Question(text.removesuffix(_MULTI_SELECT), "", options, text.endswith(_MULTI_SELECT))
    return Menu("question", tuple(rows), subject=question.text, body=question.text, question=question)
