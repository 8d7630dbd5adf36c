"""Writing a summary as Markdown: a handover, a carry or a briefing. `files.parse` reads the shapes back.

All three have the same parts under their own headings. The next action, the instructions, the open items and
the notes are whole. The conversation gets most of the other room, and files and finished work the rest.
"""

import re
import sys
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import astuple, replace

from sess.base.frontmatter import dump_frontmatter
from sess.base.markdown import fenced
from sess.base.text import clip, code, count, one_line, scrub
from sess.cards.model import Card
from sess.ledger.files.header import Header
from sess.ledger.files.index import is_ledger
from sess.ledger.files.markup import LEFT_OUT, formatted, inline, without_markup
from sess.ledger.files.parse import CARRY_HEADINGS, HANDOVER_HEADINGS
from sess.ledger.handover.excerpts import EXCHANGE, GAP, cut, fit_messages, is_quoted_in, without_code_blocks
from sess.ledger.handover.summary import NAME_LIMIT
from sess.ledger.model import NO_AGENT, Decision, OpenItem
from sess.ledger.summary import Message, Quotations, Summary

CHARACTER_LIMIT = 8000
NOTHING = "_None._"
NOT_QUOTED = "No turn is quoted here."
# Codex cuts a hook's context at about 10,000 bytes, and Claude Code at 10,000 characters. A warning that
# the context is filling may follow the briefing.
_BRIEFING_BYTE_LIMIT = 9400
_WORDS_ROOM = 3000  # For the passage behind one open item.
_ANSWERS_ROOM = 1500
_CARRY_FILES_ROOM = 20_000
_ROOM_PAST_THE_LIMIT = 3000  # For the conversation and the lists, when what is never cut fills the limit.
_ROOM_FOR_AN_EXCHANGE = 1000  # With less, the last request and reply may not be quoted at all.
_FILES_SHARE, _COMPLETED_SHARE = 0.07, 0.08  # Of the room, if the conversation could use it all.
_COMPLETED_IN_GIT = 8
_AFTER_COMPACTION = "The context was compacted. `sess` kept this record; newer messages overrule it."
_SPEAKERS = {"person": "the user", "agent": "the agent", "check": "output of"}

_Parts = dict[str, list[str]]  # The entries of each part, as Markdown.
_BRIEFING = {
    "instructions": "### Standing instructions, in the user's words",
    "items": "### Open items",
    "watch_outs": "### Watch-outs",
    "decisions": "### Decisions",
    "lessons": "### Lessons",
    "state": "### Current state",
    "files": "### Files changed",
    "conversation": "### Conversation",
}


def bullets(lines: Sequence[str]) -> list[str]:
    return [f"- {inline(line)}" for line in lines if one_line(line)]


def _entry(first_line: str, *details: tuple[str, str | None]) -> str:
    nested = [f"  - {label}{inline(text)}" for label, text in details if text and one_line(text)]
    return "\n".join([f"- {first_line}", *nested])


def _plain_lines(passage: str) -> list[str]:
    """Return the lines of quoted Markdown as plain text, without their bullets or heading marks."""
    lines = []
    for line in passage.split("\n"):
        text = without_markup(re.sub(r"^\s*(?:[-*+>]|#{1,6}) +|^\s*```.*", "", line))
        if re.search(r"\w|…", text):
            lines.append(text)
    return lines


def item_entry(item: OpenItem) -> str:
    """Return an open item as a list item, with the passage behind it if that says more."""
    details = ("", item.detail), ("**Owner:** ", item.owner), ("**Card:** ", item.card)
    entry = _entry(f"**{item.status}:** {inline(item.text)}", *details)
    quoted = _plain_lines(cut(item.words, _WORDS_ROOM))
    if " ".join(quoted).rstrip(".!").casefold() in item.text.casefold():
        return entry
    return "\n    ".join([f"{entry}\n  - **Quoted:**", *bullets(quoted)])


def _decision_entry(decision: Decision) -> str:
    rejected = [("**Rejected:** ", option) for option in decision.rejected]
    return _entry(inline(decision.text), ("**Why:** ", decision.why), *rejected)


def _instruction_entry(text: str) -> str:
    """Return a list item that has the instruction word for word: as code, if it would need escapes."""
    line = one_line(text)
    if inline(line) != line or line.startswith("`"):
        line = code(line)
    return f"- {line}"


def _file_entries(summary: Summary, flag: str = "uncommitted") -> list[str]:
    entries = []
    for file in summary.files:
        entry = f"- {code(file.path)} — {inline(file.change)}".removesuffix(" — ")
        entries.append(f"{entry} _({flag})_" if file.uncommitted else entry)
    return entries


def _command(header: Header, words: str = "handover --stdout --json") -> str:
    """Return a `sess` command about the header's session: by default, the one that leaves nothing out."""
    session = NO_AGENT if header.agent == NO_AGENT else header.session
    return code(f"sess {words} --session {session}")


