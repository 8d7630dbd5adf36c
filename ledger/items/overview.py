"""The sentences about a session as a whole: its topic, its outcome, its state and why it is not done."""

import re
from collections import Counter
from collections.abc import Sequence

from sess.base.text import clip, code, count, listing, one_line
from sess.cards.model import Card
from sess.ledger.items.checks import checks_in, command_of
from sess.ledger.items.evidence import Evidence
from sess.ledger.items.from_notes import noted_texts
from sess.ledger.items.turns import Conversation, is_resume
from sess.ledger.model import STATUSES, UNDER_WAY, Item, by_priority
from sess.wording.phrases import as_sentence, keywords, lowered, title
from sess.wording.prompts import subject_of, work_in
from sess.wording.sentences import split_sentences

_TOPIC_LIMIT = 100
_ENOUGH_KEYWORDS = 2  # "What's next?" and "ship it" would fit any session.


def _first_request(conversation: Conversation) -> str:
    """Return the first request that says what it is about, or else the subject of a commit."""
    turns = [turn for turn in conversation.turns if not is_resume(turn)]
    for turn in turns:
        subject = subject_of(work_in(turn.reading))
        if turn.calls and len(keywords(subject)) >= _ENOUGH_KEYWORDS:
            return subject
    for turn in turns:
        if turn.files and not turn.reading.names_nothing:
            return subject_of(work_in(turn.reading))
        if any(turn.commits):
            return max(turn.commits, key=len)
    return subject_of(work_in(turns[0].reading)) if turns else ""


def _within_limit(request: str) -> str:
    """Return a long request's first sentence, if that says what it is about."""
    first = split_sentences(request)[0]
    if len(request) > _TOPIC_LIMIT and len(keywords(first)) > _ENOUGH_KEYWORDS:
        return first
    return request


def topic_of(evidence: Evidence, conversation: Conversation, items: Sequence[Item]) -> tuple[str, str | None]:
    """Return the session's topic and, where the words are not the person's, whose they are."""
    digest = evidence.digest
    goals = noted_texts(evidence.notes, "goal")
    chosen = goals[-1] if goals else digest.name or evidence.inheritance.summary.topic
    if chosen:
        return one_line(chosen, _TOPIC_LIMIT), None
    if digest.title:
        return one_line(digest.title, _TOPIC_LIMIT), "the client's title"
    if request := _first_request(conversation):
        return title(_within_limit(request), _TOPIC_LIMIT), None
    noted = [item.text for item in items if item.kind == "note"]
    return one_line(noted[0] if noted else evidence.branch or "this repository", _TOPIC_LIMIT), None


def outcome_of(items: Sequence[Item], conversation: Conversation) -> str:
    """Return one sentence that counts the items and names the last finished request."""
    work = [item for item in items if item.kind != "repository"]
    if not work and conversation.turns:
        return f"No work is recorded: {count(len(conversation.turns), 'prompt')} only got an answer."
    if not work:
        return "No work is recorded yet."
    tally = Counter(item.status for item in work)
    counts = [f"{tally[status]} {status.replace('-', ' ')}" for status in STATUSES if tally[status]]
    sentence = listing(counts, len(counts))
    for item in reversed(work):
        if item.status == "done" and item.kind in ("request", "note"):
            name = lowered(clip(item.text, _TOPIC_LIMIT))
            commit = re.match(r'Committed ".+?"(?=;|$)', item.detail or "")
            if commit and len(keywords(name)) < _ENOUGH_KEYWORDS:  # A bare "commit" or "push" says little.
                name += f" ({lowered(commit[0])})"
            return as_sentence(f"{sentence}; last finished: {name}")
    return as_sentence(sentence)


def _last_check(evidence: Evidence, conversation: Conversation) -> str | None:
    checks = checks_in(evidence.digest.turns)
    if not checks or conversation.failures:  # A fresh failure is its request's detail.
        return None
    verdict = "Last passing" if checks[-1].passed else "Last failing check"
    if any(turn.edited_at > checks[-1].at for turn in evidence.digest.turns):
        return f"{verdict}: {command_of(checks[-1])}. Files have changed since, and it was not run again."
    return f"{verdict}: {command_of(checks[-1])}."


def _card_state(card: Card) -> str:
    state = f"Card {card.id} ({code(card.path)}): {as_sentence(title(card.summary))}"
    if progress := card.latest("progress"):
        state += (
            f" Latest Progress ({progress.date or 'undated'}): {as_sentence(one_line(progress.body, 300))}"
        )
    return state


def state_of(evidence: Evidence, conversation: Conversation, items: Sequence[Item]) -> list[str]:
    """Return what the record says of the work beyond its items, a sentence each."""
    state = []
    if conversation.turns and not any(item.status == "in-progress" for item in items):
        state.append("No request is in progress.")
    if last_check := _last_check(evidence, conversation):
        state.append(last_check)
    digest = evidence.digest
    if digest.recap and conversation.turns and digest.recap_at >= conversation.turns[-1].started:
        state.append(f"The client's recap: {digest.recap}")
    return state + [_card_state(card) for card in evidence.cards]


def unfinished_work(items: Sequence[Item], has_session: bool) -> list[Item]:
    """Return what stands in the way of a done-close. A background job is for the close's own gate."""
    unfinished = [item for item in by_priority(items) if item.status in UNDER_WAY and item.kind != "job"]
    if has_session:
        return unfinished
    # With no session nothing records progress, so only the person's notes can say that work is open.
    return [item for item in unfinished if item.noted]


def park_reason(unfinished: Sequence[Item], items: Sequence[Item], has_session: bool) -> str | None:
    """Return why a close would park, or None if the work is done."""
    if unfinished:
        first = unfinished[0]
        state = "was stopped by an API error" if first.is_stalled else f"is {first.status.replace('-', ' ')}"
        more = f", with {len(unfinished) - 1} more open" if len(unfinished) > 1 else ""
        return f'"{title(first.text, 60)}" {state}{more}'
    for item in items:
        if item.status != "discussing":
            continue
        if item.key.startswith(("ending:", "ask:")) and not item.noted:
            return f"the last reply asks: {item.text}"
        if has_session or item.noted:
            return f'"{title(item.text, 60)}" is undecided'
    return None
