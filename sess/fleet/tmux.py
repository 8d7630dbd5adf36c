"""Talking to tmux. A pane is always named by its server's socket and its id, never by a name or the focus."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sess.agents.terminal import Capture
from sess.base.errors import SessError
from sess.base.text import one_line

_TIMEOUT = 10
_PANES_PER_CALL = 100  # tmux limits the length of a command.
_OBSTACLES = {
    "#{pane_in_mode}": "is in copy mode or another tmux mode",
    "#{pane_synchronized}": "shares its keys with other panes (synchronize-panes)",
    "#{pane_input_off}": "has its input turned off",
}
_FORMAT = "#{pane_id} #{pane_pid} #{pane_dead} " + " ".join(_OBSTACLES) + "\t#{session_name}\t#{pane_title}"


class Pane(NamedTuple):
    socket: str
    id: str
    pid: int
    session: str
    title: str
    obstacle: str | None = None  # Why keys would not reach it, or not it alone.


class Window(NamedTuple):
    """A window to open."""

    name: str
    folder: str
    command: Sequence[str]  # At least two words, so that tmux runs it without a shell.

    def arguments(self) -> list[str]:
        """tmux expands `#` in a name or a folder, and splits its command line at a final `;`."""
        name, folder = self.name.replace("#", "##"), self.folder.replace("#", "##")
        words = ["-n", name, "-c", folder, "--", *self.command]
        return [f"{word[:-1]}\\;" if word.endswith(";") else word for word in words]


def _run(
    socket: str, *arguments: str, stdin: str = "", check: bool = True, env: Mapping[str, str] | None = None
) -> str:
    command = ["tmux", "-u", "-S", socket, *arguments]
    try:
        done = subprocess.run(command, input=stdin.encode(), capture_output=True, timeout=_TIMEOUT, env=env)
    except (OSError, subprocess.TimeoutExpired) as error:
        if not check:
            return ""
        raise SessError(f"tmux did not answer at {socket}.", "Check that it runs.") from error
    if check and done.returncode:
        raise SessError(f"tmux failed: {one_line(done.stderr.decode(errors='replace'), 200)}.")
    return done.stdout.decode(errors="replace")


def socket_in(variable: str | None) -> str | None:
    """Return the socket that a value of the `TMUX` variable names."""
    return variable.rsplit(",", 2)[0] if variable else None


def default_socket() -> str:
    folder = os.environ.get("TMUX_TMPDIR") or "/tmp"
    return os.path.realpath(f"{folder}/tmux-{os.getuid()}/default")


def list_panes(socket: str) -> list[Pane]:
    """Return the live panes of one server, or none if the server has gone."""
    if not os.path.exists(socket):
        return []
    panes = {}  # By id, since a linked window is listed once for each of its tmux sessions.
    for line in _run(socket, "list-panes", "-a", "-F", _FORMAT, check=False).split("\n"):
        fields, _, names = line.partition("\t")
        session, _, title = names.partition("\t")
        match fields.split(" "):
            case [pane_id, pid, "0", *flags] if pid.isdecimal():
                found = zip(_OBSTACLES.values(), flags, strict=False)
                obstacle = next((what for what, flag in found if flag not in ("", "0")), None)
                panes[pane_id] = Pane(socket, pane_id, int(pid), session, title, obstacle)
    return list(panes.values())


def capture(panes: Sequence[Pane]) -> dict[Pane, Capture]:
    """Return what the panes show, with one call to each server. A pane that has just closed is left out."""
    captures: dict[Pane, Capture] = {}
    divider = os.urandom(8).hex()
    while panes:
        batch = [pane for pane in panes if pane.socket == panes[0].socket][:_PANES_PER_CALL]
        commands = []
        for pane in batch:
            commands += [";", "capture-pane", "-ep", "-t", pane.id, ";", "display", "-p", divider]
        screens = _run(batch[0].socket, *commands[1:], check=False).split(f"{divider}\n")[:-1]
        captures |= {pane: Capture.of(pane.title, shown) for pane, shown in zip(batch, screens, strict=False)}
        settled = set(batch[: len(screens) + 1])  # tmux gives up at the first pane that has gone.
        panes = [pane for pane in panes if pane not in settled]
    return captures


def press(pane: Pane, key: str) -> None:
    _run(pane.socket, "send-keys", "-t", pane.id, key)


def paste(pane: Pane, text: str) -> None:
    """Send one bracketed paste. The text goes by stdin, so tmux never reads it as a key name or an option."""
    buffer = f"sess-{os.urandom(6).hex()}"
    load = ["load-buffer", "-b", buffer, "-"]
    # Without -r each line feed becomes a carriage return, which is Enter to a program that takes no brackets.
    put = ["paste-buffer", "-dpr", "-b", buffer, "-t", pane.id]
    try:
        _run(pane.socket, *load, ";", *put, stdin=text)
    except SessError:
        _run(pane.socket, "delete-buffer", "-b", buffer, check=False)
        raise


def switch_to(pane: Pane) -> bool:
    """Select the pane and bring this terminal to it. Return False if that is not attached to its server."""
    _run(pane.socket, "select-window", "-t", pane.id, ";", "select-pane", "-t", pane.id)
    here = socket_in(os.environ.get("TMUX"))
    if not here or os.path.realpath(here) != os.path.realpath(pane.socket):
        return False
    try:
        _run(pane.socket, "switch-client", "-t", pane.id)
    except SessError:  # No terminal is attached.
        return False
    return True


def attach_command(pane: Pane) -> list[str]:
    server = [] if pane.socket == default_socket() else ["-S", pane.socket]
    return ["tmux", *server, "attach", "-t", pane.id]


def open_windows(windows: Sequence[Window], env: Mapping[str, str]) -> list[str] | None:
    """Open windows in this terminal's tmux session. Outside tmux, make one and return how to attach to it.

    `env` is the environment of the server, if one has to be started.
    """
    if shutil.which("tmux") is None:
        raise SessError("tmux is not on PATH, so nothing was opened.", "Install it, or add --print.")
    socket = socket_in(os.environ.get("TMUX"))
    if socket:
        for window in windows:
            _run(socket, "new-window", "-d", *window.arguments(), env=env)
        return None
    socket = default_socket()
    os.makedirs(os.path.dirname(socket), mode=0o700, exist_ok=True)  # With -S, tmux does not create it.
    name = f"reopened-{os.urandom(2).hex()}"
    for window in windows:
        # The tmux session ends with its last window, which may happen at any moment.
        exists = name in _run(socket, "list-sessions", "-F", "#{session_name}", check=False).split("\n")
        where = ["new-window", "-t", f"={name}:"] if exists else ["new-session", "-s", name]
        _run(socket, *where, "-d", *window.arguments(), env=env)
    return ["tmux", "attach", "-t", name]
