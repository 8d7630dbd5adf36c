"""Card IDs: finding them in text and file names, and drawing new ones."""

import os
import re
from collections.abc import Callable, Collection
from typing import get_args

from sess.base.errors import UsageError
from sess.cards.model import CardType
from sess.wording.card_ids import mentions as mentions

TYPES: tuple[CardType, ...] = get_args(CardType)
_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"  # Crockford's base 32, which has no i, l, o or u.
_FILE_NAME = re.compile(r"(?ai)(BUG|DEBT|GAP)-([0-9a-z]++)(?:[-_ .].*)?\.md")
_MISSPELLED_FILE_NAME = r"(?i)(BUG|DEBT|GAP)[\W_]?((?=[a-z]*\d)[0-9a-z]{1,6})(?:\.md)?(?:\.markdown|\.txt)?"
_LOOSE_ID = r"(?<![a-z0-9])(bug|debt|gap)[-_/]?([0-9a-z]+)"


def parse_type(typed: str) -> CardType:
    """Return the type of card that a person typed, in any case."""
    for card_type in TYPES:
        if card_type == typed.strip().upper():
            return card_type
    raise UsageError(f"{typed!r} is not a type of card.", "The types are BUG, DEBT and GAP.")


def type_of(card_id: str) -> str:
    return card_id.partition("-")[0]


def suffix_of(card_id: str) -> str:
    return card_id.partition("-")[2]


def number_of(card_id: str) -> int | None:
    """Return the count in a counted ID, or None for a random one."""
    suffix = suffix_of(card_id)
    return int(suffix) if suffix.isdecimal() and len(suffix) < 19 else None


def unpadded(card_id: str) -> str:
    """Return the ID without leading zeros, since BUG-12 and BUG-012 are the same card."""
    return f"{type_of(card_id)}-{suffix_of(card_id).lstrip('0')}"


def is_plausible(card_id: str) -> bool:
    """Return whether an ID that no file confirms is still unlikely to be a word or a placeholder."""
    return not suffix_of(card_id).isalpha()


def mentioned_ids(text: str, known: Collection[str]) -> list[str]:
    """Return those of the `known` IDs that `text` names, in order of first mention."""
    return list(dict.fromkeys(mention.id for mention in mentions(text) if mention.id in known))


def named_ids(name: str, known: Collection[str]) -> list[str]:
    """Return the `known` IDs in a branch name or an argument, where `bug12` and `bug/012` mean BUG-012."""
    if exact := mentioned_ids(name, known):
        return exact
    loose = {unpadded(f"{kind.upper()}-{suffix}") for kind, suffix in re.findall(_LOOSE_ID, name.lower())}
    return [card_id for card_id in known if unpadded(card_id) in loose]


def id_of_file(name: str) -> str | None:
    """Return the ID of the file `BUG-012.md`, also when it is saved as `bug-012.md` or `BUG-012-login.md`."""
    match = _FILE_NAME.fullmatch(name)
    if not match:
        return None
    card_id = f"{match[1].upper()}-{match[2].lower()}"
    return card_id if name == f"{card_id}.md" or is_plausible(card_id) else None


def intended_name(name: str) -> str | None:
    """Return the right name for a file that was surely meant as a card: `BUG_012.md`, `BUG-012.md.txt`."""
    if id_of_file(name):
        return None
    match = re.fullmatch(_MISSPELLED_FILE_NAME, name)
    return f"{match[1].upper()}-{match[2].lower()}.md" if match else None


def random_id(card_type: str, draw: Callable[[int], bytes] = os.urandom) -> str:
    """Return a random ID. It has a letter, so it is never a count, and a digit, so it is never a word."""
    while True:
        suffix = "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in draw(4))
        if not suffix.isalpha() and not suffix.isdecimal():
            return f"{card_type}-{suffix}"
