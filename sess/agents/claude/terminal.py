"""Claude Code's terminal. The screen is read from the bottom up, as the conversation may quote anything."""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from sess.agents.screen_text import indexes, joined, last_lines, starting_with, undimmed, unframed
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
_SPINNER = re.compile(r"[·*✢✳✶✻✽] (?:\S+…|.* · retrying in )")


def _find_input_box(lines: Sequence[str]) -> tuple[int, int] | None:
    """Return the indexes of the two rules around the input box."""
    rules = starting_with(lines, "───")
    if len(rules) < 2:
        return None
    top, bottom = rules[-2:]
    is_marked = lines[top + 1].startswith(_BOX_MARKS) or lines[top].startswith(_SCROLLED_BOX)
    if bottom == top + 1 or not is_marked or read_rows(lines[bottom:], _ROW):
        return None
    return top, bottom


def _read_screen(capture: Capture) -> Screen:
    lines = capture.lines
    box = _find_input_box(lines)
    if box is None:
        has_menu = "esc to cancel" in joined(last_lines(lines, 3)).lower()
        return Screen(menu=_read_menu(lines) if has_menu else None)
    top, bottom = box
    above = last_lines(lines[:top], 6)
    is_busy = "esc to interrupt" in " ".join(lines[bottom:]) or any(map(_SPINNER.match, above))
    last_entry = next((line for line in reversed(lines[:top]) if line[:1].strip()), "")
    has_failed = not is_busy and last_entry.startswith("∷ ") and "API Error" in last_entry
    return Screen(
        activity="busy" if is_busy else "idle",
        draft=_read_draft(lines[top], lines[top + 1 : bottom], capture.styled[top + 1]),
        menu=_read_menu(lines[:top]) if starting_with(above, "  Send or clear your message") else None,
        error=last_entry.removeprefix("∷ ") if has_failed else "",
        queued=_QUEUED in lines[top + 1],
    )


def _read_draft(top_rule: str, box: Sequence[str], styled_first_line: str) -> str | None:
    """Return what is typed in the input box, or None if the box belongs to a subagent."""
    text = "\n".join(box).removeprefix("❯").strip()
    if top_rule.startswith(_SCROLLED_BOX):
        return SCROLLED + text
    # A placeholder is faint, except for its first letter, which is under the cursor.
    bright = undimmed(styled_first_line).removeprefix("❯").strip()
    is_faint = len(box) == 1 and len(text) > 1 and len(bright) <= 1
    if is_faint or text in _PLACEHOLDERS:
        return None if "Message @" in text else ""
    return text


def _read_menu(lines: Sequence[str]) -> Menu:
    footer = max(starting_with(lines, " "), default=0)  # A rule with the session's name may follow it.
    tops = starting_with(lines[:footer], "───", "  ─────────", "▔▔▔")
    panel = lines[tops[-1] + 1 :] if tops else lines
    head, rows = _split_panel([line for line in panel if not re.match(r" {1,4}[↑↓] \d+ more", line)])
    if starting_with(head[:1], "  Planning:"):  # The path of the plan follows, on this line or the next.
        head = head[min(starting_with(head, _QUESTION_TABS), default=0) :]
    body = _prose(head)
    if starting_with(head[:1], _QUESTION_TABS):
        text = _prose(list(dropwhile(bool, head)))  # The tabs end at an empty line.
        header = head[0].partition(" · ")[2]
        return Menu.for_question(text, rows, _OWN_ANSWER, header=header)._replace(body=body)
    if starting_with(head, " Do you want to "):
        return _permission_menu(head, rows)
    first_line = next(filter(None, head), "").strip()
    if starting_with(head, "   Would you like to proceed?"):
        return Menu("plan", rows, "", first_line, body, in_text_field=bool(rows) and rows[-1].focused)
    if not tops and (rows or "more option" in joined(last_lines(lines, 3))):  # It is taller than the pane.
        return Menu.for_question(SCROLLED + body, rows, _OWN_ANSWER)._replace(body=body)
    return Menu("dialog", rows, "", first_line, body)


def _split_panel(panel: Sequence[str]) -> tuple[Sequence[str], Rows]:
    """Return the lines above a menu's rows, and the rows. Fenced text that looks like rows is skipped."""
    start = max(starting_with(panel, _FENCE), default=0)
    found = indexes(panel[start:], re.compile(_ROW).fullmatch)
    if found:
        first = start + found[0]
        is_checklist = read_rows([panel[first]], _ROW)[0].ticked is not None
        patterns = (_ROW, _BUTTON) if is_checklist else (_ROW,)
        listed = takewhile(lambda line: not line[:6].strip() or read_rows([line], *patterns), panel[first:])
        return panel[:first], read_rows(listed, *patterns)
    found = [start + index for index in indexes(panel[start:], re.compile(_UNNUMBERED_ROW).fullmatch)]
    return panel[: min(found, default=None)], read_rows([panel[index] for index in found], _UNNUMBERED_ROW)


def _prose(lines: Sequence[str], separator: str = " ") -> str:
    return joined(unframed(lines), separator)


def _permission_menu(head: Sequence[str], rows: Rows) -> Menu:
    """The panel has a title and a caption, then what is to be done between two fences, then the question."""
    head = [re.sub(r" {2,}\d+ of \d+$", "", head[0]), *head[1:]]  # It changes as more subagents ask.
    fences = starting_with(head, _FENCE)
    start = fences[-2] if len(fences) > 1 else 0
    end = fences[-1] if fences else len(head)
    title, *caption = _prose(head[:start], "\n").split("\n")
    title = title.partition(" · ")[0]  # A subagent's name may follow.
    fenced = _prose(head[start:end], "\n")
    edited = re.fullmatch(r"Do you want to (?:make this edit to|create|overwrite) (.+)\?", _prose(head[end:]))
    if title == "Tool use" and caption:
        title = caption[0].removesuffix(": (MCP)")
    if caption and title.endswith(" file"):
        subject = "".join(caption)
    elif edited:  # A tall change has pushed the caption out of sight, and only the file's name shows.
        subject = SCROLLED + edited[1]
    elif title == "Read file":
        subject = fenced.replace("\n", " ").removeprefix("Read(").removesuffix(")")
    elif len(fences) == 1 or fenced.startswith("(value cannot be shown in full"):
        subject = SCROLLED + fenced
    else:
        subject = fenced
    is_on_reason = any(row.focused and row.label.startswith("No,") for row in rows)
    return Menu("permission", rows, title, subject, _prose(head), in_text_field=is_on_reason)


TERMINAL = Terminal(
    read=_read_screen,
    command=r"(?is)[!/].*|exit|quit|:w?q!?",
    # A wrapped "Yes, and always…" still has its comma on the first line.
    allow_once={"permission": ["Yes"], "plan": ["Yes, manually approve edits"]},
    empty_fields=[_OWN_ANSWER, _PLAN_FEEDBACK, "No, and tell Claude what to do differently"],
    closed_fields=["No"],
    deny_with_reason=["No", _PLAN_FEEDBACK],
    collapsed_paste=r"\[Pasted text #\d+(?: \+\d+ lines?)?\]",
    is_review_page=lambda menu: menu.focused is not None and menu.focused.label == "Submit answers",
    toggle_key="Space",
    settle_seconds=1.2,  # Until then it takes a key for the tail of the last message.
)
