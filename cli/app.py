"""The table of commands, and the typer application that is built from it.

To add a command, write the module `cli/NAME.py` and add a row to `COMMANDS`. The module defines
`command(common: Common, ...) -> int`, whose docstring is its help, or `SUBCOMMANDS` for a group.
"""

import inspect
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from sess import __version__
from sess.cli.options import CommandWithCommonOptions
from sess.cli.output import show

_FOLLOW = "See where a session stands"
_FINISH = "Hand work over, or finish it"
_FLEET = "Run many sessions"
_PAST = "Find a past session"
_BACKLOG = "Keep a backlog"
_SET_UP = "Get started"

# Each command, with its heading in `sess --help`.
COMMANDS = {
    "status": _FOLLOW,
    "show": _FOLLOW,
    "note": _FOLLOW,
    "handover": _FINISH,
    "resume": _FINISH,
    "close": _FINISH,
    "commit": _FINISH,
    "undo": _FINISH,
    "ui": _FLEET,
    "list": _FLEET,
    "needs": _FLEET,
    "answer": _FLEET,
    "send": _FLEET,
    "jump": _FLEET,
    "dismiss": _FLEET,
    "suggest": _FLEET,
    "find": _PAST,
    "reopen": _PAST,
    "card": _BACKLOG,
    "lint": _BACKLOG,
    "demo": _SET_UP,
    "setup": _SET_UP,
    "doctor": _SET_UP,
    "hook": _SET_UP,
}


def _new_app(*, add_completion: bool = False, **settings: Any) -> typer.Typer:
    return typer.Typer(
        add_completion=add_completion,
        no_args_is_help=True,
        rich_markup_mode=None,  # Importing rich would double the time that `--help` takes.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        **settings,
    )


def _load_command(name: str) -> Any:
    module = import_module(f"sess.cli.{name}")
    if hasattr(module, "SUBCOMMANDS"):
        app = _new_app(name=name, help=inspect.getdoc(module))
        for subcommand, function in module.SUBCOMMANDS.items():
            app.command(subcommand, cls=CommandWithCommonOptions)(function)
    else:
        app = _new_app()
        app.command(name, cls=CommandWithCommonOptions)(module.command)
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
        name_width = max(len(name) for name in COMMANDS)
        sections: dict[str, list[tuple[str, str]]] = {}
        for name, heading in COMMANDS.items():
            purpose = _load_command(name).get_short_help_str(limit=formatter.width)
            sections.setdefault(heading, []).append((name.ljust(name_width), purpose))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def _show_version(wanted: bool) -> None:
    if wanted:
        show(f"sess {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Status, handover and closeout for coding-agent sessions.

    Start with `sess status` in a repository, or `sess demo` anywhere.
    """


def build_app() -> typer.Typer:
    return _new_app(add_completion=True, cls=_LazyGroup, callback=_root)
