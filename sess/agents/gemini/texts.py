"""Finding one text within a record of Gemini CLI."""

from sess.agents import events as e
from sess.agents.gemini.transcript import ChatReader
from sess.agents.positions import TextPart
from sess.agents.records import Record


def text_in(record: Record, part: TextPart | None, key: str) -> str:
    """Return the text that a position's part and key name."""
    for event in ChatReader("/", None).read(record):
        match part, event:
            case ("prompt", e.Prompted()) | ("reply", e.Replied()) | ("plan", e.PlanDrafted()) if event.id == key:
                return event.text
            case "summary", e.Compacted() if event.id == key:
                return event.summary
            case "command", e.CallStarted() if event.id == key:
                return event.command or ""
            case "output", e.CallEnded() if event.id == key:
                return event.output
            case "feedback", e.PlanSettled() if event.id == key:
                return event.feedback
    return ""
