"""The Textual application, and the parts that its screens are made of.

Text reaches them as `Content`, never as a string, because Textual reads a string as markup.
"""

import asyncio
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, cast

import typer
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Label, OptionList, Static
from textual.widgets.option_list import Option

from sess.base.text import plain
from sess.cli.prompts import drop_typed_keys

T = TypeVar("T")
RED, GREEN, YELLOW, CYAN = "ansi_red", "ansi_green", "ansi_yellow", "ansi_cyan"
_ONE_JOB_AT_A_TIME = threading.Lock()  # The readers' caches are not made to be shared.


class Terminal(App[Any]):
    """Shows one screen until it is dismissed. It uses the terminal's own colours, so it suits any theme."""

    CSS_PATH = "style.tcss"
    ENABLE_COMMAND_PALETTE = False
    INLINE_PADDING = 0
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c,ctrl+q", "interrupt", priority=True)]
    running: ClassVar["Terminal | None"] = None

    def __init__(self, first_screen: Screen[Any]) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.animation_level = "none"
        self.error_console = Console(quiet=True)  # It would print an error with every local variable.
        self.failure: BaseException | None = None
        self._first_screen = first_screen
        self._enter_counts_from = math.inf

    async def on_mount(self) -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.action_interrupt)
        self.ignore_early_enter()
        await self.push_screen(self._first_screen, self.exit)

    def ignore_early_enter(self) -> None:
        """Drop each Enter that has been typed so far, as it would accept something unread."""
        self._enter_counts_from = time.monotonic()

    async def on_event(self, event: events.Event) -> None:
        is_enter = isinstance(event, events.Key) and event.key == "enter"
        if not is_enter or event.time >= self._enter_counts_from:
            await super().on_event(event)

    def action_interrupt(self) -> None:
        self.failure = KeyboardInterrupt()
        self.exit()

    def bell(self) -> None:
        """Textual has no hook for an unhandled error, but rings while it handles one. Keep that error."""
        if not self.return_code:
            super().bell()
        elif self.failure is None:
            self.failure = sys.exception()


def run_screen(screen: Screen[T | None], *, inline: bool = False) -> T:
    """Show the screen, and return what it is dismissed with. None, as after Esc, raises `typer.Abort`."""
    drop_typed_keys()
    app = Terminal.running = Terminal(screen)
    stderr = os.dup(2)
    os.dup2(1, 2)  # Textual draws on stderr, which the person may have sent to a file.
    try:
        result: T | None = app.run(inline=inline, mouse=False)
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        Terminal.running = None
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if app.failure:
        raise app.failure
    if app.return_code:
        raise RuntimeError("The screen could not be drawn.")
    if result is None:
        raise typer.Abort
    return result


async def in_background(work: Callable[[], T]) -> T:
    """Return the result of slow work. Unlike that of `asyncio.to_thread`, its thread never delays an exit."""
    future: Future[T] = Future()

    def run() -> None:
        with _ONE_JOB_AT_A_TIME:
            try:
                if future.set_running_or_notify_cancel():
                    future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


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
        current, scrolled = self.current, self.scroll_y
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

    def action_page(self, direction: int) -> None:
        for pane in self.query(Pane):
            pane.scroll_relative(y=direction * max(pane.size.height - 1, 1), immediate=True)

    def show_keys(self, keys: dict[str, str]) -> None:
        hints = [text(name, "bold") + text(f" {meaning}", "dim") for name, meaning in keys.items()]
        self._keys.update(Content("  ").join(hints))

    def show_notice(self, message: str, style: str = YELLOW) -> None:
        self._notice.update(text(message, style))
        self._notice.display = bool(message)
