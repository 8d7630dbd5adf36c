"""The one thing to do next."""

from collections.abc import Sequence
from typing import NamedTuple

from sess.base.text import clip, code, one_line
from sess.cards.plan import next_step
from sess.ledger.items import from_repository
from sess.ledger.items.evidence import Evidence
from sess.ledger.items.from_notes import noted_texts
from sess.ledger.items.turns import Conversation, has_result
from sess.ledger.model import CHECK_FAILED, INTERRUPTED, PERSON, Item, by_priority
from sess.wording.phrases import as_sentence, coverage, keywords, lowered, title
from sess.wording.sentences import sentences

_ACTION_LIMIT = 400
_QUOTE_LIMIT = 260


class NextStep(NamedTuple):
    action: str  # For a stranger who starts cold, so it stands on its own.
    move: str  # For the reader of a status, who has the items and their IDs in front of them.
    is_close: bool = False


def _last_words(reply: str) -> str:
    """Return the last sentences of a reply that fit in a next action."""
    said = ""
    for sentence in reversed(sentences(reply)):
        if said and len(said) + len(sentence) > _QUOTE_LIMIT:
            break
        said = f"{sentence} {said}".rstrip()
    return clip(said, _QUOTE_LIMIT)


def _context_of(item: Item) -> str:
    """Return what led up to a question or offer such as "Which one?", which means little alone."""
    if not item.words or len(keywords(item.text)) > 2:
        return ""
    return f'. The reply ended: "{_last_words(item.words)}"'


def _for_request(item: Item, open_items: Sequence[Item]) -> NextStep:
    detail = item.detail or ""
    if detail.startswith(CHECK_FAILED):
        check = detail.removeprefix(CHECK_FAILED)
        action = f"Run {check} and fix what fails, to finish: {item.text}"
        return NextStep(action, f"Get {check} passing to finish {item.id}")
    for part in open_items:
        if part.parent == item.key and part.kind in ("step", "remainder") and part.status != "blocked":
            action = f'{as_sentence(part.text)} That is the next part of "{item.text}"'
            return NextStep(action, f"Continue with {part.id}: {lowered(part.text)}")
        if part.parent == item.key and part.status == "proposed":
            return _for_item(part, open_items)
    if detail.startswith(INTERRUPTED):
        return NextStep(f'Finish "{item.text}". {detail}', f"Resume {item.id} where it was interrupted")
    return NextStep(f'Finish "{item.text}". {detail}'.rstrip(". "), f"Finish {item.id}")


def _for_item(item: Item, open_items: Sequence[Item]) -> NextStep:
    detail = f" ({lowered(item.detail)})" if item.detail else ""
    if item.status == "discussing":
        action = f'Get the user\'s answer to "{item.text}"{detail}{_context_of(item)}'
        return NextStep(action, f"Answer {item.id}")
    if item.is_stalled:
        return NextStep(f"Retry: {item.text}{detail}", f"Retry {item.id}, or hand it over to another client")
    if item.status == "blocked":
        action = item.text if item.kind == "obstacle" else f"Unblock: {item.text}"
        return NextStep(action + detail, f"Unblock {item.id}: {lowered(item.text)}")
    if item.status == "proposed":
        return NextStep(
            f"Ask the user whether to go ahead: {item.text}{detail}{_context_of(item)}",
            f"Accept or decline {item.id}",
        )
    if item.status == "deferred":
        action = f"Take up the deferred item when it is due: {item.text}{detail}"
        return NextStep(action, f"Take up {item.id} when it is due")
    if item.key.startswith("job:"):
        return NextStep(
            f"Get the result of the background work: {item.text}", f"Wait for {item.id} to report"
        )
    if item.kind in ("request", "note") and item.status == "in-progress":
        return _for_request(item, open_items)
    if item.owner == PERSON:
        return NextStep(f"Have the user do this: {item.text}", f"Do {item.id}: {lowered(item.text)}")
    verb = "Continue with" if item.status == "in-progress" else "Start"
    action = f"Ask {item.owner}: {item.text}" if item.owner else item.text
    return NextStep(action, f"{verb} {item.id}: {lowered(item.text)}")


