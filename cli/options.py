"""Declaring a command's options, and those that every command takes."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from sess.base.config import Settings, load_settings
from sess.base.errors import SessError
from sess.cli.output import show, show_json
from sess.repo.checkout import worktree_root

SESSION_HELP = "An id or its prefix, a name, or words from a title."

_OFFLINE_HELP = "Do not ask GitHub."
_ANY_SESSION_HELP = "A session's id, name, title word or transcript, or `none`."
# Each is named for its attribute of `Common`, after a `_`, as a command may have a `session` of its own.
_COMMON_OPTIONS = (
    TyperOption(param_decls=["--json", "_json"], is_flag=True, default=False, help="Print one JSON value."),
    TyperOption(param_decls=["-C", "_directory"], metavar="DIR", help="Run as if started in DIR."),
    TyperOption(param_decls=["--offline", "_offline"], is_flag=True, default=False, help=_OFFLINE_HELP),
    TyperOption(param_decls=["--session", "_session"], metavar="X", help=_ANY_SESSION_HELP),
)
_DASHED_TEXT = re.compile(r"-[^\s=]*\s")  # No option has a space in its name.


def flag(name: str, help: str, *short_names: str) -> Any:
    return typer.Option(name, *short_names, help=help)


def option(name: str, metavar: str, help: str, **settings: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=help, **settings)


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


class Common(typer.Context):
    """The values of the common options. typer passes it to a command's parameter of this type."""

    json: bool
    directory: str | None
    offline: bool
    session: str | None

    @property
    def folder(self) -> Path:
        """The absolute path of the folder to work in."""
        try:
            return Path(self.directory or "").absolute()
        except FileNotFoundError as error:
            hint = "Change to another, or pass -C DIR."
            raise SessError("The current folder no longer exists.", hint) from error

    @property
    def worktree(self) -> Path | None:
        """The root of the worktree around that folder, for a command that also runs outside any."""
        try:
            return worktree_root(self.folder)
        except SessError:  # The folder was deleted, as when its worktree has been removed.
            return None

    def settings(self) -> Settings:
        return load_settings(self.worktree, offline=self.offline)

    def report(self, value: Mapping[str, object], *lines: str) -> None:
        """Print the value with `--json`, and otherwise the lines."""
        if self.json:
            show_json(value)
        elif lines:
            show("\n".join(lines))


class Command(TyperCommand):
    """A command that takes the common options, and text such as "- a list item" with no `--` before it."""

    context_class = Common

    def __init__(self, name: str | None, **settings: Any) -> None:
        super().__init__(name, **settings)
        self.params += _COMMON_OPTIONS

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the arguments, and move the common options to `ctx`.

        typer reads any word that starts with a dash as an option, so it is shown such a text with a space
        in front. `-mFix it` is no such text: it is a short option with its value.
        """
        spellings = {spelling for parameter in self.params for spelling in parameter.opts}
        spaced = {word: f" {word}" for word in args if _DASHED_TEXT.match(word) and word[:2] not in spellings}
        rest = super().parse_args(ctx, [spaced.get(word, word) for word in args])
        originals = {text: word for word, text in spaced.items()}
        for name, value in ctx.params.items():
            if isinstance(value, list | tuple):
                ctx.params[name] = [originals.get(word, word) for word in value]
            else:
                ctx.params[name] = originals.get(value, value)
        for attribute in Common.__annotations__:
            setattr(ctx, attribute, ctx.params.pop(f"_{attribute}"))
        return rest
