"""An owner's INBOX.md: one list item for each message, open until it is struck through or deleted."""

import re
from typing import Literal, NamedTuple

from sess.base.files import TextFile
from sess.base.text import markdown, one_line, unmarkdown
from sess.cards.markup import unquoted_lines
from sess.ledger.stored.header import FORMAT, refuse_newer

Priority = Literal["todo", "note"]

SIGNS: dict[Priority, str] = {"todo": "🔴", "note": "🟡"}
_TAG = r"<!-- sess:(\d{1,9}) (\w{1,64}) -->"


class Message(NamedTuple):
    priority: Priority
    text: str


def title(owner: str) -> str:
    return (
        f"# Inbox: {markdown(owner)}\n\n"
        "Red is a todo and yellow is a note. Strike an item through or delete it when it is dealt with.\n"
    )


def entry(message: Message, sender: str, date: str, key: str) -> str:
    """The tag carries the format's version, and lets another clone see that this was already sent."""
    text = f"{markdown(message.text)} _({markdown(sender)}, {date})_"
    return f"- {SIGNS[message.priority]} {text} <!-- sess:{FORMAT} {key} -->"


def sent_keys(text: str, name: object) -> set[str]:
    tags = re.findall(_TAG, text)
    for version, _ in tags:
        refuse_newer(version, name)
    return {key for _, key in tags}


def open_messages(text: str, name: object) -> list[Message]:
    sent_keys(text, name)
    messages = []
    for priority, sign in SIGNS.items():
        for line in unquoted_lines(text.replace(f"&#{ord(sign)};", sign)):
            before, found, after = line.partition(sign)
            is_closed = "~~" in before or "[x]" in before.lower() or after.lstrip(" *").startswith("~~")
            if found and not is_closed:
                words = re.sub(r"^[\s#>*+\d.)|-]*(?:\[ \])?", "", before) + re.sub(_TAG, "", after)
                words = re.sub(r" _(\([^()]{1,120}\))_\s*$", r" \1", words)
                messages.append(Message(priority, unmarkdown(one_line(words, 600))))
    return [message for message in messages if message.text]


def with_items(file: TextFile, items: list[str]) -> bytes:
    """The file with these list items after its last byte, as part of a list that ends it."""
    text = file.text
    if text.endswith("\n") and text[:-1].rpartition("\n")[2].startswith("- "):
        return file.encode(file.raw + file.localise("\n".join(items) + "\n"))
    return file.appended("\n".join(items))
