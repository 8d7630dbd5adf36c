"""An owner's INBOX.md: one list item for each message, open until it is struck through or deleted."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sess.base.files import TextFile
from sess.base.text import markdown, one_line, plain, unmarkdown
from sess.cards.markup import unquoted_lines
from sess.ledger.files.header import FORMAT, refuse_newer

Priority = Literal["todo", "note"]

SIGNS: dict[Priority, str] = {"todo": "🔴", "note": "🟡"}
_TAG = r"<!-- sess:(\d{1,9}) (\w{1,64}) -->"
_SIGN = "[🔴🟡]\N{VARIATION SELECTOR-16}?"
_MARKER = r"[\s>|]*+(?:#{1,6} |[-*+] |\d{1,4}[.)] )"
_GROUP = rf"(?i)#+ \W*{_SIGN}\W*(?:to-? ?dos?|actions?(?: items)?|pending|open|urgent|notes?|fyi)\W*"
_STRUCK = r"~~[^~]*+~~|<(?:del|s)>[^<]*+</(?:del|s)>"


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


def _entries(text: str) -> list[str]:
    """The lines, each with those that it wraps onto."""
    entries: list[list[str]] = [[""]]
    for line in unquoted_lines(plain(text).replace("\N{NO-BREAK SPACE}", " ")):
        wraps = line[:1].isspace() and line.strip() and not re.match(rf"{_MARKER}|\s*{_SIGN}", line)
        if wraps and entries[-1][0]:
            entries[-1].append(line.strip())
        else:
            entries.append([line])
    return [" ".join(lines) for lines in entries]


def _signed(text: str) -> Iterator[tuple[Priority, str]]:
    """An entry's first sign counts. Under a heading such as `## 🔴 Todo`, list items need none."""
    group = None
    for entry in _entries(text):
        match = re.search(_SIGN, entry)
        sign = next((name for name, each in SIGNS.items() if match and each in match[0]), None)
        is_legend = all(each in entry for each in SIGNS.values()) and not re.match(_MARKER, entry)
        if entry.startswith("#"):
            group = sign if re.fullmatch(_GROUP, entry[:200]) else None
            if group:
                continue
        priority = sign or (group if re.match(r"[-*+] |\d+[.)] ", entry) else None)
        if priority and not is_legend:
            yield priority, re.sub(_SIGN, "", entry, count=1)


def _is_dealt_with(words: str) -> bool:
    """Ticked, or struck through from its start or for the most part."""
    standing = re.sub(_STRUCK, "", words)
    is_marked = re.match(r"(?i)[\s*]*(?:\[x\]|~~|<del>|<s>|✅)", words)
    return bool(is_marked) or sum(map(str.isalpha, standing)) * 2 < sum(map(str.isalpha, words))


def open_messages(text: str, name: object) -> list[Message]:
    sent_keys(text, name)
    for sign in SIGNS.values():  # As a legacy code page stores it.
        text = text.replace(f"&#{ord(sign)};", sign)
    messages = []
    for priority, entry in _signed(text):
        words = re.sub(rf"^(?:{_MARKER})?[\s|]*(?:\[ \])?|{_TAG}", "", entry).rstrip(" |")
        if not _is_dealt_with(words):
            words = re.sub(r" _(\([^()]{1,120}\))_$", r" \1", words)
            messages.append(Message(priority, unmarkdown(one_line(words, 600))))
    return [message for message in messages if message.text]


def with_items(file: TextFile, items: list[str]) -> bytes:
    """The file with these list items after its last byte, as part of a list that ends it."""
    text = file.text
    if text.endswith("\n") and text[:-1].rpartition("\n")[2].startswith("- "):
        return file.encode(file.raw + file.localise("\n".join(items) + "\n"))
    return file.appended("\n".join(items))
