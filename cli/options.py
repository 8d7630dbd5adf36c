"""The options that every command takes: `--json`, `-C`, `--offline` and `--session`."""

from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from sess.base.errors import SessError


class Common(typer.Context):
    """The values of the common options. typer passes it to a command's parameter of this type."""

    json: bool = False
    offline: bool = False
    session: str | None = None
    directory: str | None = None  # As given to `-C`.

    @property
    def folder(self) -> Path:
        """The absolute path of the folder to work in."""
        try:
            return Path(self.directory or "").absolute()
        except FileNotFoundError as error:
            raise SessError(
                "The current folder no longer exists.", "Change to another, or pass -C DIR."
            ) from error


def _store(common: Common, option: TyperOption, value: object) -> None:
    if option.name and value is not None:
        setattr(common, option.name, value)


def _option(flag: str, attribute: str, help: str, metavar: str | None = None) -> TyperOption:
    """Return an option that sets an attribute of `Common`. Without a `metavar` it takes no value."""
    return TyperOption(
        param_decls=[flag, attribute],
        help=help,
        metavar=metavar,
        is_flag=metavar is None,
        expose_value=False,
        callback=_store,
    )


class CommandWithCommonOptions(TyperCommand):
    context_class = Common

    def __init__(self, name: str | None, **settings: Any) -> None:
        super().__init__(name, **settings)
        self.params += [
            _option("--json", "json", "Print one JSON value."),
            _option("-C", "directory", "Run as if started in DIR.", "DIR"),
            _option("--offline", "offline", "Do not ask GitHub."),
            _option(
                "--session", "session", "A session's id, name, title word or transcript, or `none`.", "X"
            ),
        ]
