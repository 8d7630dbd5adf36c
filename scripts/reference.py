"""docs/reference/commands.md, from `--help`. `make docs` writes it."""

from collections.abc import Iterator
from typing import Any

import typer

from sess.cli.app import build_app

_OPENING = """\
# Commands

This page is generated from `--help` by `make docs`. Each `--json` output has a JSON Schema in
[schemas/](../../schemas), named after its command; `commit` shares that of `close`. A command that fails with
no result prints [a failure](../../schemas/failure.json). Later releases may add keys, and rename none.
"""


def contexts(command: Any = None, name: str = "sess", parent: Any = None) -> Iterator[Any]:
    """One for each command and group, set to a terminal of 80 columns."""
    command = command or typer.main.get_command(build_app())
    settings = {**command.context_settings, "terminal_width": 78}
    context = command.context_class(command, parent, name, **settings)
    yield context
    if isinstance(command, typer.core.TyperGroup):
        for subname in command.list_commands(context):
            yield from contexts(command.get_command(context, subname), subname, context)


def _options(context: Any) -> list[tuple[str, str]]:
    return [each.get_help_record(context) for each in context.command.get_params(context)]


def _table(context: Any, rows: list[tuple[str, str]]) -> str:
    formatter = context.make_formatter()
    with formatter.indentation():
        formatter.write_dl(rows)
    return str(formatter.getvalue())


def _without(context: Any, shared: list[tuple[str, str]]) -> str:
    formatter = context.make_formatter()
    context.command.format_usage(context, formatter)
    context.command.format_help_text(context, formatter)
    own = [row for row in _options(context) if row not in shared]
    return str(formatter.getvalue()) + (f"\n{_table(context, own)}" if own else "")


def _section(title: str, text: str) -> str:
    return f"\n## {title}\n\n```text\n{text.rstrip()}\n```\n"


def reference() -> str:
    root, *others = contexts()
    commands = [each for each in others if not hasattr(each.command, "commands")]
    shared = [row for row in _options(commands[0]) if all(row in _options(each) for each in commands)]
    sections = [
        _section("sess", root.get_help()),
        _section("Options of every command", _table(root, shared)),
        *(_section(each.command_path, _without(each, shared)) for each in commands),
    ]
    return _OPENING + "".join(sections)
