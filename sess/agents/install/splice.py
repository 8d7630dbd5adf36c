"""Editing JSON, with or without comments, by splicing its text: every other byte stays where it was."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from sess.agents.hooks.model import JSON_STRING, without_comments

Route = tuple[str | int, ...]  # Keys and indexes, from the top down.

_TOKEN = re.compile(rf'{JSON_STRING}|[\[\]{{}}]|[^\s\[\]{{}}:,"]+')
_SPACE = " \t\r\n"


class Node(NamedTuple):
    head: int  # Where its key starts, or itself if it has none.
    start: int
    end: int
    key: str | int
    children: list["Node"]


def _node(first: re.Match[str], tokens: Iterator[re.Match[str]], head: int, key: str | int) -> Node:
    """Parse the value that starts with the token `first`, taking the rest of it from `tokens`."""
    if first[0] not in ("{", "["):
        return Node(head, first.start(), first.end(), key, [])
    children: list[Node] = []
    token = next(tokens)
    while token[0] not in ("}", "]"):
        if first[0] == "{":
            children.append(_node(next(tokens), tokens, token.start(), json.loads(token[0])))
        else:
            children.append(_node(token, tokens, token.start(), len(children)))
        token = next(tokens)
    return Node(head, first.start(), token.end(), key, children)


def _find(text: str, route: Route) -> Node:
    tokens = _TOKEN.finditer(without_comments(text))
    first = next(tokens)
    node = _node(first, tokens, first.start(), "")
    for key in route:  # Of two equal keys, every parser takes the last.
        node = next(child for child in reversed(node.children) if child.key == key)
    return node


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def source(text: str, route: Route) -> str:
    node = _find(text, route)
    return text[node.start : node.end]


def replace(text: str, route: Route, new_source: str) -> str:
    node = _find(text, route)
    return text[: node.start] + new_source + text[node.end :]


def append(text: str, route: Route, key: str | None, value: object, newline: str) -> str:
    """Add `value` at the end of an array, or under `key` at the end of an object, in the file's layout."""
    node, top_level = _find(text, route), _find(text, ()).children
    step = "".join(_indent_at(text, child.head) for child in top_level[:1]) or "  "  # One level's indent.
    outer = _indent_at(text, node.start)
    end = len(text[: node.end - 1].rstrip(_SPACE))
    label = "" if key is None else f"{json.dumps(key)}: "
    if node.children and "\n" not in text[node.start : node.end]:
        addition = f" {label}{json.dumps(value, ensure_ascii=False)}"
    else:
        inner = _indent_at(text, node.children[-1].head) if node.children else outer + step
        pretty = json.dumps(value, indent=step, ensure_ascii=False)
        addition = f"\n{label}{pretty}".replace("\n", newline + inner)
    if node.children:
        comma = node.children[-1].end
        return f"{text[:comma]},{text[comma:end]}{addition}{text[end:]}"
    is_laid_out = end > node.start + 1 or "\n" in text[end : node.end]  # It holds a comment or a line break.
    closing = "" if is_laid_out else newline + outer
    return text[:end] + addition + closing + text[end:]


def remove(text: str, route: Route) -> str:
    """Return `text` without the value at `route`, undoing `append`. Comments around the value stay."""
    node, siblings, bare = _find(text, route), _find(text, route[:-1]).children, without_comments(text)
    start = len(text[: node.head].rstrip(_SPACE))
    follows_line_comment = without_comments(f"{text[:start]}x").endswith(" ")
    if follows_line_comment and not text[node.end :].lstrip(" \t,").startswith(("\r", "\n")):
        start = node.head  # The line break ends that comment.
    cuts = [(start, node.end)]
    if len(siblings) > 1:
        comma = bare.rfind(",", 0, node.head) if node == siblings[-1] else bare.find(",", node.end)
        cuts.append((comma, comma + 1))
    for first, last in sorted(cuts, reverse=True):
        text = text[:first] + text[last:]
    return text
