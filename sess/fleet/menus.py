"""Answering any client's menus: move the cursor one row at a time, and confirm only on the intended row.

Before each key, the session, its pane and its screen are read afresh.
"""

import re
import time
from collections.abc import Callable, Sequence

from sess.agents.events import Question
from sess.agents.screen_text import begins_with, squash
from sess.agents.terminal import SCROLLED, Menu, MenuRow, PromptKind, terminal
from sess.base.errors import SessError
from sess.base.secrets import MASK
from sess.fleet import tmux
from sess.fleet.needs import Need, need_of
from sess.fleet.prompts import Answer
from sess.fleet.sending import for_pasting, poll_state, verified_pane
from sess.fleet.state import SessionState

MenuCheck = Callable[[Menu], bool]

_COMPARED_ENDING = 30  # Characters. A long text scrolls, so only its end is sure to show.


class MenuDriver:
    """Types at the prompt of one need, and at nothing else.

    Each key waits until that prompt's menu passes a check, and has changed since the previous key. It raises
    `SessError` if that does not happen, if another prompt opens, or if the pane is not the agent's.
    """

    def __init__(self, need: Need) -> None:
        self._need = need
        self._terminal = terminal(need.state.session.agent)
        self._menu_at_last_key: Menu | None = None

    @property
    def has_typed(self) -> bool:
        return self._menu_at_last_key is not None

    def wait_for(self, check: MenuCheck) -> Menu:
        return self._wait(check)[1]

    def press(self, key: str, check: MenuCheck) -> None:
        tmux.press(self._pane_when(check), key)

    def is_same_prompt(self, state: SessionState) -> bool:
        first, now = self._need.state.activity.prompt, state.activity.prompt
        # Typing can change what the screen shows of a prompt, but not what the transcript has of it.
        if self.has_typed and first and now and first.id == now.id != "":
            return first.about == now.about
        need = need_of(state)
        return need is not None and need.key == self._need.key

    def _pane_when(self, check: MenuCheck) -> tmux.Pane:
        """Return the pane once it listens, for a key that is sent at once."""
        if self._terminal.seconds_before_key:
            self._wait(check)
            time.sleep(self._terminal.seconds_before_key)
        pane, self._menu_at_last_key = self._wait(check)
        return pane

    def _wait(self, check: MenuCheck) -> tuple[tmux.Pane, Menu]:
        def probe(state: SessionState) -> tuple[tmux.Pane, Menu] | None:
            pane, menu = verified_pane(state, self._need.state), state.screen.menu
            if not self.is_same_prompt(state):
                raise SessError("The prompt is no longer the one that was shown.")
            if state.screen.draft:
                raise SessError("Its input box holds a draft, which would take the keys.")
            if not self.has_typed and abs(time.time() - state.activity.since) < self._terminal.settle_seconds:
                return None
            if menu is None or menu == self._menu_at_last_key or not check(menu):
                return None
            return pane, menu

        ready = poll_state(self._need.state, probe)
        if ready is None:
            raise SessError("Its screen does not show the prompt as expected.")
        return ready

    def reason_row(self, menu: Menu) -> MenuRow | None:
        """Return the row that refuses and takes a reason. Without one, a reason must follow as a message."""
        is_approval = menu.kind in ("permission", "plan")
        return _labelled(menu.choices, self._terminal.deny_with_reason) if is_approval else None

    def approve(self, kind: PromptKind) -> None:
        """Allow this one call or plan, and nothing beyond it."""
        menu = self.wait_for(lambda menu: menu.kind == kind)
        row = _labelled(menu.rows, self._terminal.allow_once.get(kind, ()))
        if row is None:
            raise SessError("The prompt has no row that allows it just once.")
        if menu.in_text_field:
            raise SessError("Someone has begun to type an answer there.")
        self._move_to(row.number, lambda menu: menu.kind == kind and not menu.in_text_field)
        self.press("Enter", lambda menu: menu.focused == row._replace(focused=True))

    def deny(self, kind: PromptKind, reason: str = "") -> None:
        """Refuse a call, a plan or a question. A reason needs a `reason_row`."""
        if not reason:
            self.press("Escape", lambda menu: menu.kind == kind)
            return
        row = self.reason_row(self.wait_for(lambda menu: menu.kind == kind))
        if row is None:
            raise SessError("The prompt has no row that takes a reason.")
        self.press("Enter", self._write(row.number, reason, lambda menu: menu.kind == kind))

    def answer(self, questions: Sequence[Question], answers: Sequence[Answer]) -> None:
        for question, answer in zip(questions, answers, strict=True):
            self._answer_page(question, answer)
        has_pages = len(questions) > 1 or (questions[0].multi_select and self._terminal.end_checklist_key)
        if has_pages and self._terminal.is_review_page:
            self.press("Enter", self._terminal.is_review_page)

    def _answer_page(self, question: Question, answer: Answer) -> None:
        has_all_row = self._terminal.has_all_row and question.multi_select and len(question.options) > 1
        text_row = len(question.options) + (2 if has_all_row else 1)

        def is_typed_in(menu: Menu) -> bool:
            return any(row.number == text_row and not self._is_empty_field(row) for row in menu.choices)

        def is_page(menu: Menu) -> bool:
            return shows_question(menu, question) and not is_typed_in(menu)

        if is_typed_in(self.wait_for(lambda menu: shows_question(menu, question))):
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
        if question.multi_select and self._terminal.end_checklist_key:
            if answer.text:
                self.press("Enter", is_ready)
            self.press(self._terminal.end_checklist_key, is_ready)
        elif has_button:
            self.press("Down", is_ready)
            self.press("Enter", lambda menu: menu.kind == "question" and menu.focused.is_button)
        else:
            self.press("Enter", is_ready)

    def _move_to(self, number: int, is_page: MenuCheck) -> MenuCheck:
        """Move the cursor to a row, and return the check that it is there."""
        menu = self.wait_for(lambda menu: is_page(menu) and menu.focused.number > 0)
        forward, back = ("Right", "Left") if menu.is_horizontal else ("Down", "Up")
        for position in range(menu.focused.number, number):
            self.press(forward, _is_on(position, is_page))
        for position in range(menu.focused.number, number, -1):
            self.press(back, _is_on(position, is_page))
        return _is_on(number, is_page)

    def _set_tick(self, number: int, wanted: bool, is_page: MenuCheck) -> None:
        is_there = self._move_to(number, is_page)

        def is_set(menu: Menu) -> bool:
            return is_there(menu) and menu.focused.ticked == wanted

        if not is_set(self.wait_for(is_there)):
            self.press(self._terminal.toggle_key, is_there)
            self.wait_for(is_set)

    def _write(self, number: int, text: str, is_page: MenuCheck) -> MenuCheck:
        """Paste text into a row's empty field, and return the check that the text shows there."""
        is_there = self._move_to(number, is_page)

        def is_open_and_empty(menu: Menu) -> bool:
            is_open = menu.focused.label not in self._terminal.closed_fields
            return is_there(menu) and is_open and self._is_empty_field(menu.focused)

        def is_written(menu: Menu) -> bool:
            if menu.rows and menu.focused.number != number:  # A long text can scroll all rows away.
                return False
            shown = menu.focused.label + menu.focused.more if menu.rows else menu.body
            is_collapsed = re.search(self._terminal.collapsed_paste, shown)
            return bool(is_collapsed) or squash(text)[-_COMPARED_ENDING:] in squash(shown)

        if self.wait_for(is_there).focused.label in self._terminal.closed_fields:
            self.press(self._terminal.open_field_key, is_there)
        tmux.paste(self._pane_when(is_open_and_empty), for_pasting(text))
        time.sleep(self._terminal.seconds_after_paste)
        return is_written

    def _is_empty_field(self, row: MenuRow) -> bool:
        placeholders = [squash(label) for label in self._terminal.empty_fields]
        return squash(row.label) in placeholders or squash(row.label + row.more) in placeholders


def shows_question(menu: Menu, question: Question) -> bool:
    """Return whether the menu is the question's page. A tall page shows only some of its text and rows."""
    if menu.kind != "question" or not menu.focused.number:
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


def _is_on(number: int, is_page: MenuCheck) -> MenuCheck:
    return lambda menu: is_page(menu) and menu.focused.number == number
