"""The questions behind `cli/prompts.py`: a list to choose from, and a text to edit."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, ClassVar, TypeVar

import typer
from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.events import Key
from textual.screen import ModalScreen
from textual.widgets import Label, TextArea

from sess.base.text import plain
from sess.cli.output import Styled, show_folded
from sess.cli.prompts import Choice
from sess.cli.ui.terminal import Terminal, run_screen
from sess.cli.ui.widgets import Pane, Row, Rows, View, checkbox, key, text

T = TypeVar("T")
_ROW_MARGIN = 10  # The border, the pointer, the checkbox and the scroll bar.


class Dialog(View[T], ModalScreen[T | None]):
    """A question. Esc dismisses it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [key("escape", "dismiss(None)")]

    def __init__(self, question: str) -> None:
        super().__init__()
        self.question = question

    def compose(self) -> ComposeResult:
        if self.app.is_inline:  # The other lines have been printed, and stay in the terminal.
            yield Label(text(self.question.partition("\n")[0], "bold"))
        else:
            yield Pane(id="question")
        yield from self.compose_answer()
        yield Label(id="keys")

    def compose_answer(self) -> ComposeResult:
        raise NotImplementedError

    def on_mount(self) -> None:
        headline, newline, rest = self.question.partition("\n")
        for pane in self.query("#question").results(Pane):
            pane.show(text(headline, "bold") + text(newline + rest))


class Chooser(Dialog[list[int]]):
    """Is dismissed with the index of the chosen row, or with `many` those of the ticked rows."""

    BINDINGS: ClassVar[list[BindingType]] = [key("space", "tick"), key("enter", "confirm")]

    def __init__(self, question: str, choices: Sequence[Choice[Any]], *, many: bool = False) -> None:
        super().__init__(question)
        self._choices, self._many = choices, many
        self._ticked = {index for index, choice in enumerate(choices) if choice.ticked}
        self._rows: Rows[int] = Rows()

    def compose_answer(self) -> ComposeResult:
        yield self._rows
        room = self.app.size.width - _ROW_MARGIN
        if any(choice.detail or cell_len(choice.title) > room for choice in self._choices):
            yield Pane(id="detail")

    def on_mount(self) -> None:
        self._draw()
        self._rows.select_something()
        self._rows.focus()
        keys = {"space": "toggles", "enter": "confirms"} if self._many else {"enter": "chooses"}
        self.show_keys({"↑↓": "move", **keys, "esc": "cancels"})

    def _draw(self) -> None:
        rows = []
        for index, choice in enumerate(self._choices):
            box = checkbox(index in self._ticked) if self._many else text("")
            rows.append(Row(index, box + text(choice.title.replace("\n", " "))))
        self._rows.show(rows)

    def on_option_list_option_highlighted(self) -> None:
        index = self._rows.current or 0
        for pane in self.query("#detail").results(Pane):
            pane.show(text(self._choices[index].detail or self._choices[index].title), index)

    def action_tick(self) -> None:
        self._ticked ^= {self._rows.current or 0}
        self._draw()

    def action_confirm(self) -> None:
        self.dismiss(sorted(self._ticked) if self._many else [self._rows.current or 0])


class _OrderedTextArea(TextArea):
    """Runs its bindings as their keys arrive. Textual would let letters typed after Backspace overtake it."""

    async def on_key(self, event: Key) -> None:
        active = self.screen.active_bindings.get(event.key)
        if active and self.screen.is_active:
            event.stop().prevent_default()
            await self.app.run_action(active.binding.action, active.node)


class Editor(Dialog[str]):
    """Is dismissed with the edited text. With `multiline`, Enter starts a line and only Ctrl-S saves."""

    BINDINGS: ClassVar[list[BindingType]] = [("enter", "save('enter')"), ("ctrl+s", "save('ctrl+s')")]

    def __init__(self, question: str, draft: str = "", *, multiline: bool = False) -> None:
        super().__init__(question)
        self._save_key = "ctrl+s" if multiline else "enter"
        self._area = _OrderedTextArea(plain(draft), highlight_cursor_line=False)

    def compose_answer(self) -> ComposeResult:
        yield self._area

    def on_mount(self) -> None:
        self._area.cursor_blink = False
        if self._save_key == "enter":
            self._area.select_all()  # So that typing replaces the draft.
        else:
            self._area.move_cursor(self._area.get_cursor_line_end_location())
        self.set_focus(self._area)
        self.show_keys({self._save_key: "confirms", "esc": "cancels"})

    def action_save(self, pressed: str) -> None:
        if pressed in (self._save_key, "ctrl+s"):
            self.dismiss(self._area.text.strip())
        else:
            self._area.insert("\n")


def ask(question: str, make_dialog: Callable[[], Dialog[T]], describe: Callable[[T], str]) -> T:
    """Return the answer to a dialog. It opens under the cursor, or on the board if that is what asks."""
    board = Terminal.running
    if board is None:
        headline, *details = question.split("\n")
        for line in details:
            show_folded(line, indent=4)
        result = run_screen(make_dialog(), inline=True)
        show_folded(Styled(headline, "bold"), indent=2)
        show_folded(Styled(f"  {describe(result)}", "cyan"), indent=2)
        return result

    answered: Future[T | None] = Future()

    async def open_dialog() -> None:
        board.ignore_early_enter()
        await board.push_screen(make_dialog(), answered.set_result)

    board.call_later(open_dialog)
    answer = answered.result()
    if answer is None:
        raise typer.Abort
    return answer
