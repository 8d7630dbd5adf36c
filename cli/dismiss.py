"""`sess dismiss`."""

from typing import Annotated

from sess.agents.clients import live_sessions
from sess.cli.options import SESSION_HELP, Common, argument
from sess.cli.selection import identity_json, named_session
from sess.fleet.state import dismiss


def command(common: Common, session: Annotated[str, argument("SESSION", SESSION_HELP)]) -> int:
    """Count a session as done until its next turn.

    It may be live or ended. It leaves `sess needs`, and `sess list` shows it as done.
    The session itself is not touched.

    Example: sess dismiss api-3f
    """
    chosen = named_session(common, session, live_sessions())
    dismiss(chosen)
    outcome = {"session": identity_json(chosen), "dismissed": True}
    common.report(outcome, f"{chosen.name} counts as done until its next turn.")
    return 0
