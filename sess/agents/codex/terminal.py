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
from sess.agents.screen_text import joined, last, last_lines, matching, shows_name, starting_with, undimmed
from sess.agents.terminal import SCROLLED, Capture, Menu, MenuRow, Rows, Screen, Terminal, read_rows
from sess.base.errors import SessError
from sess.base.text import one_line

_OWN_ANSWERS = (OWN_WORDS, "Other")  # In the picker that blocks the turn, and in the one that does not.
_MENU_FOOTER = r"enter(?:/esc)? (?:to )?(?:confirm|submit|select|continue)|esc (?:to )?(?:cancel|back|close)"
_ROW = r" {0,2}(?:(?P<cursor>›)| ) (?P<number>\d{1,2})\. (?P<label>.*?)(?:  (?P<more>.*))?"
# Only the box's mark has a style to itself. That of an earlier prompt or a row covers the space after it.
_BOX_MARK = re.compile(r"(?:\x1b\[[\d;:]*m)*[›!]\x1b")
_WORKING = r"(?:[•◦] )?\S.* \(\d[\dhms ]* • esc to "
_APPROVAL_TOPS = ("  Would you like to ", "  Do you want to ")
_FOOTER_LINES = 4
_PLAN_TOP = "Implement this plan?"
_FOLLOW_UPS = "• Queued follow-up inputs"
_TITLE_SPINNER, _TITLE_ALERT = r"[\u2801-\u28ff]", r"\[ . \] Action Required"
_IMAGE_PATH = r"(?:\S+|['\"][^\n]+)\.(?:png|jpe?g|gif|webp)['\"]?"  # Pasted alone, it becomes an attachment.
_ID_PREFIX = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{4,12}")


def _read_screen(capture: Capture) -> Screen:
    lines = capture.lines
    title_spins = re.match(_TITLE_SPINNER, capture.title)
    top = last(matching(lines, r"[^\s─]"))
    if not _is_input_box(capture, top):
        if re.search(_MENU_FOOTER, joined(last_lines(lines, 2))) or re.match(_TITLE_ALERT, capture.title):
            return Screen(menu=_read_menu(lines))
        return Screen("busy" if title_spins else "unknown")
    above = last_lines(lines[:top], 8)
    has_queue = bool(starting_with(above, _FOLLOW_UPS, "• Messages to be submitted"))
    screen = Screen("idle", _read_draft(capture, top), queued=has_queue and "↳" in joined(above))
    if title_spins or matching(above, _WORKING):
        return screen._replace(activity="busy")
    last_start = last(starting_with(lines[:top], "■ ", "› ", "• "), top)
    last_entry = joined(takewhile(bool, lines[last_start:top]))
    if last_entry.startswith("■ ") and "Conversation interrupted" not in last_entry:
        return screen._replace(error=last_entry.removeprefix("■ "))
    return screen


def _field_end(lines: Sequence[str], top: int) -> int:
    """Return where a text field ends: at its rule or, if it is shaded, at the empty line above the footer."""
    rest = lines[top : last(matching(lines, ".")) + 1]
    indent = " " * (len(lines[top]) - len(lines[top].lstrip()))
    ends = starting_with(rest, f"{indent}───") or matching(rest, "$")
    return top + last(ends, len(rest))


def _is_input_box(capture: Capture, top: int) -> bool:
    """Return whether the box starts at this line. It has rules only if the terminal reports no colours."""
    lines = capture.lines
    if not top or not lines[top].startswith(("›", "!")):
        return False
    if not lines[top - 1].startswith("───") and not _BOX_MARK.match(capture.styled[top]):
        return False
    footer = [line for line in lines[_field_end(lines, top) + 1 :] if line]
    return len(footer) <= _FOOTER_LINES and not read_rows(footer, _ROW)


def _read_draft(capture: Capture, top: int) -> str:
    box = capture.lines[top : _field_end(capture.lines, top)]
    text = "\n".join(box).removeprefix("›").strip()
    if box[0].endswith(" ↑"):
        return SCROLLED + text.replace(" ↑\n", "\n", 1)
    bright = undimmed(capture.styled[top]).strip().removeprefix("›").strip()
    is_placeholder = len(box) == 1 and not bright
    return "" if is_placeholder else text


def _read_menu(lines: Sequence[str]) -> Menu:
    notes = None
    cursors = starting_with(lines, "  › ")
    if cursors and "to clear notes" in joined(last_lines(lines, 3)):
        # The field for notes lies below the rows, and may hold a numbered list itself.
        notes = joined(lines[cursors[-1] : _field_end(lines, cursors[-1])]).removeprefix("› ")
        lines = lines[: cursors[-1]]
    first_rows = matching(lines, r" {0,2}[› ] 1\. ")
    if not first_rows:
        return Menu("dialog", subject=joined(last_lines(lines, 1)))
    above, below = lines[: first_rows[-1]], lines[first_rows[-1] :]
    rows = read_rows(takewhile(re.compile(f" {{5}}|{_ROW}").match, below), _ROW)
    panel = above[last(matching(above, r"\S")) :]  # It is indented, unlike the conversation's own entries.
    first_label = rows[0].label
    if first_label.startswith("Yes, implement this plan") and f"  {_PLAN_TOP}" in panel:
        return Menu("plan", rows, subject=_PLAN_TOP, body=_PLAN_TOP)
    question_tops = matching(panel, rf"  Question \d+/\d+|{_FOLLOW_UPS}")
    if question_tops:
        return _question_menu(panel[question_tops[-1] + 1 :], rows, notes)
    # The first top counts: a command may hold a line that looks like the start of another request.
    approval_tops = starting_with(panel, *_APPROVAL_TOPS)
    if first_label.startswith("Yes" if approval_tops else "Yes, proceed"):  # Its top may be out of sight.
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
    cuts = matching(head, r" *\[… \d+ lines?\]")
    shown, is_whole = head[: min(cuts, default=None)], not cuts
    commands = starting_with(shown, "  $ ")
    _, *files = joined(shown).split("Destination: ")
    if commands:
        tool, subject = "exec_command", joined(shown[commands[0] :], "\n").removeprefix("$ ")
    elif files:
        tool, subject = "apply_patch", joined(files, ", ")
    else:
        tool, subject = "", joined(head)
        is_whole &= bool(starting_with(head[:1], *_APPROVAL_TOPS))
    return Menu.for_permission(rows, tool, subject, joined(head), is_whole=is_whole)


def _shown_sessions(sessions: list[Session], pid: int, title: str) -> list[Session]:
    """Under the daemon no process is tied to a thread, so only the title tells: by an id, or by a name."""
    names = thread_names()
    shown_id = _ID_PREFIX.search(title)
    if shown_id and not any(shown_id[0] in name for name in names.values()):
        return [session for session in sessions if session.id.startswith(shown_id[0])]
    if [session.pid for session in sessions] == [pid]:
        return sessions
    title = re.sub(rf"^(?:{_TITLE_SPINNER} |{_TITLE_ALERT} \| )", "", title)
    name, _, folder = title.rpartition(" | ")  # Either part may be cut short.
    in_folder = [session for session in sessions if f"/{folder.removesuffix('...')}" in str(session.cwd)]
    return [session for session in in_folder if shows_name(name, names.get(session.id, ""))]


def _queue_message(session: Session, text: str) -> bool:
    program = shutil.which("codex")
    is_attended = session.live is not None and session.live.kind == "interactive"
    if not program or not session.transcript or not is_attended:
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
