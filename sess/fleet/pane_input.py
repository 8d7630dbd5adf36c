"""The checks before a key reaches a pane. Before each key, the session, pane and screen are read afresh."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

from sess.agents.terminal import Menu, terminal
from sess.base.config import Settings
from sess.base.errors import SessError
from sess.base.files import locked
from sess.base.state import Store
from sess.fleet import tmux
from sess.fleet.needs import Need, need_of
from sess.fleet.state import SessionState, read_again

T = TypeVar("T")
MenuCheck = Callable[[Menu], bool]

TIMEOUT_SECONDS = 10.0  # For a screen or a transcript to show what a key did.
_POLL_SECONDS = 0.05


def poll_state(state: SessionState, settings: Settings, probe: Callable[[SessionState], T]) -> T | None:
    """Return the first true value of `probe` on a fresh reading, or None if there is none in time."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        value = probe(read_again(state.session, settings))
        if value:
            return value
        if time.monotonic() > deadline:
            return None
        time.sleep(_POLL_SECONDS)


def verified_pane(now: SessionState, before: SessionState) -> tmux.Pane:
    """Return the pane. Raise `SessError` unless it is still the same process's and would take a key."""
    if now.pane is None or _address(now) != _address(before):
        raise SessError(f"Its pane can no longer be proven to be {before.name}'s.")
    if now.pane.obstacle:
        raise SessError(f"Its pane {now.pane.obstacle}.")
    return now.pane


def _address(state: SessionState) -> tuple[str, str, int | None] | None:
    return (state.pane.socket, state.pane.id, state.live.pid) if state.pane else None


@contextmanager
def input_lock() -> Iterator[None]:
    """Keep other `sess` commands from typing, since two texts would run together."""
    with ExitStack() as stack:
        with suppress(SessError, OSError):
            folder = Store().writable() / "typing"
            folder.mkdir(exist_ok=True)
            stack.enter_context(locked(folder))
        yield


def for_pasting(text: str) -> str:
    """Return the text with a space after a last backslash, `@name` or `:smile`, so that Enter submits it."""
    if text.endswith("\\") or text.split()[-1].startswith(("@", "$", ":")):
        return f"{text} "
    return text


class PromptInput:
    """Types at the prompt of one need, and at nothing else.

    Each method waits until that prompt's menu passes `check`, and has changed since the previous key. It
    raises `SessError` if that does not happen, if another prompt opens, or if the pane is not the agent's.
    """

    def __init__(self, need: Need, settings: Settings) -> None:
        self._need = need
        self._settings = settings
        self._terminal = terminal(need.state.session.agent)
        self._menu_at_last_key: Menu | None = None

    @property
    def has_typed(self) -> bool:
        return self._menu_at_last_key is not None

    def wait_for(self, check: MenuCheck) -> Menu:
        return self._wait(check)[1]

    def press(self, key: str, check: MenuCheck) -> None:
        pane, menu = self._wait_until_listening(check)
        tmux.press(pane, key)
        self._menu_at_last_key = menu

    def paste(self, text: str, check: MenuCheck) -> None:
        pane, menu = self._wait_until_listening(check)
        tmux.paste(pane, for_pasting(text))
        self._menu_at_last_key = menu
        time.sleep(self._terminal.seconds_after_paste)

    def is_same_prompt(self, state: SessionState) -> bool:
        first, now = self._need.state.activity.prompt, state.activity.prompt
        # Typing can change what the screen shows of a prompt, but not what the transcript has of it.
        if self.has_typed and first and now:
            is_same_call = first.id != "" and first.id == now.id
            if is_same_call:
                return first.about == now.about
        need = need_of(state)
        return need is not None and need.key == self._need.key

    def _wait_until_listening(self, check: MenuCheck) -> tuple[tmux.Pane, Menu]:
        if self._terminal.seconds_before_key:
            self._wait(check)
            time.sleep(self._terminal.seconds_before_key)
        return self._wait(check)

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

        ready = poll_state(self._need.state, self._settings, probe)
        if ready is None:
            raise SessError("Its screen does not show the prompt as expected.")
        return ready
