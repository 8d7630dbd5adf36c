"""Laying a summary out as a handover or a briefing, and sharing out the room.

The next action, the instructions, the open items and the notes come first, and are whole. The conversation
gets most of what is left, and the lists of files and finished work get the rest.
"""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from sess.base.markdown import fenced
from sess.base.text import code, count, one_line
from sess.ledger.files import write_lists
from sess.ledger.files.header import Header
from sess.ledger.files.markup import inline, quotation
from sess.ledger.files.write_lists import bullets, document, section, shortened
from sess.ledger.handover.conversation import is_quoted_in
from sess.ledger.handover.excerpts import GAP, cut, fit_messages
from sess.ledger.handover.opener import without_repeats
from sess.ledger.model import NO_AGENT
from sess.ledger.summary import Message, Quotations, Summary

CHARACTER_LIMIT = 8000
# Codex cuts a hook's context at about 10,000 bytes, and Claude Code at 10,000 characters. A warning that
# the context is filling may follow the briefing.
_BRIEFING_BYTE_LIMIT = 9400
_WORDS_LIMIT = 3000  # For the quoted words of one open item.
_ROOM_FOR_AN_EXCHANGE = 1000  # With less, the last request and reply may not be quoted at all.
_ROOM_PAST_THE_LIMIT = 3000
_FILES_SHARE, _COMPLETED_SHARE = 0.07, 0.08  # Of the room, if the conversation could use it all.
_ANSWERS_ROOM = 1500
_EVERYTHING = "handover --stdout --json"
_SPEAKERS = {"person": "the user", "agent": "the agent"}
_AFTER_COMPACTION = (
    "The context was compacted. `sess` kept this record of the session; newer messages overrule it."
)


class _Extras(NamedTuple):
    """The Markdown of the parts that get only what room is left."""

    conversation: str = ""
    files: str = ""
    completed: str = ""


def sess_command(header: Header, words: str) -> str:
    """Return the command that runs `sess WORDS` on the session that `header` names."""
    return f"sess {words} --session {NO_AGENT if header.agent == NO_AGENT else header.session}"


def _quoted(message: Message) -> str:
    when = f"Turn {message.turn}" if message.turn else "In an earlier session"
    if message.role == "check":
        label = f"{when}, output of {code(one_line(message.about, 80))}"
    else:
        label = f"{when}, {_SPEAKERS[message.role]} {message.about}".rstrip()
    return f"{label}:\n\n{quotation(message.text)}"


def conversation_text(conversation: Quotations, header: Header, room: int) -> str:
    """Return the quotations that fit in `room`, after a paragraph that says where the rest is."""
    if not conversation.messages:
        return ""
    sources = (
        f"Quoted from {count(conversation.turn_count, 'turn')}; {GAP} marks a cut. "
        f"{code(sess_command(header, 'show --turn N'))} prints a whole turn."
    )
    if conversation.transcript:
        sources += f" Transcript: {code(conversation.transcript)}."
    if conversation.plan_file:
        sources += f" Plan: {code(conversation.plan_file)}."
    fitted = replace(conversation, messages=fit_messages(conversation.messages, room - len(sources)))
    return "\n\n".join([sources, *map(_quoted, fitted.in_order())])


def _extras(summary: Summary, header: Header, room: int) -> _Extras:
    def files(room: int) -> str:
        entries = write_lists.file_entries(summary.files)
        return shortened(entries, room, sess_command(header, _EVERYTHING))

    def completed(room: int) -> str:
        return shortened(bullets(summary.completed), room, sess_command(header, "status"), keep_last=True)

    least_files, least_completed = files(int(room * _FILES_SHARE)), completed(int(room * _COMPLETED_SHARE))
    room -= len(least_completed)
    conversation = conversation_text(summary.conversation, header, room - len(least_files))
    room -= len(conversation)
    finished = completed(max(room - len(least_files), 0) + len(least_completed))
    room -= len(finished) - len(least_completed)
    return _Extras(conversation, files(max(room, len(least_files))), finished)


