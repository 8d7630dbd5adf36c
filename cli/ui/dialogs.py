"""The small screens: a list to choose from, a text to edit, and a report that stays current."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import ClassVar, TypeVar

import typer
from rich.cells import cell_len
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.events import Key
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Label, TextArea

from sess.base.notices import take_warnings
from sess.base.text import plain
from sess.cli.output import Styled, show
from sess.cli.prompts import Choice
from sess.cli.ui.terminal import Terminal, in_background, run_screen
from sess.cli.ui.widgets import Pane, Row, Rows, View, checkbox, key, text

T = TypeVar("T")
_ROW_MARGIN = 10  # The border, the pointer, the checkbox and the scroll bar.


class Dialog(View[T], ModalScreen[T | None]):
    """A question. Esc dismisses it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [key("escape", "dismiss(None)")]

    def __init__(self, question: str, *widgets: Widget) -> None:
        super().__init__(*widgets)
        self._question = question

    def compose(self) -> ComposeResult:
        headline, newline, rest = self._question.partition("\n")
        if self.app.is_inline:  # The other lines have been printed, and stay in the terminal.
            yield Label(text(headline, "bold"))
        else:
            yield Pane(text(headline, "bold") + text(newline + rest), id="question")
        yield from super().compose()


class Chooser(Dialog[list[Choice[T]]]):
    """Is dismissed with the choice under the cursor, or with `many` with the ticked ones."""

    BINDINGS: ClassVar[list[BindingType]] = [key("space", "tick"), key("enter", "confirm")]

    def __init__(self, question: str, choices: Sequence[Choice[T]], *, many: bool = False) -> None:
        self._rows: Rows[int] = Rows()
        self._detail = Pane(id="detail")
        super().__init__(question, self._rows, self._detail)
        self._choices, self._many = list(choices), many

    def on_mount(self) -> None:
        room = self.app.size.width - _ROW_MARGIN
        self._detail.display = any(choice.detail or cell_len(choice.title) > room for choice in self._choices)
        self._draw()
        self._rows.select_something()
        self._rows.focus()
        keys = {"space": "toggles", "enter": "confirms"} if self._many else {"enter": "chooses"}
        self.show_keys({"↑↓": "move", **keys, "esc": "cancels"})

    def _draw(self) -> None:
        rows = []
        for index, choice in enumerate(self._choices):
            box = checkbox(choice.ticked) if self._many else text("")
            rows.append(Row(index, box + text(choice.title.replace("\n", " "))))
        self._rows.show(rows)
        if self._many:  # Some may be scrolled out of view.
            ticked = sum(choice.ticked for choice in self._choices)
            self._rows.border_title = f"{ticked} of {len(rows)} ticked"

    def on_option_list_option_highlighted(self, event: Rows.OptionHighlighted) -> None:
        choice = self._choices[event.option_index]
        self._detail.show(text(choice.detail or choice.title), event.option_index)

    def action_tick(self) -> None:
        index = self._rows.current or 0
        self._choices[index] = self._choices[index]._replace(ticked=not self._choices[index].ticked)
        self._draw()

    def action_confirm(self) -> None:
        if self._many:
            self.dismiss([choice for choice in self._choices if choice.ticked])
        else:
            self.dismiss([self._choices[self._rows.current or 0]])


class _OrderedTextArea(TextArea):
    """Runs its bindings as their keys arrive. Textual would let letters typed after Backspace overtake it."""

    async def on_key(self, event: Key) -> None:
        active = self.screen.active_bindings.get(event.key)
        if active and self.screen.is_active:
            event.stop().prevent_default()
            await self.app.run_action(active.binding.action, active.node)


class Editor(Dialog[str]):
    """Is dismissed with the edited text. With `multiline`, Enter starts a line and only Ctrl-S saves."""

    BINDINGS: ClassVar[list[BindingType]] = [("enter", "enter"), ("ctrl+s", "save")]

    def __init__(self, question: str, draft: str = "", *, multiline: bool = False) -> None:
        self._area = _OrderedTextArea(plain(draft), highlight_cursor_line=False)
        super().__init__(question, self._area)
        self._multiline = multiline

    def on_mount(self) -> None:
        self._area.cursor_blink = False
        if self._multiline:
            self._area.move_cursor(self._area.get_cursor_line_end_location())
        else:
            self._area.select_all()  # So that typing replaces the draft.
        self.set_focus(self._area)
        self.show_keys({"ctrl+s" if self._multiline else "enter": "confirms", "esc": "cancels"})

    def action_enter(self) -> None:
        if self._multiline:
            self._area.insert("\n")
        else:
            self.action_save()

    def action_save(self) -> None:
        self.dismiss(self._area.text.strip())


def ask(question: str, make_dialog: Callable[[], Dialog[T]], describe: Callable[[T], str]) -> T:
    """Return the answer to a dialog. It opens under the cursor, or on the board if that is what asks."""
    board = Terminal.running
    if board is None:
        headline, _, details = question.partition("\n")
        if details:
            show(details, indent=4)
        result = run_screen(make_dialog(), inline=True)
        show(Styled(headline, "bold"), Styled(f"\n  {describe(result)}", "cyan"), indent=2)
        return result
    answered: Future[T | None] = Future()
    board.call_later(board.ignore_early_enter)
    board.call_later(lambda: board.push_screen(make_dialog(), answered.set_result))
    answer = answered.result()
    if answer is None:
        raise typer.Abort
    return answer


class Watch(View[int]):
    """Shows what `capture` returns: a report, and how often to ring. It is dismissed with the exit code."""

    BINDINGS: ClassVar[list[BindingType]] = [key("q,escape", "dismiss(0)")]

    def __init__(self, capture: Callable[[], tuple[str, int]], seconds: float) -> None:
        super().__init__(Pane())
        self._capture, self._seconds = capture, seconds

    @work(exit_on_error=False)
    async def on_mount(self) -> None:
        self.show_keys({"q": "quit", "pgup pgdn": "scroll"})
        while True:
            report, rings = await in_background(self._capture)
            self.query_one(Pane).show(Content.from_rich_text(Text.from_ansi(report)))
            self.show_notice("\n".join(take_warnings()))
            for _ in range(rings):
                self.app.bell()
            await asyncio.sleep(self._seconds)
