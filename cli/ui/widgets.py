"""The parts that the pick, the board and the dialogs are made of.

Text reaches them as `Content`, never as a string, because Textual reads a string as markup.
"""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Generic, NamedTuple, TypeVar, cast

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Label, OptionList, Static
from textual.widgets.option_list import Option
from textual.worker import Worker, WorkerState

from sess.base.text import plain
from sess.cli.ui.terminal import Terminal

T = TypeVar("T")
# A caution is magenta, because yellow can hardly be read on a light terminal.
RED, GREEN, MAGENTA, CYAN = "ansi_red", "ansi_green", "ansi_magenta", "ansi_cyan"


def text(words: str, style: str = "") -> Content:
    """Return the words as they are, without anything that a terminal would act on."""
    return Content.styled(plain(words).expandtabs(4), style)


def shortened(words: str, width: int) -> str:
    """Return the words in at most `width` columns. The middle goes, since names often differ at the end."""
    if cell_len(words) <= width:
        return words
    end = set_cell_size(words[::-1], width // 2)[::-1].lstrip()
    return f"{set_cell_size(words, width - cell_len(end) - 1).rstrip()}…{end}"


def lines(parts: Iterable[Content]) -> Content:
    return Content("\n").join(parts)


def paragraphs(parts: Iterable[Content]) -> Content:
    """Return the parts that are not empty, with a blank line between them."""
    return Content("\n\n").join(part for part in parts if part)


def checkbox(is_ticked: bool) -> Content:
    return text("[x] ", GREEN) if is_ticked else text("[ ] ")


def key(keys: str, action: str) -> Binding:
    """Return a binding that runs to its end before the next key is looked at."""
    return Binding(keys, action, priority=True)


class Row(NamedTuple, Generic[T]):
    key: T | None  # What the cursor stays on when the rows change. A heading has none.
    label: Content


class Rows(OptionList, Generic[T]):
    """A list of one-line rows, whose cursor belongs to a key, and not to a position."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("down,j", "cursor_down"),
        key("up,k", "cursor_up"),
        key("home,g", "first"),
        key("end,G", "last"),
    ]
    rows: Sequence[Row[T]] = ()

    @property
    def current(self) -> T | None:
        return None if self.highlighted is None else self.rows[self.highlighted].key

    def show(self, rows: Sequence[Row[T]]) -> None:
        """Replace the rows. If the cursor's row is gone, no other row takes its place."""
        current = self.current
        scrolled = self.scroll_y
        self.rows = rows
        self.set_options(Option(row.label, disabled=row.key is None) for row in rows)
        self.scroll_y = scrolled
        keys = [row.key for row in rows]
        if current is not None and current in keys:
            self.highlighted = keys.index(current)

    def render_line(self, y: int) -> Strip:
        """Mark the cursor with a pointer and reversed text, which show in any colours and in none."""
        line = super().render_line(y)
        if self.scroll_offset.y + y != self.highlighted:
            return line
        line = Strip.join([Strip([Segment("›", Style())]), line.crop(1)])
        if self.has_focus:
            return Strip([Segment(line.text, Style(reverse=True))])
        return line

    def select_something(self) -> None:
        if self.highlighted is None:
            self.action_first()

    def on_option_list_option_highlighted(self) -> None:
        if all(row.key is None for row in self.rows[: self.highlighted]):
            self.scroll_y = 0  # The cursor cannot reach the first heading, which would stay out of view.


class Pane(VerticalScroll, can_focus=False):
    """Text that Page Up and Page Down scroll."""

    def __init__(self, content: Content | str = "", id: str | None = None) -> None:
        self._text = Static(content)
        super().__init__(self._text, id=id)
        self.subject: object = None

    def show(self, content: Content, subject: object = None) -> None:
        """Replace the text. It scrolls back to the top only for another `subject`."""
        self._text.update(content)
        if subject != self.subject:
            self.subject = subject
            self.scroll_home(immediate=True)

    def watch_show_vertical_scrollbar(self, is_shown: bool) -> None:
        self.border_subtitle = "pgup pgdn" if is_shown else ""


class View(Screen[T | None]):
    """A screen of the given widgets, with a notice below them and a last line that names its keys."""

    BINDINGS: ClassVar[list[BindingType]] = [key("pagedown", "page(1)"), key("pageup", "page(-1)")]

    def __init__(self, *widgets: Widget) -> None:
        super().__init__()
        self._notice, self._keys = Label(id="notice"), Label(id="keys")
        self._notice.display = False
        self._widgets = widgets

    def compose(self) -> ComposeResult:
        return [*self._widgets, self._notice, self._keys]

    @property
    def terminal(self) -> Terminal:
        return cast(Terminal, self.app)

    def on_worker_state_changed(self, event: Worker.StateChanged) -> None:
        """Pass the error of a worker that has `exit_on_error=False` on to the command's error boundary."""
        if event.state is WorkerState.ERROR and event.worker.error:
            self.terminal.fail(event.worker.error)

    def action_page(self, direction: int) -> None:
        for pane in self.query(Pane):
            pane.scroll_relative(y=direction * max(pane.size.height - 1, 1), immediate=True)

    def show_keys(self, keys: dict[str, str]) -> None:
        hints = [text(name, "bold") + text(f" {meaning}", "dim") for name, meaning in keys.items()]
        self._keys.update(Content("  ").join(hints))

    def show_notice(self, message: str, style: str = MAGENTA) -> None:
        self._notice.update(text(message, style))
        self._notice.display = bool(message)