def _for_repository(item: Item) -> NextStep:
    if item.key in (from_repository.COMMIT, from_repository.PUSH):
        return NextStep(f"{item.text} (`sess close` offers it)", f"Run `sess close` for {item.id}", True)
    return NextStep(item.text, f"{item.id}: {item.text}", is_close=item.key != from_repository.PR)


def _from_cards(evidence: Evidence, items: Sequence[Item]) -> NextStep | None:
    """Return the next step that a card's Progress names, unless this session has taken it since."""
    for card in evidence.cards:
        step = next_step(card)
        finished = (keywords(item.text) for item in items if item.status == "done")
        if step and not any(coverage(keywords(step), words) > 0.8 for words in finished):
            action = f"{title(step, 240)} ({card.id})"
            return NextStep(action, action)
    return None


def _for_finished_work(items: Sequence[Item], last_reply: str, branch: str | None) -> NextStep:
    """Return the advice when nothing is open. A reply's last words often name what its reader has to do."""
    place = f" on {code(branch)}" if branch else ""
    if not any(item.kind == "request" for item in items) and not last_reply:
        action = f"Nothing is open{place}: choose the next piece of work"
        return NextStep(action, action, is_close=True)
    action = f"Nothing is open{place}: review the result, then run `sess close`"
    if last_words := _last_words(last_reply):
        action += f'. The last reply ended: "{last_words}"'
    return NextStep(action, "Nothing is open: `sess close` ends the session", is_close=True)


def _inferred(evidence: Evidence, last_reply: str, items: Sequence[Item]) -> NextStep:
    open_items = by_priority(items)
    chores = {item.key: item for item in items if item.kind == "repository" and item.is_open}
    if operation := chores.get(from_repository.OPERATION):
        return _for_repository(operation)
    active = [item for item in open_items if item.status not in ("proposed", "deferred")]
    own = [item for item in active if not item.key.startswith("card:")]
    if own:
        return _for_item(own[0], open_items)
    if from_cards := _from_cards(evidence, items):
        return from_cards
    if active:
        return _for_item(active[0], open_items)
    pull_request = chores.get(from_repository.PR)
    if pull_request and pull_request.text.startswith("Address"):
        return _for_repository(pull_request)
    if open_items and (open_items[0].status == "proposed" or not chores):
        return _for_item(open_items[0], open_items)
    if chores:
        return _for_repository(next(iter(chores.values())))
    return _for_finished_work(items, last_reply, evidence.branch)


def told_next_action(evidence: Evidence, conversation: Conversation) -> str | None:
    """Return the next step that was given with `--next`, or noted since the person last spoke."""
    if evidence.next_action:
        return one_line(evidence.next_action)
    spoken_at = conversation.turns[-1].started if conversation.turns else 0
    noted = noted_texts([note for note in evidence.notes if note.at >= spoken_at], "next")
    return noted[-1] if noted else None


def _inherited_next_action(evidence: Evidence, conversation: Conversation, items: Sequence[Item]) -> str:
    """Return the next step that a resume brought, for as long as nothing has happened since."""
    taken_at = evidence.inheritance.at
    for turn in conversation.turns:
        if has_result(turn) and turn.updated > taken_at:
            return ""
    if any(item.noted or item.spoken_at > taken_at for item in items):
        return ""
    return evidence.inheritance.summary.next_action


def choose_next_step(evidence: Evidence, conversation: Conversation, items: Sequence[Item]) -> NextStep:
    """Return the next step. One that somebody wrote is kept whole, and an inferred one is kept short."""
    told = told_next_action(evidence, conversation) or _inherited_next_action(evidence, conversation, items)
    if told:
        return NextStep(told, as_sentence(told))
    step = _inferred(evidence, conversation.last_reply, items)
    return NextStep(as_sentence(clip(step.action, _ACTION_LIMIT - 1)), as_sentence(step.move), step.is_close)
