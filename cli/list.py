"""`sess list`."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from sess.base.errors import UsageError
from sess.cli.addressing import caller_key
from sess.cli.list_formats import line_json, markdown_table, show_table
from sess.cli.options import Common
from sess.cli.output import show, show_json
from sess.cli.watching import watch as keep_showing
from sess.fleet.groups import Group
from sess.fleet.listing import read_groups
from sess.fleet.state import fleet_settings

Format = Literal["table", "markdown", "json"]

_WATCH_SECONDS = 3
_WATCH_CACHE_SECONDS = 120  # GitHub's hourly allowance is shared with the agents' own calls.


def command(
    common: Common,
    act: Annotated[
        bool, typer.Option("--act", help="Pick which sessions to tell to take the step they offered.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="With --act, tell all of them without asking.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Stay open and keep the table current.")] = False,
    form: Annotated[Format, typer.Option("--format", help="How to print the list.")] = "table",
) -> int:
    """Show every live session, grouped by what it needs next.

    Example: sess list --act
    """
    if act and watch:
        raise UsageError("--act cannot be combined with --watch.", "Drop either.")
    if yes and not act:
        raise UsageError("--yes answers the pick of --act.", "Add --act.")
    if form == "json":
        common.json = True
    settings = fleet_settings(common.folder, offline=common.offline)
    caller = caller_key(common)

    def show_current() -> None:
        _show(read_groups(settings, caller=caller, max_age=_WATCH_CACHE_SECONDS), form)

    if watch:
        keep_showing(common, show_current, _WATCH_SECONDS)
    groups = read_groups(settings, caller=caller)
    lines = [line for group in groups for line in group.lines]
    if not common.json:
        _show(groups, form)
    if act:
        from sess.cli.list_act import tell_to_continue

        return tell_to_continue(common, lines, settings, yes=yes)
    if common.json:
        show_json([line_json(line) for line in lines])
    return 0


def _show(groups: Sequence[Group], form: Format) -> None:
    if not groups:
        show("No sessions are live.")
    elif form == "markdown":
        show("\n".join(markdown_table(groups)))
    else:
        show_table(groups)
