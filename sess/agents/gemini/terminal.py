"""Gemini CLI's terminal, read from the bottom up. Only the client draws in the first two columns."""

import re
from collections.abc import Sequence
from itertools import takewhile

from sess.agents.screen_text import frame_content, last, matching, prose, starting_with, top_of_block
from sess.agents.terminal import SCROLLED, Capture, Menu, Rows, Screen, Terminal, read_rows

_OWN_ANSWERS = ("Enter a custom value", "Enter your response")
_BOX_MARK = r" [>*!](?: |$)"  # Ordinary, with every call allowed, and shell mode.
_CALL_MARKS = ("✓  ", "-  ", "x  ", "o  ", "⊷  ", "⊶  ")
_PLAN_FEEDBACK_ROW = 3
_MULTI_SELECT = "(Select all that apply)"
_ROW = r"(?:(?P<cursor>●)| ) {1,2}(?P<number>\d{1,2})\. +(?:\[(?P<tick>.)\] ?)?(?P<label>.*?)(?: ✓)?"
_BUTTON = r"(?:(?P<cursor>●)| ) {2}(?P<button>Done)"
_LONE_FIELD = r"(?P<cursor>>) +(?P<label>.*)"  # Of a question that has no options.
_LINES_HIDDEN = re.compile(r"(?:│ )?\.\.\. (?:first |last )?\d+ (?:lines? )?hidden")


def _read_screen(capture: Capture) -> Screen:
    lines, panel = capture.lines, _last_panel(capture.lines)
    top = last(matching(lines, _BOX_MARK))
    rules = starting_with(lines[:top], "───")  # The input box has one above it, and old prompts have none.
    if not rules or starting_with(lines[rules[-1] :], "╰", " ╰", "✦"):
        # While the screen is being redrawn, the lowest frame is that of some earlier call.
        if not panel or starting_with(panel[:1], *_CALL_MARKS):
            return Screen()
        return Screen(menu=_read_menu(panel))
    screen = Screen("idle", _read_draft(lines[top:]), queued=bool(starting_with(lines, "  Queued (press")))
    status = " ".join(lines[max(rules[-1] - 3, 0) : top])
    if capture.title.startswith(("✦", "⏲")) or "(esc to cancel" in status:
        screen = screen._replace(activity="busy")
    shell_has_keys = "Shift+Tab to unfocus" in " ".join(lines)
    if capture.title.startswith("✋") or shell_has_keys:
        return screen._replace(menu=_read_menu(panel) if starting_with(panel[:1], "? ") else Menu("dialog"))
    return screen


def _read_draft(lines: Sequence[str]) -> str:
    mark, first = lines[0][1], lines[0][3:]
    rest = takewhile(lambda line: not line or line.startswith("   "), lines[1:])
    draft = "\n".join([first, *(line[3:] for line in rest)]).strip()
    if mark == "!":
        return f"!{draft}"
    if first.startswith(" ") and first.strip() == "Type your message or @path/to/file":
        return ""
    return draft or " "  # With no placeholder, the box holds white space.


def _last_panel(lines: Sequence[str]) -> list[str]:
    """Return the lines inside the lowest frame, whose top may be out of sight."""
    bottom = last(starting_with(lines, "╰", " ╰"))
    top = top_of_block(lines, bottom, "│", " │")
    return [line.lstrip()[2:].removesuffix("│").rstrip() for line in lines[top:bottom]]


def _read_menu(panel: Sequence[str]) -> Menu:
    panel = [line for line in panel if line not in ("▲", "▼")]
    key_hints = starting_with(panel, "Enter to select", "Enter to submit")
    body = "\n".join(panel[: last(key_hints, len(panel))]).strip("\n").split("\n")
    # The rows are the last paragraph. A numbered list in a plan or a question comes before an empty line.
    first_row = last(matching(body, "$"), -1) + 1
    head, listed = body[:first_row], body[first_row:]
    rows = read_rows(listed, _ROW, _BUTTON) or read_rows(listed, _LONE_FIELD)
    if not any(row.focused for row in rows):
        head, rows = body, ()
    title, labels = "".join(head[:1]), [row.label for row in rows]
    if "Allow once" in labels:
        return _permission_menu(head, rows)
    if title.startswith("Ready to start") or starting_with(labels, "Yes, manually accept"):
        is_on_feedback = any(row.focused and row.number >= _PLAN_FEEDBACK_ROW for row in rows)
        return Menu("plan", rows, subject=title, body=prose(head), in_text_field=is_on_feedback)
    has_own_answer = key_hints and set(labels) & set(_OWN_ANSWERS)  # Also where the title is out of sight.
    if title == "Answer Questions":
        head = head[1:]
    elif not has_own_answer:
        return Menu("dialog", rows, subject=title, body=prose(head))
    asked = [line for line in head if not line.startswith("← ") and line != _MULTI_SELECT]
    text = prose(SCROLLED if _LINES_HIDDEN.match(line) else line for line in asked)
    return Menu.for_question(text, rows, *_OWN_ANSWERS, "All of the above")


def _permission_menu(head: Sequence[str], rows: Rows) -> Menu:
    """The panel has a line that names the tool, a frame with the command or the change, and the question."""
    tool, about = "", ""
    has_top = bool(starting_with(head[:1], "? "))
    if has_top:
        tool, _, about = head[0].removeprefix("? ").partition(" ")
        head = head[1:]
    framed = frame_content(head)
    subject, is_whole = about.strip(), True
    if "Apply this change?" in head:
        path = subject.partition("  ")[0].removeprefix("Writing to ").partition(": ")[0]
        subject = path.rpartition("...")[2].removesuffix("…")
    elif framed:
        shown = [line for line in framed if not _LINES_HIDDEN.match(line)]
        subject, is_whole = "\n".join(shown), has_top and shown == framed
    return Menu.for_permission(rows, tool, subject, prose(head), is_whole=is_whole)


TERMINAL = Terminal(
    read=_read_screen,
    command=r"(?is)[!/?].*|exit|quit",
    allow_once={"permission": ["Allow once"], "plan": ["Yes, manually accept edits"]},
    empty_fields=_OWN_ANSWERS,
    collapsed_paste=r"\[Pasted Text: \d+ (?:lines|chars)(?: #\d+)?\]",
    has_all_row=True,
    is_review_page=lambda menu: menu.subject.startswith("Review your answers") and not menu.rows,
    busy_submit_key="Tab",  # An approval opens over a draft, and Enter would grant it.
    seconds_before_key=0.25,  # A form is drawn a moment before it listens.
    seconds_after_paste=0.4,
)
