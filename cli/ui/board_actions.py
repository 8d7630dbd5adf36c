"""What the board's keys do. Each asks what it must, calls what its command calls, and returns the outcome."""

import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from sess.base.config import Settings
from sess.base.errors import SessError
from sess.cli.main import RUN_SESS
from sess.cli.needs_walk import ask_what_to_do, needs_own_terminal
from sess.cli.output import Styled, show
from sess.cli.prompts import drop_typed_keys
from sess.cli.ui.board_data import Entry
from sess.fleet.answering import Response, answer
from sess.fleet.needs import need_of
from sess.fleet.sending import by_hand, send_message
from sess.fleet.state import dismiss, read_again
from sess.fleet.suggestions import load_suggestions

_CANCELLED = 130


def answer_session(entry: Entry, settings: Settings) -> str | None:
    """Ask as `sess needs --answer` does. Return None if the person wants to go to the session's pane."""
    need = need_of(read_again(entry.session, settings))
    if need is None:
        return f"{entry.name} asks nothing. Press s to send it a message."
    if needs_own_terminal(need, settings):
        raise SessError(f"{entry.name}'s prompt can only be answered through tmux.", by_hand(need.state))
    action = ask_what_to_do(need, entry.name, load_suggestions().get(need.key, ""))
    if isinstance(action, Response):
        return f"{entry.name}: {answer(entry.session, action, need.key, settings).detail}"
    if action == "dismiss":
        dismiss(entry.session)
        return f"{entry.name} counts as done until its next turn."
    return None if action == "investigate" else ""


def send_to_session(entry: Entry, message: str, settings: Settings) -> str:
    delivery = send_message(entry.session, message, settings)
    if not delivery.ok:
        raise SessError(f"{entry.name}: {delivery.detail}")
    return f"{entry.name}: {delivery.detail}"


def run_command(arguments: Sequence[str], *, pause: bool) -> None:
    """Run a `sess` command on the plain terminal. After an error, or with `pause`, wait for Enter."""
    # Ctrl-C is for the command. A handler, unlike SIG_IGN, is not inherited.
    previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        code = subprocess.call([*RUN_SESS, *arguments])
        if code != _CANCELLED and (pause or code):
            show(Styled("\nPress Enter to go back to the board.", "dim"))
            drop_typed_keys()
            signal.signal(signal.SIGINT, signal.default_int_handler)
            with suppress(EOFError, KeyboardInterrupt):
                input()
    finally:
        signal.signal(signal.SIGINT, previous_handler)
