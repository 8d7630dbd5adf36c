"""`sess dismiss`."""

from typing import Annotated

from sess.agents.clients import live_sessions
from sess.cli.options import SESSION_HELP, Common, argument
from sess.cli.output import show, show_json
from sess.cli.selection import named_session
from sess.fleet.state import dismiss


def command(common: Common, session: Annotated[str, argument("SESSION", SESSION_HELP)]) -> int:
    """Count a session as done until its next turn.

    It may be live or ended. It leaves `sess needs`, and `sess list` shows it as done.
    The session itself is not touched.

    Example: sess dismiss api-3f
    """
    chosen = named_session(common, session, live_sessions())
    dismiss(chosen)
    if common.json:
        identity = {"id": chosen.id, "agent": chosen.agent, "name": chosen.name}
        show_json({"session": identity, "dismissed": True})
    else:
        show(f"{chosen.name} counts as done until its next turn.")
    return 0
