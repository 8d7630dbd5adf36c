"""Claude Code's terminal. The screen is read from the bottom up, as the conversation may quote anything."""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from sess.agents.screen_text import joined, last, last_lines, matching, prose, starting_with, undimmed
from sess.agents.terminal import SCROLLED, Capture, Menu, Rows, Screen, Terminal, read_rows

_OWN_ANSWER, _PLAN_FEEDBACK = "Type something else", "Tell Claude what to change"
_BOX_MARKS = ("❯\N{NO-BREAK SPACE}", "!")
_SCROLLED_BOX = "─── ↑ "
_QUESTION_TABS = "  Ask "
_FENCE = "╌╌╌"
_QUEUED = "Press up to edit queued messages"
_PLACEHOLDERS = ("Send a message to try again", "Once fixed, send a message", _QUEUED)
_ROW = r" {1,3}(?:(?P<cursor>❯)| ) (?P<number>\d{1,2})\.(?: \[(?P<tick>.)\])?(?: (?P<label>.*))?"
_UNNUMBERED_ROW = r" (?:(?P<cursor>❯)| ) (?P<button>(?:Yes|No)(?:,.*)?)"  # As in auto mode.
_BUTTON = r"  (?:(?P<cursor>❯)| ) {4}(?P<button>Submit|Next)"
_SPINNER = r"[·*✢✳✶✻✽] (?:\S+…|.* · retrying in )"
_FILE_QUESTION = r"Do you want to (?:make this edit to|create|overwrite) (.+)\?"
_ROW_MARGIN = 6  # The further lines of a row are indented by at least this much.


def _read_screen(capture: Capture) -> Screen:
    lines = capture.lines
    rules = starting_with(lines, "───")
    if len(rules) < 2 or not _is_input_box(lines, *rules[-2:]):
        has_menu = "esc to cancel" in joined(last_lines(lines, 3)).lower()
        return Screen(menu=_read_menu(lines) if has_menu else None)
    top, bottom = rules[-2:]
    screen = Screen("idle", _read_draft(capture, top, bottom), queued=_QUEUED in lines[top + 1])
    above = last_lines(lines[:top], 6)
    if starting_with(above, "  Send or clear your message"):
        screen = screen._replace(menu=_read_menu(lines[:top]))
    if "esc to interrupt" in " ".join(lines[bottom:]) or matching(above, _SPINNER):
        return screen._replace(activity="busy")
    last_entry = lines[last(matching(lines[:top], r"\S"))]
    if re.match("∷ .*API Error", last_entry):
        return screen._replace(error=last_entry.removeprefix("∷ "))
    return screen


def _is_input_box(lines: Sequence[str], top: int, bottom: int) -> bool:
    """Return whether the rules at these indexes enclose the input box."""
    if bottom == top + 1 or read_rows(lines[bottom:], _ROW):
        return False
    return lines[top + 1].startswith(_BOX_MARKS) or lines[top].startswith(_SCROLLED_BOX)


def _read_draft(capture: Capture, top: int, bottom: int) -> str | None:
    """Return what is typed in the input box, or None if the box belongs to a subagent."""
    box = capture.lines[top + 1 : bottom]
    text = "\n".join(box).removeprefix("❯").strip()
    if capture.lines[top].startswith(_SCROLLED_BOX):
        return SCROLLED + text
    # A placeholder is faint, except for its first letter, which is under the cursor.
    bright = undimmed(capture.styled[top + 1]).removeprefix("❯").strip()
    is_faint = len(box) == 1 and len(bright) <= 1 < len(text)
    if is_faint or text in _PLACEHOLDERS:
        return None if "Message @" in text else ""
    return text


