"""The keys that answer Claude Code. Rows are found by label: their order differs from prompt to prompt."""

import re
from collections.abc import Sequence
from functools import partial

from sess.agents.claude.screen import OWN_WORDS, read_screen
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

_QUIT_WORDS = ("exit", "quit", ":q", ":q!", ":wq", ":wq!")
_COLLAPSED_PASTE = r"\[Pasted text #\d+(?: \+\d+ lines?)?\]"
# Every other "Yes" also changes the mode or adds a rule.
_ALLOW_ONCE = {"permission": "Yes", "plan": "Yes, manually approve edits"}
_REFUSE = {"permission": "No", "plan": "Tell Claude what to change"}
_SUBMIT_ALL = "Submit answers"


class ClaudeTerminal(Terminal):
    settle = 1.2  # Until then it takes a digit for the tail of the last message.

    def read(self, capture: Capture) -> Screen:
        return read_screen(capture)

    def runs_as_command(self, text: str) -> bool:
        return text.startswith(("!", "/")) or text.lower() in _QUIT_WORDS

    def holds(self, draft: str, text: str) -> bool:
        if draft.startswith(SCROLLED) and squash(text).endswith(squash(draft[1:])):
            return True
        return super().holds(draft, text) or bool(re.fullmatch(_COLLAPSED_PASTE, draft))

    def answer(self, keyboard: Keyboard, questions: Sequence[Question], answers: Sequence[Answer]) -> None:
        if _is_being_written(keyboard.see(lambda menu: menu.kind == "question"), questions[0]):
            raise SessError("Someone has begun to type an answer there.")
        for question, answer in zip(questions, answers, strict=True):
            if question.multi_select:
                _tick(keyboard, question, answer, alone=len(questions) == 1)
            elif answer.text:
                _write_own_words(keyboard, question, answer.text)
                _enter(keyboard, len(question.options) + 1, answer.text)
            else:
                _press_digit(keyboard, question, answer.options[0] + 1)
        if len(questions) > 1:
            keyboard.press("Enter", partial(_is_on, _SUBMIT_ALL))

    def approve(self, keyboard: Keyboard, prompt: Prompt) -> None:
        row = _row_labelled(keyboard, prompt, _ALLOW_ONCE[prompt.kind])
        if row.number:
            keyboard.press(str(row.number), lambda menu: row in menu.rows and _takes_digits(menu))
        else:
            _walk_to(keyboard, row.label)
            keyboard.press("Enter", partial(_is_on, row.label))

    def takes_reason(self, menu: Menu) -> bool:
        return any(row.number and row.label == _REFUSE.get(menu.kind) for row in menu.rows)

    def deny(self, keyboard: Keyboard, prompt: Prompt, reason: str) -> None:
        if not reason:
            keyboard.press("Escape", lambda menu: menu.kind == prompt.kind)
            return
        number = _row_labelled(keyboard, prompt, _REFUSE[prompt.kind]).number or 0
        _move_to(keyboard, number)
        if prompt.kind == "permission":
            keyboard.press("Tab", lambda menu: _focus(menu) == number)
        keyboard.paste(reason, lambda menu: _focus(menu) == number and _invites_words(menu))
        _enter(keyboard, number, reason)


def _focus(menu: Menu) -> int | None:
    return menu.focused.number if menu.focused else None


def _invites_words(menu: Menu) -> bool:
    return bool(menu.focused and "tell claude" in menu.focused.label.lower())


def _takes_digits(menu: Menu) -> bool:
    """With the focus further down, someone may be typing there."""
    return _focus(menu) == 1 or (
        menu.focused is not None and menu.focused.label in ("No", *_ALLOW_ONCE.values())
    )


def _row_labelled(keyboard: Keyboard, prompt: Prompt, label: str) -> Row:
    menu = keyboard.see(lambda menu: menu.kind == prompt.kind)
    for row in menu.rows:
        # A wrapped "Yes, and always…" still has its comma on the first line.
        if row.label == label:
            return row
    raise SessError(f"The prompt has no row that says just `{label}`.")


