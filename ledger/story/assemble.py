"""Putting the ledger together from the conversation, the notes, the cards and the repository."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sess.agents.digest import Digest
from sess.base.text import one_line
from sess.cards.ids import mentioned_ids
from sess.cards.model import Card
from sess.ledger.model import INHERITED, UNDER_WAY, Decision, Item, Ledger, Subject
from sess.ledger.state.inheritance import Inheritance
from sess.ledger.state.notes import Note
from sess.ledger.story import standing
from sess.ledger.story.advice import Advice, advise, by_priority
from sess.ledger.story.card_steps import card_steps
from sess.ledger.story.conversation import Conversation
from sess.ledger.story.noted import NOTE_LIMIT, overrule
from sess.ledger.story.prose import as_sentence, title
from sess.ledger.story.steps import with_steps

_MAIN_STREAM = "Work"
_INHERITED_STREAM = "Carried over"


class Evidence(NamedTuple):
    subject: Subject
    digest: Digest
    story: Conversation
    notes: Sequence[Note]
    inheritance: Inheritance
    cards: Sequence[Card]
    chores: Sequence[Item]  # The Repository workstream.
    branch: str | None
    last_edit: str | None
    written_lessons: Sequence[str] = ()


def _noted(notes: Sequence[Note], kind: str) -> list[str]:
    return [one_line(note.text, NOTE_LIMIT) for note in notes if note.kind == kind]


def _distinct(*groups: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(each for group in groups for each in group))


def _assign_streams(items: Sequence[Item], cards: Sequence[Card]) -> None:
    by_key, summaries = {item.key: item for item in items}, {card.id: card.summary for card in cards}
    for item in items:
        parent = by_key.get(item.parent or "")
        if summaries and not item.card:
            item.card = next(iter(mentioned_ids(item.text, summaries)), parent.card if parent else None)
        if item.workstream:
            continue
        if item.card:
            item.workstream = title(f"{item.card} {summaries.get(item.card, '')}", 70)
        elif parent and parent.workstream:
            item.workstream = parent.workstream
        else:
            item.workstream = _INHERITED_STREAM if item.key.startswith(INHERITED) else _MAIN_STREAM


def _topic(evidence: Evidence, items: Sequence[Item]) -> tuple[str, str | None]:
    digest = evidence.digest
    first = next((item.text for item in items if item.kind in ("request", "note") and not item.folded), None)
    candidates = [
        (next(reversed(_noted(evidence.notes, "goal")), None), None),
        (digest.name, None),
        (evidence.inheritance.summary.topic, None),
        (digest.title, "the client's title"),
        (standing.recap_goal(digest), "the client's recap"),
        (first or next((item.text for item in evidence.story.items), None), None),
    ]
    text, source = next((each for each in candidates if each[0]), (evidence.branch, None))
    return one_line(text or "this repository", 100), source


def _name_from_recap(story: Conversation, digest: Digest) -> None:
    """Work that grew out of a question has no request to name it, and the recap says what it became."""
    request, goal = story.current, standing.recap_goal(digest)
    if (
        request
        and goal
        and request.grew_from != "request"
        and request.has_result
        and digest.recap_at > request.opened_at
    ):
        request.item.text = goal


def _noted_next(evidence: Evidence) -> str | None:
    fresh = [note for note in evidence.notes if note.at >= evidence.story.spoken_at]
    return next(iter(_noted(fresh, "next")[-1:]), None)


def _unfinished(evidence: Evidence, items: Sequence[Item]) -> list[Item]:
    """With no session nothing records progress, so only the person's notes can say that work is open."""
    under_way = [item for item in by_priority(items) if item.status in UNDER_WAY]
    return under_way if evidence.subject.session else [item for item in under_way if item.noted]


def _decisions(evidence: Evidence) -> list[Decision]:
    noted = [
        Decision(one_line(note.text, NOTE_LIMIT), one_line(note.why or "", NOTE_LIMIT))
        for note in evidence.notes
        if note.kind == "decision"
    ]
    return list(dict.fromkeys([*evidence.inheritance.summary.decisions, *evidence.story.decisions, *noted]))


def assemble(
    evidence: Evidence, number: Callable[[Sequence[Item]], list[Item]], next_action: str | None
) -> Ledger:
    """`number` gives the items their IDs and drops the folded ones that never had one."""
    story, digest, notes, cards = evidence.story, evidence.digest, evidence.notes, evidence.cards
    _name_from_recap(story, digest)
    items = with_steps(story, digest)
    items += standing.open_prompt(digest, evidence.subject.session and evidence.subject.session.live, items)
    items += [step for card in cards for step in card_steps(card, items, story, is_only_card=len(cards) == 1)]
    items = number([*items, *evidence.chores])
    overrule(items, notes)
    _assign_streams(items, cards)
    told = one_line(next_action, NOTE_LIMIT) if next_action else _noted_next(evidence)
    advice = (
        Advice(told) if told else advise(items, story, digest, cards, evidence.inheritance, evidence.branch)
    )
    unfinished = _unfinished(evidence, items)
    topic, topic_source = _topic(evidence, items)
    parks_by_word = next_action or (told and not evidence.subject.session)
    return Ledger(
        topic=topic,
        topic_source=topic_source,
        outcome=standing.outcome(items, story, digest),
        next_move=as_sentence(advice.move.replace("{}", advice.item.id, 1) if advice.item else advice.action),
        next_action=advice.action if told else as_sentence(advice.action),
        next_is_close=advice.is_close,
        items=items,
        state=standing.current_state(items, story, digest, cards, evidence.last_edit),
        decisions=_decisions(evidence),
        instructions=story.instructions,
        watch_outs=_distinct(evidence.inheritance.summary.watch_outs, _noted(notes, "watch-out")),
        lessons=_distinct(
            evidence.inheritance.summary.lessons,
            _noted(notes, "lesson"),
            story.lessons,
            evidence.written_lessons,
        ),
        unfinished=unfinished,
        park_reason=standing.park_reason(unfinished, story, items)
        or ("a next step was given" if parks_by_word else None),
    )
