"""Which files are linted, and as what."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from sess.base.config import Settings, load_settings
from sess.base.errors import SessError, UsageError
from sess.base.files import TextFile, inside, read_text
from sess.cards.folder import card_files, readme_path, warn_of_misnamed
from sess.cards.ids import id_of_file
from sess.ledger.files.header import find_header, raw_value
from sess.ledger.files.index import LEGACY_CARRY, is_handover_name, list_carries, list_handovers
from sess.ledger.files.parse import split_sections
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE
from sess.repo.checkout import NotARepositoryError, locate
from sess.repo.git import Git
from sess.repo.history import last_committed

# `readme` is the cards folder's, whose high-water line is where parallel counting conflicts.
Kind = Literal["card", "carry", "handover", "readme"]
_STANDING_FILES = ("readme.md", "template.md")


class Project(NamedTuple):
    """A repository, or a plain folder such as an unpacked archive, for which `git` is None."""

    root: Path
    settings: Settings
    git: Git | None


class Target(NamedTuple):
    path: str  # Relative to the root, or absolute where it lies outside.
    kind: Kind

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path) or "."

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


def open_project(folder: Path) -> Project:
    try:
        root = locate(folder).root
    except NotARepositoryError:
        root = Path(os.path.realpath(folder))
        return Project(root, load_settings(root), None)
    return Project(root, load_settings(root), Git(root))


def location(project: Project, path: str) -> Path:
    """Return a file's absolute path. No link may leave the repository, since a finding may quote the file."""
    file = project.root / path
    if not os.path.isabs(path) and file.is_symlink():
        return inside(project.root, path)
    return file


def read_target(project: Project, path: str) -> TextFile | None:
    return read_text(location(project, path))


def last_touched(project: Project, path: str) -> float:
    """Return the time of a file's last commit, since a checkout resets file times, or else its own time."""
    committed = last_committed(project.git, path) if project.git else None
    return committed or (project.root / path).stat().st_mtime


def _standard_targets(project: Project) -> Iterator[Target]:
    root, cards_dir = project.root, project.settings.cards_dir
    inside(root, CARRY_FOLDER)
    inside(root, cards_dir)
    for path in list_carries(root):
        yield Target(path, "handover" if path == LEGACY_CARRY else "carry")
    for path in list_handovers(root):
        yield Target(path, "handover")
    warn_of_misnamed(root, cards_dir)
    if readme := readme_path(root, cards_dir):
        yield Target(readme, "readme")
    for file in card_files(root, cards_dir):
        yield Target(file.path, "card")


def _kind_by_content(project: Project, path: str) -> Kind | None:
    with suppress(SessError):
        text = (read_target(project, path) or TextFile()).text
        block = find_header(text)
        if block and raw_value(block, "sess"):
            return "handover" if raw_value(block, "kind").lower() == "handover" else "carry"
        if {"anchor", "next"} <= {section.role for section in split_sections(text)}:
            return "carry"
    return None


def _kind(project: Project, path: str) -> Kind | None:
    folder, name = os.path.split(path)
    lowered, card_id = name.lower(), id_of_file(name)
    in_cards_folder = (folder or ".") == project.settings.cards_dir
    if not lowered.endswith(".md") or lowered in _STANDING_FILES:
        return "readme" if in_cards_folder and lowered == "readme.md" else None
    if name == f"{card_id}.md" and folder != CARRY_FOLDER:
        return "card"
    if name.endswith((HANDOVER_FILE, "HANDOFF.md", LEGACY_CARRY)) or is_handover_name(path):
        return "handover"
    if os.path.basename(folder).startswith(CARRY_FOLDER):
        return "carry"
    if card_id and in_cards_folder:
        return "card"
    return _kind_by_content(project, path)


def _files_under(path: Path) -> Iterator[str]:
    if not path.is_dir():
        yield str(path)
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if not name.startswith(".") and name != "node_modules"]
        yield from (os.path.join(folder, name) for name in names)


def _targets_under(project: Project, path: Path) -> Iterator[Target]:
    for file in _files_under(path):
        relative = file.removeprefix(f"{project.root}/")
        if kind := _kind(project, relative):
            yield Target(relative, kind)


def find_targets(project: Project, paths: Sequence[Path]) -> list[Target]:
    """Return the ledgers among `paths`. No path, or the root itself, means those in their usual places."""
    targets: set[Target] = set()
    for given in paths or [project.root]:
        if not os.path.lexists(given):
            raise UsageError(
                f"{given} does not exist.", "Name a card, a carry, a handover or a folder of them."
            )
        path = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
        standard = set(_standard_targets(project)) if path == project.root else set()
        targets |= standard
        if paths and not standard:
            targets.update(_targets_under(project, path))
    return sorted(targets)
