"""An owner's INBOX.md: one list item for each message, open until it is struck through or deleted."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sess.base.files import TextFile
from sess.base.text import plain, scrub
from sess.ledger.files.header import FORMAT, refuse_newer
from sess.ledger.files.markup import inline, parser, without_markup
from sess.wording.headings import is_inbox_group

Priority = Literal["todo", "note"]

SIGNS: dict[Priority, str] = {"todo": "🔴", "note": "🟡"}
_SIGN = "[🔴🟡]\N{VARIATION SELECTOR-16}?"
_TAG = r"<!-- sess:(\d{1,9}) (\w{1,64}) -->"


class Message(NamedTuple):
    priority: Priority
    text: str


class _Line(NamedTuple):
    """A heading, a list item, a table row or a paragraph, as plain text."""

    text: str
    is_heading: bool
    list_depth: int


def title(owner: str) -> str:
    return (
        f"# Inbox: {inline(owner)}\n\n"
        "Red is a todo and yellow is a note. Strike an item through or delete it when it is dealt with.\n"
    )


def entry(message: Message, sender: str, date: str, key: str) -> str:
    """Return a message's list item. Its `key` lets another clone see that it was already sent."""
    text = f"{inline(scrub(message.text))} _({inline(sender)}, {date})_"
    return f"- {SIGNS[message.priority]} {text} <!-- sess:{FORMAT} {key} -->"


def sent_keys(text: str, name: object) -> set[str]:
    """Return the keys of the messages that `sess` put in this inbox. Refuses a newer format."""
    keys = set()
    for version, key in re.findall(_TAG, text):
        refuse_newer(version, name)
        keys.add(key)
    return keys


def _lines(text: str) -> Iterator[_Line]:
    text = plain(text).replace("\N{NO-BREAK SPACE}", " ")
    text = re.sub(r"(?s)<!--.*?-->", "", text)
    text = re.sub(r"</?(?:del|s)>", "~~", text)
    depth, is_heading = 0, False
    for token in parser().parse(text):
        if token.tag == "li":
            depth += token.nesting
        elif token.type == "inline":
            # Markdown would join table rows, and lines that each begin with a sign, into one paragraph.
            for line in re.split(rf"\n(?=\||{_SIGN})", token.content):
                yield _Line(without_markup(line).strip("| "), is_heading, depth)
        is_heading = token.type == "heading_open"


def _priority(text: str) -> Priority | None:
    """Return the priority that the first sign in `text` stands for."""
    sign = re.search(_SIGN, text)
    if sign is None:
        return None
    return "todo" if SIGNS["todo"] in sign[0] else "note"


def _is_dealt_with(words: str) -> bool:
    """Whether a message is ticked, or struck through from its start or for the most part."""
    if words.lower().startswith(("[x]", "~~", "✅")):
        return True
    standing = re.sub(r"~~[^~]*+~~", "", words)
    return sum(map(str.isalpha, standing)) * 2 < sum(map(str.isalpha, words))


def open_messages(text: str, name: object) -> list[Message]:
    """Return the messages that nobody has dealt with. Those under `## 🔴 Todo` need no sign."""
    sent_keys(text, name)
    messages = []
    group = None
    for line in _lines(text):
        priority = _priority(line.text)
        if line.is_heading:
            group = priority if is_inbox_group(line.text) else None
            if group:
                continue
        if priority is None and line.list_depth == 1:
            priority = group
        is_legend = not line.list_depth and all(sign in line.text for sign in SIGNS.values())
        words = re.sub(_SIGN, "", line.text, count=1).strip("| ").removeprefix("[ ]")
        words = " ".join(words.split())
        if priority and words and not is_legend and not _is_dealt_with(words):
            messages.append(Message(priority, words))
    return messages


def with_items(file: TextFile, items: list[str]) -> bytes:
    """Return the file with these list items at its end, as part of the list that ends it if one does."""
    last_line = file.text.removesuffix("\n").rpartition("\n")[2]
    if file.text.endswith("\n") and last_line.startswith("- "):
        return file.encode(file.raw + file.localise("\n".join(items) + "\n"))
    return file.appended("\n".join(items))
