"""What `sess setup` and `sess doctor` ask of each client. Its `install` module defines `INSTALLER`."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Protocol

from sess.agents import clients
from sess.base.errors import SessError

HOOK_SECONDS = 30


class HookFile(Protocol):
    """The file through which a client runs `sess hook`, and how to edit its text.

    `SettingsHooks` is the implementation for a JSON file that also holds the person's own settings. A client
    that takes a file or a plugin of our own implements this in its folder.
    """

    @property
    def path(self) -> Path: ...

    @property
    def events(self) -> list[str]:
        """The client's names for the events that run the hook."""

    def programs(self, text: str) -> list[str]:
        """Return the path of `sess` that each of our hooks runs. Raises `SessError` if `text` is invalid."""

    def with_hooks(self, text: str, program: str, newline: str) -> str:
        """Return `text` with our hooks, up to date and running `program`."""

    def empty_parts(self, text: str) -> dict[str, str]:
        """Return what `without_hooks` will need to know in order to restore `text` exactly."""

    def without_hooks(self, text: str, empty_parts: Mapping[str, str], newline: str) -> str:
        """Return `text` without our hooks."""


class Obstacle(NamedTuple):
    """Why installed hooks do not run. Only the person may clear it."""

    what: str
    fix: str


class Installer(NamedTuple):
    name: str  # Also the name of its program.
    title: str
    home_variable: str
    home: Callable[[], Path]
    hooks: HookFile
    skills_folder: Callable[[], Path]
    afterwards: tuple[str, ...]  # What the person must know or do once it is set up.
    switched_off: Callable[[Path], Obstacle | None]  # A setting that stops hooks in the given project.
    unreviewed: Callable[[], Obstacle | None] = lambda: None  # For a client that asks to trust each hook.

    def is_present(self) -> bool:
        return bool(os.environ.get(self.home_variable) or self.home().is_dir() or shutil.which(self.name))


def all_installers() -> list[Installer]:
    """A client that `sess` only reads has no `install` module."""
    modules = [f"sess.agents.{name}.install" for name in clients.NAMES]
    return [import_module(module).INSTALLER for module in modules if find_spec(module)]


def own_program() -> str:
    """Return the absolute path of `sess`. A link is not resolved, since it outlives an upgrade."""
    for path in (sys.argv[0], Path(sys.executable).with_name("sess"), shutil.which("sess")):
        if path and Path(path).name == "sess" and os.path.isfile(path) and os.access(path, os.X_OK):
            return os.path.abspath(path)
    raise SessError("Cannot find the `sess` program itself.", "Install it, and run it by that name.")


def is_same_program(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)
