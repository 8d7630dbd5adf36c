"""Finding one text within a record of Gemini CLI."""

from sess.agents.gemini import messages, tools
from sess.agents.positions import TextPart
from sess.agents.records import Record, rows, table, text


def _text_of_message(message: Record, part: TextPart | None) -> str:
    if part == "reply":
        return messages.content_text(message.get("content"))
    if part == "summary":
        return messages.summary_in(messages.content_text(message.get("content")))
    if part == "output":
        return messages.shell_output(message)
    return messages.read_user_message(message).text


def _text_of_call(call: Record, part: TextPart | None) -> str:
    if part == "command":
        return text(table(call, "args"), "command")
    if part == "plan":
        return text(table(call, "resultDisplay"), "newContent")
    if part == "feedback":
        return tools.plan_feedback(tools.output_of(call))
    return tools.read_shell_output(tools.output_of(call)).printed


def text_in(record: Record, part: TextPart | None, key: str) -> str:
    """Return the text that a position's part and key name. A record is one message, or holds many."""
    is_message = "type" in record
    for message in [record] if is_message else rows(table(record, "$set") or record, "messages"):
        for call in rows(message, "toolCalls"):
            if call.get("id") == key:
                return _text_of_call(call, part)
        if is_message or message.get("id") == key:
            return _text_of_message(message, part)
    return ""