def _size(entries: Sequence[str]) -> int:
    return len("\n".join(entries))


def _shortened(entries: list[str], room: int, command: str, *, keep_last: bool = False) -> list[str]:
    """Return as many whole entries as fit in `room`, then a line that says how to see the others."""
    if _size(entries) <= room:
        return entries
    room -= len(f"\n\n_999{LEFT_OUT}{command}._")
    sizes = [len(entry) + 1 for entry in (reversed(entries) if keep_last else entries)]
    left_out = sum(used > room for used in accumulate(sizes))
    kept = entries[left_out:] if keep_last else entries[:-left_out]
    return min(entries, [*kept, f"\n_{left_out:,}{LEFT_OUT}{command}._"], key=_size)


def _quotation(message: Message) -> str:
    """Return a labelled block quote. Anything but one plain line is fenced, so that none of it is markup."""
    when = f"Turn {message.turn}" if message.turn > 0 else "In an earlier session"
    about = code(one_line(message.about, 80)) if message.role == "check" else message.about
    label = f"{when}, {_SPEAKERS[message.role]} {about}".rstrip()
    text = message.text
    if inline(text) != text:
        text = fenced(text.expandtabs(4))
    return f"{label}:\n\n" + "\n".join(f"> {line}".rstrip() for line in text.split("\n"))


def conversation_text(conversation: Quotations, header: Header, room: int) -> str:
    """Return the quotations that fit in `room`, after a paragraph that says where the rest is."""
    how_to_see = f"{_command(header, 'show --turn N')} prints a whole turn."
    if not conversation.messages:
        return f"{NOT_QUOTED} {how_to_see}" if conversation.turn_count else ""
    text = f"Quoted from {count(conversation.turn_count, 'turn')}; {GAP} marks a cut. {how_to_see}"
    for name, path in (("Transcript", conversation.transcript), ("Plan", conversation.plan_file)):
        if path:
            text += f" {name}: {code(path)}."
    fitted = replace(conversation, messages=fit_messages(conversation.messages, room - len(text)))
    return "\n\n".join([text, *map(_quotation, fitted.in_order())])


def _essentials(header: Header, summary: Summary) -> _Parts:
    """Return the parts that come first. Of the decisions, only old answers to the client may be left out."""
    noted = [_decision_entry(decision) for decision in summary.decisions if decision not in summary.answers]
    answers = list(map(_decision_entry, summary.answers))
    if _size(answers) > _ANSWERS_ROOM:
        answers = bullets([answer.text for answer in summary.answers])
    answers = _shortened(answers, _ANSWERS_ROOM, _command(header), keep_last=True)
    chores = [f"- **Repository:** {inline(line)}" for line in summary.repository_items]
    return {
        "next": [inline(summary.next_action)],
        "instructions": list(map(_instruction_entry, summary.instructions)),
        "items": [*map(item_entry, summary.open_items), *chores],
        "watch_outs": bullets(summary.watch_outs),
        "decisions": noted + answers,
        "lessons": bullets(summary.lessons),
        "state": bullets(summary.current_state),
        "opener": [fenced(one_line(summary.opener))],
    }


def _extras(header: Header, summary: Summary, room: int) -> _Parts:
    """Return the parts that share what room is left. The two lists get what the conversation does not use."""

    def files(room: float) -> list[str]:
        return _shortened(_file_entries(summary), int(room), _command(header))

    def completed(room: float) -> list[str]:
        return _shortened(bullets(summary.completed), int(room), _command(header, "status"), keep_last=True)

    least_files = _size(files(room * _FILES_SHARE))
    least_completed = _size(completed(room * _COMPLETED_SHARE))
    conversation = conversation_text(summary.conversation, header, room - least_files - least_completed)
    room = max(room - len(conversation), least_files + least_completed)
    finished = completed(room - least_files)
    return {"conversation": [conversation], "completed": finished, "files": files(room - _size(finished))}


def beside_conversation(summary: Summary) -> Summary:
    """Return the summary without what the conversation quotes in its last exchange, but for short names."""
    exchange = summary.conversation.messages[:EXCHANGE]
    action = summary.next_action
    ending = re.search(r' The (?:last )?reply ended: "(.*)"\.?$', action)
    if ending and is_quoted_in(ending[1], exchange):
        action = action[: ending.start()]
    items = []
    for item in summary.open_items:
        if is_quoted_in(item.words, exchange):
            item = replace(item, words="")
            action = action.replace(item.text, clip(item.text, NAME_LIMIT))
        items.append(item)
    return replace(summary, open_items=tuple(items), next_action=action)


def _document(opening: str, headings: Mapping[str, str], parts: _Parts) -> str:
    """Return the parts under their headings. An empty subsection is left out."""
    blocks = [opening]
    for name, heading in headings.items():
        text = "\n".join(parts.get(name, ())).strip()
        if text or not heading.startswith("###"):
            blocks += [heading, text or NOTHING]
    return "\n\n".join(blocks)


