"""`sess jump`."""

import os
import shlex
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
    if (pane := state.pane) is None:
        place = f"It runs in {state.session.cwd or 'an unknown folder'}; find its terminal by hand."
        raise SessError(f"No tmux pane can be proven to be {state.name}'s.", place)
    tmux.select(pane)
    switched, attach = tmux.switch_client(pane), tmux.attach_command(pane)
    if not switched and can_prompt(common) and not os.environ.get("TMUX"):
        return tmux.attach(pane)
    if common.json:
        place_json = {"tmux_session": pane.session, "tmux_pane": pane.id, "attach": attach}
        show_json({"session": identity_json(state), "switched": switched, **place_json})
    else:
        show(
            f"{state.name} is in pane {pane.id}."
            + ("" if switched else f" Attach with: {shlex.join(attach)}")
        )
    return 0
