"""The Textual application that every screen runs in."""

import asyncio
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, ClassVar, TypeVar

import typer
from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.screen import Screen

from sess.base.errors import SessError
from sess.cli.prompts import drop_typed_keys

T = TypeVar("T")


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
        self.failure: BaseException | None = None
        self._first_screen = first_screen
        self._enter_counts_from = math.inf
        self._jobs: SimpleQueue[Callable[[], object]] = SimpleQueue()

    async def on_mount(self) -> None:
        # One thread does all the slow work, because the readers' caches are not made to be shared.
        threading.Thread(target=self._run_jobs, daemon=True).start()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.action_interrupt)
        self.ignore_early_enter()
        await self.push_screen(self._first_screen, self.exit)

    def ignore_early_enter(self) -> None:
        """Drop each Enter that has been typed so far, as it would accept something unread."""
        self._enter_counts_from = time.monotonic()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and event.key == "enter" and event.time < self._enter_counts_from:
            return
        with self.ending_on_error():
            await super().on_event(event)

    def action_interrupt(self) -> None:
        self._end_with(KeyboardInterrupt())

    def in_background(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """Queue `work` for the background thread. `then` gets its result in the thread that draws."""

        def finish(result: T) -> None:
            with self.ending_on_error():
                then(result)

        self._jobs.put(lambda: self.call_later(finish, work()))

    def _run_jobs(self) -> None:
        while True:
            job = self._jobs.get()
            try:
                job()
            except Exception as error:
                self.call_later(self._end_with, error)

    @contextmanager
    def ending_on_error(self) -> Iterator[None]:
        """Keep an error for the command's own boundary. Textual would print it with every local variable."""
        try:
            yield
        except Exception as error:
            self._end_with(error)

    def _end_with(self, failure: BaseException) -> None:
        self.failure = failure
        self.exit()


@contextmanager
def _stderr_on_terminal() -> Iterator[None]:
    """Textual draws on stderr, which the person may have sent to a file."""
    original = os.dup(2)
    os.dup2(1, 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


def run_screen(screen: Screen[T | None], *, inline: bool = False) -> T:
    """Show the screen, and return what it is dismissed with. None, as after Esc, raises `typer.Abort`."""
    drop_typed_keys()
    app = Terminal.running = Terminal(screen)
    try:
        with _stderr_on_terminal():
            result: T | None = app.run(inline=inline, mouse=False)
    finally:
        Terminal.running = None
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if app.failure:
        raise app.failure
    if app.return_code:
        raise SessError("The screen could not be drawn.", "The error above says why.")
    if result is None:
        raise typer.Abort
    return result
