"""OpenCode's terminal. Its panels have a bar on the left, and only colour shows the cursor."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sess.agents.client import Session
from sess.agents.opencode.liveness import running_clients
from sess.agents.screen_text import backgrounds, joined, last, matching, shows_name, top_of_block
from sess.agents.terminal import Capture, Menu, MenuRow, Screen, Terminal, read_rows
from sess.base import processes
from sess.base.files import is_same_folder
from sess.base.text import one_line

OPEN_FIELD = "(an empty field)"  # Our label for the row of the person's own answer while its field is open.
_OWN_ANSWER = "Type your own answer"
_BAR, _BOX_CORNER = "┃", "╹"
_BUTTONS = ("Allow once", "Allow always", "Reject")
_TALLEST_PERMISSION = 15  # Lines. A longer command is cut off, with nothing to show it.
_ROW = r"(?P<number>\d{1,2})\. (?:\[(?P<tick>.)\] )?(?P<label>.*?)(?: ✓)?"
_DIALOG_TITLE = r".*\S {10,}esc(?: {2}|$)"


class _Line(NamedTuple):
    """A line of a panel."""

    text: str
    highlighted: str  # The part of it that has a background of its own.


def _read_screen(capture: Capture) -> Screen:
    lines = capture.lines
    if matching(lines, _DIALOG_TITLE):
        return Screen(menu=Menu("dialog"))
    stripped = [line.lstrip() for line in lines]
    bars = matching(stripped, _BAR)
    if not bars:
        return Screen()
    top, bottom = top_of_block(stripped, bars[-1], _BAR), bars[-1]
    colours = list(backgrounds(capture.styled[: bottom + 1]))
    panel = [_panel_line(lines[index], colours[index]) for index in range(top, bottom + 1)]
    footer = joined(lines[bottom + 1 :])
    if not footer.startswith(_BOX_CORNER):
        return Screen(menu=_read_menu(panel))
    draft = "\n".join(line.text for line in panel[:-1]).strip()  # The last line names the model.
    if "esc exit shell mode" in footer:
        draft = f"!{draft}"
    is_busy = re.search("esc interrupt|again to interrupt", footer)
    is_queued = bool(matching(stripped, rf"{_BAR}?\s*QUEUED(?:\s|$)"))
    return Screen("busy" if is_busy else "idle", draft, queued=is_queued)


def _panel_line(line: str, colours: Sequence[str]) -> _Line:
    """Return what lies between the bar and the page's own colour, past which there may be a sidebar."""
    start = line.index(_BAR) + 1
    page_colour, panel_colours = colours[0], colours[start : start + 1]
    text = highlighted = ""
    for character, colour in zip(line[start:], colours[start:], strict=False):
        if colour not in panel_colours:
            if colour == page_colour:
                break
            highlighted += character
        text += character
    return _Line(text[2:].rstrip(), highlighted.strip())


def _read_menu(panel: Sequence[_Line]) -> Menu | None:
    texts = [line.text for line in panel]
    hints = matching(texts, ".*(?:enter confirm|esc dismiss)")
    if not hints:
        return None
    hint, title = texts[hints[-1]], next(filter(None, texts))
    if "esc dismiss" in hint:
        return _question_menu(panel[: hints[-1]], has_tabs="⇆ tab" in hint)
    buttons = matching(texts, r"\s*" + r"\s+".join(_BUTTONS))
    if title == "△ Permission required" and buttons:
        return _permission_menu(panel, buttons[-1])
    return Menu("dialog", subject=title, body=joined(texts))


def _permission_menu(panel: Sequence[_Line], buttons_at: int) -> Menu:
    """The panel has its title, a heading after an icon, any details, and the line of buttons."""
    focused = panel[buttons_at].highlighted
    rows = tuple(MenuRow(number, label, focused=label == focused) for number, label in enumerate(_BUTTONS, 1))
    head = [line.text for line in panel[:buttons_at]]
    below_title = joined(head, "\n").partition("\n")[2]
    heading, _, details = below_title.partition("\n")
    action, is_whole = heading[2:], True
    if heading.startswith("#") and details.startswith("$ "):
        tool, subject, is_whole = "bash", details.removeprefix("$ "), len(panel) < _TALLEST_PERMISSION
    elif action.startswith(("Edit ", "Read ")):
        tool, _, subject = action.partition(" ")
    else:
        tool, subject = "", joined([action, *details.split("\n")])
    menu = Menu.for_permission(rows, tool.lower(), subject, joined(head), is_whole=is_whole)
    return menu._replace(is_horizontal=True)


def _question_menu(panel: Sequence[_Line], has_tabs: bool) -> Menu:
    filled = [line for line in panel if line.text]
    if has_tabs:
        filled = filled[1:]
    texts = [line.text for line in filled]
    if has_tabs and texts[:1] == ["Review"]:
        return Menu("question", subject="Review", body=joined(texts))
    # A numbered list in the question itself comes before the last row that has the number 1.
    first_row = last(matching(texts, r"1\. "), len(texts))
    is_lit = [bool(line.highlighted) for line in filled[first_row:] if re.fullmatch(_ROW, line.text)]
    listed = zip(read_rows(texts[first_row:], _ROW), is_lit, strict=True)
    rows = tuple(row._replace(focused=focused) for row, focused in listed)
    asked = joined(texts[:first_row]).removesuffix(" (select all that apply)")
    menu = Menu.for_question(asked, rows, _OWN_ANSWER)
    if rows and rows[-1].label == _OWN_ANSWER and rows[-1].more:  # The field opens below its label.
        typed = OPEN_FIELD if rows[-1].more == _OWN_ANSWER else rows[-1].more
        return menu._replace(rows=(*rows[:-1], rows[-1]._replace(label=typed, more="")))
    return menu


def _shown_sessions(sessions: list[Session], pid: int, title: str) -> list[Session]:
    """One process can switch between sessions, and only its title tells which one would get a key."""
    if not title.startswith("OC | "):
        return []
    name = one_line(title.removeprefix("OC | "))
    folder = str(processes.working_folder(pid))
    near = [session for session in sessions if session.pid == pid or is_same_folder(str(session.cwd), folder)]
    return [session for session in near if shows_name(name, session.name)]


TERMINAL = Terminal(
    read=_read_screen,
    command=r"(?is)[!/].*|exit|quit|:q",
    allow_once={"permission": ["Allow once"]},
    empty_fields=(_OWN_ANSWER, OPEN_FIELD),
    closed_fields=(_OWN_ANSWER,),
    collapsed_paste=r"\[Pasted ~\d+ lines\]",
    is_review_page=lambda menu: menu.subject == "Review" and not menu.rows,
    is_denial_page=lambda menu: menu.subject == "△ Reject permission",
    open_field_key="Enter",
    end_checklist_key="Tab",
    unproven_pids=lambda: [client.pid for client in running_clients()],
    shown_sessions=_shown_sessions,
)
