"""Declaring a command's options, and those that every command takes."""

import re
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from sess.base.config import Settings, load_settings
from sess.base.errors import SessError
from sess.repo.checkout import worktree_root

SESSION_HELP = "An id or its prefix, a name, or words from a title."

# Each attribute of `Common`, with its option, the name of its value if it takes one, and its help.
_COMMON_OPTIONS = (
    ("json", "--json", None, "Print one JSON value."),
    ("directory", "-C", "DIR", "Run as if started in DIR."),
    ("offline", "--offline", None, "Do not ask GitHub."),
    ("session", "--session", "X", "A session's id, name, title word or transcript, or `none`."),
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


class Command(TyperCommand):
    """A command that takes the common options, and text such as "- a list item" with no `--` before it."""

    context_class = Common

    def __init__(self, name: str | None, **settings: Any) -> None:
        super().__init__(name, **settings)
        for attribute, spelling, metavar, help in _COMMON_OPTIONS:
            names = [spelling, f"common_{attribute}"]  # A command may have a `session` of its own.
            if metavar:
                self.params.append(TyperOption(param_decls=names, help=help, metavar=metavar))
            else:
                self.params.append(TyperOption(param_decls=names, help=help, is_flag=True, default=False))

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
        for attribute, *_ in _COMMON_OPTIONS:
            setattr(ctx, attribute, ctx.params.pop(f"common_{attribute}"))
        return rest
