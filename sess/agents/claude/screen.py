"""Reading Claude Code's screen, from the bottom up: the conversation above may quote anything."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from sess.agents.events import ErrorKind, Option, Question
from sess.agents.terminal import SCROLLED, Capture, Menu, PromptKind, Row, Screen, last_lines, undimmed

OWN_WORDS = "Type something else"
_BOX_MARKS = ("❯\N{NO-BREAK SPACE}", "!")
_PANEL_TOPS = ("───", "  ─────────", "▔▔▔")
_WITHHELD = "(value cannot be shown in full"  # Stands in for a very long command.
_ASKS_TO_EDIT = r"Do you want to (?:make this edit to|create|overwrite) (.+)\?"
_SCROLLED_BOX = "─── ↑ "
_BEHIND_A_DRAFT = "Send or clear your message"
_QUEUED = "Press up to edit queued messages"
_TO_A_SUBAGENT = "Message @"  # The placeholder while the person views one, which then gets what is typed.
_PLACEHOLDERS = ("Send a message to try again", "Once fixed, send a message", _QUEUED)
_ROW = re.compile(r" {1,3}([❯ ]) (\d{1,2})\.(?: \[(.)\])?(?: (.*))?")
_BARE_ROW = re.compile(r" ([❯ ]) ((?:Yes|No)(?:,.*)?)")  # Where no digit may approve, as in auto mode.
_BUTTON = re.compile(r"  ([❯ ]) {4}(Submit|Next)")
_SCROLL_HINT = re.compile(r" {1,4}[↑↓] \d+ more")
_SPINNER = re.compile(r"[·*✢✳✶✻✽] (?:\S+…|.* · retrying in )")
_ERROR_CUES: tuple[tuple[ErrorKind, str], ...] = (
    ("rate_limited", r"\b429\b|rate.?limit"),
    ("overloaded", r"\b529\b|overloaded"),
    ("auth", r"\b401\b|/login"),
    ("api_error", ""),
)


def read_screen(capture: Capture) -> Screen:
    lines = [line.rstrip(" ") for line in capture.lines]
    box = _find_box(lines)
    if box is None:
        is_menu = "esc to cancel" in " ".join(" ".join(last_lines(lines, 3)).lower().split())
        return Screen(menu=_read_menu(lines) if is_menu else None)
    top, bottom = box
    above, inside = last_lines(lines[:top], 6), lines[top + 1 : bottom]
    covered = any(line.startswith(f"  {_BEHIND_A_DRAFT}") for line in above)
    busy = "esc to interrupt" in " ".join(lines[bottom:]) or any(map(_SPINNER.match, above))
    draft = _read_draft(inside, capture.styled[top + 1], scrolled=lines[top].startswith(_SCROLLED_BOX))
    return Screen(
        activity="busy" if busy else "idle",
        draft=None if not draft and _TO_A_SUBAGENT in inside[0] else draft,
        menu=_read_menu(lines[:top]) if covered else None,
        error=None if busy else _read_error(lines[:top]),
        queued=_QUEUED in inside[0],
    )


def _find_box(lines: Sequence[str]) -> tuple[int, int] | None:
    """The two rules around the input box."""
    rules = [index for index, line in enumerate(lines) if line.startswith("───")]
    if len(rules) < 2 or rules[-1] - rules[-2] < 2:
        return None
    top, bottom = rules[-2:]
    is_box = lines[top + 1].startswith(_BOX_MARKS) or lines[top].startswith(_SCROLLED_BOX)
    return (top, bottom) if is_box and not any(map(_ROW.fullmatch, lines[bottom:])) else None


def _read_draft(inside: Sequence[str], styled: str, *, scrolled: bool) -> str:
    text = "\n".join(inside).removeprefix("❯").strip()
    if scrolled:
        return SCROLLED + text
    # The cursor sits on a placeholder's first letter, and is not faint. Its column proves nothing: a
    # draft's cursor can be moved there too.
    is_faint = len(text) > 1 and len(inside) == 1 and len(undimmed(styled).removeprefix("❯").strip()) <= 1
    return "" if is_faint or text in _PLACEHOLDERS else text


def _read_error(above: Sequence[str]) -> tuple[ErrorKind, str] | None:
    last = next((line for line in reversed(above) if line[:1].strip()), "")
    if not last.startswith("∷ ") or "API Error" not in last:
        return None
    return next(kind for kind, cue in _ERROR_CUES if re.search(cue, last, re.IGNORECASE)), last[2:]


def _read_menu(lines: Sequence[str]) -> Menu:
    # A rule that carries the session's name may follow the footer.
    footer = max((index for index, line in enumerate(lines) if line.startswith(" ")), default=0)
    tops = [index for index, line in enumerate(lines[:footer]) if line.startswith(_PANEL_TOPS)]
    panel = [line for line in lines[tops[-1] + 1 if tops else 0 :] if not _SCROLL_HINT.match(line)]
    fences = [index for index, line in enumerate(panel) if line.startswith("╌╌╌")]
    search = range(fences[-1] if fences else 0, len(panel))
    first_row = next((index for index in search if _ROW.fullmatch(panel[index])), len(panel))
    head, rows = panel[:first_row], _read_rows(panel[first_row:])
    if not rows and (bare := {index: row for index in search if (row := _BARE_ROW.fullmatch(panel[index]))}):
        head = panel[: min(bare)]
        rows = tuple(Row(None, row[2], focused=row[1] == "❯") for row in bare.values())
    is_tall_question = not tops and (
        first_row < len(panel) or "more option" in " ".join(last_lines(lines, 3))
    )
    kind = _kind_of(head) or ("question" if is_tall_question else "dialog")
    if kind == "question":
        return _question_menu(head, rows)
    if kind == "permission":
        return _permission_menu(head, fences, rows)
    return Menu(kind, rows, subject=next(filter(None, head), "").strip(), body=_prose(head))


def _kind_of(head: Sequence[str]) -> PromptKind | None:
    if head and head[0].startswith("  Ask "):
        return "question"
    if any(line.startswith(" Do you want to ") for line in head):
        return "permission"
    if any(line.startswith("   Would you like to proceed?") for line in head):
        return "plan"
    return None


def _read_rows(lines: Sequence[str]) -> tuple[Row, ...]:
    rows: list[Row] = []
    for line in lines:
        if match := _ROW.fullmatch(line):
            ticked = None if match[3] is None else match[3] != " "
            rows.append(Row(int(match[2]), match[4] or "", focused=match[1] == "❯", ticked=ticked))
        elif rows[-1].ticked is not None and (match := _BUTTON.fullmatch(line)):
            rows.append(Row(None, match[2], focused=match[1] == "❯"))
        elif line.startswith(" " * 6):
            rows[-1] = rows[-1]._replace(more=f"{rows[-1].more} {line.strip()}".lstrip())
        elif line:
            break
    return tuple(rows)


def _prose(lines: Sequence[str], joint: str = " ") -> str:
    """Wrapped lines as one, without the bar that marks a long passage."""
    words = (line.strip().removeprefix("│").strip() for line in lines if not line.startswith("╌╌╌"))
    return joint.join(filter(None, words))


def _question_menu(head: Sequence[str], rows: tuple[Row, ...]) -> Menu:
    has_tabs = bool(head) and head[0].startswith("  Ask ")
    header = head[0].partition(" · ")[2] if has_tabs else ""
    text = _prose(list(dropwhile(bool, head)) if has_tabs else head)  # The tabs end at a blank line.
    options = tuple(Option(row.label, row.more) for row in rows if row.number and row.label != OWN_WORDS)
    question = Question(text, header, options, any(row.ticked is not None for row in rows))
    return Menu("question", rows, header, text, _prose(head), question)


def _permission_menu(head: Sequence[str], fences: Sequence[int], rows: tuple[Row, ...]) -> Menu:
    """A title and a caption, then what is to be done between two fences, then the question."""
    start = fences[-2] if len(fences) > 1 else 0
    title, *caption = [line.strip() for line in head[:start] if line] or [""]
    fenced = _prose(head[start : fences[-1]] if fences else head, "\n")
    edited = re.fullmatch(_ASKS_TO_EDIT, _prose(head[fences[-1] :])) if fences else None
    if title == "Tool use" and caption:
        title = caption[0].removesuffix(": (MCP)")
    if caption and title.endswith(" file"):
        subject = "".join(caption)
    elif edited:  # A tall change has pushed the caption out of sight, and only the file's name shows.
        subject = SCROLLED + edited[1]
    elif title == "Read file":
        subject = fenced.replace("\n", " ").removeprefix("Read(").removesuffix(")")
    else:
        subject = SCROLLED * (len(fences) == 1 or fenced.startswith(_WITHHELD)) + fenced
    return Menu("permission", rows, title.partition(" · ")[0], subject, _prose(head))
