"""Answering any client's menus: move the cursor one row at a time, and confirm only on the intended row."""

import re
from collections.abc import Sequence

from sess.agents.events import Question
from sess.agents.screen_text import begins_with, squash
from sess.agents.terminal import SCROLLED, Menu, MenuRow, PromptKind, Terminal
from sess.base.errors import SessError
from sess.base.secrets import MASK
from sess.fleet.options import Answer
from sess.fleet.pane_input import MenuCheck, PromptInput

_COMPARED_ENDING = 30  # Characters. A long text scrolls, so only its end is sure to show.


def reason_row(terminal: Terminal, menu: Menu) -> MenuRow | None:
    """Return the row that refuses and takes a reason. Without one, a reason must follow as a message."""
    if menu.kind not in ("permission", "plan"):
        return None
    return _labelled(menu.choices, terminal.deny_with_reason)


class MenuDriver:
    """Chooses the keys for an answer. `PromptInput` checks the screen again before it sends each one."""

    def __init__(self, prompt_input: PromptInput, terminal: Terminal) -> None:
        self._input = prompt_input
        self._terminal = terminal
        self._keys = terminal.keys

    def approve(self, kind: PromptKind) -> None:
        """Allow this one call or plan, and nothing beyond it."""
        menu = self._input.wait_for(lambda menu: menu.kind == kind)
        row = _labelled(menu.rows, self._terminal.allow_once.get(kind, ()))
        if row is None:
            raise SessError("The prompt has no row that allows it just once.")
        if menu.in_text_field:
            raise SessError("Someone has begun to type an answer there.")
        self._move_to(row.number, lambda menu: menu.kind == kind and not menu.in_text_field)
        self._input.press(self._keys.confirm, lambda menu: menu.focused == row._replace(focused=True))

    def deny(self, kind: PromptKind, reason: str = "") -> None:
        """Refuse a call, a plan or a question. A reason needs a `reason_row`."""
        if not reason:
            self._input.press(self._keys.cancel, lambda menu: menu.kind == kind)
            return
        row = reason_row(self._terminal, self._input.wait_for(lambda menu: menu.kind == kind))
        if row is None:
            raise SessError("The prompt has no row that takes a reason.")
        is_written = self._write(row.number, reason, lambda menu: menu.kind == kind)
        self._input.press(self._keys.confirm, is_written)

    def answer(self, questions: Sequence[Question], answers: Sequence[Answer]) -> None:
        for question, answer in zip(questions, answers, strict=True):
            self._answer_page(question, answer)
        has_pages = len(questions) > 1 or (questions[0].multi_select and self._keys.end_checklist)
        if has_pages and self._terminal.is_review_page:
            self._input.press(self._keys.confirm, self._terminal.is_review_page)

    def _answer_page(self, question: Question, answer: Answer) -> None:
        text_row = self._terminal.text_row(question)

        def is_typed_in(menu: Menu) -> bool:
            return any(row.number == text_row and not self._is_empty_field(row) for row in menu.choices)

        def is_page(menu: Menu) -> bool:
            return shows_question(menu, question) and not is_typed_in(menu)

        if is_typed_in(self._input.wait_for(lambda menu: shows_question(menu, question))):
            raise SessError("Someone has begun to type an answer there.")
        is_checklist = question.multi_select and bool(question.options)
        if is_checklist:
            # Every row is visited, since one that is out of sight may already be ticked.
            for index in range(len(question.options)):
                self._set_tick(index + 1, index in answer.options, is_page)
        has_button = is_checklist and not self._terminal.is_checklist_confirmed_in_place
        if answer.text:
            is_ready = self._write(text_row, answer.text, is_page)
        elif has_button:
            is_ready = self._move_to(text_row, is_page)
        else:
            is_ready = self._move_to(answer.options[0] + 1, is_page)
        if question.multi_select and self._keys.end_checklist:
            if answer.text:
                self._input.press(self._keys.confirm, is_ready)
            self._input.press(self._keys.end_checklist, is_ready)
            return
        if has_button:
            self._input.press(self._keys.next_row, is_ready)
            is_ready = _is_on_submit_button
        self._input.press(self._keys.confirm, is_ready)

    def _move_to(self, number: int, is_page: MenuCheck) -> MenuCheck:
        """Move the cursor to a row, and return the check that it is there."""
        menu = self._input.wait_for(lambda menu: is_page(menu) and menu.focused is not None)
        forward, back = self._keys.next_row, self._keys.previous_row
        if menu.is_horizontal:
            forward, back = "Right", "Left"
        for position in range(_cursor(menu), number):
            self._input.press(forward, _is_on(position, is_page))
        for position in range(_cursor(menu), number, -1):
            self._input.press(back, _is_on(position, is_page))
        return _is_on(number, is_page)

    def _set_tick(self, number: int, wanted: bool, is_page: MenuCheck) -> None:
        is_there = self._move_to(number, is_page)

        def is_set(menu: Menu) -> bool:
            return is_there(menu) and menu.focused is not None and menu.focused.ticked == wanted

        if not is_set(self._input.wait_for(is_there)):
            self._input.press(self._keys.toggle, is_there)
            self._input.wait_for(is_set)

    def _write(self, number: int, text: str, is_page: MenuCheck) -> MenuCheck:
        """Paste text into a row's empty field, and return the check that the text shows there."""
        is_there = self._move_to(number, is_page)

        def is_closed(menu: Menu) -> bool:
            return menu.focused is not None and menu.focused.label in self._terminal.closed_fields

        def is_open_and_empty(menu: Menu) -> bool:
            if not is_there(menu) or is_closed(menu):
                return False
            return menu.focused is not None and self._is_empty_field(menu.focused)

        def is_written(menu: Menu) -> bool:
            if not menu.rows:  # A long text has scrolled the rows away.
                return self._shows_text(menu.body, text)
            row = menu.focused
            return row is not None and row.number == number and self._shows_text(row.label + row.more, text)

        if is_closed(self._input.wait_for(is_there)):
            self._input.press(self._keys.open_field, is_there)
        self._input.paste(text, is_open_and_empty)
        return is_written

    def _is_empty_field(self, row: MenuRow) -> bool:
        placeholders = [squash(label) for label in self._terminal.empty_fields]
        return squash(row.label) in placeholders or squash(row.label + row.more) in placeholders

    def _shows_text(self, shown: str, text: str) -> bool:
        if self._terminal.collapsed_paste and re.search(self._terminal.collapsed_paste, shown):
            return True
        return squash(text)[-_COMPARED_ENDING:] in squash(shown)


