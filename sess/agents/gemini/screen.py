"""Reading Gemini CLI's screen, from the bottom up. Only the client draws in the first two columns."""

import re
from collections.abc import Sequence
from itertools import takewhile

from sess.agents.events import Option, Question
from sess.agents.terminal import SCROLLED, Capture, Menu, Row, Screen

OWN_WORDS = ("Enter a custom value", "Enter your response")
ALL_OPTIONS = "All of the above"
_PLACEHOLDER = "Type your message or @path/to/file"
_BOX_MARKS = (" > ", " * ", " ! ")  # Ordinary, with every call allowed, and shell mode.
_BUSY_TITLES = ("✦", "⏲")
_CALL_MARKS = ("✓  ", "-  ", "x  ", "o  ", "⊷  ", "⊶  ")
_ASKING_TITLE = "✋"
_SHELL_HAS_KEYS = "Shift+Tab to unfocus"
_MULTI_SELECT = "(Select all that apply)"
_ROW = re.compile(r"([● ]) {1,2}(\d{1,2})\. +(?:\[(.)\] ?)?(.*)")
_BUTTON = re.compile(r"([● ]) {2}(Done)")
_HIDDEN = re.compile(r"\.\.\. (?:first |last )?\d+ (?:lines? )?hidden")
_KEY_HINT = re.compile(r"Enter to (?:select|submit)")


def read_screen(capture: Capture) -> Screen:
    lines = [line.rstrip() for line in capture.lines]
    box, panel = _find_box(lines), _last_panel(lines)
    if box is None:
        # While the screen is being redrawn, the lowest frame is that of some earlier call.
        return Screen(menu=_read_menu(panel) if panel and not panel[0].startswith(_CALL_MARKS) else None)
    rule, top = box
    status = " ".join(lines[max(rule - 3, 0) : top])
    busy = capture.title.startswith(_BUSY_TITLES) or "(esc to cancel" in status
    menu = None
    if capture.title.startswith(_ASKING_TITLE) or _SHELL_HAS_KEYS in " ".join(lines):
        menu = _read_menu(panel) if panel and panel[0].startswith("? ") else Menu("dialog")
    queued = any(line.startswith("  Queued (press") for line in lines)
    return Screen("busy" if busy else "idle", _read_draft(lines[top:]), menu, queued=queued)


def _find_box(lines: Sequence[str]) -> tuple[int, int] | None:
    """The rule above the input box, and its first line. An earlier prompt looks the same but for the rule."""
    top = max((n for n, line in enumerate(lines) if f"{line} ".startswith(_BOX_MARKS)), default=0)
    rule = max((n for n, line in enumerate(lines[:top]) if line.startswith("───")), default=None)
    if rule is None or any(line.startswith(("╰", " ╰", "✦")) for line in lines[rule:]):
        return None
    return rule, top


def _read_draft(lines: Sequence[str]) -> str:
    mark, first = lines[0][1], lines[0][3:]
    if mark != "!" and first.startswith(" ") and first.strip() == _PLACEHOLDER:
        return ""
    rest = takewhile(lambda line: not line or line.startswith("   "), lines[1:])
    draft = "\n".join([first, *(line[3:] for line in rest)]).strip()
    return f"!{draft}" if mark == "!" else draft or " "


def _last_panel(lines: Sequence[str]) -> list[str]:
    """What lies within the lowest frame, whose top may be out of sight."""
    bottom = max((n for n, line in enumerate(lines) if line.startswith(("╰", " ╰"))), default=0)
    framed = takewhile(lambda line: line.startswith(("│", " │")), reversed(lines[:bottom]))
    return [line.lstrip()[2:].removesuffix("│").rstrip() for line in framed][::-1]


def _read_menu(panel: Sequence[str]) -> Menu:
    panel = [line for line in panel if line not in ("▲", "▼")]
    end = max((n for n, line in enumerate(panel) if _KEY_HINT.match(line)), default=len(panel))
    body = "\n".join(panel[:end]).strip("\n").split("\n")
    # The rows are the last paragraph. A numbered list in a plan or a question comes before a blank line.
    start = max((n + 1 for n, line in enumerate(body) if not line), default=0)
    rows = _read_rows(body[start:])
    head = body[:start] if rows else body
    title = head[0] if head else ""
    if any(row.label == "Allow once" for row in rows):
        return _permission_menu(head, rows)
    if any(row.label.startswith("Yes, manually accept") for row in rows) or title.startswith(
        "Ready to start"
    ):
        return Menu("plan", rows, subject=title, body=_prose(head))
    if title == "Answer Questions" or (end < len(panel) and any(row.label in OWN_WORDS for row in rows)):
        return _question_menu(head[title == "Answer Questions" :], rows)
    return Menu("dialog", rows, subject=title, body=_prose(head))


def _read_rows(lines: Sequence[str]) -> tuple[Row, ...]:
    rows: list[Row] = []
    for line in lines:
        if match := _ROW.fullmatch(line):
            ticked = None if match[3] is None else match[3] != " "
            rows.append(Row(int(match[2]), match[4].removesuffix(" ✓"), "", match[1] == "●", ticked))
        elif match := _BUTTON.fullmatch(line):
            rows.append(Row(None, match[2], focused=match[1] == "●"))
        elif rows:
            rows[-1] = rows[-1]._replace(more=f"{rows[-1].more} {line.strip()}".lstrip())
        elif line.startswith("> "):  # The field of a question that has no options.
            rows.append(Row(None, line[2:].strip(), focused=True))
    return tuple(rows) if any(row.focused for row in rows) else ()


def _prose(lines: Sequence[str]) -> str:
    return " ".join(filter(None, (line.strip("│╭╰─╮╯ ") for line in lines)))


def _question_menu(head: Sequence[str], rows: tuple[Row, ...]) -> Menu:
    text = _prose([line for line in head if not line.startswith("← ") and line != _MULTI_SELECT])
    options = tuple(
        Option(row.label, row.more)
        for row in rows
        if row.number and row.label not in (*OWN_WORDS, ALL_OPTIONS)
    )
    return Menu("question", rows, "", text, text, Question(text, "", options, _MULTI_SELECT in head))


def _permission_menu(head: Sequence[str], rows: tuple[Row, ...]) -> Menu:
    """A line that names the tool, a frame with the command or the change, and then the question."""
    has_top = bool(head) and head[0].startswith("? ")
    tool, _, about = head[0][2:].partition(" ") if has_top else ("", "", "")
    framed = [line[1:].removesuffix("│").strip() for line in head if line.startswith("│")]
    if "Apply this change?" in head:
        path = about.strip().partition("  ")[0].removeprefix("Writing to ").partition(": ")[0]
        subject = path.rpartition("...")[2].removesuffix("…")
    else:
        shown = [line for line in framed if not _HIDDEN.match(line)]
        is_cut = not has_top or len(shown) < len(framed)
        subject = SCROLLED * is_cut + "\n".join(shown) if framed else about.strip()
    return Menu("permission", rows, tool, subject, _prose(head[has_top:]))
