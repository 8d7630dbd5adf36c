"""Card IDs: finding them in text and file names, and drawing new ones."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple, get_args

from sess.cards.model import CardType

TYPES: tuple[CardType, ...] = get_args(CardType)
_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
# It begins at the hyphen and looks back for the type, because a search for a literal is many times faster.
_ID = re.compile(
    r"(?ai)-(?<=[gtp]-)(?:(?<=(?<![a-z0-9])(BUG|GAP)-)|(?<=(?<![a-z0-9])DEBT-))"
    r"([0-9a-z]++)((?:/\d++(?![0-9a-z]))*+)"
)
_FILE_NAME = re.compile(r"(?ai)(BUG|DEBT|GAP)-([0-9a-z]++)(?:[-_ .].*)?\.md")
_NEAR_NAME = re.compile(r"(?i)(BUG|DEBT|GAP)[\W_]?((?=[a-z]*\d)[0-9a-z]{1,6})(?:\.md)?(?:\.markdown|\.txt)?")
_IN_NAME = re.compile(r"(?<![a-z0-9])(bug|debt|gap)[-_/]?([0-9a-z]+)")


class Mention(NamedTuple):
    id: str
    start: int  # The IDs of `DEBT-048/050` share one span.
    end: int


def mentions(text: str) -> Iterator[Mention]:
    """Everything shaped like an ID, in any case. Prose such as `GAP-card` is too, so confirm each."""
    for match in _ID.finditer(text):
        card_type = (match[1] or "DEBT").upper()
        more = [number for number in match[3].split("/") if len(number) == len(match[2])]
        for suffix in (match[2].lower(), *more):
            yield Mention(f"{card_type}-{suffix}", match.start() - len(card_type), match.end())


def mentioned_ids(text: str, known: Collection[str]) -> list[str]:
    """Those of `known` that `text` names, in order of first mention."""
    return [each for each in dict.fromkeys(mention.id for mention in mentions(text)) if each in known]


def named_ids(name: str, known: Collection[str]) -> list[str]:
    """As `mentioned_ids`, for a branch or an argument, where `bug12` and `bug/012` also mean BUG-012."""
    wanted = {(kind.upper(), suffix.lstrip("0")) for kind, suffix in _IN_NAME.findall(name.lower())}
    return mentioned_ids(name, known) or [
        each for each in known if (type_of(each), each.partition("-")[2].lstrip("0")) in wanted
    ]


def is_plausible(card_id: str) -> bool:
    """Whether an ID that no file confirms is still unlikely to be a word or a placeholder."""
    return not card_id.partition("-")[2].isalpha()


def id_of_file(name: str) -> str | None:
    """`BUG-012.md`, and as people also save it: `bug-012.md`, `BUG-012-login.md`."""
    match = _FILE_NAME.fullmatch(name)
    if not match:
        return None
    card_id = f"{match[1].upper()}-{match[2].lower()}"
    return card_id if name == f"{card_id}.md" or is_plausible(card_id) else None


def intended_name(name: str) -> str | None:
    """For a file that is no card but was surely meant as one: `BUG_012.md`, `BUG-012.md.txt`."""
    match = _NEAR_NAME.fullmatch(name)
    return f"{match[1].upper()}-{match[2].lower()}.md" if match and not id_of_file(name) else None


def type_of(card_id: str) -> str:
    return card_id.partition("-")[0]


def number_of(card_id: str) -> int | None:
    """The count in a counted ID; None for a random one."""
    suffix = card_id.partition("-")[2]
    return int(suffix) if suffix.isdecimal() and len(suffix) < 19 else None


def random_id(card_type: str, draw: Callable[[int], bytes] = os.urandom) -> str:
    """Has a letter, so that it is never a count, and a digit, so that it is never a word."""
    while True:
        suffix = "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in draw(4))
        if not suffix.isalpha() and not suffix.isdecimal():
            return f"{card_type}-{suffix}"
