"""The screen of `--watch`."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widgets import Label

from sess.base.notices import take_warnings
from sess.cli.ui.widgets import Pane, View, key


class Watch(View[int]):
    """Shows what `capture` returns: a report, and how often to ring. It is dismissed with the exit code."""

    BINDINGS: ClassVar[list[BindingType]] = [key("q,escape", "dismiss(0)")]

    def __init__(self, capture: Callable[[], tuple[str, int]], seconds: float) -> None:
        super().__init__()
        self._capture, self._seconds = capture, seconds

    def compose(self) -> ComposeResult:
        yield Pane()
        yield Label(id="notice")
        yield Label(id="keys")

    def on_mount(self) -> None:
        self.show_keys({"q": "quit", "pgup pgdn": "scroll"})
        self._read()

    def _read(self) -> None:
        self.terminal.in_background(self._capture, self._draw)

    def _draw(self, captured: tuple[str, int]) -> None:
        report, rings = captured
        self.query_one(Pane).show(Content.from_rich_text(Text.from_ansi(report)))
        self.show_notice("\n".join(take_warnings()))
        for _ in range(rings):
            self.app.bell()
        self.set_timer(self._seconds, self._read)
