"""The keys that answer Gemini CLI. A digit picks and submits, so Enter follows only words that show."""

import re
import time
from collections.abc import Callable, Sequence

from sess.agents.events import Question
from sess.agents.gemini.screen import OWN_WORDS, read_screen
from sess.agents.terminal import Answer, Capture, Keyboard, Menu, Prompt, Row, Screen, Terminal, squash
from sess.base.errors import SessError
from sess.base.secrets import MASK

_COLLAPSED_PASTE = r"\[Pasted Text: \d+ (?:lines|chars)(?: #\d+)?\]"
# Every other row that allows also changes the mode or adds a rule.
_ALLOW_ONCE = {"permission": "Allow once", "plan": "Yes, manually accept edits"}
_PLAN_ROWS = 2
_LISTEN_SECONDS = 0.25
_REVIEW = "Review your answers"


class GeminiTerminal(Terminal):
    paste_pause = 0.4
    busy_key = "Tab"  # An approval opens over a draft, and Enter would grant it.

    def read(self, capture: Capture) -> Screen:
        return read_screen(capture)

    def runs_as_command(self, text: str) -> bool:
        return text.startswith(("/", "!", "?")) or text.lower() in ("exit", "quit")

    def holds(self, draft: str, text: str) -> bool:
        return super().holds(draft, text) or bool(re.fullmatch(_COLLAPSED_PASTE, draft))

    def answer(self, keyboard: Keyboard, questions: Sequence[Question], answers: Sequence[Answer]) -> None:
        keyboard = _Unhurried(keyboard)
        for question, answer in zip(questions, answers, strict=True):
            _Page(keyboard, question).fill(answer)
        if len(questions) > 1:
            keyboard.press("Enter", lambda menu: menu.subject.startswith(_REVIEW) and not menu.rows)

    def approve(self, keyboard: Keyboard, prompt: Prompt) -> None:
        label = _ALLOW_ONCE[prompt.kind]
        menu = keyboard.see(lambda menu: menu.kind == prompt.kind)
        row = next((row for row in menu.rows if row.label == label), None)
        if row is None:
            raise SessError(f"The prompt has no row that says just `{label}`.")
        keyboard.press(str(row.number), lambda menu: row in menu.rows and not _is_writing(menu))

    def deny(self, keyboard: Keyboard, prompt: Prompt, reason: str) -> None:
        keyboard.press("Escape", lambda menu: menu.kind == prompt.kind)


def _is_writing(menu: Menu) -> bool:
    """In a plan's feedback, a digit would be text."""
    return menu.kind == "plan" and (_focus(menu) or 0) > _PLAN_ROWS


def _focus(menu: Menu) -> int | None:
    return menu.focused.number if menu.focused else None


def _is_in_empty_field(menu: Menu) -> bool:
    return menu.focused is not None and menu.focused.label in OWN_WORDS


def _has_words(menu: Menu, text: str) -> bool:
    shown = menu.focused.label + menu.focused.more if menu.focused else ""
    return squash(text)[-30:] in squash(shown) or bool(re.search(_COLLAPSED_PASTE, shown))


def _letters(text: str) -> str:
    """What survives being drawn as Markdown, up to where it was masked."""
    return re.sub(r"[\W_]", "", text.partition(MASK)[0])


class _Unhurried:
    """A form is drawn a moment before it listens, and loses a key that comes between."""

    def __init__(self, keyboard: Keyboard) -> None:
        self._keyboard = keyboard

    def see(self, when: Callable[[Menu], object]) -> Menu:
        return self._keyboard.see(when)

    def press(self, key: str, when: Callable[[Menu], object]) -> None:
        self._await_listening(when)
        self._keyboard.press(key, when)

    def paste(self, text: str, when: Callable[[Menu], object]) -> None:
        self._await_listening(when)
        self._keyboard.paste(text, when)

    def _await_listening(self, when: Callable[[Menu], object]) -> None:
        self.see(when)
        time.sleep(_LISTEN_SECONDS)


class _Page:
    """One question of a form."""

    def __init__(self, keyboard: Keyboard, question: Question) -> None:
        self._keyboard, self._question = keyboard, question
        has_all_row = question.multi_select and len(question.options) > 1
        self._own = len(question.options) + has_all_row + 1 if question.options else None

    def fill(self, answer: Answer) -> None:
        keyboard, question = self._keyboard, self._question
        rows = keyboard.see(self._shows).rows
        if any(self._is_own(row) and row.label not in OWN_WORDS for row in rows):
            raise SessError("Someone has begun to type an answer there.")
        if question.multi_select and question.options:
            self._tick(answer)
        elif answer.text:
            self._write(answer.text)
            keyboard.press("Enter", lambda menu: self._is_at_own(menu) and _has_words(menu, answer.text))
        else:
            self._press_digit(answer.options[0] + 1)

    def _shows(self, menu: Menu) -> bool:
        """A tall question shows only its start, and a long list only some of its rows."""
        known, shown = _letters(self._question.text), _letters(menu.subject)
        labels = dict(enumerate((_letters(option.label) for option in self._question.options), 1))
        return (
            menu.kind == "question"
            and menu.focused is not None
            and (shown.startswith(known) or ("hidden" in menu.subject[-60:] and shown[:40] == known[:40]))
            and all(
                _letters(row.label + row.more).startswith(labels.get(row.number or 0, ""))
                for row in menu.rows
            )
        )

    def _is_own(self, row: Row) -> bool:
        return row.number == self._own

    def _is_at_own(self, menu: Menu) -> bool:
        return self._shows(menu) and menu.focused is not None and self._is_own(menu.focused)

    def _press_digit(self, number: int) -> None:
        if self._is_at_own(self._keyboard.see(self._shows)):
            self._keyboard.press("Up", self._is_at_own)  # A digit would be typed into that row.
        self._keyboard.press(str(number), lambda menu: self._shows(menu) and not self._is_at_own(menu))

    def _write(self, text: str) -> None:
        if self._own and not self._is_at_own(self._keyboard.see(self._shows)):
            self._press_digit(self._own)
        self._keyboard.paste(text, lambda menu: self._is_at_own(menu) and _is_in_empty_field(menu))

    def _step(self, position: int, key: str) -> None:
        self._keyboard.press(key, lambda menu: self._shows(menu) and _focus(menu) == position)

    def _tick(self, answer: Answer) -> None:
        """Every row is visited, since one that is out of sight may already be ticked."""
        keyboard, own = self._keyboard, self._own or 0
        for position in range(_focus(keyboard.see(self._shows)) or own + 1, 1, -1):
            self._step(position, "Up")
        for position in range(1, own):
            if position <= len(self._question.options):
                self._set_tick(position, position - 1 in answer.options)
            self._step(position, "Down")
        if answer.text:
            keyboard.paste(answer.text, lambda menu: self._is_at_own(menu) and _is_in_empty_field(menu))
        keyboard.press(
            "Down",
            lambda menu: (
                self._is_at_own(menu)
                and (_has_words(menu, answer.text) if answer.text else _is_in_empty_field(menu))
            ),
        )
        keyboard.press("Enter", lambda menu: self._shows(menu) and _focus(menu) is None)

    def _set_tick(self, position: int, wanted: bool) -> None:
        def is_there(menu: Menu) -> bool:
            return self._shows(menu) and _focus(menu) == position

        def is_set(menu: Menu) -> bool:
            return is_there(menu) and menu.focused is not None and menu.focused.ticked == wanted

        if not is_set(self._keyboard.see(is_there)):
            self._keyboard.press(str(position), is_there)
            self._keyboard.see(is_set)


TERMINAL = GeminiTerminal()
