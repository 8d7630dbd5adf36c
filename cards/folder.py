"""Finding and reading the files of the cards folder."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from sess.base.cache import TextReader
from sess.base.config import Settings
from sess.base.errors import SessError
from sess.base.files import inside
from sess.base.notices import warn
from sess.cards.ids import id_of_file
from sess.cards.model import Card

_MISSPELLED_NAME = r"(?i)(BUG|DEBT|GAP)[\W_]?((?=[a-z]*\d)[0-9a-z]{1,6})(?:\.md)?(?:\.markdown|\.txt)?"


def card_path(cards_dir: str, name: str) -> str:
    """Return the path of a file in the cards folder, relative to the repository's root."""
    return name if cards_dir == "." else f"{cards_dir}/{name}"


def _names(root: Path, cards_dir: str) -> list[str]:
    try:
        return sorted(os.listdir(inside(root, cards_dir)))
    except (FileNotFoundError, NotADirectoryError):
        if cards_dir not in (".", Settings().cards_dir):
            advice = "Correct it, or create the folder."
            warn(f"`cards.dir` is set to {cards_dir}, which does not exist. {advice}")
    except (OSError, SessError) as error:
        warn(f"The cards in {cards_dir} were not read: {error}")
    return []


def card_files(root: Path, cards_dir: str) -> dict[str, str]:
    """Return the ID of each file that is named as a card, by its path."""
    ids = {name: id_of_file(name) for name in _names(root, cards_dir)}
    return {card_path(cards_dir, name): card_id for name, card_id in ids.items() if card_id}


def card_ids(root: Path, cards_dir: str) -> list[str]:
    """Return the IDs of the open cards, without reading their files."""
    return list(dict.fromkeys(card_files(root, cards_dir).values()))


def warn_of_misnamed(root: Path, cards_dir: str) -> None:
    """Warn of each file that was surely meant as a card: `BUG_012.md`, `BUG-012.md.txt`."""
    names = _names(root, cards_dir)
    for name in names:
        match = re.fullmatch(_MISSPELLED_NAME, name)
        if match and not id_of_file(name):
            path, intended = card_path(cards_dir, name), f"{match[1].upper()}-{match[2].lower()}.md"
            if intended not in names and os.path.isfile(root / path):
                warn(f"{path} is not read as a card. Rename it to {intended}.")


def readme_path(root: Path, cards_dir: str) -> str | None:
    """Return the path of the folder's README, in whatever case its name is written."""
    for name in _names(root, cards_dir):
        if name.lower() == "readme.md":
            return card_path(cards_dir, name)
    return None


def load_cards(root: Path, paths: Iterable[str]) -> list[Card]:
    """Return the cards in these files. One that cannot be read is a warning, and hides no other."""
    from sess.cards.grammar import parse_card  # Most commands read no card, and need not compile it.

    reader = TextReader(root)
    cards = []
    for path in paths:
        try:
            text = reader.read(path)
            if text is not None:
                cards.append(parse_card(text, id_of_file(path), path))
        except SessError as error:
            warn(str(error))
    reader.save()
    return cards


def read_card(root: Path, cards_dir: str, card_id: str) -> Card | None:
    """Return the open card with this ID. Of two files, the one named for the ID alone is the card."""
    paths = [path for path, found in card_files(root, cards_dir).items() if found.lower() == card_id.lower()]
    cards = load_cards(root, sorted(paths, key=len)[:1])
    return cards[0] if cards else None


def read_cards(root: Path, cards_dir: str) -> list[Card]:
    """Return every open card: the oldest first, and the undated last."""
    cards = load_cards(root, card_files(root, cards_dir))
    return sorted(cards, key=lambda card: (card.logged or "undated", card.id))
