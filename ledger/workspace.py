"""The worktree that a command acts on, with its settings and private state."""

import os
from pathlib import Path
from typing import NamedTuple

from sess.base.config import Settings, load_settings
from sess.base.notices import warn
from sess.base.state import STAND_IN, Store
from sess.repo.checkout import Checkout, locate, read_checkout
from sess.repo.git import Git, literal

HANDOVER_FILE = "HANDOVER.md"
CARRY_FOLDER = "SESSION-STATE"
LESSONS_FILE = "LESSONS.md"


class Workspace(NamedTuple):
    root: Path
    git_dir: Path
    common_dir: Path
    git: Git
    settings: Settings
    store: Store

    def checkout(self) -> Checkout:
        """Read afresh on every call."""
        return read_checkout(self.git, self.git_dir)

    def relative(self, path: str | Path) -> str | None:
        """An absolute path as git names it, or None where it lies outside this worktree."""
        prefix = f"{self.root}/"
        folder, name = os.path.split(path)
        real = os.path.join(os.path.realpath(folder), name)
        return real.removeprefix(prefix) if real.startswith(prefix) else None

    def is_ledger(self, path: str) -> bool:
        """A handover, a carry or a card, as opposed to the project's own files."""
        return path == HANDOVER_FILE or path.startswith((f"{CARRY_FOLDER}/", f"{self.settings.cards_dir}/"))


def store_for(root: Path) -> Store:
    """The private state as seen from a worktree. A stand-in that git delivered is someone else's."""
    stand_in = root / STAND_IN
    if os.path.lexists(stand_in) and (
        stand_in.is_symlink() or Git(root).maybe("ls-files", literal(STAND_IN))
    ):
        warn(f"{stand_in} is tracked by git or is a link, so it is not trusted.")
        return Store()
    return Store(stand_in)


def open_workspace(folder: Path, *, offline: bool = False) -> Workspace:
    root, git_dir, common_dir = locate(folder)
    return Workspace(
        root, git_dir, common_dir, Git(root), load_settings(root, offline=offline), store_for(root)
    )