def _open_items(summary: Summary, room: int) -> list[str]:
    """Return the entries of the open items, without the words that a conversation in `room` quotes anyway."""
    last_exchange = ""
    if room >= _ROOM_FOR_AN_EXCHANGE:
        last_exchange = "\n".join(message.text for message in summary.conversation.messages[:2])
    entries = []
    for item in summary.open_items:
        words = "" if is_quoted_in(item.words, last_exchange) else cut(item.words, _WORDS_LIMIT, 0.6)
        entries.append(write_lists.item_entry(replace(item, words=words)))
    return entries + write_lists.repository_entries(summary.repository_items)


def _decisions(summary: Summary, header: Header) -> list[str]:
    """Return the entries of every noted decision, and of as many of the newest answers as fit their room."""
    noted = [decision for decision in summary.decisions if decision not in summary.answers]
    entries = [write_lists.decision_entry(decision) for decision in noted]
    answers = [write_lists.decision_entry(answer) for answer in summary.answers]
    if len("\n".join(answers)) > _ANSWERS_ROOM:
        answers = bullets([answer.text for answer in summary.answers])
    if answers:
        command = sess_command(header, _EVERYTHING)
        entries.append(shortened(answers, _ANSWERS_ROOM, command, keep_last=True))
    return entries


def _fitted(render: Callable[[int], str], room: int, excess: Callable[[str], int]) -> str:
    """Return `render(room)`, with less room each time until there is no excess or no room."""
    while True:
        text = render(max(room, 0))
        if excess(text) <= 0 or room <= 0:
            return text
        room -= max(excess(text), 40)


def handover_body(header: Header, summary: Summary, limit: int = CHARACTER_LIMIT) -> str:
    """Return a handover's sections in `limit` characters, or more if what is never cut needs more."""

    def arrange(extras: _Extras, open_items: list[str]) -> list[str]:
        action = summary.next_action
        if extras.conversation:
            action = without_repeats(summary, "the first open item")
        return [
            write_lists.title("Handover", summary.topic or summary.label),
            section("## Completed This Session", extras.completed),
            section("## Current State", bullets(summary.current_state)),
            section("### Watch-outs", bullets(summary.watch_outs)),
            section("## Open Items", open_items),
            section("## Key Decisions", _decisions(summary, header)),
            section("### Lessons", bullets(summary.lessons)),
            section("## Standing Instructions", write_lists.instruction_entries(summary.instructions)),
            section("## Files Modified", extras.files),
            section("## Conversation", extras.conversation),
            section("## Next Action", inline(action)),
            section("## Session Opener", fenced(one_line(summary.opener))),
        ]

    def render(room: int) -> str:
        return document(*arrange(_extras(summary, header, room), _open_items(summary, room)))

    room = limit - len("\n\n".join(arrange(_Extras(), _open_items(summary, limit))))
    if room < 0:  # The limit cannot be kept anyway.
        return render(_ROOM_PAST_THE_LIMIT)
    return _fitted(render, room, lambda text: len(text) - limit)


def compaction_briefing(header: Header, summary: Summary) -> str:
    """Return the briefing for an agent whose context was compacted.

    A client would cut a long briefing blindly, so here even the essential lists are shortened if need be.
    """
    everything = sess_command(header, _EVERYTHING)

    def essentials(room: int, room_for_exchange: int) -> list[str]:
        lists = {
            "Standing instructions, in the user's words": write_lists.instruction_entries(
                summary.instructions
            ),
            "Open items": _open_items(summary, room_for_exchange),
            "Watch-outs": bullets(summary.watch_outs),
            "Decisions": _decisions(summary, header),
            "Lessons": bullets(summary.lessons),
            "Current state": bullets(summary.current_state),
        }
        blocks = [f"**Next action:** {inline(cut(summary.next_action, room // 2))}", _AFTER_COMPACTION]
        for heading, entries in lists.items():
            left = room - len("\n\n".join(blocks))
            blocks.append(section(f"### {heading}", shortened(entries, left, everything)))
        return blocks

    def render(room: int) -> str:
        left = room - len("\n\n".join(essentials(room, room)))
        extras = _extras(replace(summary, completed=()), header, left)
        return document(
            *essentials(room, left),
            section("### Files changed", extras.files),
            section("### Conversation", extras.conversation),
        )

    def excess(text: str) -> int:
        # A character takes up to four bytes.
        return max(len(text) - CHARACTER_LIMIT, (len(text.encode()) - _BRIEFING_BYTE_LIMIT + 3) // 4)

    return _fitted(render, CHARACTER_LIMIT - 50, excess)
