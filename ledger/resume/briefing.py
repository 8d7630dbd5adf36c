"""The briefing that a taker reads: the next action first, then what has changed, then the rest."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from sess.agents import clients
from sess.agents.client import Session
from sess.base.errors import SessError
from sess.base.files import decode, inside, read_text
from sess.base.notices import warn
from sess.base.text import age, code, one_line, safe
from sess.cards.folder import card_path, read_card
from sess.cards.grammar import parse_card
from sess.cards.model import Card
from sess.cards.plan import next_step
from sess.ledger.files import inbox
from sess.ledger.files.markup import inline
from sess.ledger.files.parse import parse_body, split_sections
from sess.ledger.files.write_lists import NOTHING, section
from sess.ledger.gather import gather
from sess.ledger.handover.carry import POINTER
from sess.ledger.handover.layout import CHARACTER_LIMIT, conversation_text, handover_body
from sess.ledger.handover.summary import conversation_of
from sess.ledger.model import NO_AGENT
from sess.ledger.resume.candidate import Candidate
from sess.ledger.resume.drift import Drift, anchoring_ids, find_drift
from sess.ledger.select_session import subject_of
from sess.ledger.summary import Quotations, Summary, joined
from sess.ledger.workspace import Workspace
from sess.repo.history import file_versions

# In bytes. With `--launch`, the whole briefing must fit in one argument of a command, which is 128 KiB.
_CONTENT_LIMIT, _BLOCK_LIMIT = 48_000, 6_000
_LEAST_CONVERSATION = 4000  # Characters.
_CARDS_SHOWN, _MESSAGES_SHOWN = 3, 20
_ORIGINS = {
    "carry": "Parked",
    "handover": "Handed over",
    "snapshot": "Saved automatically",
    "session": "Left open",
    "deferred": "Deferred",
}


class Briefing(NamedTuple):
    summary: Summary  # What the taker inherits.
    drift: list[Drift]
    inbox: list[tuple[str, inbox.Message]]  # Each message with the path of its inbox.
    text: str


def _within(text: str, limit: int, place: str) -> str:
    data = safe(text).strip().encode()
    if len(data) <= limit:
        return data.decode()
    return f"{data[:limit].decode(errors='ignore')}…\n\n_The rest is in {code(place)}._"


def _cards(candidate: Candidate) -> list[Card]:
    """Return the open cards that the work is about, from its worktree or else from its branch."""
    workspace, folder = candidate.workspace, candidate.workspace.settings.cards_dir
    cards = []
    for card_id in anchoring_ids(candidate):
        if candidate.tip:
            path = card_path(folder, f"{card_id}.md")
            for content in file_versions(workspace.git, [(candidate.tip.commit, path)]).values():
                cards.append(parse_card(decode(content, path).text, card_id, path))
        elif card := read_card(workspace.root, folder, card_id):
            cards.append(card)
    return cards


def _with_cards(summary: Summary, cards: Sequence[Card]) -> Summary:
    """Add what a carry left in the Progress blocks of its cards."""
    summary = replace(summary, cards=joined(summary.cards, [card.id for card in cards]))
    if not summary.next_action.startswith(POINTER):
        return summary
    for card in cards:
        progress = card.latest("progress")
        held = parse_body(progress.body, None).summary if progress else Summary()
        items = [replace(item, card=item.card or card.id) for item in held.open_items]
        summary = replace(
            summary,
            open_items=joined(summary.open_items, items),
            watch_outs=joined(summary.watch_outs, held.watch_outs),
        )
    steps = [step for step in map(next_step, cards) if step]
    return replace(summary, next_action=steps[0]) if steps else summary


def _conversation(candidate: Candidate, live: Sequence[Session]) -> Quotations:
    """Return the candidate's own quotations, or else fresh ones if its transcript is on this machine."""
    header, own = candidate.header, candidate.summary.conversation
    names_a_session = header.session != "" and header.agent in clients.NAMES
    if own.messages or candidate.kind == "deferred" or not names_a_session:
        return own
    try:
        for session in clients.client(header.agent).find(header.session):
            if session.id == header.session:
                return conversation_of(gather(candidate.workspace.offline(), subject_of(session), live))
    except SessError as error:
        warn(str(error))
    return own


def _open_messages(workspace: Workspace) -> list[tuple[str, inbox.Message]]:
    """Return the open messages of every inbox, todos first."""
    messages = []
    for path in dict.fromkeys([*(route.inbox for route in workspace.settings.routes), "INBOX.md"]):
        try:
            file = read_text(inside(workspace.root, path))
            if file:
                messages += [(path, message) for message in inbox.open_messages(file.text, path)]
        except SessError as error:
            warn(str(error))
    return sorted(messages, key=lambda pair: pair[1].priority != "todo")