def shows_question(menu: Menu, question: Question) -> bool:
    """Return whether the menu is the question's page. A tall page shows only some of its text and rows."""
    if menu.kind != "question" or menu.focused is None:
        return False
    for row in menu.choices:
        if 1 <= row.number <= len(question.options):
            label = _letters(question.options[row.number - 1].label)
            # Where descriptions stand in a second column, only a wrapped label's first line can be compared.
            is_first_line = bool(row.more) and label.startswith(_letters(row.label))
            if not is_first_line and not begins_with(_letters(row.label + row.more), label):
                return False
    shown, known = _letters(menu.subject), _letters(question.text)
    if menu.subject.startswith(SCROLLED) and known.endswith(shown):
        return True
    if menu.subject.endswith(SCROLLED) and shown and known.startswith(shown):
        return True
    return begins_with(shown, known)


def _letters(text: str) -> str:
    """Return the letters, digits and masks of a text, which are what survives being drawn as Markdown."""
    return MASK.join(re.sub(r"[\W_]", "", squash(piece)) for piece in text.split(MASK))


def _labelled(rows: Sequence[MenuRow], labels: Sequence[str]) -> MenuRow | None:
    """Return the first row with one of the labels. The order of rows differs from prompt to prompt."""
    return next((row for row in rows if row.label in labels), None)


def _cursor(menu: Menu) -> int:
    return menu.focused.number if menu.focused else 0


def _is_on(number: int, is_page: MenuCheck) -> MenuCheck:
    return lambda menu: is_page(menu) and _cursor(menu) == number


def _is_on_submit_button(menu: Menu) -> bool:
    return menu.kind == "question" and menu.focused is not None and menu.focused.is_button
