"""Finding card IDs, such as `BUG-012` and `GAP-7k2f`, in prose."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# It begins at the hyphen and looks back for the type, because a search for a literal is many times faster.
_ID = (
    r"(?ai)-(?<=[gtp]-)(?:(?<=(?<![a-z0-9])(?P<type>BUG|GAP)-)|(?<=(?<![a-z0-9])DEBT-))"
    r"(?P<suffix>[0-9a-z]++)(?P<more>(?:/\d++(?![0-9a-z]))*+)"
)


class Mention(NamedTuple):
    """An ID in its usual case, and where it stands. The IDs of `DEBT-048/050` share one span."""

    id: str
    start: int
    end: int


def mentions(text: str) -> Iterator[Mention]:
    """Yield everything that is shaped like an ID. So is prose such as `GAP-card`, so confirm each one."""
    for match in re.finditer(_ID, text):
        card_type = (match["type"] or "DEBT").upper()
        start = match.start() - len(card_type)
        yield Mention(f"{card_type}-{match['suffix'].lower()}", start, match.end())
        for number in match["more"].split("/"):
            if len(number) == len(match["suffix"]):
                yield Mention(f"{card_type}-{number}", start, match.end())
