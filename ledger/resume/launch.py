"""Starting a client on a briefing."""

import os
import shutil
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from sess.agents import clients
from sess.base.errors import SessError
from sess.ledger.model import Subject
from sess.ledger.state.inheritance import launch_line


class Launch(NamedTuple):
    taker: Subject
    command: Sequence[str]
    by_prompt: bool  # The client picks its own id, so its session is known by its first prompt.


def prepare_launch(name: str, briefing: str) -> Launch:
    """Return the command that starts a client on the briefing. Fails if the client is not installed."""
    client, launch_id = clients.client(name), str(uuid.uuid4())
    command, has_id = client.launch_command(f"{launch_line(launch_id)}\n\n{briefing}", launch_id)
    program = shutil.which(command[0])
    if program is None:
        raise SessError(f"`{command[0]}` is not on PATH, so nothing was taken.", f"Install {client.title}.")
    taker = Subject(name, launch_id, client.short_id(launch_id), client.title)
    return Launch(taker, [os.path.abspath(program), *command[1:]], not has_id)


def client_environment() -> dict[str, str]:
    """Return the environment for a new client, which must not take itself for the session that calls."""
    inherited = {variable for client in clients.all_clients() for variable in client.session_variables}
    return {name: value for name, value in os.environ.items() if name not in inherited}


def start(command: Sequence[str], folder: Path) -> NoReturn:
    """Replace this process with a client that runs in `folder`."""
    os.chdir(folder)
    os.execve(command[0], list(command), {**client_environment(), "PWD": str(folder)})