def _move_to(keyboard: Keyboard, number: int) -> None:
    at = _focus(keyboard.see(_focus)) or 0
    for position in range(at, number, 1 if number > at else -1):
        _step_from(keyboard, position, "Down" if number > at else "Up")


def _walk_to(keyboard: Keyboard, label: str) -> None:
    """For rows that have no digits."""
    rows = keyboard.see(lambda menu: menu.focused and label in (row.label for row in menu.rows)).rows
    at, goal = [row.focused for row in rows].index(True), [row.label for row in rows].index(label)
    for position in range(at, goal, 1 if goal > at else -1):
        keyboard.press("Down" if goal > at else "Up", partial(_is_on, rows[position].label))


def _is_on(label: str, menu: Menu) -> bool:
    return menu.focused is not None and menu.focused.label == label


def _step_from(keyboard: Keyboard, position: int, key: str) -> None:
    keyboard.press(key, lambda menu: _focus(menu) == position)


def _shows(menu: Menu, question: Question) -> bool:
    """Whether this is the question's page, with nothing typed into it. A tall one shows only a part."""
    labels = [*(option.label for option in question.options), OWN_WORDS]
    return (
        menu.kind == "question"
        and (begins_with(menu.subject, question.text) or squash(question.text).endswith(squash(menu.subject)))
        and menu.focused is not None
        and all(
            row.number <= len(labels) and begins_with(row.label + row.more, labels[row.number - 1])
            for row in menu.rows
            if row.number
        )
    )


def _is_being_written(menu: Menu, question: Question) -> bool:
    return any(row.number == len(question.options) + 1 and row.label != OWN_WORDS for row in menu.rows)


def _press_digit(keyboard: Keyboard, question: Question, number: int) -> None:
    own = len(question.options) + 1
    if _focus(keyboard.see(lambda menu: _shows(menu, question))) == own:
        _step_from(keyboard, own, "Up")  # A digit would be typed into that row.
    keyboard.press(str(number), lambda menu: _shows(menu, question) and _focus(menu) != own)


def _write_own_words(keyboard: Keyboard, question: Question, text: str) -> None:
    own = len(question.options) + 1
    _press_digit(keyboard, question, own)
    keyboard.paste(
        text, lambda menu: _shows(menu, question) and (_focus(menu) == own or _is_ticked(menu, own))
    )


def _has_words(menu: Menu, number: int, text: str) -> bool:
    """Whether the focus is in that row and the end of `text` shows there. Long text scrolls its row away."""
    row = menu.focused
    shown = row.label + row.more if row else menu.body
    arrived = squash(text)[-30:] in squash(shown) or bool(re.search(_COLLAPSED_PASTE, shown))
    return arrived and (row.number == number if row else not menu.rows)


def _enter(keyboard: Keyboard, number: int, text: str) -> None:
    keyboard.press("Enter", lambda menu: _has_words(menu, number, text))


def _is_ticked(menu: Menu, number: int) -> bool:
    return any(row.ticked for row in menu.rows if row.number == number)


def _toggle(keyboard: Keyboard, question: Question, number: int, wanted: bool) -> None:
    if _is_ticked(keyboard.see(lambda menu: _shows(menu, question)), number) != wanted:
        _press_digit(keyboard, question, number)
        keyboard.see(lambda menu: _is_ticked(menu, number) == wanted)


def _tick(keyboard: Keyboard, question: Question, answer: Answer, *, alone: bool) -> None:
    own = len(question.options) + 1
    for index in range(len(question.options)):
        _toggle(keyboard, question, index + 1, index in answer.options)
    if answer.text:
        _write_own_words(keyboard, question, answer.text)
        keyboard.press("Down", lambda menu: _has_words(menu, own, answer.text))
    else:
        keyboard.press("Right", lambda menu: _shows(menu, question))  # To the button, or to the next page.
    if answer.text or alone:
        keyboard.press("Enter", lambda menu: menu.focused and menu.focused.number is None)


TERMINAL = ClaudeTerminal()
