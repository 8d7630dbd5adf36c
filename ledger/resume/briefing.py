"""The briefing that a taker reads: the next action first, then what has changed, then the rest."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.files import inside, read_text
from sess.base.notices import warn
from sess.base.text import age, code, safe
from sess.cards.folder import read_card
from sess.cards.model import Card
from sess.ledger.files import inbox
from sess.ledger.files.handover import handover_body
from sess.ledger.model import NO_AGENT
from sess.ledger.resume.candidates import Candidate
from sess.ledger.resume.drift import Drift, anchoring_ids, find_drift
from sess.ledger.resume.take import with_cards
from sess.ledger.state.summary import Summary
from sess.ledger.workspace import Workspace

# In bytes, which together must fit in one argument of a command.
_CONTENT_LIMIT, _BLOCK_LIMIT = 48_000, 6_000
_CARDS_SHOWN, _MESSAGES_SHOWN = 3, 20
_ORIGINS = {
    "carry": "Parked",
    "handover": "Handed over",
    "snapshot": "Saved automatically",
    "session": "Left open",
}


class Briefing(NamedTuple):
    summary: Summary  # With what its cards hold for it.
    drift: list[Drift]
    inbox: list[tuple[str, inbox.Message]]  # Each with the path of its inbox.
    text: str


def _within(text: str, limit: int, path: str | None) -> str:
    data = safe(text).strip().encode()
    if len(data) <= limit:
        return data.decode()
    return f"{data[:limit].decode(errors='ignore')}…\n\n_The rest is in {code(path or '')}._"


def _open_messages(workspace: Workspace) -> Iterator[tuple[str, inbox.Message]]:
    for path in dict.fromkeys([*(route.inbox for route in workspace.settings.routes), "INBOX.md"]):
        try:
            file = read_text(inside(workspace.root, path))
            yield from ((path, each) for each in inbox.open_messages(file.text if file else "", path))
        except SessError as error:
            warn(str(error))


def _opening(candidate: Candidate, summary: Summary, here: Workspace) -> Iterator[str]:
    header = candidate.header
    yield f"# Resuming {candidate.label}"
    if summary.next_action:
        yield f"**Next action:** {_within(summary.next_action, 2000, candidate.path)}"
    author = f" by {header.agent} session {candidate.short_id}" if header.agent not in ("", NO_AGENT) else ""
    branch = f" on {code(header.branch)}" if header.branch else ""
    yield f"{_ORIGINS[candidate.kind]}{author}{branch}, {age(time.time() - candidate.written)} ago."
    if candidate.workspace.root != here.root:
        yield f"**The work is in another worktree:** {code(str(candidate.workspace.root))}. Continue there."


def _content(candidate: Candidate) -> str:
    body = candidate.body or handover_body(candidate.header, candidate.summary)
    if candidate.header.label:  # Written by sess, whose opener would only ask for this briefing again.
        body = re.sub(r"(?s)\n## Session Opener\n\n(`{3,})text\n[^\n]*\n\1\n", "", body)
        body = re.sub(r"\n## [^\n]+\n\n_None\._\n", "", body)
    return _within(body, _CONTENT_LIMIT, candidate.path)


def _card_blocks(card: Card) -> Iterator[str]:
    yield f"# {card.id}: {_within(card.summary, 300, card.path)}"
    blocks = list(filter(None, map(card.latest, ("plan", "progress"))))
    caveat = "Where the two differ, the card is right." if blocks else "It has no Plan or Progress."
    yield f"From {code(card.path)}. {caveat}"
    for block in blocks:
        yield f"## {_within(block.heading, 300, card.path)}"
        yield _within(block.body, _BLOCK_LIMIT, card.path)


def _inbox_blocks(messages: Sequence[tuple[str, inbox.Message]]) -> Iterator[str]:
    if messages:
        lines = [
            f"- {inbox.SIGNS[it.priority]} {it.text} — {code(path)}"
            for path, it in messages[:_MESSAGES_SHOWN]
        ]
        yield "# Inbox"
        yield _within("\n".join(lines), _BLOCK_LIMIT * 2, messages[0][0])
        if len(messages) > _MESSAGES_SHOWN:
            yield f"_{len(messages) - _MESSAGES_SHOWN:,} more are open._"


def brief(candidate: Candidate, here: Workspace) -> Briefing:
    workspace = candidate.workspace
    found = (
        read_card(workspace.root, workspace.settings.cards_dir, each) for each in anchoring_ids(candidate)
    )
    cards = list(filter(None, found))
    summary, drift = with_cards(candidate.summary, cards), find_drift(candidate, [card.id for card in cards])
    messages = sorted(_open_messages(workspace), key=lambda pair: pair[1].priority != "todo")
    changes = "\n".join(f"- {each.text}" for each in drift)
    unchanged = "Nothing has drifted since." if candidate.header.head else "No drift was found."
    blocks = [
        *_opening(candidate, summary, here),
        f"**Changed since:**\n\n{safe(changes)}" if drift else unchanged,
        _content(candidate),
        *(block for card in cards[:_CARDS_SHOWN] for block in _card_blocks(card)),
        *_inbox_blocks(messages),
    ]
    return Briefing(summary, drift, messages, safe("\n\n".join(filter(None, blocks))))
