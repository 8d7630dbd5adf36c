"""`sess jump`."""

import os
import shlex
import subprocess
from typing import Annotated

from sess.base.errors import SessError
from sess.cli.addressing import identity_json, state_among
from sess.cli.options import SESSION_HELP, Common, argument
from sess.cli.output import show, show_json
from sess.cli.prompts import can_prompt
from sess.fleet import tmux
from sess.fleet.state import SessionState, read_states


def command(common: Common, session: Annotated[str, argument("SESSION", SESSION_HELP)]) -> int:
    """Bring a session's tmux pane to the front.

    Example: sess jump api-3f
    """
    state = state_among(common, session, read_states(common.settings()))
    place = jump(common, state)
    if common.json:
        show_json({"session": identity_json(state), **place})
    return 0


def jump(common: Common, state: SessionState) -> dict[str, object]:
    """Go to the session's pane, and return its place as JSON. Outside tmux, this terminal attaches."""
    pane = state.pane
    if pane is None:
        hint = f"It runs in {state.session.cwd or 'an unknown folder'}; find its terminal by hand."
        raise SessError(f"No tmux pane can be proven to be {state.name}'s.", hint)
    switched = tmux.switch_to(pane)
    attach = tmux.attach_command(pane)
    if not switched and can_prompt(common) and not os.environ.get("TMUX"):
        if subprocess.call(attach):
            raise SessError(f"tmux could not attach to {state.name}'s pane.")
    elif not common.json:
        how = "" if switched else f" Attach with: {shlex.join(attach)}"
        show(f"{state.name} is in pane {pane.id}.{how}")
    return {"switched": switched, "tmux_session": pane.session, "tmux_pane": pane.id, "attach": attach}
