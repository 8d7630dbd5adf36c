"""Finding one text within a record of Gemini CLI."""

from sess.agents import events as e
from sess.agents.gemini.transcript import ChatReader
from sess.agents.positions import TextPart
from sess.agents.records import Record

_FIELDS: dict[tuple[TextPart | None, type], str] = {
    ("prompt", e.Prompted): "text",
    ("reply", e.Replied): "text",
    ("summary", e.Compacted): "summary",
    ("plan", e.PlanDrafted): "text",
    ("feedback", e.PlanSettled): "feedback",
    ("command", e.CallStarted): "command",
    ("output", e.CallEnded): "output",
}


def text_in(record: Record, part: TextPart | None, key: str) -> str:
    """Return the text that a position's part and key name."""
    for event in ChatReader("/", None).read(record):
        if getattr(event, "id", None) == key and (part, type(event)) in _FIELDS:
            return str(getattr(event, _FIELDS[part, type(event)]))
    return ""
