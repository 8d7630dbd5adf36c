"""Finding one text within a record of Codex."""

from sess.agents.codex import talk
from sess.agents.codex.calls import result_of, shell_line
from sess.agents.codex.rollout import arguments_of, summary_of
from sess.agents.codex.scripts import nested_calls
from sess.agents.positions import TextPart
from sess.agents.records import Record, table, text


def _command(item: Record, key: str) -> str:
    if "command" in item:
        return shell_line(item["command"])
    if item.get("name") == "exec":  # The key ends with the number of the call within the script.
        _, arguments = nested_calls(text(item, "input"))[int(key.rpartition("/")[2])]
    else:
        arguments = arguments_of(item)
    return shell_line(arguments.get("cmd") or arguments.get("command"))


def text_in(record: Record, part: TextPart | None, key: str) -> str:
    """Return the text that a position's part and key name."""
    payload = table(record, "payload")
    item = table(payload, "item") or payload
    if part == "summary":
        return summary_of(item)
    if part == "plan":
        return text(item, "text")
    if part == "output":
        return text(item, "aggregated_output") or result_of(item.get("output"))[0]
    if part == "command" or "command" in item:
        return _command(item, key)
    if part == "reply":
        return talk.words_of(item)
    prompt = talk.prompted(0, key, talk.words_of(item), mid_turn=False) if item else None
    return prompt.text if prompt else ""
