"""What `sess setup` and `sess doctor` ask of each client. Its `install` module defines `INSTALLER`."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from sess.agents import clients
from sess.base.errors import SessError

HOOK_SECONDS = 30


class Subscription(NamedTuple):
    event: str
    timeout: int  # In the client's own unit.
    matcher: str | None = None


class Obstacle(NamedTuple):
    """Why installed hooks do not run. Only the person may clear it."""

    what: str
    fix: str


class Installer(NamedTuple):
    name: str  # Also the name of its program.
    title: str
    home_variable: str
    home: Callable[[], Path]
    hooks_name: str  # A JSON file in its home.
    subscriptions: tuple[Subscription, ...]
    skills_folder: Callable[[], Path]
    # Given that file's content and each of our hooks as (event, group, handler).
    obstacle: Callable[[Mapping[str, Any], Sequence[tuple[str, int, int]]], Obstacle | None]
    afterwards: tuple[str, ...]  # What the person must know or do once it is set up.
    allows_comments: bool = False

    @property
    def hooks_file(self) -> Path:
        return self.home() / self.hooks_name

    def is_present(self) -> bool:
        return bool(os.environ.get(self.home_variable) or self.home().is_dir() or shutil.which(self.name))


def all_installers() -> list[Installer]:
    return [import_module(f"sess.agents.{name}.install").INSTALLER for name in clients.NAMES]


def own_program() -> str:
    """Absolute, since a client has its own PATH. A link is kept, since it outlives upgrades."""
    for path in (sys.argv[0], Path(sys.executable).with_name("sess"), shutil.which("sess")):
        if path and Path(path).name == "sess" and os.path.isfile(path) and os.access(path, os.X_OK):
            return os.path.abspath(path)
    raise SessError("Cannot find the `sess` program itself.", "Install it, and run it by that name.")
