"""Codex's terminal. The screen is read from the bottom up, as the conversation may quote anything."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from itertools import takewhile

from sess.agents.client import Session
from sess.agents.codex.client import thread_names
from sess.agents.codex.liveness import daemon_terminals
from sess.agents.codex.tools import OWN_WORDS
from sess.agents.screen_text import indexes, joined, last_lines, shows_name, starting_with, undimmed
from sess.agents.terminal import SCROLLED, Capture, Menu, MenuRow, Rows, Screen, Terminal, read_rows
from sess.base.errors import SessError
from sess.base.text import one_line

_OWN_ANSWERS = (OWN_WORDS, "Other")  # In the picker that blocks the turn, and in the one that does not.
_MENU_FOOTER = r"enter(?:/esc)? (?:to )?(?:confirm|submit|select|continue)|esc (?:to )?(?:cancel|back|close)"
_ROW = r" {0,2}(?:(?P<cursor>›)| ) (?P<number>\d{1,2})\. (?P<label>.*?)(?:  (?P<more>.*))?"
# Only the box's mark has a style to itself. That of an earlier prompt or a row covers the space after it.
_BOX_MARK = re.compile(r"(?:\x1b\[[\d;:]*m)*[›!]\x1b")
_WORKING = re.compile(r"(?:[•◦] )?\S.* \(\d[\dhms ]* • esc to ")
_APPROVAL_TOPS = ("  Would you like to ", "  Do you want to ")
_PLAN_TOP = "Implement this plan?"
_FOLLOW_UPS = "• Queued follow-up inputs"
_TITLE_SPINNER, _TITLE_ALERT = r"[\u2801-\u28ff]", r"\[ . \] Action Required"
_IMAGE_PATH = r"(?:\S+|['\"][^\n]+)\.(?:png|jpe?g|gif|webp)['\"]?"  # Pasted alone, it becomes an attachment.
_ID_PREFIX = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{4,12}")


def _read_screen(capture: Capture) -> Screen:
    lines = capture.lines
    title_spins = re.match(_TITLE_SPINNER, capture.title)
    box = _find_input_box(lines, capture.styled)
    if box is None:
        if re.search(_MENU_FOOTER, joined(last_lines(lines, 2))) or re.match(_TITLE_ALERT, capture.title):
            return Screen(menu=_read_menu(lines))
        return Screen("busy" if title_spins else "unknown")
    top, bottom = box
    above = last_lines(lines[:top], 8)
    is_busy = title_spins or any(map(_WORKING.match, above))
    last_start = max(starting_with(lines[:top], "■ ", "› ", "• "), default=top)
    last_entry = joined(takewhile(bool, lines[last_start:top]))
    has_failed = not is_busy and last_entry.startswith("■ ") and "Conversation interrupted" not in last_entry
    return Screen(
        activity="busy" if is_busy else "idle",
        draft=_read_draft(lines[top:bottom], capture.styled[top]),
        error=last_entry.removeprefix("■ ") if has_failed else "",
        queued=bool(starting_with(above, _FOLLOW_UPS, "• Messages to be submitted")) and "↳" in joined(above),
    )


def _field_end(lines: Sequence[str], top: int) -> int:
    """Return where a text field ends: at its rule or, if it is shaded, at the empty line above the footer."""
    last = indexes(lines, bool)[-1]
    indent = " " * (len(lines[top]) - len(lines[top].lstrip()))
    rest = lines[top : last + 1]
    ends = starting_with(rest, f"{indent}───") or indexes(rest, lambda line: not line)
    return top + ends[-1] if ends else last + 1


def _find_input_box(lines: Sequence[str], styled: Sequence[str]) -> tuple[int, int] | None:
    """Return the range of the input box's lines. It has rules only if the terminal reports no colours."""
    top = max(indexes(lines, lambda line: line[:1].strip(" ─")), default=0)
    if not top or not lines[top].startswith(("›", "!")):
        return None
    if not lines[top - 1].startswith("───") and not _BOX_MARK.match(styled[top]):
        return None
    bottom = _field_end(lines, top)
    footer = [line for line in lines[bottom + 1 :] if line]
    return None if len(footer) > 4 or read_rows(footer, _ROW) else (top, bottom)


def _read_draft(box: Sequence[str], styled_first_line: str) -> str:
    text = "\n".join(box).removeprefix("›").strip()
    if box[0].endswith(" ↑"):
        return SCROLLED + text.replace(" ↑\n", "\n", 1)
    bright = undimmed(styled_first_line).strip().removeprefix("›").strip()
    is_placeholder = len(box) == 1 and not bright
    return "" if is_placeholder else text


