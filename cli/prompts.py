"""Asking the person. Check `can_prompt` first; Ctrl-C at any prompt ends the command."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from sess.agents.clients import in_agent_shell
from sess.base.text import plain
from sess.cli.options import Common
from sess.cli.output import progress_line
from sess.cli.wrapping import folded

if TYPE_CHECKING:
    from questionary import Question

T = TypeVar("T")


class Choice(NamedTuple, Generic[T]):
    title: str
    value: T
    ticked: bool = False


def can_prompt(common: Common) -> bool:
    """Whether a person is there to answer a prompt.

    Off a terminal, a piped newline would accept the defaults. An agent's terminal has nobody at it. A dumb
    terminal would print questionary's cursor movements as text.
    """
    at_terminal = sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return not common.json and at_terminal and not in_agent_shell()


def _answer(question: "Question") -> Any:
    """Ask a question. Keys that were typed earlier are dropped, as an Enter would accept it unread."""
    import termios

    from prompt_toolkit.input.typeahead import clear_typeahead

    progress_line.clear()
    clear_typeahead(question.application.input)
    with suppress(termios.error):
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    return question.unsafe_ask()


def _fitted(question: str) -> str:
    return folded(plain(question), indent=2, column=2)  # After the question mark that is drawn before it.


def confirm(question: str, *, default: bool = False) -> bool:
    import questionary

    return bool(_answer(questionary.confirm(_fitted(question), default=default, auto_enter=False)))


def ask_text(question: str, default: str = "") -> str:
    import questionary

    return str(_answer(questionary.text(_fitted(question), default=plain(default))))


def choose_one(question: str, choices: Sequence[Choice[T]]) -> T:
    import questionary

    rows = [questionary.Choice(plain(choice.title), index) for index, choice in enumerate(choices)]
    return choices[int(_answer(questionary.select(_fitted(question), rows, instruction=" ")))].value


def choose_many(question: str, choices: Sequence[Choice[T]]) -> list[T]:
    import questionary

    rows = [
        questionary.Choice(plain(choice.title), index, checked=choice.ticked)
        for index, choice in enumerate(choices)
    ]
    keys = "(space toggles, enter confirms, ctrl-c cancels)"
    picked = _answer(questionary.checkbox(_fitted(question), rows, instruction=keys))
    return [choices[index].value for index in picked]
