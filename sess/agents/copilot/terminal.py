"""Copilot CLI's terminal. The conversation is indented, so only the client draws in the first column."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise

from sess.agents.screen_text import frame_content, joined, last, matching, prose, starting_with, top_of_block
from sess.agents.terminal import SCROLLED, Capture, Menu, MenuRow, Rows, Screen, Terminal, read_rows

_REFUSALS = ("No, and tell Copilot what to do differently", "Suggest changes")
_OWN_ANSWER, _EMPTY_FIELD = "Other (type your answer", "Type your answer..."
_FORM_TITLE = " Copilot needs information."
_FILE_QUESTION = re.compile(r"Do you want to (?:create|edit|update|delete) (.+)\?")
_NUMBERED_ROW = re.compile(r"(?P<cursor>❯?) {0,2}(?P<number>\d{1,2})\. (?P<label>.*)")
_FORM_ROW = r" (?:(?P<cursor>❯)| ) (?:(?P<tick>[•✓]) )?(?P<label>\S.*)"
_TABS = re.compile(r" (?:.* )?\[.+\](?: .*)?")
_AT_REST = "/ commands|@ files|Waiting for background"


def _read_screen(capture: Capture) -> Screen:
    lines = capture.lines
    rules, frame_ends = starting_with(lines, "───"), starting_with(lines, "╰")
    if last(frame_ends, -1) > last(rules, -1):
        return Screen(menu=_read_frame(lines, frame_ends[-1]))
    if not rules:
        return Screen()
    *above, box = [lines[top + 1 : end] for top, end in pairwise([0, *rules])]
    if "enter accept" in joined(box[-2:]):  # A form has taken the place of the box.
        return Screen(menu=_read_form(box, ""))
    if not above or not starting_with(box[:1], "❯", "!"):
        return Screen()
    draft = "\n".join(line[2:] for line in box).strip()
    if len(above) > 1 and not above[-1]:  # Just below a form, the box is the field for an answer.
        return Screen(menu=_read_form(above[-2], draft))
    if starting_with(box[:1], "!"):
        draft = f"!{draft}"
    screen = Screen(draft=draft, queued=bool(starting_with(lines, "Queued (")))
    footer = joined(lines[rules[-1] + 1 :])
    if re.search(_AT_REST, footer):
        return screen._replace(activity="idle")
    if re.search("Working|esc interrupt", footer):
        return screen._replace(activity="busy")
    return screen


def _split_menu(lines: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """Return all that is above a menu's rows, its last paragraph, and the rows. A hint for keys follows."""
    paragraphs = [text.split("\n") for text in re.split(r"\n{2,}", "\n".join(lines).strip("\n"))]
    nothing: list[str] = []
    *head, rows, _hint = nothing, nothing, *paragraphs
    return list(chain(*head)), head[-1], rows


def _numbered_rows(lines: Sequence[str]) -> Rows:
    rows: list[MenuRow] = []
    for line in lines:
        match = _NUMBERED_ROW.fullmatch(line)
        if match and int(match["number"]) == len(rows) + 1:
            rows.append(MenuRow(len(rows) + 1, match["label"], focused=bool(match["cursor"])))
        elif rows:
            rows[-1] = rows[-1]._replace(label=joined([rows[-1].label, line]))
    return tuple(map(_with_remark_apart, rows))


def _with_remark_apart(row: MenuRow) -> MenuRow:
    """Move a remark in brackets out of the label. Only a bare "Yes" is known to allow nothing more."""
    label, bracket, remark = row.label.partition(" (")
    return row if label == "Yes" else row._replace(label=label, more=bracket + remark)


def _read_frame(lines: Sequence[str], bottom: int) -> Menu:
    """Read the frame that ends at this line. Its top may be out of sight."""
    top = max(top_of_block(lines, bottom, "│"), 1)
    inside = [line[2:].removesuffix("│").rstrip() for line in lines[top:bottom]]
    head, question, listed = _split_menu(inside)
    rows = _numbered_rows(listed)
    menu = Menu("dialog", rows, "", joined(inside[:1]), prose(head))
    if joined(question) == "Do you want to run this command?":
        is_whole = bool(starting_with([lines[top - 1], *head], "╭"))  # This frame's top, or the command's.
        menu = Menu.for_permission(rows, "bash", "\n".join(frame_content(head)), menu.body, is_whole=is_whole)
    elif file := _FILE_QUESTION.fullmatch(joined(question)):
        menu = menu._replace(kind="permission", subject=file[1])
    elif starting_with([row.label for row in rows], "Accept plan"):
        menu = menu._replace(kind="plan")
    return menu._replace(in_text_field=any(row.focused and row.label not in _REFUSALS for row in rows[-1:]))


def _read_form(lines: Sequence[str], typed: str) -> Menu:
    """Read a form: its message, a line of tabs if it has several fields, one field, and a hint for keys."""
    head, tabs, field = _split_menu([line for line in lines if line != _FORM_TITLE])
    label, rows = _read_field(field, typed)
    asked = joined(head)
    if _TABS.fullmatch("".join(tabs)):
        asked = joined(label)
    elif _FORM_TITLE not in lines:
        asked = SCROLLED + asked
    options = tuple(row._replace(label=joined([row.label, row.more]), more="") for row in rows[:-1])
    return Menu.for_question(asked, options)._replace(rows=rows)


def _read_field(lines: Sequence[str], typed: str) -> tuple[Sequence[str], Rows]:
    """Return the lines of a field's label, and its rows. The last row is for the person's own words."""
    rules = starting_with(lines, " ───")
    if rules:  # It has no options, and a box of its own.
        written = joined(lines[rules[0] + 1 : rules[-1]]).removeprefix("❯").strip()
        return lines[: rules[0]], (MenuRow(1, written or _EMPTY_FIELD, focused=True),)
    rows = read_rows(lines, _FORM_ROW)
    if rows and rows[-1].label.startswith(_OWN_ANSWER):
        rows = (*rows[:-1], rows[-1]._replace(label=typed or _EMPTY_FIELD, more=""))
    return lines[: min(matching(lines, _FORM_ROW), default=None)], rows


TERMINAL = Terminal(
    read=_read_screen,
    command=r"(?is)[!/?&$].*|exit|quit",
    allow_once={"permission": ["Yes"], "plan": ["Accept plan and continue in Interactive execution mode"]},
    empty_fields=(*_REFUSALS, _EMPTY_FIELD),
    deny_with_reason=_REFUSALS,
    collapsed_paste=r"\[Paste #\d+ - [^\]]+\]",
    is_checklist_confirmed_in_place=True,
    toggle_key="Space",
    # Ctrl-Q queues a message, and an approval ignores it. Enter would also push a command to the background.
    busy_submit_key="C-q",
    seconds_before_key=0.1,
    seconds_after_paste=0.2,
)
