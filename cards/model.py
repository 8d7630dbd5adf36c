"""A card as read from its file."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

CardType = Literal["BUG", "DEBT", "GAP"]
BLOCK_KINDS = ("plan", "progress", "amendment", "design", "verdict")


class Block(NamedTuple):
    kind: str  # The first word of its heading, in lower case.
    heading: str
    date: str | None  # ISO.
    body: str
    line: int


class Step(NamedTuple):
    """One step of the latest Plan."""

    label: str
    text: str
    done: bool  # As the Progress blocks after that Plan report it.


class Card(NamedTuple):
    id: str
    type: str
    summary: str
    path: str  # Relative to the repository's root.
    logged: str | None  # ISO.
    fields: Mapping[str, str]
    blocks: tuple[Block, ...]

    def latest(self, kind: str) -> Block | None:
        """The last in the file: dates repeat, so they cannot order blocks."""
        return next((block for block in reversed(self.blocks) if block.kind == kind), None)


class Verdict(NamedTuple):
    """What the sweep makes of an open card. Only strong evidence says `resolve`."""

    card: Card
    verdict: Literal["resolve", "triage"]
    evidence: str
