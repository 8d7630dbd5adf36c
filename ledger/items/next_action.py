"""The one thing to do next."""

from collections.abc import Sequence

from msgspec import Struct

from sess.base.text import clip, code, one_line
from sess.ledger.items.evidence import Evidence, has_result
from sess.ledger.items.from_agent import LEFT_BEHIND
from sess.ledger.items.from_repository import COMMIT, OPERATION, PR, PUSH
from sess.ledger.model import CHECK_FAILED, INTERRUPTED, PERSON, Item, by_priority
from sess.wording.phrases import as_sentence, keywords, lowered, repeats, title
from sess.wording.sentences import sentences

_ACTION_LIMIT = 400
_QUOTE_LIMIT = 260


class NextStep(Struct, frozen=True):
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


def _for_request(item: Item, open_items: Sequence[Item]) -> NextStep:
    detail = item.detail or ""
    if detail.startswith(CHECK_FAILED):
        check = detail.removeprefix(CHECK_FAILED)
        action = f'Run {check} and fix what fails, to finish "{item.text}"'
        return NextStep(action, f"Get {check} passing to finish {item.id}")
    for part in open_items:
        if part.parent != item.key:
            continue
        if part.kind in ("step", "remainder") and part.status != "blocked":
            action = f'{as_sentence(part.text)} That is the next part of "{item.text}"'
            return NextStep(action, f"Continue with {part.id}: {lowered(part.text)}")
        if part.status == "proposed":
            return _for_item(part, open_items)
    if detail.startswith(INTERRUPTED):
        return NextStep(f'Finish "{item.text}". {detail}', f"Resume {item.id} where it was interrupted")
    return NextStep(f'Finish "{item.text}". {detail}'.rstrip(". "), f"Finish {item.id}")


def _for_item(item: Item, open_items: Sequence[Item]) -> NextStep:
    text = item.text
    named = f"{item.id}: {lowered(text)}"
    detail = f" ({lowered(item.detail)})" if item.detail else ""
    is_vague = item.rest and len(keywords(text)) <= 2  # "Which one?" means little alone.
    if is_vague and item.status in ("discussing", "proposed"):
        detail += f'. The reply ended: "{_last_words(item.words)}"'
    if item.status == "discussing":
        return NextStep(f'Get the user\'s answer to "{text}"{detail}', f"Answer {item.id}")
    if item.status == "proposed" and item.owner != PERSON:
        return NextStep(f"Ask the user whether to go ahead: {text}{detail}", f"Accept or decline {item.id}")
    if item.status == "deferred":
        action = f"Take up the deferred item when it is due: {text}{detail}"
        return NextStep(action, f"Take up {item.id} when it is due")
    if item.is_stalled:
        action = f"Retry: {as_sentence(text)} {item.detail}"
        return NextStep(action, f"Retry {item.id}, or hand it over to another client")
    if item.status == "blocked":
        action = text if item.kind == "obstacle" else f"Unblock: {text}"
        return NextStep(action + detail, f"Unblock {named}")
    if item.key.startswith("job:"):
        return NextStep(f"Get the result of the background work: {text}", f"Wait for {item.id} to report")
    if item.kind in ("request", "note") and item.status == "in-progress":
        return _for_request(item, open_items)
    if item.owner == PERSON:
        return NextStep(f"Have the user do this: {text}", f"Do {named}")
    if item.kind == "remainder":
        return NextStep(f"Do what the last reply says is left: {text}", f"Start {named}")
    verb = "Continue with" if item.status == "in-progress" else "Start"
    return NextStep(f"Ask {item.owner}: {text}" if item.owner else text, f"{verb} {named}")


def _for_repository(item: Item) -> NextStep:
    if item.key in (COMMIT, PUSH):
        return NextStep(f"{item.text} (`sess close` offers it)", f"Run `sess close` for {item.id}", True)
    return NextStep(item.text, f"{item.id}: {item.text}", is_close=item.key != PR)


