"""Finding one text within a record of Codex."""

from sess.agents.codex import messages
from sess.agents.codex.commands import HEADER_LENGTH, arguments_of, command_in, read_output
from sess.agents.codex.scripts import nested_calls
from sess.agents.positions import TextPart
from sess.agents.records import Record, table, text


def _command(item: Record, key: str) -> str:
    if item.get("name") == "exec":  # The key ends with the number of the call within the script.
        _, arguments = nested_calls(text(item, "input"))[int(key.rpartition("/")[2])]
        return command_in(arguments)
    return command_in(arguments_of(item))


def _printed(item: Record) -> str:
    """Return a call's output without the header that the client puts above it for the model."""
    output, _ = read_output(item.get("output"))
    header, mark, printed = output.partition("\nOutput:\n")
    return printed if mark and len(header) < HEADER_LENGTH else output


def text_in(record: Record, part: TextPart | None, key: str) -> str:
    """Return the text that a position's part and key name."""
    item = table(record["payload"], "item") or record["payload"]
    if part == "summary":
        return messages.summary_in(item)
    if part == "plan":
        return text(item, "text")
    if part == "reply":
        return messages.reply_in(item)
    if part == "output":
        return text(item, "aggregated_output") or _printed(item)
    if part == "command" or "command" in item:
        return _command(item, key)
    if "goal" in item:
        return messages.goal_request(item)
    return messages.read_user_message(item).text
