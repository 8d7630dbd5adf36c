"""Where a text lies in a client's own records, so that a digest need not hold the text."""

from typing import Literal

from msgspec import Struct

# One record can hold several texts. A `command` and its `output` belong to a shell call.
TextPart = Literal["prompt", "reply", "summary", "plan", "feedback", "command", "output"]


class Position(Struct, frozen=True, gc=False):
    """One record of one client. Only that client knows how to read it."""

    client: str
    file: str  # A transcript, or a database.
    offset: int  # Where the record starts in a file of JSON lines, or its row in a database.
    part: TextPart | None = None  # None stands for the record as a whole.
    key: str = ""  # The id of the message or call, where a record can hold several.

    def of(self, part: TextPart | None, key: str) -> "Position":
        """Return the position of one text, or of one call, within this record."""
        return Position(self.client, self.file, self.offset, part, key)
