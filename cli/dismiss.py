"""`sess dismiss`."""

from typing import Annotated

import typer

from sess.cli.addressing import SESSION_HELP, identity_json, live_state
from sess.cli.options import Common
from sess.cli.output import show, show_json
from sess.fleet.state import dismiss, fleet_settings


def command(
    common: Common, session: Annotated[str, typer.Argument(metavar="SESSION", help=SESSION_HELP)]
) -> int:
    """Count a session as done until its next turn.

    This holds in `sess list` and `sess needs`. The session itself is not touched.

    Example: sess dismiss api-3f
    """
    state = live_state(common, session, fleet_settings(common.folder))
    dismiss(state.session)
    if common.json:
        show_json({"session": identity_json(state), "dismissed": True})
    else:
        show(f"{state.name} counts as done until its next turn.")
    return 0
