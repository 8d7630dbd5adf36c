"""Card IDs, and finding them in text and in file names."""

import re
from collections.abc import Collection

from sess.base.errors import UsageError
from sess.wording.card_ids import mentions as mentions

TYPES = ("BUG", "DEBT", "GAP")
_FILE_NAME = re.compile(r"(?ai)((?:BUG|DEBT|GAP)-[0-9a-z]++)(?:[-_ .].*)?\.md")
_LOOSE_ID = r"(?<![a-z0-9])(bug|debt|gap)[-_/]?([0-9a-z]+)"


def parse_type(typed: str) -> str:
    """Return the type of card that a person typed, in any case."""
    card_type = typed.strip().upper()
    if card_type not in TYPES:
        raise UsageError(f"{typed!r} is not a type of card.", "The types are BUG, DEBT and GAP.")
    return card_type


def type_of(card_id: str) -> str:
    return card_id.partition("-")[0]


def suffix_of(card_id: str) -> str:
    return card_id.partition("-")[2]


def number_of(card_id: str) -> int:
    """Return the count in a counted ID, or 0 for a random one."""
    suffix = suffix_of(card_id)
    return int(suffix) if re.fullmatch(r"\d{1,18}", suffix) else 0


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


def id_of_file(path: str) -> str:
    """Return the ID of the file `BUG-012.md`, `bug-012.md` or `BUG-012-login.md`. It is empty for no card."""
    name = path.rpartition("/")[2]
    match = _FILE_NAME.fullmatch(name)
    if not match:
        return ""
    card_id = f"{type_of(match[1]).upper()}-{suffix_of(match[1]).lower()}"
    is_card = name == f"{card_id}.md" or is_plausible(card_id)  # `gap-analysis.md` is none.
    return card_id if is_card else ""
