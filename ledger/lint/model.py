"""What a check finds."""

from typing import NamedTuple


class Problem(NamedTuple):
    """One place where a file breaks a rule."""

    line: int
    message: str  # The cause, then the fix.
    column: int = 1
