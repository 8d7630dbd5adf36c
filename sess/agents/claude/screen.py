"""Reading Claude Code's screen. It is read from the bottom up, as the conversation may quote anything."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from sess.agents.events import Option, Question
from sess.agents.screen_text import indexes, joined, last_lines, starting_with, undimmed, unframed
from sess.agents.terminal import SCROLLED, Capture, Menu, MenuRow, Screen
from sess.wording.api_errors import ErrorKind, error_kind

OWN_ANSWER = "Type something else"
_BOX_MARKS = ("❯\N{NO-BREAK SPACE}", "!")
_SCROLLED_BOX = "─── ↑ "
_PANEL_TOPS = ("───", "  ─────────", "▔▔▔")
_QUESTION_TABS = "  Ask "
_PLAN_MODE_BANNER = "  Planning:"  # The path of the plan follows, on this line or the next.
_WITHHELD = "(value cannot be shown in full"  # Stands in for a very long command.
_ASKS_TO_EDIT = r"Do you want to (?:make this edit to|create|overwrite) (.+)\?"
_QUEUE_POSITION = r" {2,}\d+ of \d+$"  # It changes whenever another subagent asks for a permission.
_BEHIND_A_DRAFT = "  Send or clear your message"
_QUEUED = "Press up to edit queued messages"
_TO_A_SUBAGENT = "Message @"  # The placeholder while the person views a subagent, which then gets the text.
_PLACEHOLDERS = ("Send a message to try again", "Once fixed, send a message", _QUEUED)
_ROW = re.compile(r" {1,3}([❯ ]) (\d{1,2})\.(?: \[(.)\])?(?: (.*))?")
_UNNUMBERED_ROW = re.compile(r" ([❯ ]) ((?:Yes|No)(?:,.*)?)")  # As in auto mode.
_BUTTON = re.compile(r"  ([❯ ]) {4}(Submit|Next)")
_SCROLL_HINT = re.compile(r" {1,4}[↑↓] \d+ more")
_SPINNER = re.compile(r"[·*✢✳✶✻✽] (?:\S+…|.* · retrying in )")


def read_screen(capture: Capture) -> Screen:
    lines = [line.rstrip(" ") for line in capture.lines]
    box = _find_input_box(lines)
    if box is None:
        footer = joined(last_lines(lines, 3)).lower()
        return Screen(menu=_read_menu(lines)) if "esc to cancel" in footer else Screen()
    top, bottom = box
    above = last_lines(lines[:top], 6)
    is_busy = "esc to interrupt" in " ".join(lines[bottom:]) or any(map(_SPINNER.match, above))
    return Screen(
        activity="busy" if is_busy else "idle",
        draft=_read_draft(lines[top], lines[top + 1 : bottom], capture.styled[top + 1]),
        menu=_read_menu(lines[:top]) if starting_with(above, _BEHIND_A_DRAFT) else None,
        error=None if is_busy else _read_error(lines[:top]),
        queued=_QUEUED in lines[top + 1],
    )


def _find_input_box(lines: Sequence[str]) -> tuple[int, int] | None:
    """Return the indexes of the two rules around the input box."""
    rules = starting_with(lines, "───")
    if len(rules) < 2 or rules[-1] - rules[-2] < 2:
        return None
    top, bottom = rules[-2:]
    if any(map(_ROW.fullmatch, lines[bottom:])):
        return None
    if lines[top + 1].startswith(_BOX_MARKS) or lines[top].startswith(_SCROLLED_BOX):
        return top, bottom
    return None


def _read_draft(top_rule: str, box: Sequence[str], styled_first_line: str) -> str | None:
    """Return what is typed in the input box, or None if the box belongs to a subagent."""
    text = "\n".join(box).removeprefix("❯").strip()
    if top_rule.startswith(_SCROLLED_BOX):
        return SCROLLED + text
    # A placeholder is faint, except for its first letter, which is under the cursor.
    bright = undimmed(styled_first_line).removeprefix("❯").strip()
    is_faint = len(box) == 1 and len(text) > 1 and len(bright) <= 1
    if is_faint or text in _PLACEHOLDERS:
        return None if _TO_A_SUBAGENT in text else ""
    return text


def _read_error(conversation: Sequence[str]) -> tuple[ErrorKind, str] | None:
    entries = [line for line in conversation if line[:1].strip()]
    if not entries or not entries[-1].startswith("∷ ") or "API Error" not in entries[-1]:
        return None
    message = entries[-1].removeprefix("∷ ")
    return error_kind(message), message


def _read_menu(lines: Sequence[str]) -> Menu:
    footer = max(starting_with(lines, " "), default=0)  # A rule with the session's name may follow it.
    tops = starting_with(lines[:footer], *_PANEL_TOPS)
    panel = lines[tops[-1] + 1 :] if tops else lines
    head, rows = _split_panel([line for line in panel if not _SCROLL_HINT.match(line)])
    if head and head[0].startswith(_PLAN_MODE_BANNER):
        head = head[min(starting_with(head, _QUESTION_TABS), default=0) :]
    if head and head[0].startswith(_QUESTION_TABS):
        text = _prose(list(dropwhile(bool, head)))  # The tabs end at an empty line.
        return _question_menu(head[0].partition(" · ")[2], text, head, rows)
    if starting_with(head, " Do you want to "):
        return _permission_menu(head, rows)
    first_line = joined(last_lines(head, len(head))[:1])
    if starting_with(head, "   Would you like to proceed?"):
        is_on_feedback = bool(rows) and rows[-1].focused
        return Menu("plan", rows, subject=first_line, body=_prose(head), in_text_field=is_on_feedback)
    if not tops and (rows or "more option" in joined(last_lines(lines, 3))):  # It is taller than the pane.
        return _question_menu("", SCROLLED + _prose(head), head, rows)
    return Menu("dialog", rows, subject=first_line, body=_prose(head))


def _split_panel(panel: Sequence[str]) -> tuple[Sequence[str], tuple[MenuRow, ...]]:
    """Return the lines above a menu's rows, and the rows. Fenced text that looks like rows is skipped."""
    start = max(starting_with(panel, "╌╌╌"), default=0)
    numbered = indexes(panel[start:], _ROW.fullmatch)
    if numbered:
        first = start + numbered[0]
        return panel[:first], _read_rows(panel[first:])
    head = panel
    rows: list[MenuRow] = []
    for index in range(start, len(panel)):
        match = _UNNUMBERED_ROW.fullmatch(panel[index])
        if match:
            head = head[:index]
            rows.append(MenuRow(len(rows) + 1, match[2], focused=match[1] == "❯", is_button=True))
    return head, tuple(rows)


