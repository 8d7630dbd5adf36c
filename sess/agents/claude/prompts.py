"""The messages that Claude Code records in the person's role: prompts, commands, notices and summaries."""

from sess.agents.events import CallOutcome, JobEnded
from sess.agents.records import Record, table, text
from sess.agents.speakers import Message, read_message, relayed

INTERRUPTION = "[Request interrupted by user"
_SUMMARY_OPENING = "This session is being continued from a previous conversation"
# The client ends a summary or a plan with these directions to the model.
_DIRECTIONS = (
    "\nIf you need specific details from before",
    "\nPlease continue the conversation from where",
    "\nContinue the conversation from where",
)
# Early versions mark these in no other way.
_CLIENT_NOTICES = (
    "Caveat: The messages below",
    "Stop hook feedback:",
    "Base directory for this skill:",
    "Unknown skill:",
)
_NOTIFICATION = "<task-notification>"
_OUTCOMES: dict[str, CallOutcome] = {"completed": "ok", "failed": "failed"}


def content_text(content: object) -> str:
    """Return the text of a message or a result, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(text(block, "text") for block in content if block.get("type") == "text")
    if content is None:
        return ""
    raise TypeError("content")


def words_in(record: Record) -> str:
    """Return the text of a user record, or of the attachment that holds a message queued mid-turn."""
    content = record["message"]["content"] if "message" in record else record.get("prompt")
    words = content_text(content)
    if not words and content and isinstance(content, list):
        return "[Image]"
    return words


def tagged(content: str, tag: str) -> str:
    """Return what stands between a tag and its closing tag."""
    return content.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _without_directions(content: str) -> str:
    for directions in _DIRECTIONS:
        content = content.partition(directions)[0]
    return content.strip()


def _origin(record: Record) -> str:
    return text(table(record, "origin"), "kind")


def is_built_in(record: Record, words: str) -> bool:
    """Return whether this is one of the client's own commands. A skill's record has its message first."""
    return words.startswith("<command-name>") and _origin(record) != "human"


def read_user_message(record: Record, words: str) -> Message:
    """Return what a user record or a queued message says, and who said it."""
    origin = _origin(record)
    is_queued_notice = record.get("commandMode", "prompt") != "prompt"
    if origin not in ("", "human") or record.get("promptSource") == "system" or is_queued_notice:
        return relayed(words)
    if record.get("isMeta") or (not origin and words.startswith(_CLIENT_NOTICES)):
        return Message("")
    if not origin and words.startswith(_NOTIFICATION):  # A line of advice follows the block.
        return relayed(words)
    if words.startswith(("<command-message>", "<command-name>")):
        name, arguments = tagged(words, "command-name").removeprefix("/"), tagged(words, "command-args")
        if not name or (is_built_in(record, words) and not arguments):
            return Message("")
        message = read_message(f"/{name} {arguments}", by_person=True)
        return message._replace(kind="skill")
    if words.startswith("<bash-input>"):
        return Message(tagged(words, "bash-input"), "shell", typed="")
    message = read_message(words, by_person=origin == "human")
    if "planContent" in record:
        return Message(_without_directions(message.text), typed="")
    return message


def shell_output(words: str) -> str:
    """Return the output of a command that the person ran with `!`."""
    return f"{tagged(words, 'bash-stdout')}\n{tagged(words, 'bash-stderr')}"


def is_summary(record: Record, words: str) -> bool:
    return bool(record.get("isCompactSummary")) or (
        words.startswith(_SUMMARY_OPENING) and not _origin(record)
    )


def summary_of(words: str) -> str:
    """Return a compaction summary without the directions to the model around it."""
    if words.startswith(_SUMMARY_OPENING):
        words = words.partition("Summary:\n")[2] or words.partition("\n")[2]
    return _without_directions(words)


def ended_jobs(at: float, words: str) -> list[JobEnded]:
    """Return the ends of jobs that a message reports. A monitor that goes on sends no status."""
    ended = []
    for notice in words.split(_NOTIFICATION)[1:]:
        status = tagged(notice, "status")
        if status not in ("", "running"):
            ended.append(JobEnded(at, tagged(notice, "task-id"), _OUTCOMES.get(status, "interrupted")))
    return ended