def _opening(candidate: Candidate, summary: Summary, here: Workspace) -> Iterator[str]:
    header = candidate.header
    yield f"# Resuming {inline(candidate.label)}"
    if summary.next_action:
        action = _within(summary.next_action, _BLOCK_LIMIT * 2, candidate.path or "sess status")
        yield f"**Next action:** {action}"
    origin = _ORIGINS[candidate.kind]
    if header.agent not in ("", NO_AGENT):
        origin += f" by {inline(f'{header.agent} session {candidate.short_id}')}"
    if header.branch:
        origin += f" on {code(header.branch)}"
    origin += f", {age(time.time() - candidate.written)} ago."
    yield f"{origin} Committed by {inline(candidate.author)}." if candidate.author else origin
    if candidate.ref:
        yield f"**The work is on {code(candidate.ref)}.** Take it with `--switch` or `--worktree`."
    if candidate.workspace.root != here.root:
        yield f"**The work is in another worktree:** {code(str(candidate.workspace.root))}. Continue there."


def _drift_text(candidate: Candidate, drift: Sequence[Drift]) -> str:
    if drift:
        return "\n".join(["**Changed since:**", "", *(f"- {change.text}" for change in drift)])
    if candidate.tip:
        return "Its branch has no commits since."
    return "Nothing has drifted since." if candidate.header.head else "No drift was found."


def _without_repeats(body: str, next_action: str) -> str:
    """Drop the sections of a file by `sess` that are empty, or that the briefing's opening replaces."""
    sections, lines = split_sections(body, first_line=0), body.split("\n")
    ends = [*(following.line for following in sections[1:]), len(lines)]
    kept = []
    for current, end in zip(sections, ends, strict=True):
        text = "\n".join(current.lines).strip()
        is_repeat = current.role == "opener" or (current.role == "next" and next_action)
        if not is_repeat and text != NOTHING:
            kept += [line for line in lines[current.line : end] if not line.startswith("<!-- markdownlint")]
    return "\n".join(kept)


def _content(candidate: Candidate, summary: Summary) -> Iterator[str]:
    """Yield the file as it is, since a person may have added to it, and then what it does not quote."""
    body = candidate.body or handover_body(candidate.header, summary)
    if candidate.header.label:
        body = _without_repeats(body, summary.next_action)
    yield _within(body, _CONTENT_LIMIT, candidate.path or "sess status")
    if summary.conversation.messages and "\n## Conversation\n" not in body:
        room = max(CHARACTER_LIMIT - len(body), _LEAST_CONVERSATION)
        yield section("## Conversation", conversation_text(summary.conversation, candidate.header, room))
    if candidate.shares_file:
        yield f"_{candidate.path} also holds text that was written by hand._"


def _card_blocks(cards: Sequence[Card]) -> Iterator[str]:
    for card in cards[:_CARDS_SHOWN]:
        yield f"# {card.id}: {one_line(card.summary, 300)}"
        blocks = [block for block in (card.latest("plan"), card.latest("progress")) if block]
        caveat = "Where the two differ, the card is right." if blocks else "It has no Plan or Progress."
        yield f"From {code(card.path)}. {caveat}"
        for block in blocks:
            yield f"## {one_line(block.heading, 300)}"
            yield _within(block.body, _BLOCK_LIMIT, card.path)
    if len(cards) > _CARDS_SHOWN:
        yield f"_Read {', '.join(code(card.path) for card in cards[_CARDS_SHOWN:])} too._"


def _inbox_blocks(messages: Sequence[tuple[str, inbox.Message]]) -> Iterator[str]:
    if not messages:
        return
    lines = []
    for path, message in messages[:_MESSAGES_SHOWN]:
        lines.append(f"- {inbox.SIGNS[message.priority]} {message.text} — {code(path)}")
    yield "# Inbox"
    yield _within("\n".join(lines), _BLOCK_LIMIT * 2, messages[0][0])
    if len(messages) > _MESSAGES_SHOWN:
        yield f"_{len(messages) - _MESSAGES_SHOWN:,} more are open._"


def brief(candidate: Candidate, here: Workspace, live: Sequence[Session]) -> Briefing:
    """Return the briefing for whoever takes `candidate`. It changes nothing."""
    workspace = candidate.workspace
    cards = _cards(candidate)
    summary = replace(_with_cards(candidate.summary, cards), conversation=_conversation(candidate, live))
    drift = find_drift(candidate, [card.id for card in cards])
    messages = _open_messages(workspace)
    blocks = [
        *_opening(candidate, summary, here),
        _drift_text(candidate, drift),
        *_content(candidate, summary),
        *_card_blocks(cards),
        *_inbox_blocks(messages),
    ]
    return Briefing(summary, drift, messages, safe("\n\n".join(block for block in blocks if block)))