def _read_menu(lines: Sequence[str]) -> Menu:
    notes = None
    cursors = starting_with(lines, "  › ")
    if cursors and "to clear notes" in joined(last_lines(lines, 3)):
        # The field for notes lies below the rows, and may hold a numbered list itself.
        notes = joined(lines[cursors[-1] : _field_end(lines, cursors[-1])]).removeprefix("› ")
        lines = lines[: cursors[-1]]
    first_rows = indexes(lines, re.compile(r" {0,2}[› ] 1\. ").match)
    if not first_rows:
        return Menu("dialog", subject=joined(last_lines(lines, 1)))
    above, below = lines[: first_rows[-1]], lines[first_rows[-1] :]
    listed = takewhile(lambda line: line.startswith(" " * 5) or re.fullmatch(_ROW, line), below)
    rows = read_rows(listed, _ROW)
    # The panel is indented, and the conversation's own entries start at the margin.
    panel = above[max(indexes(above, lambda line: line[:1].strip()), default=0) :]
    first_label = rows[0].label
    if first_label.startswith("Yes, implement this plan") and f"  {_PLAN_TOP}" in panel:
        return Menu("plan", rows, subject=_PLAN_TOP, body=_PLAN_TOP)
    question_tops = indexes(panel, re.compile(rf"  Question \d+/\d+|{_FOLLOW_UPS}").match)
    if question_tops:
        return _question_menu(panel[question_tops[-1] + 1 :], rows, notes)
    approval_tops = starting_with(panel, *_APPROVAL_TOPS)
    if first_label.startswith("Yes, proceed") or (approval_tops and first_label.startswith("Yes")):
        # The first one counts: a command may hold a line that looks like the start of another request.
        return _permission_menu(panel[min(approval_tops, default=0) :], rows)
    last_paragraph = "\n".join(panel).strip().rpartition("\n\n")[2].split("\n")
    return Menu("dialog", rows, subject=last_paragraph[0].strip(), body=joined(last_paragraph))


def _question_menu(head: Sequence[str], rows: Rows, notes: str | None) -> Menu:
    text = joined(line for line in head if not re.fullmatch(r"  \d+ of \d+", line))
    menu = Menu.for_question(text, rows, *_OWN_ANSWERS)
    if notes is None:
        return menu
    if rows[-1].focused:  # Notes on the last row are the person's own answer.
        return menu._replace(rows=(*rows[:-1], MenuRow(rows[-1].number, notes, focused=True)))
    # Keys would go to the notes on some option, and not to the rows.
    return menu._replace(rows=tuple(row._replace(focused=False) for row in rows))


def _permission_menu(head: Sequence[str], rows: Rows) -> Menu:
    shown = list(takewhile(lambda line: not re.match(r" *\[… \d+ lines?\]", line), head))
    is_whole = len(shown) == len(head)
    commands = starting_with(shown, "  $ ")
    files = joined(shown).split("Destination: ")[1:]
    if commands:
        tool, subject = "exec_command", joined(shown[commands[0] :], "\n").removeprefix("$ ")
    elif files:
        tool, subject = "apply_patch", joined(files, ", ")
    else:
        tool, subject = "", joined(head)
        is_whole = is_whole and bool(starting_with(head[:1], *_APPROVAL_TOPS))
    return Menu("permission", rows, tool, subject if is_whole else SCROLLED + subject, joined(head))


def _shown_sessions(sessions: list[Session], pid: int, title: str) -> list[Session]:
    """Under the daemon no process is tied to a thread, so only the title tells: by an id, or by a name."""
    names = thread_names()
    shown_id = _ID_PREFIX.search(title)
    if shown_id and not any(shown_id[0] in name for name in names.values()):
        return [session for session in sessions if session.id.startswith(shown_id[0])]
    if [session.live.pid for session in sessions if session.live] == [pid]:
        return sessions
    title = re.sub(rf"^(?:{_TITLE_SPINNER} |{_TITLE_ALERT} \| )", "", title)
    name, _, folder = title.rpartition(" | ")  # Either part may be cut short.
    in_folder = [session for session in sessions if f"/{folder.removesuffix('...')}" in str(session.cwd)]
    return [session for session in in_folder if shows_name(name, names.get(session.id, ""))]


def _queue_message(session: Session, text: str) -> bool:
    program = shutil.which("codex")
    is_interactive = session.live is not None and session.live.kind == "interactive"
    if not program or not session.transcript or not is_interactive:
        return False
    command = [program, "queue", f"--thread={session.id}", f"--message={text}"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        hint = "Look at the session before you send again."
        raise SessError("`codex queue` did not finish.", hint) from error
    if done.returncode:
        raise SessError(f"`codex queue` failed: {one_line(done.stderr.decode(errors='replace'), 200)}")
    return True


TERMINAL = Terminal(
    read=_read_screen,
    command=rf"(?is)[!/].*|{_IMAGE_PATH}",
    allow_once={
        "permission": ["Yes, proceed (y)", "Yes, just this once (y)"],
        "plan": ["Yes, implement this plan"],
    },
    empty_fields=["Add notes", *_OWN_ANSWERS],
    closed_fields=[OWN_WORDS],
    collapsed_paste=r"\[Pasted Content (?P<chars>\d+) chars\]",
    seconds_after_paste=0.4,
    unproven_pids=daemon_terminals,
    shown_sessions=_shown_sessions,
    queue_message=_queue_message,
)
