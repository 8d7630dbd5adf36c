"""The worktree that a command acts on, with its settings and private state."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sess.agents import clients
from sess.agents.client import Session
from sess.base.config import Settings, load_settings
from sess.base.errors import SessError
from sess.base.files import is_same_folder
from sess.base.notices import warn
from sess.base.state import FALLBACK_FOLDER, Store
from sess.repo.checkout import Checkout, locate, read_checkout
from sess.repo.git import Git, literal

HANDOVER_FILE = "HANDOVER.md"
CARRY_FOLDER = "SESSION-STATE"
LESSONS_FILE = "LESSONS.md"
_RENAMES = "renamed-folders"


@cache
def known_renames() -> Mapping[str, str]:
    """Return the new path of each renamed project folder, by the old path that its sessions' records keep."""
    renames = Store().load(_RENAMES)
    return {old: new for old, new in renames.items() if not os.path.exists(old) and os.path.isdir(new)}


def remember_rename(old: str, new: str) -> None:
    with suppress(SessError), Store().editing(_RENAMES) as renames:
        renames[old] = new
    known_renames.cache_clear()


def after_renames(path: str, renames: Mapping[str, str]) -> str:
    """Return the path that a file or folder has now."""
    for old, new in renames.items():
        if path == old or path.startswith(f"{old}/"):
            return new + path.removeprefix(old)
    return path


class Workspace(NamedTuple):
    root: Path
    git_dir: Path
    common_dir: Path
    git: Git
    settings: Settings
    store: Store
    # Given a worktree and a time, the sessions that have worked there since. `cli` puts the index here.
    stored_sessions: Callable[[Path, float], list[Session]] = clients.stored_sessions

    def checkout(self) -> Checkout:
        """Ask git for the branch and the dirty files as they are now."""
        return read_checkout(self.git, self.git_dir)

    def offline(self) -> "Workspace":
        """Return this workspace, set not to ask GitHub."""
        return self._replace(settings=self.settings._replace(offline=True))

    def relative(self, path: str | Path) -> str | None:
        """Return an absolute path as git names it, or None if it lies outside this worktree."""
        folder, name = os.path.split(after_renames(str(path), known_renames()))
        parts = Path(os.path.realpath(folder), name).parts
        depth = len(self.root.parts)
        if len(parts) <= depth:
            return None
        if parts[:depth] == self.root.parts or is_same_folder(Path(*parts[:depth]), self.root):
            return "/".join(parts[depth:])
        return None

    def is_ledger(self, path: str) -> bool:
        """Return whether `path` is a handover, a carry or a card, and not one of the project's own files."""
        return path == HANDOVER_FILE or path.startswith((f"{CARRY_FOLDER}/", f"{self.settings.cards_dir}/"))


def store_for(root: Path) -> Store:
    """Return the private state as a worktree sees it. A `.sess` folder that git delivered is not trusted."""
    fallback = root / FALLBACK_FOLDER
    is_tracked = os.path.exists(fallback) and Git(root).maybe("ls-files", literal(FALLBACK_FOLDER))
    if is_tracked or fallback.is_symlink():
        warn(f"{fallback} is tracked by git or is a link, so it is not trusted.")
        return Store()
    return Store(fallback)


def open_workspace(folder: Path, *, offline: bool = False) -> Workspace:
    root, git_dir, common_dir = locate(folder)
    settings = load_settings(root, offline=offline)
    return Workspace(root, git_dir, common_dir, Git(root), settings, store_for(root))


def empty_worktree() -> Path:
    """Return an empty repository in the cache, in which to read a session whose own folder is not here."""
    root = Store().writable() / "cache" / "no-folder"
    root.mkdir(parents=True, exist_ok=True)
    Git(root).out("init", "--quiet", "--template=")
    return root
