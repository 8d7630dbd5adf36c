"""The table of commands, and the typer application that is built from it.

To add a command, write the module `cli/NAME.py` and name it in `_SECTIONS`. The module defines
`command(common: Common, ...) -> int`, whose docstring is its help, or `SUBCOMMANDS` for a group.
"""

import inspect
from importlib import import_module
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from sess import __version__
from sess.cli.options import Command, flag
from sess.cli.output import show

# The headings of `sess --help`, each with its commands.
_SECTIONS = {
    "See where a session stands": ("status", "show", "note"),
    "Hand work over, or finish it": ("handover", "resume", "close", "commit", "undo"),
    "Run many sessions": ("ui", "list", "needs", "answer", "send", "jump", "dismiss", "suggest"),
    "Find a past session": ("find", "reopen"),
    "Keep a backlog": ("card", "lint"),
    "Get started": ("demo", "setup", "doctor", "hook"),
}
COMMANDS = tuple(chain(*_SECTIONS.values()))


def _new_app(*, add_completion: bool = False, **settings: Any) -> typer.Typer:
    return typer.Typer(
        add_completion=add_completion,
        no_args_is_help=True,
        rich_markup_mode=None,  # Importing rich would double the time that `--help` takes.
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        **settings,
    )


def _load_command(name: str) -> Any:
    module = import_module(f"sess.cli.{name}")
    app = _new_app(name=name, help=inspect.getdoc(module))
    if hasattr(module, "SUBCOMMANDS"):
        for subcommand, function in module.SUBCOMMANDS.items():
            app.command(subcommand, cls=Command)(function)
    else:
        app.command(name, cls=Command)(module.command)
    return typer.main.get_command(app)


class _LazyGroup(TyperGroup):
    """Imports a command's module only when that command is needed.

    See https://click.palletsprojects.com/en/stable/complex/#lazily-loading-subcommands
    """

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in COMMANDS:
            return _load_command(cmd_name)
        # typer takes its "Did you mean" from the commands that have been added.
        for name in COMMANDS:
            self.add_command(_load_command(name))
        return None

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        name_width = max(map(len, COMMANDS))
        for heading, names in _SECTIONS.items():
            with formatter.section(heading):
                for name in names:
                    purpose = _load_command(name).get_short_help_str(limit=formatter.width)
                    formatter.write_dl([(name.ljust(name_width), purpose)])


def _root(version: Annotated[bool, flag("--version", "Show the version.")] = False) -> None:
    """Status, handover and closeout for coding-agent sessions.

    Start with `sess status` in a repository, or `sess demo` anywhere.
    """
    if version:
        show(f"sess {__version__}")
        raise typer.Exit


def build_app() -> typer.Typer:
    return _new_app(add_completion=True, cls=_LazyGroup, callback=_root, invoke_without_command=True)
