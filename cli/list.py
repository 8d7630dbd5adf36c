"""`sess list`."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from sess.agents.clients import live_sessions
from sess.base.errors import UsageError
from sess.cli.addressing import caller_key
from sess.cli.list_ended import ended_json, ended_markdown_rows, show_ended
from sess.cli.list_formats import line_json, markdown_table, show_table
from sess.cli.options import Common
from sess.cli.output import show, show_json
from sess.cli.past import time_ago
from sess.cli.watching import watch as keep_showing
from sess.fleet.groups import Group
from sess.fleet.listing import WATCH_CACHE_SECONDS, read_groups
from sess.fleet.state import fleet_settings
from sess.ledger.past_session import PastSession

Format = Literal["table", "markdown", "json"]

_RECENT = "7 days"
_WATCH_SECONDS = 3


def command(
    common: Common,
    act: Annotated[
        bool, typer.Option("--act", help="Pick which sessions to tell to take the step they offered.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="With --act, tell all of them without asking.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Stay open and keep the table current.")] = False,
    recent: Annotated[
        bool, typer.Option("--recent", help="Add the sessions that ended in the last seven days.")
    ] = False,
    since: Annotated[
        str | None, typer.Option("--since", metavar="AGE", help="Like --recent, for 12h, 3d, 2w or the like.")
    ] = None,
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

    if recent and since is None:
        since = _RECENT

    def read_ended() -> list[PastSession]:
        if since is None:
            return []
        from sess.history.recent import past_sessions

        return past_sessions(live_sessions(), time_ago(since))

    def show_current() -> None:
        _show(read_groups(settings, caller=caller, max_age=WATCH_CACHE_SECONDS), read_ended(), since, form)

    if watch:
        return keep_showing(common, show_current, _WATCH_SECONDS)
    ended = read_ended()
    groups = read_groups(settings, caller=caller)
    lines = [line for group in groups for line in group.lines]
    if not common.json:
        _show(groups, ended, since, form)
    if act:
        from sess.cli.list_act import tell_to_continue

        return tell_to_continue(common, lines, settings, yes=yes)
    if common.json:
        show_json([*map(line_json, lines), *ended_json(ended)])
    return 0


def _show(groups: Sequence[Group], ended: Sequence[PastSession], since: str | None, form: Format) -> None:
    if since is not None and not groups and not ended:
        show(f"No sessions are live, and none ended in the last {since}.")
    elif form == "markdown" and (groups or ended):
        show("\n".join([*markdown_table(groups), *ended_markdown_rows(ended)]))
    else:
        if groups:
            show_table(groups)
        else:
            show("No sessions are live.")
        show_ended(ended)