def _read_rows(lines: Sequence[str]) -> tuple[MenuRow, ...]:
    rows: list[MenuRow] = []
    for line in lines:
        row, button = _ROW.fullmatch(line), _BUTTON.fullmatch(line)
        if row:
            ticked = None if row[3] is None else row[3] != " "
            rows.append(MenuRow(int(row[2]), row[4] or "", focused=row[1] == "❯", ticked=ticked))
        elif button and rows[-1].ticked is not None:
            rows.append(MenuRow(rows[-1].number + 1, button[2], focused=button[1] == "❯", is_button=True))
        elif line.startswith(" " * 6):
            rows[-1] = rows[-1]._replace(more=joined([rows[-1].more, line]))
        elif line:
            break
    return tuple(rows)


def _prose(lines: Sequence[str], separator: str = " ") -> str:
    return joined(unframed(lines), separator)


def _question_menu(header: str, text: str, head: Sequence[str], rows: tuple[MenuRow, ...]) -> Menu:
    options = [Option(row.label, row.more) for row in rows if not row.is_button and row.label != OWN_ANSWER]
    multi_select = any(row.ticked is not None for row in rows)
    question = Question(text, header, tuple(options), multi_select)
    return Menu("question", rows, header, text, _prose(head), question)


def _permission_menu(head: Sequence[str], rows: tuple[MenuRow, ...]) -> Menu:
    """The panel has a title and a caption, then what is to be done between two fences, then the question."""
    head = [re.sub(_QUEUE_POSITION, "", head[0]), *head[1:]]
    fences = starting_with(head, "╌╌╌")
    start = fences[-2] if len(fences) > 1 else 0
    end = fences[-1] if fences else len(head)
    title, *caption = _prose(head[:start], "\n").split("\n")
    title = title.partition(" · ")[0]  # A subagent's name may follow.
    fenced = _prose(head[start:end], "\n")
    edited = re.fullmatch(_ASKS_TO_EDIT, _prose(head[end:]))
    if title == "Tool use" and caption:
        title = caption[0].removesuffix(": (MCP)")
    if caption and title.endswith(" file"):
        subject = "".join(caption)
    elif edited:  # A tall change has pushed the caption out of sight, and only the file's name shows.
        subject = SCROLLED + edited[1]
    elif title == "Read file":
        subject = fenced.replace("\n", " ").removeprefix("Read(").removesuffix(")")
    elif len(fences) == 1 or fenced.startswith(_WITHHELD):
        subject = SCROLLED + fenced
    else:
        subject = fenced
    is_on_reason = any(row.focused and row.label.startswith("No,") for row in rows)
    return Menu("permission", rows, title, subject, _prose(head), in_text_field=is_on_reason)
