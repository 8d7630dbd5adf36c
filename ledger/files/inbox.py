"""Reading an owner's INBOX.md: one list item for each message, open until it is struck through or deleted."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sess.base.text import plain
from sess.ledger.files.header import refuse_newer
from sess.ledger.files.markup import parser, without_markup
from sess.wording.headings import is_inbox_group

SIGNS = {"todo": "🔴", "note": "🟡"}
_SIGN = "([🔴🟡])\N{VARIATION SELECTOR-16}?"


class Message(NamedTuple):
    path: str  # Of its inbox.
    priority: str  # A key of `SIGNS`.
    text: str


def sent_keys(text: str, path: str) -> set[str]:
    """Return the keys of the messages that `sess` put in this inbox. Refuses a newer format."""
    keys = set()
    for version, key in re.findall(r"<!-- sess:(\d{1,9}) (\w{1,64}) -->", text):
        refuse_newer(version, path)
        keys.add(key)
    return keys


def _is_dealt_with(words: str) -> bool:
    """Whether a message is ticked, or struck through from its start or for the most part."""
    if words.lower().startswith(("[x]", "~~", "✅")):
        return True
    standing = re.sub(r"~~[^~]*+~~", "", words)
    return sum(map(str.isalpha, standing)) * 2 < sum(map(str.isalpha, words))


def open_messages(text: str, path: str) -> Iterator[Message]:
    """Yield the messages that nobody has dealt with. List items under `## 🔴 Todo` need no sign."""
    sent_keys(text, path)
    text = re.sub(r"(?s)<!--.*?-->", "", plain(text).replace("\N{NO-BREAK SPACE}", " "))
    group = None
    for block, inline in pairwise(parser().parse(re.sub(r"</?(?:del|s)>", "~~", text))):
        if inline.type != "inline":
            continue
        # Markdown would join table rows, and lines that each begin with a sign, into one paragraph.
        for line in map(without_markup, re.split(r"\n(?=[|🔴🟡])", inline.content)):
            signs = re.findall(_SIGN, line)
            if block.type == "heading_open":
                group = signs[:1] if is_inbox_group(line) else None
                if group:
                    continue
            if group and block.level == 2:
                signs += group
            is_legend = block.level == 0 and len(set(signs)) > 1
            words = " ".join(re.sub(_SIGN, "", line, count=1).strip("| ").removeprefix("[ ]").split())
            if not signs or is_legend:
                continue
            if words and not _is_dealt_with(words):
                yield Message(path, "todo" if signs[0] == SIGNS["todo"] else "note", words)
