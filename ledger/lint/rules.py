"""The rules. A code is never reused or given another meaning."""

from enum import Enum
from typing import Literal, NamedTuple

Level = Literal["error", "warning", "off"]


class Rule(Enum):
    UNREADABLE = "S001", "error", "A file cannot be read"
    CONFLICT_MARKER = "S002", "error", "A merge conflict is unresolved"
    SECRET = "S003", "error", "A file holds a credential"
    POSSIBLE_SECRET = "S004", "warning", "A file may hold a credential"
    MISSING_FILE = "S005", "warning", "A reference names a file that is gone"
    MISSING_CARD = "S006", "warning", "A carry or handover points at a card that is gone"
    BAD_FRONTMATTER = "S101", "error", "Frontmatter or a region marker is malformed"
    NO_FRONTMATTER = "S102", "warning", "A carry has no frontmatter"
    MISSING_SLOT = "S103", "error", "A carry or handover lacks a slot"
    EMPTY_SLOT = "S104", "warning", "A slot is empty"
    SESSION_MISMATCH = "S105", "error", "A carry's file name and session disagree"
    STALE_CARRY = "S106", "warning", "A carry has not been touched for a long time"
    RESTATED_CARD = "S107", "warning", "A carry repeats its card's Progress"
    CARD_TITLE = "S201", "error", "A card lacks its title, ID or summary"
    CARD_FIELD = "S202", "error", "A card lacks Logged or Problem"
    CARD_FORM = "S203", "warning", "A card departs from the usual form"
    ID_MISMATCH = "S204", "error", "A card's title and file name disagree"
    DUPLICATE_ID = "S205", "error", "Two cards have the same ID"
    ABOVE_HIGH_WATER = "S206", "error", "A card's number is above the high-water mark"
    REWRITTEN_CARD = "S207", "warning", "A card's existing text was changed"

    def __init__(self, code: str, level: Level, purpose: str) -> None:
        self.code, self.level, self.purpose = code, level, purpose

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


class Problem(NamedTuple):
    """What a check finds in the file that it was given."""

    rule: Rule
    line: int
    message: str  # The cause, then the fix.
    column: int = 1


class Finding(NamedTuple):
    path: str
    line: int
    column: int
    rule: Rule
    severity: str
    message: str
