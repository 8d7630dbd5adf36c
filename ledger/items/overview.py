"""The sentences about a session as a whole: its topic, its outcome, its state and why it is not done."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sess.base.text import clip, code, count, listing, one_line
from sess.ledger.items.checks import checks_in, command_of
from sess.ledger.items.evidence import Evidence, is_resume
from sess.ledger.items.from_prompts import commits_made
from sess.ledger.items.next_action import told_next_action
from sess.ledger.model import STATUSES, Item
from sess.wording.phrases import as_sentence, keywords, lowered, title
from sess.wording.prompts import subject_of
from sess.wording.sentences import first_sentence

_TOPIC_LIMIT = 100
_ENOUGH_KEYWORDS = 2  # "What's next?" and "ship it" would fit any session.


def _first_request(evidence: Evidence) -> str:
    """Return the first request that says what it is about, or else the subject of a commit."""
    turns = [turn for turn in evidence.turns if not is_resume(turn)]
    for turn in turns:
        if turn.calls and len(keywords(subject_of(turn.reading.work))) >= _ENOUGH_KEYWORDS:
            return turn.reading.work
    for turn in turns:
        if turn.files and not turn.reading.names_nothing:
            return turn.reading.work
        if any(turn.commits):
            return max(turn.commits, key=len)
    return turns[0].reading.work if turns else ""


def topic_of(evidence: Evidence, items: Sequence[Item]) -> tuple[str, str | None]:
    """Return the session's topic and, where the words are not the person's, whose they are."""
    digest = evidence.digest
    if chosen := evidence.last_noted("goal") or digest.name or evidence.inheritance.summary.topic:
        return one_line(chosen, _TOPIC_LIMIT), None
    if digest.title:
        return one_line(digest.title, _TOPIC_LIMIT), "the client's title"
    if request := subject_of(_first_request(evidence)):
        if len(request) > _TOPIC_LIMIT and len(keywords(first_sentence(request))) > _ENOUGH_KEYWORDS:
            request = first_sentence(request)
        return title(request, _TOPIC_LIMIT), None
    noted = (item.text for item in items if item.kind == "note")
    return one_line(next(noted, evidence.branch or "this repository"), _TOPIC_LIMIT), None


def outcome_of(evidence: Evidence, items: Sequence[Item]) -> str:
    """Return one sentence that counts the items and names the last finished request."""
    tally = Counter(item.status for item in items if item.kind != "repository")
    if not tally and evidence.turns:
        return f"No work is recorded: {count(len(evidence.turns), 'prompt')} led to no change."
    counts = [f"{tally[status]} {status.replace('-', ' ')}" for status in STATUSES if tally[status]]
    sentence = listing(counts, len(counts)) or "No work is recorded yet"
    finished = [item for item in items if item.status == "done" and item.kind in ("request", "note")]
    if finished:
        name = lowered(clip(finished[-1].text, _TOPIC_LIMIT))
        sentence += f"; last finished: {name}"
        is_vague = len(keywords(name)) < _ENOUGH_KEYWORDS  # As "commit" is.
        if is_vague and (commits := commits_made(finished[-1].work)):
            sentence += f" ({commits})"
    return as_sentence(sentence)


def state_of(evidence: Evidence, items: Sequence[Item]) -> Iterator[str]:
    """Yield what the record says of the work beyond its items, a sentence each."""
    digest = evidence.digest
    checks = checks_in(digest.turns)
    if evidence.turns and not any(item.status == "in-progress" for item in items):
        yield "No request is in progress."
    if checks and not evidence.failures:  # A fresh failure is its request's detail.
        verdict = "Last passing" if checks[-1].passed else "Last failing check"
        is_stale = any(turn.edited_at > checks[-1].at for turn in digest.turns)
        caveat = " Files have changed since, and it was not run again." if is_stale else ""
        yield f"{verdict}: {command_of(checks[-1])}.{caveat}"
    if digest.recap and digest.recap_at >= evidence.spoken_at:
        yield f"The client's recap: {digest.recap}"
    for card in evidence.cards:
        state = f"Card {card.id} ({code(card.path)}): {as_sentence(title(card.summary))}"
        if latest := card.latest("progress"):
            progress = as_sentence(one_line(latest.body, 300))
            state += f" Latest Progress ({latest.date or 'undated'}): {progress}"
        yield state


def park_reason(evidence: Evidence, unfinished: Sequence[Item], open_work: Sequence[Item]) -> str | None:
    """Return why a close would park, or None if the work is done."""
    if unfinished:
        first, *others = unfinished
        state = "was stopped by an API error" if first.is_stalled else f"is {first.status.replace('-', ' ')}"
        more = f", with {len(others)} more open" if others else ""
        return f'"{title(first.text, 60)}" {state}{more}'
    for item in open_work:
        if item.status != "discussing":
            continue
        if item.key.startswith(("ending:", "ask:")) and not item.noted:
            return f"the last reply asks: {item.text}"
        return f'"{title(item.text, 60)}" is undecided'
    # An agent may note a next step for finished work. The person's own note means that theirs goes on.
    given_step = evidence.next_action if evidence.has_session else told_next_action(evidence)
    return "a next step was given" if given_step else None
