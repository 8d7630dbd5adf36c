"""A card as read from its file."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from sess.cards.copies import words_of

BLOCK_KINDS = ("plan", "progress", "amendment", "design", "verdict")


class Block(NamedTuple):
    """A section below a card's fields, such as `## Plan — 2026-03-02`."""

    kind: str  # The first word of its heading, in lower case.
    heading: str
    date: str | None  # YYYY-MM-DD.
    body: str
    line: int


class Step(NamedTuple):
    """One step of a card's latest Plan."""

    label: str
    text: str
    done: bool  # As the Progress blocks after that Plan report it.
    report: str = ""  # The sentence that last spoke of it.


class Card(NamedTuple):
    id: str  # From the file's name, whatever the title says.
    type: str
    summary: str
    path: str  # Relative to the repository's root.
    logged: str | None  # YYYY-MM-DD.
    fields: Mapping[str, str]
    blocks: tuple[Block, ...]
    text: str
    title_id: str | None
    lines: Mapping[str, int]  # The line number of each field, and of the "title" if there is one.

    def latest(self, kind: str) -> Block | None:
        """Return the last block of this kind in the file. Dates repeat, so they cannot order blocks."""
        for block in reversed(self.blocks):
            if block.kind == kind:
                return block
        return None

    def has_title_of(self, other: "Card") -> bool:
        """Return whether two versions of a card file have the same summary. One with no title matches any."""
        are_titled = "title" in self.lines and "title" in other.lines
        return not are_titled or words_of(self.summary) == words_of(other.summary)

    def progress_since_plan(self) -> list[Block]:
        """Return the Progress blocks that follow the latest Plan, or all of them if there is no Plan."""
        plan = self.latest("plan")
        start = plan.line if plan else 0
        return [block for block in self.blocks if block.kind == "progress" and block.line > start]


class Verdict(NamedTuple):
    """What the sweep makes of an open card. Only strong evidence says `resolve`."""

    card: Card
    verdict: Literal["resolve", "triage"]
    evidence: str
