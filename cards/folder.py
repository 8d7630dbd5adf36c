"""Finding and reading the files of the cards folder."""

import os
import posixpath
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sess.base.config import Settings
from sess.base.errors import SessError
from sess.base.files import inside, read_text
from sess.base.notices import warn
from sess.base.parsed_files import ParsedFiles
from sess.cards.ids import id_of_file, intended_name
from sess.cards.model import Card


class CardFile(NamedTuple):
    id: str
    path: str  # Relative to the repository's root.
    is_link: bool = False


def card_path(cards_dir: str, name: str) -> str:
    """Return the path of a file in the cards folder, relative to the repository's root."""
    return name if cards_dir == "." else posixpath.join(cards_dir, name)


def _entries(root: Path, cards_dir: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(inside(root, cards_dir)) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        if cards_dir not in (".", Settings().cards_dir):
            warn(
                f"`cards.dir` is set to {cards_dir}, which does not exist. Correct it, or create the folder."
            )
    except (OSError, SessError) as error:
        warn(f"The cards in {cards_dir} were not read: {error}")
    return []


def card_files(root: Path, cards_dir: str) -> list[CardFile]:
    """Return the files that are named as cards, in order of name."""
    files = []
    for entry in _entries(root, cards_dir):
        if card_id := id_of_file(entry.name):
            files.append(CardFile(card_id, card_path(cards_dir, entry.name), entry.is_symlink()))
    return files


def card_ids(root: Path, cards_dir: str) -> list[str]:
    """Return the IDs of the open cards, without reading their files."""
    return list(dict.fromkeys(file.id for file in card_files(root, cards_dir)))


def warn_of_misnamed(root: Path, cards_dir: str) -> None:
    """Warn of each file that was meant as a card but is not named as one."""
    names = {entry.name for entry in _entries(root, cards_dir) if entry.is_file()}
    for name in sorted(names):
        intended = intended_name(name)
        if intended and intended not in names:
            warn(f"{card_path(cards_dir, name)} is not read as a card. Rename it to {intended}.")


def readme_path(root: Path, cards_dir: str) -> str | None:
    """Return the path of the folder's README, in whatever case its name is written."""
    for entry in _entries(root, cards_dir):
        if entry.name.lower() == "readme.md":
            return card_path(cards_dir, entry.name)
    return None


def _location(root: Path, file: CardFile) -> Path:
    return inside(root, file.path) if file.is_link else root / file.path


def _parse(file: CardFile, text: str) -> Card:
    from sess.cards.grammar import parse_card  # A command that finds its cards in the cache needs none of it.

    return parse_card(text, file.id, file.path)


def load_card(root: Path, file: CardFile) -> Card | None:
    """Return the card in a file, or None if the file has just been deleted."""
    content = read_text(_location(root, file))
    return None if content is None else _parse(file, content.text)


def load_cards(root: Path, files: Sequence[CardFile], cache_section: str = "cards") -> list[Card]:
    """Return the cards in these files. One that cannot be read is a warning, and hides no other."""
    if not files:
        return []
    cache: ParsedFiles[Card] = ParsedFiles(cache_section, root)
    cards = []
    for file in files:
        try:
            parsed = cache.read(_location(root, file), partial(_parse, file))
            if parsed:
                cards.append(parsed.content)
        except SessError as error:
            warn(str(error))
    cache.save()
    return cards


def read_card(root: Path, cards_dir: str, card_id: str) -> Card | None:
    """Return the open card with this ID. Of two files, the one named for the ID alone is the card."""
    files = [file for file in card_files(root, cards_dir) if file.id.lower() == card_id.lower()]
    files.sort(key=lambda file: len(file.path))
    cards = load_cards(root, files[:1])
    return cards[0] if cards else None


def read_cards(root: Path, cards_dir: str) -> list[Card]:
    """Return every open card: the oldest first, and the undated last."""
    # A section of its own, so that a command that needs one card does not load a thousand.
    cards = load_cards(root, card_files(root, cards_dir), cache_section="backlogs")
    return sorted(cards, key=lambda card: (card.logged is None, card.logged or "", card.id))
