"""Fetching what was said and written from a client's own records, by the positions that a digest holds."""

from sess.agents.changes import Edit, FileChange, Position, Touch
from sess.agents.clients import client
from sess.agents.digest import Turn
from sess.agents.masking import masked
from sess.agents.records import WRONG_SHAPE


def edit_of(touch: Touch, path: str) -> Edit:
    """Return the content of an edit to the absolute `path`. It is empty if the record does not hold it."""
    if touch.result_at is None:
        return Edit()
    reader = client(touch.result_at.client).reader_type
    file = FileChange(path, touch.change, touch.origin)
    try:
        return reader.edit_at(touch.call_at or touch.result_at, touch.result_at, file)
    except (OSError, *WRONG_SHAPE):
        return Edit()


def unmasked_text_at(position: Position | None) -> str:
    """Return the text exactly as it was recorded. It must never be shown or stored."""
    if position is None:
        return ""
    try:
        return client(position.client).reader_type.text_at(position)
    except (OSError, *WRONG_SHAPE):
        return ""


def text_at(position: Position | None) -> str:
    """Return the whole text with its secrets masked. It is empty for None, or if the record is gone."""
    return masked(unmasked_text_at(position))


def prompt_of(turn: Turn) -> str:
    """Return the person's message, without the wrappers that the client put around it."""
    return text_at(turn.prompt_at)


def reply_of(turn: Turn) -> str:
    """Return the last thing that the agent said, after any message that it sent the person meanwhile."""
    positions = [position for position in turn.asides_at if position != turn.reply_at]
    return "\n\n".join(text_at(position) for position in [*positions, turn.reply_at]).strip()


def remarks_of(turn: Turn) -> list[str]:
    """Return what the agent said before its last reply, oldest first."""
    return [text_at(position) for position in turn.remarks_at]
