"""The one way to a pane's keys. Before each, the session, its pane and its screen are all read afresh."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

from sess.agents.terminal import Menu, Prompt, terminal
from sess.base.config import Settings
from sess.base.errors import SessError
from sess.base.files import locked
from sess.base.state import Store
from sess.fleet import tmux
from sess.fleet.needs import Need, need_of
from sess.fleet.state import SessionState, read_again

T = TypeVar("T")
PATIENCE = 10.0  # Seconds for a screen or a transcript to show what a key did.
_POLL = 0.05


def await_state(state: SessionState, settings: Settings, probe: Callable[[SessionState], T]) -> T | None:
    """The first true value of `probe` on a fresh reading, or None if there is none in time."""
    deadline = time.monotonic() + PATIENCE
    while not (value := probe(read_again(state.session, settings))):
        if time.monotonic() > deadline:
            return None
        time.sleep(_POLL)
    return value


def proven_pane(now: SessionState, before: SessionState) -> tmux.Pane:
    """The pane, provided that it is still the same process's and would take a key."""
    pane, first = now.pane, before.pane
    if (
        not pane
        or not first
        or (pane.socket, pane.id, now.live.pid) != (first.socket, first.id, before.live.pid)
    ):
        raise SessError(f"Its pane can no longer be proven to be {before.name}'s.")
    if pane.obstacle:
        raise SessError(f"Its pane {pane.obstacle}.")
    return pane


@contextmanager
def typing_alone() -> Iterator[None]:
    """Two commands that typed at once would run their texts together."""
    with ExitStack() as stack:
        with suppress(SessError, OSError):
            folder = Store().writable() / "typing"
            folder.mkdir(exist_ok=True)
            stack.enter_context(locked(folder))
        yield


class PromptKeyboard:
    """A `Keyboard` that is bound to the prompt of one need."""

    def __init__(self, need: Need, prompt: Prompt, settings: Settings) -> None:
        self._need, self._prompt, self._settings = need, prompt, settings
        self._terminal = terminal(need.state.session.agent)
        self.typed = False

    def see(self, when: Callable[[Menu], object]) -> Menu:
        return self._ready(when)[1]

    def press(self, key: str, when: Callable[[Menu], object]) -> None:
        tmux.press(self._ready(when)[0], key)
        self.typed = True

    def paste(self, text: str, when: Callable[[Menu], object]) -> None:
        tmux.paste(self._ready(when)[0], text)
        self.typed = True
        time.sleep(self._terminal.paste_pause)

    def is_same_prompt(self, state: SessionState) -> bool:
        """Typing can change what the screen shows of a prompt, but not which call it is for."""
        need, prompt = need_of(state), state.verdict.prompt
        if self.typed and self._prompt.id and prompt and prompt.id == self._prompt.id:
            return True
        return need is not None and need.key == self._need.key

    def _ready(self, when: Callable[[Menu], object]) -> tuple[tmux.Pane, Menu]:
        def probe(state: SessionState) -> tuple[tmux.Pane, Menu] | None:
            pane, menu = proven_pane(state, self._need.state), state.screen.menu
            if not self.is_same_prompt(state):
                raise SessError("The prompt is no longer the one that was shown.")
            if state.screen.draft:
                raise SessError("Its input box holds a draft, which would take the keys.")
            is_settled = self.typed or abs(time.time() - state.verdict.since) >= self._terminal.settle
            return (pane, menu) if menu and is_settled and when(menu) else None

        if ready := await_state(self._need.state, self._settings, probe):
            return ready
        raise SessError("Its screen does not show the prompt as expected.")
