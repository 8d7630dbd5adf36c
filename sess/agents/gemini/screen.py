"""Reading Gemini CLI's screen, from the bottom up. Only the client draws in the first two columns."""

import re
from collections.abc import Sequence
from itertools import takewhile

from sess.agents.events import Option, Question
from sess.agents.screen_text import indexes, joined, starting_with, unframed
from sess.agents.terminal import SCROLLED, Capture, Menu, MenuRow, Screen

OWN_ANSWERS = ("Enter a custom value", "Enter your response")
_ALL_OPTIONS = "All of the above"
_PLACEHOLDER = "Type your message or @path/to/file"
_BOX_MARKS = (" > ", " * ", " ! ")  # Ordinary, with every call allowed, and shell mode.
_BUSY_TITLES = ("✦", "⏲")
_ASKING_TITLE = "✋"
_CALL_MARKS = ("✓  ", "-  ", "x  ", "o  ", "⊷  ", "⊶  ")
_SHELL_HAS_KEYS = "Shift+Tab to unfocus"
_QUESTIONS_TITLE = "Answer Questions"
_MULTI_SELECT = "(Select all that apply)"
_PLAN_CHOICES = 2  # The field for feedback follows them.
_ROW = re.compile(r"([● ]) {1,2}(\d{1,2})\. +(?:\[(.)\] ?)?(.*)")
_BUTTON = re.compile(r"([● ]) {2}(Done)")
_LINES_HIDDEN = re.compile(r"\.\.\. (?:first |last )?\d+ (?:lines? )?hidden")
_KEY_HINT = re.compile(r"Enter to (?:select|submit)")


def read_screen(capture: Capture) -> Screen:
    lines = [line.rstrip() for line in capture.lines]
    box, panel = _find_input_box(lines), _last_panel(lines)
    if box is None:
        # While the screen is being redrawn, the lowest frame is that of some earlier call.
        if not panel or panel[0].startswith(_CALL_MARKS):
            return Screen()
        return Screen(menu=_read_menu(panel))
    rule, top = box
    status = " ".join(lines[max(rule - 3, 0) : top])
    is_busy = capture.title.startswith(_BUSY_TITLES) or "(esc to cancel" in status
    menu = None
    if capture.title.startswith(_ASKING_TITLE) or _SHELL_HAS_KEYS in " ".join(lines):
        menu = _read_menu(panel) if starting_with(panel[:1], "? ") else Menu("dialog")
    queued = bool(starting_with(lines, "  Queued (press"))
    return Screen("busy" if is_busy else "idle", _read_draft(lines[top:]), menu, queued=queued)


def _find_input_box(lines: Sequence[str]) -> tuple[int, int] | None:
    """Return the indexes of the rule above the input box and of its first line. Old prompts have no rule."""
    top = max(indexes(lines, lambda line: f"{line} ".startswith(_BOX_MARKS)), default=0)
    rules = starting_with(lines[:top], "───")
    if not rules or starting_with(lines[rules[-1] :], "╰", " ╰", "✦"):
        return None
    return rules[-1], top


def _read_draft(lines: Sequence[str]) -> str:
    mark, first = lines[0][1], lines[0][3:]
    rest = takewhile(lambda line: not line or line.startswith("   "), lines[1:])
    draft = "\n".join([first, *(line[3:] for line in rest)]).strip()
    if mark == "!":
        return f"!{draft}"
    if first.startswith(" ") and first.strip() == _PLACEHOLDER:
        return ""
    return draft or " "  # With no placeholder, the box holds white space.


def _last_panel(lines: Sequence[str]) -> list[str]:
    """Return the lines inside the lowest frame, whose top may be out of sight."""
    bottom = max(starting_with(lines, "╰", " ╰"), default=0)
    top = bottom
    while top > 0 and lines[top - 1].startswith(("│", " │")):
        top -= 1
    return [line.lstrip()[2:].removesuffix("│").rstrip() for line in lines[top:bottom]]


def _read_menu(panel: Sequence[str]) -> Menu:
    panel = [line for line in panel if line not in ("▲", "▼")]
    key_hints = indexes(panel, _KEY_HINT.match)
    body = "\n".join(panel[: max(key_hints, default=len(panel))]).strip("\n").split("\n")
    # The rows are the last paragraph. A numbered list in a plan or a question comes before an empty line.
    first_row = max(indexes(body, lambda line: not line), default=-1) + 1
    rows = _read_rows(body[first_row:])
    head = body[:first_row] if rows else body
    title = head[0] if head else ""
    labels = [row.label for row in rows]
    if "Allow once" in labels:
        return _permission_menu(head, rows)
    if title.startswith("Ready to start") or starting_with(labels, "Yes, manually accept"):
        is_on_feedback = any(row.focused and row.number > _PLAN_CHOICES for row in rows)
        return Menu("plan", rows, subject=title, body=joined(unframed(head)), in_text_field=is_on_feedback)
    if title == _QUESTIONS_TITLE:
        return _question_menu(head[1:], rows)
    if key_hints and any(label in OWN_ANSWERS for label in labels):
        return _question_menu(head, rows)
    return Menu("dialog", rows, subject=title, body=joined(unframed(head)))


def _read_rows(lines: Sequence[str]) -> tuple[MenuRow, ...]:
    rows: list[MenuRow] = []
    for line in lines:
        row, button = _ROW.fullmatch(line), _BUTTON.fullmatch(line)
        if row:
            ticked = None if row[3] is None else row[3] != " "
            rows.append(MenuRow(int(row[2]), row[4].removesuffix(" ✓"), "", row[1] == "●", ticked))
        elif button and rows:
            rows.append(MenuRow(rows[-1].number + 1, button[2], focused=button[1] == "●", is_button=True))
        elif rows:
            rows[-1] = rows[-1]._replace(more=joined([rows[-1].more, line]))
        elif line.startswith("> "):  # The field of a question that has no options.
            rows.append(MenuRow(1, line[2:].strip(), focused=True))
    return tuple(rows) if any(row.focused for row in rows) else ()


def _question_menu(head: Sequence[str], rows: tuple[MenuRow, ...]) -> Menu:
    lines = [line for line in head if not line.startswith("← ") and line != _MULTI_SELECT]
    text = joined(SCROLLED if _LINES_HIDDEN.match(line) else line for line in unframed(lines))
    options = []
    for row in rows:
        if not row.is_button and row.label not in (*OWN_ANSWERS, _ALL_OPTIONS):
            options.append(Option(row.label, row.more))
    question = Question(text, "", tuple(options), multi_select=_MULTI_SELECT in head)
    return Menu("question", rows, subject=text, body=text, question=question)


def _permission_menu(head: Sequence[str], rows: tuple[MenuRow, ...]) -> Menu:
    """The panel has a line that names the tool, a frame with the command or the change, and the question."""
    tool, about = "", ""
    has_top = bool(starting_with(head[:1], "? "))
    if has_top:
        tool, _, about = head[0][2:].partition(" ")
        head = head[1:]
    framed = [line[1:].removesuffix("│").strip() for line in head if line.startswith("│")]
    shown = [line for line in framed if not _LINES_HIDDEN.match(line)]
    if "Apply this change?" in head:
        path = about.strip().partition("  ")[0].removeprefix("Writing to ").partition(": ")[0]
        subject = path.rpartition("...")[2].removesuffix("…")
    elif not framed:
        subject = about.strip()
    elif has_top and shown == framed:
        subject = "\n".join(shown)
    else:
        subject = SCROLLED + "\n".join(shown)
    return Menu("permission", rows, tool, subject, joined(unframed(head)))
