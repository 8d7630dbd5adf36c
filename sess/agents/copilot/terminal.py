"""Copilot CLI's terminal. The conversation is indented, so only the client draws in the first column."""

import re
from collections.abc import Sequence

from sess.agents.screen_text import frame_content, indexes, joined, starting_with, unframed
from sess.agents.terminal import SCROLLED, Capture, Menu, MenuRow, Rows, Screen, Terminal, read_rows

_REFUSALS = ("No, and tell Copilot what to do differently", "Suggest changes")
_OWN_ANSWER, _EMPTY_FIELD = "Other (type your answer", "Type your answer..."
_FORM_TITLE = " Copilot needs information."
_FILE_QUESTION = re.compile(r"Do you want to (?:create|edit|update|delete) (.+)\?")
_NUMBERED_ROW = re.compile(r"(❯?) {0,2}(\d{1,2})\. (.*)")
_FORM_ROW = r" (?:(?P<cursor>❯)| ) (?:(?P<tick>[•✓]) )?(?P<label>\S.*)"
_TABS = re.compile(r" (?:.* )?\[.+\](?: .*)?")
_AT_REST = ("/ commands", "@ files", "Waiting for background")


def _paragraphs(lines: Sequence[str]) -> list[list[str]]:
    """Return the paragraphs, after enough empty ones to make three."""
    found = [paragraph.split("\n") for paragraph in re.split(r"\n{2,}", "\n".join(lines).strip("\n"))]
    return [[]] * (3 - len(found)) + found


def _read_screen(capture: Capture) -> Screen:
    lines = capture.lines
    rules = starting_with(lines, "───")
    bottom = max(starting_with(lines, "╰"), default=-1)
    if bottom > max(rules, default=-1):
        return Screen(menu=_read_panel(lines[:bottom]))
    sections = [lines[top + 1 : end] for top, end in zip([0, *rules], rules, strict=False)]
    if sections and "enter accept" in joined(sections[-1][-2:]):
        return Screen(menu=_read_form(sections[-1], None))
    if len(sections) < 2 or not starting_with(sections[-1][:1], "❯", "!"):
        return Screen()
    box = "\n".join(line[2:] for line in sections[-1]).strip()
    if len(sections) > 2 and not sections[-2]:  # Below a form, the box is the field for an answer.
        return Screen(menu=_read_form(sections[-3], box))
    draft = f"!{box}" if sections[-1][0].startswith("!") else box
    screen = Screen(draft=draft, queued=bool(starting_with(lines, "Queued (")))
    footer = joined(lines[rules[-1] + 1 :])
    if any(sign in footer for sign in _AT_REST):
        return screen._replace(activity="idle")
    return screen._replace(activity="busy" if re.search("Working|esc interrupt", footer) else "unknown")


def _numbered_rows(lines: Sequence[str]) -> Rows:
    rows: list[MenuRow] = []
    for line in lines:
        row = _NUMBERED_ROW.fullmatch(line)
        if row and int(row[2]) == len(rows) + 1:
            rows.append(MenuRow(len(rows) + 1, row[3], focused=bool(row[1])))
        elif rows:
            rows[-1] = rows[-1]._replace(label=joined([rows[-1].label, line]))
    for index, row_so_far in enumerate(rows):
        label, bracket, remark = row_so_far.label.partition(" (")
        if label != "Yes":  # Only a bare "Yes" is known to allow nothing more.
            rows[index] = row_so_far._replace(label=label, more=bracket + remark)
    return tuple(rows)


def _read_panel(lines: Sequence[str]) -> Menu:
    """Read the lowest frame, whose top may be out of sight. It ends with the rows and a hint for the keys."""
    top = max(indexes(lines, lambda line: not line.startswith("│")), default=0)
    has_top = bool(starting_with(lines[top : top + 1], "╭"))
    inside = [line[2:].removesuffix("│").rstrip() for line in lines[top + 1 :]]
    *head, listed, _ = _paragraphs(inside)
    above = [line for paragraph in head for line in paragraph]
    rows = _numbered_rows(listed)
    is_typing = bool(rows) and rows[-1].focused and rows[-1].label not in _REFUSALS
    menu = Menu("dialog", rows, "", joined(inside[:1]), joined(unframed(above)), in_text_field=is_typing)
    asked = joined(head[-1])
    if asked == "Do you want to run this command?":
        command = "\n".join(frame_content(above))
        is_whole = has_top or bool(starting_with(above, "╭"))
        subject = command if is_whole else SCROLLED + command
        return menu._replace(kind="permission", title="bash", subject=subject)
    file = _FILE_QUESTION.fullmatch(asked)
    if file:
        return menu._replace(kind="permission", subject=file[1])
    if any(row.label.startswith("Accept plan") for row in rows):
        return menu._replace(kind="plan")
    return menu


def _read_form(lines: Sequence[str], typed: str | None) -> Menu:
    """Read a form: its message, a line of tabs if it has several fields, one field, and a hint for keys."""
    *head, field, _ = _paragraphs([line for line in lines if line != _FORM_TITLE])
    rules = starting_with(field, " ───")
    if rules:  # A field with no options.
        label = field[: rules[0]]
        written = joined(field[rules[0] + 1 : rules[-1]]).removeprefix("❯").strip()
        rows: Rows = (MenuRow(1, written or _EMPTY_FIELD, focused=True),)
    else:
        label = field[: min(indexes(field, re.compile(_FORM_ROW).fullmatch), default=None)]
        rows = read_rows(field, _FORM_ROW)
        if rows and rows[-1].label.startswith(_OWN_ANSWER):
            rows = (*rows[:-1], rows[-1]._replace(label=typed or _EMPTY_FIELD, more=""))
    asked = joined(line for paragraph in head for line in paragraph)
    if _TABS.fullmatch("".join(head[-1])):
        asked = joined(label)
    elif _FORM_TITLE not in lines:
        asked = SCROLLED + asked
    options = tuple(row._replace(label=joined([row.label, row.more]), more="") for row in rows[:-1])
    return Menu.for_question(asked, options)._replace(rows=rows)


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
