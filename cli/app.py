"""The table of commands. Only the one that runs is imported."""

import inspect
import re
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from sess import __version__
from sess.cli.options import with_common_options
from sess.cli.output import show

# Each is a module here that defines `command`, or `SUBCOMMANDS` for a group.
COMMANDS = (
    "status",
    "note",
    "handover",
    "resume",
    "close",
    "commit",
    "undo",
    "card",
    "lint",
    "list",
    "needs",
    "answer",
    "send",
    "jump",
    "dismiss",
    "suggest",
    "setup",
    "doctor",
    "hook",
    "demo",
)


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


class _Command(TyperCommand):
    """No option has a space in its name, so "- a list item" or "-n is missing" needs no `--` before it."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        valued = {name for each in self.params if not getattr(each, "is_flag", True) for name in each.opts}
        prose = {word for word in args if re.match(r"-[^\s=]*\s", word) and word[:2] not in valued}
        if not prose:
            return super().parse_args(ctx, args)
        options: list[str] = []
        texts: list[str] = []
        for word in (words := iter(args)):
            if word == "--":
                texts += words
            elif word in valued:
                if (value := next(words, None)) is None:
                    return super().parse_args(ctx, [*options, word])
                options += [word, value]
            else:
                (options if re.match("-.", word) and word not in prose else texts).append(word)
        return super().parse_args(ctx, [*options, "--", *texts])


def _group(*, add_completion: bool = False) -> typer.Typer:
    return typer.Typer(
        add_completion=add_completion,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    named = [name for name in arguments[:1] if name in COMMANDS]
    app = _group(add_completion=not named)
    app.callback()(_root)
    for name in () if "--version" in arguments[:1] else named or COMMANDS:
        module = import_module(f"sess.cli.{name}")
        if hasattr(module, "SUBCOMMANDS"):
            group = _group()
            for subname, function in module.SUBCOMMANDS.items():
                group.command(subname, cls=_Command)(with_common_options(function))
            app.add_typer(group, name=name, help=inspect.getdoc(module))
        else:
            app.command(name, cls=_Command)(with_common_options(module.command))
    return app
