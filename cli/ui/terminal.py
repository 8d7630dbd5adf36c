"""The Textual application that every screen runs in, and the thread for its slow work."""

import asyncio
import math
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, ClassVar, TypeVar

import typer
from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.screen import Screen

from sess.base.errors import SessError
from sess.cli.prompts import drop_typed_keys

T = TypeVar("T")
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
        if is_enter and event.time < self._enter_counts_from:
            return
        await super().on_event(event)

    def action_interrupt(self) -> None:
        self.fail(KeyboardInterrupt())

    def fail(self, failure: BaseException) -> None:
        """Give the terminal back, and have `run_screen` raise the failure."""
        self.failure = failure
        self.exit()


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
        raise SessError("The screen could not be drawn.", "Please report it, with the error above.")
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
