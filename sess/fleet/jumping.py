"""Bringing a session's pane to the front."""

from typing import NamedTuple

from sess.base.errors import SessError
from sess.fleet import tmux
from sess.fleet.state import SessionState


class Jump(NamedTuple):
    pane: tmux.Pane
    switched: bool  # This terminal now shows the pane. If not, `attach_command` gets there.
    attach_command: list[str]


def jump_to(state: SessionState) -> Jump:
    """Select the session's pane, and move this terminal there if it is attached to the same tmux server."""
    if state.pane is None:
        hint = f"It runs in {state.session.cwd or 'an unknown folder'}; find its terminal by hand."
        raise SessError(f"No tmux pane can be proven to be {state.name}'s.", hint)
    tmux.select(state.pane)
    return Jump(state.pane, tmux.switch_client(state.pane), tmux.attach_command(state.pane))
