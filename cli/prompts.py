"""Asking the person. Check `can_prompt` first. Ctrl-C or Esc at any prompt ends the command."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

import typer

from sess.agents.clients import in_agent_shell
from sess.base.text import plain
from sess.cli.options import Common
from sess.cli.output import progress_line

T = TypeVar("T")


class Choice(NamedTuple, Generic[T]):
    title: str
    value: T
    ticked: bool = False
    detail: str = ""  # Shown in a pane while the cursor is on this choice.


def at_terminal() -> bool:
    """Return whether keys can be read and a screen drawn. A dumb terminal would print the drawing as text."""
    return sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def can_prompt(common: Common) -> bool:
    """Return whether a person is there to answer a prompt.

    Off a terminal, a piped newline would accept the defaults. An agent's terminal has nobody at it.
    """
    return not common.json and at_terminal() and not in_agent_shell()


def drop_typed_keys() -> None:
    """Forget the keys that were typed before a question shows, as an Enter would accept it unread."""
    import termios

    progress_line.clear()
    sys.stdout.flush()
    with suppress(termios.error):
        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def confirm(question: str, *, default: bool = False) -> bool:
    drop_typed_keys()
    return typer.confirm(plain(question), default=default)


def ask_text(question: str, default: str = "") -> str:
    from sess.cli.ui.dialogs import Editor, ask

    return ask(question, lambda: Editor(question, default), str)


def choose_one(question: str, choices: Sequence[Choice[T]]) -> T:
    from sess.cli.ui.dialogs import Chooser, ask

    (chosen,) = ask(question, lambda: Chooser(question, choices), _titles)
    return chosen.value


def choose_many(question: str, choices: Sequence[Choice[T]]) -> list[T]:
    from sess.cli.ui.dialogs import Chooser, ask

    ticked = ask(question, lambda: Chooser(question, choices, many=True), _titles)
    return [choice.value for choice in ticked]


def _titles(chosen: list[Choice[T]]) -> str:
    return "; ".join(choice.title for choice in chosen) or "None"
