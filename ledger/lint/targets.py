"""Which files are linted, and as what."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from sess.base.errors import SessError, UsageError
from sess.base.files import TextFile, inside, read_text
from sess.cards.folder import card_files, readme_path, warn_of_misnamed
from sess.cards.ids import id_of_file
from sess.ledger.files.header import find_header, raw_value
from sess.ledger.files.index import LEGACY_CARRY, is_handover_name, list_carries, list_handovers
from sess.ledger.files.parse import split_sections
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE

# `readme` is the cards folder's, whose high-water line is where parallel counting conflicts.
Kind = Literal["card", "carry", "handover", "readme"]


def _usual_targets(root: Path, cards_dir: str) -> dict[str, Kind]:
    inside(root, CARRY_FOLDER)
    inside(root, cards_dir)
    warn_of_misnamed(root, cards_dir)
    targets: dict[str, Kind] = dict.fromkeys(card_files(root, cards_dir), "card")
    for path in (*list_carries(root), *list_handovers(root)):
        targets[path] = "carry" if path.startswith(f"{CARRY_FOLDER}/") else "handover"
    if readme := readme_path(root, cards_dir):
        targets[readme] = "readme"
    return targets


def _kind(path: str, cards_dir: str, root: Path) -> Kind | None:
    """Return what a file is, by its name, or else its folder, or else its content."""
    folder, name = os.path.split(path)
    lowered = name.lower()
    card_id = id_of_file(name)
    in_cards_folder = (folder or ".") == cards_dir
    if in_cards_folder and lowered == "readme.md":
        return "readme"
    if not lowered.endswith(".md") or lowered in ("readme.md", "template.md"):
        return None
    if name == f"{card_id}.md" and folder != CARRY_FOLDER:
        return "card"
    if name.endswith((HANDOVER_FILE, "HANDOFF.md", LEGACY_CARRY)) or is_handover_name(path):
        return "handover"
    if os.path.basename(folder).startswith(CARRY_FOLDER):
        return "carry"
    if card_id and in_cards_folder:
        return "card"
    with suppress(SessError):
        text = (read_text(root / path) or TextFile()).text
        block = find_header(text)
        if block and raw_value(block, "sess"):
            return "handover" if raw_value(block, "kind").lower() == "handover" else "carry"
        if {"anchor", "next"} <= {section.role for section in split_sections(text)}:
            return "carry"
    return None


def _files_under(path: Path) -> Iterator[str]:
    if not path.is_dir():
        yield str(path)
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if not name.startswith(".") and name != "node_modules"]
        yield from (os.path.join(folder, name) for name in names)


def find_targets(root: Path, cards_dir: str, paths: Sequence[Path]) -> dict[str, Kind]:
    """Return the ledgers among `paths`. No path, or the root itself, means those in their usual places.

    Each is named relative to the root, or absolutely where it lies outside.
    """
    if not paths:
        return dict(sorted(_usual_targets(root, cards_dir).items()))
    targets: dict[str, Kind] = {}
    for given in paths:
        if not os.path.lexists(given):
            hint = "Name a card, a carry, a handover or a folder of them."
            raise UsageError(f"{given} does not exist.", hint)
        path = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
        if path == root and (usual := _usual_targets(root, cards_dir)):
            targets |= usual
            continue
        for file in _files_under(path):
            relative = file.removeprefix(f"{root}/")
            if kind := _kind(relative, cards_dir, root):
                targets[relative] = kind
    return dict(sorted(targets.items()))
