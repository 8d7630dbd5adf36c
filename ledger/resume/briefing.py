"""The briefing that a taker reads: the next action first, then what has changed, then the rest."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from sess.agents import clients
from sess.agents.client import Session
from sess.base.errors import SessError
from sess.base.files import decode, inside, read_text
from sess.base.notices import warn
from sess.base.text import age, code, listing, one_line, safe
from sess.cards.folder import card_path, read_card
from sess.cards.grammar import parse_card
from sess.cards.model import Card
from sess.cards.plan import next_step
from sess.ledger.files.inbox import SIGNS, Message, open_messages
from sess.ledger.files.markup import inline
from sess.ledger.files.parse import parse_body
from sess.ledger.files.regions import ALLOW_REPEATED_HEADINGS
from sess.ledger.gather import gather
from sess.ledger.handover.conversation import conversation_of
from sess.ledger.handover.excerpts import letters
from sess.ledger.handover.layout import CHARACTER_LIMIT, NOT_QUOTED, NOTHING, conversation_text, handover_body
from sess.ledger.handover.write import POINTER
from sess.ledger.model import NO_AGENT
from sess.ledger.resume.candidate import Candidate
from sess.ledger.resume.drift import Drift, anchoring_ids, find_drift
from sess.ledger.resume.sources import short_id_of
from sess.ledger.select_session import subject_of
from sess.ledger.summary import Quotations, Summary, joined
from sess.ledger.workspace import Workspace
from sess.repo.history import file_versions

# In bytes. With `--launch`, the whole briefing must fit in one argument of a command, which is 128 KiB.
_CONTENT_LIMIT, _BLOCK_LIMIT = 48_000, 6_000
_LEAST_CONVERSATION = 4000  # Characters.
_CARDS_SHOWN = 3
_ORIGINS = {
    "carry": "Parked",
    "handover": "Handed over",
    "snapshot": "Saved automatically",
    "session": "Left open",
    "deferred": "Deferred",
}
_REPLACED = rf"(?s)## (?:Session Opener|Next Action|Next step|Conversation\s*{NOT_QUOTED}.*)\n.*"
_EMPTY = rf"[^\n]*\n\s*{NOTHING}\s*"
_PASSAGE = r"(?m)^  - \*\*Quoted:\*\*\n((?:    - .*\n)+)"


class Briefing(NamedTuple):
    summary: Summary  # What the taker inherits.
    drift: list[Drift]
    inbox: list[Message]
    text: str


def _within(text: str, limit: int, place: str | None) -> str:
    """Return at most `limit` bytes of `text`, and after a cut the `place` that has the rest."""
    data = safe(text).strip().encode()
    if len(data) <= limit:
        return data.decode()
    return f"{data[:limit].decode(errors='ignore')}…\n\n_The rest is in {code(place or 'sess status')}._"


def _cards(candidate: Candidate) -> Iterator[Card]:
    """Yield the open cards that the work is about, from its worktree or else from its branch."""
    workspace, folder = candidate.workspace, candidate.workspace.settings.cards_dir
    for card_id in anchoring_ids(candidate):
        if candidate.tip:
            path = card_path(folder, f"{card_id}.md")
            for content in file_versions(workspace.git, [(candidate.tip.commit, path)]).values():
                yield parse_card(decode(content, path).text, card_id, path)
        elif card := read_card(workspace.root, folder, card_id):
            yield card


def _with_cards(summary: Summary, cards: Sequence[Card]) -> Summary:
    """Add what a carry left in the Progress blocks of its cards."""
    summary = replace(summary, cards=joined(summary.cards, [card.id for card in cards]))
    if not summary.next_action.startswith(POINTER):
        return summary
    items, watch_outs = summary.open_items, summary.watch_outs
    for card in cards:
        progress = card.latest("progress")
        held = parse_body(progress.body, None).summary if progress else Summary()
        items = joined(items, [replace(item, card=item.card or card.id) for item in held.open_items])
        watch_outs = joined(watch_outs, held.watch_outs)
    action = next(filter(None, map(next_step, cards)), summary.next_action)
    return replace(summary, open_items=items, watch_outs=watch_outs, next_action=action)


def _conversation(candidate: Candidate, live: Sequence[Session]) -> Quotations:
    """Return the candidate's own quotations, or else fresh ones if its transcript is on this machine."""
    header, own = candidate.header, candidate.summary.conversation
    names_a_session = header.session and header.agent in clients.NAMES
    if own.messages or candidate.kind == "deferred" or not names_a_session:
        return own
    try:
        for session in clients.client(header.agent).find(header.session):
            if session.id == header.session:
                return conversation_of(gather(candidate.workspace.offline(), subject_of(session), live))
    except SessError as error:
        warn(str(error))
    return own


