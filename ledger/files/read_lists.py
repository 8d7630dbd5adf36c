"""Reading the lists of a carry or a handover into a summary. `write_lists` writes the same shapes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from sess.base.text import code, one_line
from sess.ledger.files.header import Header
from sess.ledger.files.markup import parse_blocks, plain_text
from sess.ledger.model import STATUSES, Decision, OpenItem, Status
from sess.ledger.summary import FileNote, Summary

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

LEFT_OUT = " more left out; see "
_OWN_REMARK = rf"None\.|[\d,]+{LEFT_OUT}.*"
_TAG = r"[^\w\[`]{0,4}\[([\w -]{1,12})\] +(.*)"  # A checkbox, or a status in brackets.
_STATUS_BY_LABEL: dict[str, Status] = {"x": "done", **{status: status for status in STATUSES}}


class _Entry(NamedTuple):
    """A paragraph or a list item, as plain text."""

    text: str
    label: str  # Such as "owner" for `**Owner:** ops`, or "x" for a ticked box. Empty if it has none.
    rest: str  # The text after the label.
    code: str | None  # The content of the code span that opens it.
    children: list["_Entry"]


def _entry(inline: "SyntaxTreeNode") -> _Entry:
    text = one_line(plain_text(inline))
    nodes = [node for node in inline.children if node.type != "text" or node.content]
    label, rest, opening_code = "", text, None
    tag = re.match(_TAG, text)
    if nodes and nodes[0].type == "strong":
        label = one_line(plain_text(nodes[0]))
        rest = text.removeprefix(label).removeprefix(":").strip()
    elif nodes and nodes[0].type == "code_inline":
        opening_code = nodes[0].content
        rest = one_line("".join(plain_text(node) for node in nodes[1:]))
    elif tag:
        label, rest = tag.groups()
        text = text if label.strip() else rest  # An empty checkbox says nothing.
    return _Entry(text, "-".join(label.lower().strip(" :").split()), rest, opening_code, [])


def _entries(blocks: Sequence["SyntaxTreeNode"]) -> Iterator[_Entry]:
    for block in blocks:
        if block.type in ("paragraph", "heading"):
            entry = _entry(block.children[0])
            if entry.text and not re.fullmatch(_OWN_REMARK, entry.text):
                yield entry
        elif block.type == "fence" and block.content.strip():
            content = one_line(block.content)
            yield _Entry(code(content), "", "", content, [])
        elif block.type == "list_item":
            inner = list(_entries(block.children))
            if inner:
                yield inner[0]._replace(children=inner[0].children + inner[1:])
        else:
            yield from _entries(block.children)


def _read_entries(text: str) -> list[_Entry]:
    text = re.sub(r"(?m)^[ \t]*<!--.*-->$", "", text)
    text = re.sub(r"(?m)^([ \t]*)•(?=[ \t])", r"\1-", text)
    return list(_entries(parse_blocks(text)))


def _line(entry: _Entry) -> str:
    """Return an entry and all that is nested in it as one line."""
    return "; ".join([entry.text, *map(_line, entry.children)])


def _labelled(entry: _Entry, label: str) -> list[str]:
    return [child.rest for child in entry.children if child.label == label]


def _unlabelled(entry: _Entry, known_labels: Sequence[str]) -> list[str]:
    return [_line(child) for child in entry.children if child.label not in known_labels]


def _open_item(entry: _Entry) -> OpenItem:
    status = _STATUS_BY_LABEL.get(entry.label)
    text = entry.rest if status else entry.text
    if status is None and text.startswith(("~~", "✅")):
        status = "done"
    quoted: list[str] = []
    for child in entry.children:
        if child.label == "quoted":
            quoted += map(_line, child.children)
    return OpenItem(
        status=status or "pending",
        text=text,
        detail="; ".join(_unlabelled(entry, ("owner", "card", "quoted"))) or None,
        owner="; ".join(_labelled(entry, "owner")) or None,
        card="; ".join(_labelled(entry, "card")) or None,
        words="\n".join(quoted),
    )


def _open_items(entries: Sequence[_Entry]) -> list[OpenItem]:
    items = [_open_item(entry) for entry in entries if entry.label != "repository"]
    return [item for item in items if item.status != "done"]


def _decision(entry: _Entry) -> Decision:
    reasons = _labelled(entry, "why") + _unlabelled(entry, ("why", "rejected"))
    return Decision(entry.text, "; ".join(reasons), tuple(_labelled(entry, "rejected")))


def _files(entries: Sequence[_Entry]) -> Iterator[FileNote]:
    for entry in entries:
        if entry.code is not None:
            change, is_flagged = re.subn(r" ?\(uncommitted[^()]{0,40}\)$", "", entry.rest)
            yield FileNote(entry.code, change.removeprefix("—").strip(), bool(is_flagged))


def _verbatim(entry: _Entry) -> str:
    """Return the text of an entry that may be set as code to keep it word for word."""
    if entry.code is not None and not entry.rest and not entry.children:
        return one_line(entry.code)
    return _line(entry)


def _first_action(steps: Sequence[OpenItem]) -> str:
    if not steps:
        return ""
    if steps[0].text.endswith(":"):  # It only introduces the next one.
        return " ".join(step.text for step in steps[:2])
    return steps[0].text


def read_summary(text_by_role: Mapping[str, str], title: str, header: Header) -> Summary:
    """Return the summary that a file's sections spell out."""

    def entries(role: str) -> list[_Entry]:
        return _read_entries(text_by_role.get(role, ""))

    def lines(role: str) -> tuple[str, ...]:
        return tuple(map(_line, entries(role)))

    item_entries = entries("items")
    open_items = _open_items(item_entries)
    if header.label:
        next_action = " ".join(lines("next"))
    else:
        # People list what remains under "Next steps", and often nowhere else.
        steps = _open_items(entries("next"))
        open_items = open_items or steps
        next_action = _first_action(steps + open_items)
    return Summary(
        label=header.label,
        topic=title or next(iter(lines("anchor")), ""),
        completed=lines("completed"),
        current_state=lines("state"),
        open_items=tuple(open_items),
        repository_items=tuple(entry.rest for entry in item_entries if entry.label == "repository"),
        decisions=tuple(map(_decision, entries("decisions"))),
        instructions=tuple(map(_verbatim, entries("instructions"))),
        watch_outs=lines("watch_outs"),
        lessons=lines("lessons"),
        files=tuple(_files(entries("files"))),
        cards=header.cards,
        next_action=next_action,
        opener=" ".join(map(_verbatim, entries("opener"))),
    )
