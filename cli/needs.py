"""`sess needs`."""

from typing import Annotated

import typer

from sess.base.config import Settings
from sess.base.errors import UsageError
from sess.cli.addressing import caller_key
from sess.cli.needs_json import need_json
from sess.cli.needs_panel import panel
from sess.cli.options import Common
from sess.cli.output import show, show_folded, show_json, tell
from sess.cli.watching import watch
from sess.fleet.needs import Need, SeenNeeds, find_needs
from sess.fleet.state import fleet_settings, read_states
from sess.fleet.suggestions import load_suggestions

_WATCH_SECONDS = 1


def command(
    common: Common,
    idle_min: Annotated[
        float | None,
        typer.Option(metavar="N", min=0, help="Minutes before a finished turn counts as idle. 5 unless set."),
    ] = None,
    no_enrich: Annotated[
        bool, typer.Option("--no-enrich", help="Mark no need as lacking a suggestion.")
    ] = False,
    answer: Annotated[bool, typer.Option("--answer", help="Go through the needs and answer each.")] = False,
    count: Annotated[bool, typer.Option("--count", help="Print only how many there are.")] = False,
    keep_open: Annotated[
        bool, typer.Option("--watch", help="Stay open, and ring once for each new need.")
    ] = False,
) -> int:
    """Show every session that waits on you.

    That is a question or a permission prompt, an error, an idle turn or a WAITING: marker.

    Example: sess needs --answer
    """
    if answer and (count or keep_open):
        raise UsageError("--answer cannot be combined with --count or --watch.", "Run them separately.")
    settings = fleet_settings(common.folder)
    if idle_min is not None:
        settings = settings._replace(idle_min=idle_min)
    if no_enrich:
        settings = settings._replace(enrich=False)
    # A tmux status line may have inherited some session's id, so only the flag hides a need.
    caller = None if common.session is None else caller_key(common)

    def report() -> list[Need]:
        states = [state for state in read_states(settings) if state.session.key != caller]
        needs = find_needs(states, settings)
        _show(common, needs, settings, count)
        return needs

    if keep_open:
        seen = SeenNeeds()
        return watch(common, lambda: seen.count_new(report()), _WATCH_SECONDS)
    needs = report()
    if answer and needs:
        from sess.cli.needs_walk import walk

        return walk(common, needs, settings)
    return 0


def _show(common: Common, needs: list[Need], settings: Settings, count_only: bool) -> None:
    if count_only:
        show(str(len(needs)))
        return
    suggestions = load_suggestions()
    if not common.json:
        for line in panel(needs, suggestions):
            show_folded(line, indent=5)
        return
    rows = [need_json(need, suggestions.get(need.key), settings) for need in needs]
    show_json(rows)
    lacking = sum(bool(row["need_enrich"]) for row in rows)
    if lacking > settings.enrich_inline_max:
        tell(f"{lacking} needs have no suggestion: draft them in one batch, not one by one.")
