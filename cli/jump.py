"""`sess jump`."""

import os
import shlex
import subprocess
from typing import Annotated

import typer

from sess.base.errors import SessError
from sess.cli.addressing import SESSION_HELP, identity_json, live_state
from sess.cli.options import Common
from sess.cli.output import show, show_json
from sess.cli.prompts import can_prompt
from sess.fleet import tmux
from sess.fleet.state import SessionState, fleet_settings


def command(
    common: Common, session: Annotated[str, typer.Argument(metavar="SESSION", help=SESSION_HELP)]
) -> int:
    """Bring a session's tmux pane to the front.

    Example: sess jump api-3f
    """
    return jump(common, live_state(common, session, fleet_settings(common.folder)))


def jump(common: Common, state: SessionState) -> int:
    """Go to the session's pane. Outside tmux, this terminal attaches until the person detaches."""
    pane = select_pane(state)
    switched, attach_command = tmux.switch_client(pane), tmux.attach_command(pane)
    if not switched and can_prompt(common) and not os.environ.get("TMUX"):
        return 1 if subprocess.call(attach_command) else 0
    if common.json:
        place = {"tmux_session": pane.session, "tmux_pane": pane.id, "attach": attach_command}
        show_json({"session": identity_json(state), "switched": switched, **place})
    elif switched:
        show(f"{state.name} is in pane {pane.id}.")
    else:
        show(f"{state.name} is in pane {pane.id}. Attach with: {shlex.join(attach_command)}")
    return 0


def select_pane(state: SessionState) -> tmux.Pane:
    """Make the session's pane the active one of its tmux session, and return it."""
    if state.pane is None:
        hint = f"It runs in {state.session.cwd or 'an unknown folder'}; find its terminal by hand."
        raise SessError(f"No tmux pane can be proven to be {state.name}'s.", hint)
    tmux.select(state.pane)
    return state.pane
