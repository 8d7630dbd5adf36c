"""Cursor's terminal is unknown. No process is tied to its sessions, so none gets a pane or a key."""

from sess.agents.terminal import Screen, Terminal

TERMINAL = Terminal(read=lambda _capture: Screen(), command="", allow_once={})