def _open_messages(workspace: Workspace) -> list[Message]:
    """Return the open messages of every inbox, todos first."""
    messages: list[Message] = []
    for path in dict.fromkeys([*(route.inbox for route in workspace.settings.routes), "INBOX.md"]):
        try:
            if file := read_text(inside(workspace.root, path)):
                messages += open_messages(file.text, path)
        except SessError as error:
            warn(str(error))
    return sorted(messages, key=lambda message: message.priority != "todo")


def _opening(candidate: Candidate, summary: Summary, drift: list[Drift], here: Workspace) -> Iterator[str]:
    header, origin = candidate.header, _ORIGINS[candidate.kind]
    yield f"# Resuming {inline(candidate.label)}"
    if summary.next_action:
        yield f"**Next action:** {_within(summary.next_action, _BLOCK_LIMIT * 2, candidate.path)}"
    if header.agent not in ("", NO_AGENT):
        client = clients.client(header.agent).title if header.agent in clients.NAMES else header.agent
        origin += f" by {inline(f'{client} session {short_id_of(header)}')}"
    if header.branch:
        origin += f" on {code(header.branch)}"
    origin += f", {age(time.time() - candidate.written)} ago."
    if candidate.author and candidate.kind == "carry":
        origin += f" Committed by {inline(candidate.author)}."
    yield origin
    if candidate.ref:
        yield f"**The work is on {code(candidate.ref)}.** Take it with `--switch` or `--worktree`."
    if candidate.workspace.root != here.root:
        yield f"**The work is in another worktree:** {code(str(candidate.workspace.root))}. Continue there."
    if drift:
        yield "\n".join(["**Changed since:**", "", *(f"- {change.text}" for change in drift)])
    elif candidate.tip:
        yield "Its branch has no commits since."
    else:
        yield "Nothing has drifted since." if header.head else "No drift was found."


def _content(candidate: Candidate, summary: Summary) -> Iterator[str]:
    """Yield the file, since a person may have added to it, and then the conversation if it has none."""
    body = candidate.body or handover_body(candidate.header, summary)
    if candidate.header.label:
        needless = rf"{_REPLACED}|{_EMPTY}|## Anchor\s*{re.escape(inline(summary.topic))}\s*"
        sections = re.split(r"(?m)^(?=#+ )", body.replace(ALLOW_REPEATED_HEADINGS, ""))
        body = "".join(section for section in sections if not re.fullmatch(needless, section))
    conversation = ""
    if summary.conversation.messages and "\n## Conversation\n" not in body:
        room = max(CHARACTER_LIMIT - len(body), _LEAST_CONVERSATION)
        conversation = conversation_text(summary.conversation, candidate.header, room)
    for passage in re.finditer(_PASSAGE, body):
        if letters(passage[1]) in letters(conversation):
            body = body.replace(passage[0], "")
    yield _within(body, _CONTENT_LIMIT, candidate.path)
    if conversation:
        yield f"## Conversation\n\n{conversation}"


def _cards_and_inbox(cards: Sequence[Card], messages: Sequence[Message]) -> Iterator[str]:
    for card in cards[:_CARDS_SHOWN]:
        blocks = [block for block in (card.latest("plan"), card.latest("progress")) if block]
        caveat = "Where the two differ, the card is right." if blocks else "It has no Plan or Progress."
        yield f"# {card.id}: {one_line(card.summary, 300)}\n\nFrom {code(card.path)}. {caveat}"
        for block in blocks:
            yield f"## {one_line(block.heading, 300)}\n\n{_within(block.body, _BLOCK_LIMIT, card.path)}"
    if len(cards) > _CARDS_SHOWN:
        yield f"_Read {listing([code(card.path) for card in cards[_CARDS_SHOWN:]], len(cards))} too._"
    if messages:
        lines = [f"- {SIGNS[priority]} {text} — {code(path)}" for path, priority, text in messages]
        yield "# Inbox\n\n" + _within("\n".join(lines), _BLOCK_LIMIT, messages[-1].path)


def brief(candidate: Candidate, here: Workspace, live: Sequence[Session]) -> Briefing:
    """Return the briefing for whoever takes `candidate`. It changes nothing."""
    candidate = candidate._replace(header=candidate.writers_header())
    cards = list(_cards(candidate))
    messages = _open_messages(candidate.workspace)
    summary = replace(_with_cards(candidate.summary, cards), conversation=_conversation(candidate, live))
    drift = list(find_drift(candidate, [card.id for card in cards]))
    blocks = [*_opening(candidate, summary, drift, here), *_content(candidate, summary)]
    blocks += _cards_and_inbox(cards, messages)
    return Briefing(summary, drift, messages, safe("\n\n".join(blocks)))
