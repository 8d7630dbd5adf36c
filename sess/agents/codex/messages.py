"""The text of what the person and Codex say to each other: prompts, replies, summaries and errors."""

import re

from sess.agents import events as e
from sess.agents.lines import parse_record
from sess.agents.records import Record, number, rows, table, text
from sess.agents.speakers import Message, read_message
from sess.wording.api_errors import error_kind

_SKILL = re.compile(r"\$[a-z][a-z\d:-]*(?:\s|$)")
_SUMMARY_PREFACE = "Another language model started"
# The desktop app draws these as buttons and footnotes. A `code-comment` is a finding, and stays.
_APP_MARKUP = re.compile(
    r"^::(?!code-comment)[a-z-]{1,40}\{.*\}$|^<oai-mem-citation>(?s:.*)</oai-mem-citation>\s*\Z", re.MULTILINE
)


def failure(at: float, error: Record) -> e.Failed:
    message = text(error, "message")
    return e.Failed(at, error_kind(f"{error.get('codex_error_info')} {message}"), message)


def words_in(item: Record) -> str:
    """Return the text of a message. An item has parts, and an older event has one string."""
    if item.get("message"):
        return text(item, "message")
    return "\n".join(text(part, "text") for part in rows(item, "content") if part.get("text"))


def read_user_message(item: Record) -> Message:
    """Return what a user item says, and who said it. Only what a person sends has a `client_id`."""
    message = read_message(words_in(item).strip() or "[Image]", by_person=bool(item.get("client_id")))
    if _SKILL.match(message.text):
        return message._replace(text=f"/{message.text[1:]}", kind="skill")
    return message


def goal_request(event: Record) -> str:
    """Return the command by which the person set the goal in a `thread_goal_updated` event."""
    return f"/goal {text(table(event, 'goal'), 'objective')}"


def _review_as_text(review: Record) -> str:
    verdict = text(review, "overall_correctness")
    paragraphs = [f"Review: {verdict}. {text(review, 'overall_explanation')}"]
    for finding in rows(review, "findings"):
        location = table(finding, "code_location")
        line = number(table(location, "line_range"), "start")
        place = f"{text(location, 'absolute_file_path')}:{line}"
        paragraphs.append(f"- {text(finding, 'title')} (`{place}`). {text(finding, 'body')}")
    return "\n\n".join(paragraphs)


def reply_in(item: Record) -> str:
    """Return what an agent item says, as the client would show it. A review is recorded as JSON."""
    words = words_in(item)
    if words.startswith("{"):
        review = parse_record(words.encode(errors="replace")) or {}
        if "findings" in review and "overall_correctness" in review:
            return _review_as_text(review)
    if "\n::" in words or "\n<" in words:
        return _APP_MARKUP.sub("", words)
    return words


def summary_in(compaction: Record) -> str:
    """Return a compaction's summary without the line that introduces it to the model."""
    summary = text(compaction, "message")
    return summary.partition("\n")[2] if summary.startswith(_SUMMARY_PREFACE) else summary