def _read_menu(lines: Sequence[str]) -> Menu:
    footer = last(starting_with(lines, " "))  # A rule with the session's name may follow it.
    tops = starting_with(lines[:footer], "───", "  ─────────", "▔▔▔")
    panel = [line for line in lines[last(tops, -1) + 1 :] if not re.match(r" {1,4}[↑↓] \d+ more", line)]
    head, rows = _split_panel(panel)
    if starting_with(head[:1], "  Planning:"):  # The path of the plan follows, on this line or the next.
        head = head[min(starting_with(head, _QUESTION_TABS), default=0) :]
    body = prose(head)
    if starting_with(head[:1], _QUESTION_TABS):
        text = prose(dropwhile(bool, head))  # The tabs end at an empty line.
        header = head[0].partition(" · ")[2]
        return Menu.for_question(text, rows, _OWN_ANSWER, header=header)._replace(body=body)
    if starting_with(head, " Do you want to "):
        return _permission_menu(head, rows)
    first_line = next(filter(None, head), "").strip()
    if starting_with(head, "   Would you like to proceed?"):
        return Menu("plan", rows, "", first_line, body, in_text_field=any(row.focused for row in rows[-1:]))
    has_options = rows or "more option" in joined(last_lines(lines, 3))
    if has_options and not tops:  # The question is taller than the pane.
        return Menu.for_question(SCROLLED + body, rows, _OWN_ANSWER)._replace(body=body)
    return Menu("dialog", rows, "", first_line, body)


def _split_panel(panel: Sequence[str]) -> tuple[Sequence[str], Rows]:
    """Return the lines above a menu's rows, and the rows. Fenced text that looks like rows is skipped."""
    fence = last(starting_with(panel, _FENCE))
    numbered = [index for index in matching(panel, f"{_ROW}$") if index >= fence]
    if not numbered:
        buttons = [index for index in matching(panel, f"{_UNNUMBERED_ROW}$") if index >= fence]
        rows = read_rows([panel[index] for index in buttons], _UNNUMBERED_ROW)
        return panel[: min(buttons, default=None)], rows
    head, rest = panel[: numbered[0]], panel[numbered[0] :]
    is_checklist = read_rows(rest, _ROW)[0].ticked is not None
    patterns = (_ROW, _BUTTON) if is_checklist else (_ROW,)
    listed = takewhile(lambda line: not line[:_ROW_MARGIN].strip() or read_rows([line], *patterns), rest)
    return head, read_rows(listed, *patterns)


def _permission_menu(head: Sequence[str], rows: Rows) -> Menu:
    """The panel has a title and a caption, then what is to be done between two fences, then the question."""
    head = [re.sub(r" {2,}\d+ of \d+$", "", head[0]), *head[1:]]  # It changes as more subagents ask.
    fences = starting_with(head, _FENCE)
    start, end = last(fences[:-1]), last(fences, len(head))
    title, *caption = prose(head[:start], "\n").split("\n")
    title = title.partition(" · ")[0]  # A subagent's name may follow.
    if title == "Tool use" and caption:
        title = caption[0].removesuffix(": (MCP)")
    subject, is_whole = prose(head[start:end], "\n"), True
    if caption and title.endswith(" file"):
        subject = "".join(caption)
    elif edited := re.fullmatch(_FILE_QUESTION, prose(head[end:])):
        subject, is_whole = edited[1], False  # A tall change has pushed the caption with its path away.
    elif title == "Read file":
        subject = subject.replace("\n", " ").removeprefix("Read(").removesuffix(")")
    elif len(fences) == 1 or subject.startswith("(value cannot be shown in full"):
        is_whole = False
    menu = Menu.for_permission(rows, title, subject, prose(head), is_whole=is_whole)
    return menu._replace(in_text_field=any(row.focused and row.label.startswith("No,") for row in rows))


TERMINAL = Terminal(
    read=_read_screen,
    command=r"(?is)[!/].*|exit|quit|:w?q!?",
    # A wrapped "Yes, and always…" still has its comma on the first line.
    allow_once={"permission": ["Yes"], "plan": ["Yes, manually approve edits"]},
    empty_fields=[_OWN_ANSWER, _PLAN_FEEDBACK, "No, and tell Claude what to do differently"],
    closed_fields=["No"],
    deny_with_reason=["No", _PLAN_FEEDBACK],
    collapsed_paste=r"\[Pasted text #\d+(?: \+\d+ lines?)?\]",
    is_review_page=lambda menu: menu.focused.label == "Submit answers",
    toggle_key="Space",
    settle_seconds=1.2,  # Until then it takes a key for the tail of the last message.
)