def _from_cards(evidence: Evidence, items: Sequence[Item]) -> NextStep | None:
    """Return the next step that a card's Progress names, unless this session has taken it since."""
    for card in evidence.cards:
        from sess.cards.plan import next_step

        step = next_step(card) or ""
        words = keywords(step)
        if step and not any(repeats(item.text, words) for item in items if item.status == "done"):
            action = f"{title(step, 240)} ({card.id})"
            return NextStep(action, action)
    return None


def _for_finished_work(evidence: Evidence, items: Sequence[Item]) -> NextStep:
    """Return the advice when nothing is open. A reply's last words often name what its reader has to do."""
    nothing = "Nothing is open"
    if passed_over := by_priority(items):
        nothing += " but a background job" if passed_over[0].kind == "job" else " but an old task list"
    place = f" on {code(evidence.branch)}" if evidence.branch else ""
    if not evidence.last_reply and not any(item.kind == "request" for item in items):
        action = f"{nothing}{place}: choose the next piece of work"
        return NextStep(action, action, is_close=True)
    action = f"{nothing}{place}: review the result, then run `sess close`"
    if last_words := _last_words(evidence.last_reply):
        action += f'. The last reply ended: "{last_words}"'
    return NextStep(action, f"{nothing}: `sess close` ends the session", is_close=True)


def _inferred(evidence: Evidence, items: Sequence[Item]) -> NextStep:
    """Return the most urgent of the session's own work, its cards, its offers and the repository's chores."""
    # Agents often finish a task list without ticking it off.
    open_items = [item for item in by_priority(items) if item.noted or not item.key.startswith(LEFT_BEHIND)]
    if not evidence.live:  # Once its client has gone, a background shell has nobody to report to.
        open_items = [item for item in open_items if item.kind != "job"]
    chores = {item.key: item for item in items if item.kind == "repository" and item.is_open}
    if OPERATION in chores:
        return _for_repository(chores[OPERATION])
    active = [item for item in open_items if item.status not in ("proposed", "deferred")]
    if own := [item for item in active if not item.key.startswith("card:")]:
        return _for_item(own[0], open_items)
    if from_cards := _from_cards(evidence, items):
        return from_cards
    if active:
        return _for_item(active[0], open_items)
    if PR in chores and chores[PR].text.startswith("Address"):
        return _for_repository(chores[PR])
    if offers := [item for item in open_items if item.status == "proposed"]:
        return _for_item(offers[0], open_items)
    if chores:
        return _for_repository(next(iter(chores.values())))
    if open_items:  # They are all deferred.
        return _for_item(open_items[0], open_items)
    return _for_finished_work(evidence, items)


def told_next_action(evidence: Evidence) -> str:
    """Return the next step that was given with `--next`, or noted since the person last spoke."""
    return one_line(evidence.next_action or evidence.last_noted("next", since=evidence.spoken_at))


def _inherited_next_action(evidence: Evidence, items: Sequence[Item]) -> str:
    """Return the next step that a resume brought, for as long as nothing has happened since."""
    taken_at = evidence.inheritance.at
    if not taken_at:
        return ""
    has_worked = any(turn.updated > taken_at and has_result(turn) for turn in evidence.turns)
    was_overruled = any(item.noted or item.spoken_at > taken_at for item in items)
    return "" if has_worked or was_overruled else evidence.inheritance.summary.next_action


def choose_next_step(evidence: Evidence, items: Sequence[Item]) -> NextStep:
    """Return the next step. One that somebody wrote is kept whole, and an inferred one is kept short."""
    if told := told_next_action(evidence) or _inherited_next_action(evidence, items):
        return NextStep(told, as_sentence(told))
    step = _inferred(evidence, items)
    return NextStep(as_sentence(clip(step.action, _ACTION_LIMIT - 1)), as_sentence(step.move), step.is_close)