def _title(kind: str, topic: str) -> str:
    """Return a file's first heading. markdownlint allows no punctuation at its end."""
    return f"# {kind}: {inline(one_line(topic, 200).rstrip('.,;:!#。，；：！ '))}"


def handover_body(header: Header, summary: Summary, limit: int = CHARACTER_LIMIT) -> str:
    """Return a handover's sections in `limit` characters, or more if what is never cut needs more."""
    title = _title("Handover", summary.topic or summary.label)
    parts = _essentials(header, beside_conversation(summary))
    room = limit - len(_document(title, HANDOVER_HEADINGS, parts))
    if 0 <= room < _ROOM_FOR_AN_EXCHANGE:
        parts = _essentials(header, summary)
    if room < 0:  # The limit cannot be kept anyway.
        limit, room = sys.maxsize, _ROOM_PAST_THE_LIMIT
    while True:
        text = formatted(_document(title, HANDOVER_HEADINGS, parts | _extras(header, summary, room)))
        if len(text) <= limit or room <= 0:
            return text
        room -= max(len(text) - limit, 40)


def compaction_briefing(header: Header, summary: Summary) -> str:
    """Return the briefing after a compaction. A client would cut it blindly, so any list may be shortened."""
    limit = CHARACTER_LIMIT - 50
    summary = replace(summary, completed=())
    while True:
        opening = f"**Next action:** {inline(cut(summary.next_action, limit // 2))}\n\n{_AFTER_COMPACTION}"
        whole = _essentials(header, beside_conversation(summary))
        if limit - len(_document(opening, _BRIEFING, whole)) < _ROOM_FOR_AN_EXCHANGE:
            whole = _essentials(header, summary)
        parts: _Parts = {}
        for name in _BRIEFING:
            room = limit - len(_document(opening, _BRIEFING, parts))
            parts[name] = _shortened(whole.get(name, []), room, _command(header))
        text = formatted(_document(opening, _BRIEFING, parts | _extras(header, summary, room)))
        # A character takes up to four bytes.
        excess = max(len(text) - CHARACTER_LIMIT, (len(text.encode()) - _BRIEFING_BYTE_LIMIT + 3) // 4)
        if excess <= 0 or limit <= 0:
            return text
        limit -= max(excess, 40)


def _scrubbed(value: Any) -> Any:
    """Return a copy of a string, a tuple or a struct with every string in it scrubbed."""
    if isinstance(value, Struct):
        return type(value)(*_scrubbed(astuple(value)))
    if isinstance(value, tuple):
        return tuple(map(_scrubbed, value))
    return scrub(value) if isinstance(value, str) else value


def for_commit(summary: Summary) -> Summary:
    """Return the summary as a committed file may hold it: with no conversation, e-mail address or home path.

    It has no code blocks either, since those are where people and agents paste the output of tools.
    """
    items = tuple(replace(item, words=without_code_blocks(item.words)) for item in summary.open_items)
    completed = summary.completed
    if len(completed) > _COMPLETED_IN_GIT:
        remark = f"{len(completed) - _COMPLETED_IN_GIT:,}{LEFT_OUT}`sess status` in that session."
        completed = (*completed[-_COMPLETED_IN_GIT:], remark)
    unquoted = Quotations(turn_count=summary.conversation.turn_count)
    summary = replace(summary, completed=completed, open_items=items, conversation=unquoted)
    return cast("Summary", _scrubbed(summary))


def render_carry(header: Header, summary: Summary, cards: Sequence[Card] = ()) -> str:
    """Return the text of a carry. It restates no card, and the carries that it replaces are not work."""
    about_cards = tuple(f"Card {card_id} " for card_id in summary.cards)
    summary = replace(
        summary,
        repository_items=(),
        answers=(),
        current_state=tuple(line for line in summary.current_state if not line.startswith(about_cards)),
        files=tuple(file for file in summary.files if not is_ledger(file.path)),
    )
    summary = for_commit(summary)
    topic = summary.topic or summary.label
    paths = [code(file.path) for file in summary.files if not file.is_deleted and not file.is_outside]
    files = _file_entries(summary, "uncommitted before the park")
    parts = _essentials(header, summary) | {
        "anchor": [inline(topic)],
        "read_first": [f"- {path}" for path in paths[:3]] or ["- This file."],
        "completed": bullets(summary.completed),
        "files": _shortened(files, _CARRY_FILES_ROOM, _command(header)),
    }
    if cards:
        parts["anchor"] = bullets([f"{card.id}: {scrub(card.summary)}" for card in cards])
        parts["read_first"] = [f"- {code(card.path)}: its latest Plan and Progress" for card in cards]
    body = formatted(_document(_title("Carry", topic), CARRY_HEADINGS, parts))
    return f"{dump_frontmatter(header.keys())}\n{body}"
