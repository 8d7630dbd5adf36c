"""The keys that answer Codex. A digit picks a row and submits it, so no Enter follows one."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from functools import partial

from sess.agents.client import Session
from sess.agents.codex import windows
from sess.agents.codex.liveness import PROGRAM
from sess.agents.codex.questions import OWN_WORDS
from sess.agents.codex.screen import NOTES, read_screen
from sess.agents.events import Question
from sess.agents.terminal import (
    SCROLLED,
    Answer,
    Capture,
    Keyboard,
    Menu,
    Prompt,
    Row,
    Screen,
    Terminal,
    begins_with,
    squash,
)
from sess.base.errors import SessError
from sess.base.text import one_line

_COLLAPSED_PASTE = r"\[Pasted Content (\d+) chars\]"
_IMAGE_PATH = r"(?i)(?:\S+|['\"].+)\.(?:png|jpe?g|gif|webp)['\"]?"  # Pasted alone, it is attached instead.
_QUEUE_SECONDS = 30
_LAST_DIGIT = 9  # Typing 12 would pick the first row.
# Every other "Yes" adds a rule, or starts a new thread.
_ALLOW_ONCE = ("Yes, proceed (y)", "Yes, just this once (y)", "Yes, implement this plan")


class CodexTerminal(Terminal):
    paste_pause = 0.4

    def read(self, capture: Capture) -> Screen:
        return read_screen(capture)

    def runs_as_command(self, text: str) -> bool:
        return text.startswith(("!", "/")) or bool(re.fullmatch(_IMAGE_PATH, text))

    def holds(self, draft: str, text: str) -> bool:
        if collapsed := re.fullmatch(_COLLAPSED_PASTE, draft):
            return int(collapsed[1]) - len(text) in (0, 1)
        is_its_end = draft.startswith(SCROLLED) and squash(text).endswith(squash(draft[1:]))
        return is_its_end or super().holds(draft, text)

    def processes(self, session: Session) -> list[int]:
        return windows.candidates(session)

    def shows(self, session: Session, pid: int, title: str) -> bool:
        return windows.shows(session, pid, title)

    def queue(self, session: Session, text: str) -> bool:
        program = shutil.which(PROGRAM)
        if not (program and session.transcript and session.live and session.live.kind == "interactive"):
            return False
        command = [program, "queue", f"--thread={session.id}", f"--message={text}"]
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_QUEUE_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SessError(
                "`codex queue` did not finish.", "Look at the session before you send again."
            ) from error
        if done.returncode:
            raise SessError(f"`codex queue` failed: {one_line(done.stderr.decode(errors='replace'), 200)}")
        return True

    def answer(self, keyboard: Keyboard, questions: Sequence[Question], answers: Sequence[Answer]) -> None:
        for question, answer in zip(questions, answers, strict=True):
            if answer.text:
                _write_own_words(keyboard, question, answer.text)
            else:
                _pick(keyboard, question, answer.options[0] + 1)

    def approve(self, keyboard: Keyboard, prompt: Prompt) -> None:
        menu = keyboard.see(lambda menu: menu.kind == prompt.kind)
        row = next((row for row in menu.rows if row.label in _ALLOW_ONCE), None)
        if row is None:
            raise SessError("The prompt has no row that allows it just once.")
        keyboard.press(str(row.number), lambda menu: row in menu.rows)

    def deny(self, keyboard: Keyboard, prompt: Prompt, reason: str) -> None:
        keyboard.press("Escape", lambda menu: menu.kind == prompt.kind)


def _notes(menu: Menu) -> Row | None:
    return next((row for row in menu.rows if row.number is None), None)


def _focus(menu: Menu) -> int | None:
    return menu.focused.number if menu.focused else None


def _shows(menu: Menu, question: Question) -> bool:
    """Whether this is the question's page, with no field open that would take a digit as text."""
    own = len(question.options) + 1
    is_typing = _notes(menu) or any(row.focused and row.label != OWN_WORDS for row in menu.rows[own - 1 :])
    return menu.kind == "question" and begins_with(menu.subject, question.text) and not is_typing


def _pick(keyboard: Keyboard, question: Question, number: int) -> None:
    if number <= _LAST_DIGIT:
        keyboard.press(str(number), lambda menu: _shows(menu, question))
    else:
        _move_to(keyboard, question, number)
        keyboard.press("Enter", partial(_is_on, question, number))


def _is_on(question: Question, number: int, menu: Menu) -> bool:
    return _shows(menu, question) and _focus(menu) == number


def _move_to(keyboard: Keyboard, question: Question, number: int) -> None:
    at = _focus(keyboard.see(lambda menu: _shows(menu, question))) or 1
    for position in range(at, number, 1 if number > at else -1):
        keyboard.press("Down" if number > at else "Up", partial(_is_on, question, position))


def _write_own_words(keyboard: Keyboard, question: Question, text: str) -> None:
    own, menu = len(question.options) + 1, keyboard.see(lambda menu: _shows(menu, question))
    _move_to(keyboard, question, own)
    if menu.rows[-1].label == OWN_WORDS:  # The picker that blocks keeps words in a field of their own.
        keyboard.press("Tab", partial(_is_on, question, own))
    keyboard.paste(text, lambda menu: _focus(menu) == own and menu.rows[-1].label in (NOTES, "Other"))
    keyboard.press("Enter", lambda menu: _focus(menu) == own and _has_words(menu.rows[-1], text))


def _has_words(row: Row, text: str) -> bool:
    shown = row.label + row.more
    return squash(text)[-30:] in squash(shown) or bool(re.search(_COLLAPSED_PASTE, shown))


TERMINAL = CodexTerminal()
