"""Finding one text within a record of Claude Code."""

from sess.agents.claude import prompts
from sess.agents.claude.tools import feedback_in
from sess.agents.positions import TextPart
from sess.agents.records import Record, table, text


def _text_of_call(record: Record, block: Record, part: TextPart | None) -> str:
    """Return a text from the block that holds a call or its result."""
    if block["type"] == "tool_use":
        return text(table(block, "input"), "plan" if part == "plan" else "command")
    if part == "plan":
        return text(table(record, "toolUseResult"), "plan")
    output = prompts.content_text(block.get("content"))
    return feedback_in(record, output) if part == "feedback" else output


def text_in(record: Record, part: TextPart | None, key: str) -> str:
    """Return the text that a position's part and key name."""
    content = table(record, "message").get("content")
    if part == "reply":
        return content if isinstance(content, str) else text(record["message"]["content"][int(key)], "text")
    for block in content if isinstance(content, list) else ():
        if key in (block.get("id"), block.get("tool_use_id")):
            return _text_of_call(record, block, part)
    record = table(record, "attachment") or record
    words = prompts.words_in(record)
    if part == "summary":
        return prompts.summary_of(words)
    if part == "output":
        return prompts.shell_output(words)
    return prompts.read_user_message(record, words).text
