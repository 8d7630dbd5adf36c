"""Finding one text within a record of Claude Code."""

from sess.agents.claude import prompts
from sess.agents.claude.tools import content_text, feedback_in
from sess.agents.positions import TextPart
from sess.agents.records import Record, table, text


def text_in(record: Record, part: TextPart | None, key: str) -> str:
    """Return the text that a position's part and key name."""
    content = table(record, "message").get("content", table(record, "attachment").get("prompt"))
    for block in content if isinstance(content, list) else ():
        if block.get("id") == key:
            return text(table(block, "input"), "plan" if part == "plan" else "command")
        if block.get("tool_use_id") == key:
            if part == "plan":
                return text(table(record, "toolUseResult"), "plan")
            output = content_text(block.get("content"))
            return feedback_in(record, output) if part == "feedback" else output
    if part == "reply":
        return content if isinstance(content, str) else text(content[int(key)], "text")
    words = content_text(content)
    if part == "summary":
        return prompts.summary_of(words)
    if part == "output":
        return f"{prompts.tagged(words, 'bash-stdout')}\n{prompts.tagged(words, 'bash-stderr')}"
    said = prompts.said(words or "[Image]", is_human=True)
    return said.text if said else ""
