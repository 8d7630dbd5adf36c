"""The text of the messages in a Gemini CLI chat: prompts, replies, summaries and errors."""

import re

from sess.agents import events as e
from sess.agents.records import Record, text
from sess.agents.speakers import Message, read_message
from sess.wording.api_errors import error_kind

API_ERROR = "[API Error: "
SUMMARY_OPENING = "<state_snapshot>"
_SUMMARY_CLOSING = "</state_snapshot>"
# The client sends these in the person's role, and marks them in no other way.
_CLIENT_NOTICES = (
    "System: ",
    "This is the Gemini CLI. We are setting up the context",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "User has manually exited Plan Mode",
)
_SLASH_COMMAND = re.compile(r"/[a-z][\w:-]*(?:\s|$)")
_ESCAPE_OPENING = "I ran the following shell command:\n```sh\n"
_ESCAPE_RESULT = "\n```\n\nThis produced the following result:"
_REFERENCED_FILES = "\n--- Content from referenced files ---"


def content_text(content: object) -> str:
    """Return the text of a message's content, which is a string, a part, or a list of either."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "".join(content_text(part) for part in content)
    if isinstance(content, dict):
        return "" if content.get("thought") else text(content, "text")
    if content is None:
        return ""
    raise TypeError("content")


def _user_text(content: object) -> str:
    """Return the text of a user message. Hooks add their context as a part that starts no new line."""
    return content_text(content).replace("<hook_context>", "\n<hook_context>").strip()


def read_user_message(record: Record) -> Message:
    """Return what a user message says, and who said it."""
    shown = _user_text(record.get("displayContent"))  # It is set where the model got something longer.
    words = shown or _user_text(record.get("content"))
    if words.startswith(_ESCAPE_OPENING):
        quoted = words.removeprefix(_ESCAPE_OPENING).partition(_ESCAPE_RESULT)[0]
        return Message(re.sub(r"\\([\\`])", r"\1", quoted), "shell", typed="")
    message = read_message(words.partition(_REFERENCED_FILES)[0])
    if message.text.startswith(_CLIENT_NOTICES):
        return Message("")
    if _SLASH_COMMAND.match(message.text):  # Only a command that reaches the model is expanded.
        return message._replace(kind="skill") if shown else Message("")
    return message


def shell_output(record: Record) -> str:
    """Return the output of a command that the person ran with `!`."""
    return content_text(record.get("content")).partition(_ESCAPE_RESULT)[2]


def summary_in(words: str) -> str:
    return words.rpartition(SUMMARY_OPENING)[2].partition(_SUMMARY_CLOSING)[0].strip()


def failure(at: float, words: str) -> e.Failed:
    clues = words[:2000]
    unquoted = clues.replace("\\n", " ").replace("\\", "")  # The server's JSON may be quoted in more JSON.
    stated = re.findall(r'"message": ?"([^"{]+)', unquoted)
    reason = stated[-1] if stated else clues.removeprefix(API_ERROR).partition("\n")[0].removesuffix("]")
    return e.Failed(at, error_kind(clues), reason)
