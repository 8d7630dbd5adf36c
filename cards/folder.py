"""The cards folder."""

import os
import posixpath
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.files import inside, read_text
from sess.base.notices import warn
from sess.cards.grammar import parse_card
from sess.cards.ids import id_of_file, intended_name
from sess.cards.model import Card

Parser = Callable[[str, str, str], Card]


class CardFile(NamedTuple):
    id: str
    path: str  # Relative to the repository's root.
    is_link: bool = False


def card_path(cards_dir: str, name: str) -> str:
    return name if cards_dir == "." else posixpath.join(cards_dir, name)


def _entries(root: Path, cards_dir: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(inside(root, cards_dir)) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, SessError) as error:
        warn(f"The cards in {cards_dir} were not read: {error}")
        return []


def card_files(root: Path, cards_dir: str) -> list[CardFile]:
    return [
        CardFile(card_id, card_path(cards_dir, entry.name), entry.is_symlink())
        for entry in _entries(root, cards_dir)
        if (card_id := id_of_file(entry.name))
    ]


def warn_of_misnamed(root: Path, cards_dir: str) -> None:
    names = {entry.name for entry in _entries(root, cards_dir) if entry.is_file()}
    for name in sorted(names):
        if (intended := intended_name(name)) and intended not in names:
            warn(f"{card_path(cards_dir, name)} is not read as a card. Rename it to {intended}.")


def readme_path(root: Path, cards_dir: str) -> str | None:
    names = (entry.name for entry in _entries(root, cards_dir) if entry.name.lower() == "readme.md")
    return next((card_path(cards_dir, name) for name in names), None)


def card_ids(root: Path, cards_dir: str) -> list[str]:
    """From file names alone."""
    return list(dict.fromkeys(file.id for file in card_files(root, cards_dir)))


def load_card(root: Path, file: CardFile, parse: Parser = parse_card) -> Card | None:
    content = read_text(inside(root, file.path) if file.is_link else root / file.path)
    return None if content is None else parse(content.text, file.id, file.path)


def load_cards(root: Path, files: Iterable[CardFile], parse: Parser = parse_card) -> list[Card]:
    """A file that cannot be read is a warning, so that it does not hide the others."""
    cards = []
    for file in files:
        try:
            cards.append(load_card(root, file, parse))
        except SessError as error:
            warn(str(error))
    return [card for card in cards if card]


def read_card(root: Path, cards_dir: str, card_id: str) -> Card | None:
    files = [file for file in card_files(root, cards_dir) if file.id.lower() == card_id.lower()]
    files.sort(key=lambda file: len(file.path))
    return next(iter(load_cards(root, files[:1])), None)


def read_cards(root: Path, cards_dir: str, parse: Parser = parse_card) -> list[Card]:
    """Oldest first, and the undated last."""
    cards = load_cards(root, card_files(root, cards_dir), parse)
    return sorted(cards, key=lambda card: (card.logged is None, card.logged or "", card.id))
