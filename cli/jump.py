"""`sess jump`."""

import os
import shlex
import subprocess
from typing import Annotated

from sess.agents.client import Session
from sess.agents.clients import live_sessions
from sess.base.errors import SessError
from sess.cli.options import SESSION_HELP, Common, argument
from sess.cli.output import show
from sess.cli.prompts import can_prompt
from sess.cli.selection import identity_json, live_session
from sess.fleet import tmux
from sess.fleet.state import read_again


def command(common: Common, session: Annotated[str, argument("SESSION", SESSION_HELP)]) -> int:
    """Bring a session's tmux pane to the front.

    Example: sess jump api-3f
    """
    chosen = live_session(common, session, live_sessions())
    common.report({"session": identity_json(chosen), **jump(common, chosen)})
    return 0


def jump(common: Common, session: Session) -> dict[str, object]:
    """Go to the session's pane, and return its place as JSON. Outside tmux, this terminal attaches."""
    pane = read_again(session, common.settings()).pane
    if pane is None:
        hint = f"It runs in {session.cwd or 'an unknown folder'}; find its terminal by hand."
        raise SessError(f"No tmux pane can be proven to be {session.name}'s.", hint)
    switched = tmux.switch_to(pane)
    attach = tmux.attach_command(pane)
    if not switched and can_prompt(common) and not os.environ.get("TMUX"):
        if subprocess.call(attach):
            raise SessError(f"tmux could not attach to {session.name}'s pane.")
    elif not common.json:
        how = "" if switched else f" Attach with: {shlex.join(attach)}"
        show(f"{session.name} is in pane {pane.id}.{how}")
    return {"switched": switched, "tmux_session": pane.session, "tmux_pane": pane.id, "attach": attach}
