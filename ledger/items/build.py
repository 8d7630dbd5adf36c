"""Building a session's ledger from its evidence. Inference can leave only the last turn open."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from sess.cards.ids import mentioned_ids
from sess.ledger.items import from_agent, overview
from sess.ledger.items.decisions import decisions_in, standing_instructions
from sess.ledger.items.evidence import Evidence, is_resume
from sess.ledger.items.from_cards import card_step_items
from sess.ledger.items.from_notes import apply_notes, note_items
from sess.ledger.items.from_prompts import reminder_items, request_item, whole_request
from sess.ledger.items.next_action import choose_next_step, told_next_action
from sess.ledger.items.requests import Request, sort_into_requests
from sess.ledger.model import INHERITED, UNDER_WAY, Item, Ledger, by_priority
from sess.ledger.state.item_ids import item_id
from sess.ledger.summary import joined
from sess.wording.phrases import coverage, keywords, title


def _last_reply_items(evidence: Evidence) -> list[Item]:
    """Return what the last reply leaves open. The reply to a resume mostly repeats what was carried."""
    turn, carried = evidence.turns[-1], evidence.inheritance.summary.open_items
    items = list(from_agent.reply_items(turn, evidence.last_reply))
    if not carried or not is_resume(turn):
        return items
    if any(item.status == "discussing" for item in carried):
        return []
    return [item for item in items if item.kind in ("question", "obstacle")]


def _reason_to_stay_open(request: Request, parts: Sequence[Item]) -> str | None:
    """Return why the last request, whose turn ended, has open tasks or has yet to deliver."""
    tasks = [part for part in parts if part.kind == "step"]
    if any(task.status in UNDER_WAY for task in tasks):
        return f"{sum(not task.is_open for task in tasks)} of {len(tasks)} tasks done"
    if request.has_result or request.is_only_a_question:
        return None
    if any(part.kind == "plan" and part.is_open for part in parts):
        return "Its plan has not been carried out"
    if any(part.status == "discussing" for part in parts):
        return "The agent asked something before changing anything"
    return None


def _with_parts(request: Request, parts: list[Item], evidence: Evidence) -> Iterator[Item]:
    """Yield a request, its tasks in `parts`, its plans and pickers, and what the last reply leaves open."""
    item = request_item(request, evidence)
    for turn in request.turns:
        is_current = turn.started >= evidence.current_since
        once_approved = item.status
        if is_current and item.status == "done" and not request.has_result:
            once_approved = "pending"
        parts += from_agent.plan_items(turn, once_approved, is_current)
        parts += from_agent.picker_items(turn, is_current)
    if request.turns and request.turns[-1] is evidence.turns[-1] and not request.verdict:
        parts += _last_reply_items(evidence)
        reason = _reason_to_stay_open(request, parts)
        if reason and item.status == "done" and not request.inherited:
            words = whole_request(request, evidence)
            item = replace(item, status="in-progress", detail=reason, words=words, folded=False)
    yield item
    for part in parts:
        if request.verdict and part.is_open:
            part = replace(part, status=item.status, folded=True)
        yield replace(part, parent=item.key)


def _session_items(evidence: Evidence) -> Iterator[Item]:
    tasks_by_turn: dict[str, list[Item]] = defaultdict(list)
    for task in from_agent.task_items(evidence):
        tasks_by_turn[task.turns[0]].append(task)
    for request in sort_into_requests(evidence):
        tasks = [task for turn in request.turns for task in tasks_by_turn.pop(turn.id, ())]
        yield from _with_parts(request, tasks, evidence)
        for turn in request.turns:
            yield from reminder_items(turn)
    for tasks in tasks_by_turn.values():
        yield from tasks
    yield from from_agent.earlier_reply_items(evidence)
    yield from from_agent.job_items(evidence)
    yield from from_agent.permission_items(evidence)
    yield from note_items(evidence)


def _settle_by_tasks(items: dict[str, Item]) -> None:
    """Give inherited work the status of a task that repeats it, and fold that task."""
    tasks = [item for item in items.values() if item.key.startswith("task:") and item.status != "cancelled"]
    for carried in [item for item in items.values() if item.key.startswith(INHERITED)]:
        for task in tasks:
            if coverage(keywords(carried.text), keywords(task.text)) > 0.8:
                items[carried.key] = replace(carried, status=task.status, detail=task.detail)
                items[task.key] = replace(task, folded=True)


def _add_card_steps(items: dict[str, Item], evidence: Evidence) -> None:
    """Add the steps of the cards' Plans. A request or a task that repeats a step takes its place."""
    own_keys = [key for key, item in items.items() if item.kind in ("request", "step") and not item.folded]
    for step in card_step_items(evidence):
        planned = keywords(step.text)
        for key in own_keys:
            item, said = items[key], keywords(items[key].text)
            is_alike = coverage(planned, said) > 0.8 and coverage(said, planned) >= 0.5
            if is_alike or item.text == step.text:
                items[key] = replace(item, status=item.status if step.is_open else "done", card=step.card)
                break
        else:
            items[step.key] = step


def _shown(items: Iterable[Item], evidence: Evidence) -> list[Item]:
    """Return the items with their IDs and workstreams. A folded item is shown only if it has an ID."""
    summaries = {card.id: card.summary for card in evidence.cards}
    last = max(evidence.ids.values(), default=0)
    shown: dict[str | None, Item] = {}
    for item in items:
        if item.key not in evidence.ids:
            if item.folded:
                continue
            last += 1
        parent, card = shown.get(item.parent), item.card
        if summaries and not card:
            card = next(iter(mentioned_ids(item.text, summaries)), parent.card if parent else None)
        if card:
            workstream = title(f"{card} {summaries.get(card, '')}", 70)
        elif parent:
            workstream = parent.workstream
        else:
            workstream = "Carried over" if item.key.startswith(INHERITED) else "Work"
        number = evidence.ids.get(item.key, last)
        shown[item.key] = replace(
            item, id=item_id(number), card=card, workstream=item.workstream or workstream
        )
    return list(shown.values())


def _all_items(evidence: Evidence) -> list[Item]:
    items: dict[str, Item] = {}
    for item in _session_items(evidence):
        items.setdefault(item.key, item)  # An offer that became a request keeps its key.
    _settle_by_tasks(items)
    _add_card_steps(items, evidence)
    items |= {item.key: item for item in evidence.repository_items}
    apply_notes(items, evidence)
    return _shown(items.values(), evidence)


def build_ledger(evidence: Evidence) -> Ledger:
    """Return where the session stands. Items that had no ID get the next free ones."""
    items, inherited = _all_items(evidence), evidence.inheritance.summary
    # With no session nothing records progress, so only the person's notes can say that work is open.
    open_items = [item for item in by_priority(items) if evidence.has_session or item.noted]
    # A background job is for the close's own gate.
    unfinished = [item for item in open_items if item.status in UNDER_WAY and item.kind != "job"]
    park_reason = overview.park_reason(
        unfinished, [item for item in open_items if item.status == "discussing"]
    )
    if evidence.next_action or (not evidence.has_session and told_next_action(evidence)):
        park_reason = park_reason or "a next step was given"
    topic, topic_source = overview.topic_of(evidence, items)
    next_step = choose_next_step(evidence, items)
    return Ledger(
        topic=topic,
        topic_source=topic_source,
        outcome=overview.outcome_of(evidence, items),
        next_move=next_step.move,
        next_action=next_step.action,
        next_is_close=next_step.is_close,
        items=items,
        state=list(overview.state_of(evidence, items)),
        decisions=list(dict.fromkeys(decisions_in(evidence))),
        instructions=standing_instructions(evidence),
        watch_outs=list(joined(inherited.watch_outs, evidence.noted("watch-out"))),
        lessons=list(joined(inherited.lessons, [*evidence.noted("lesson"), *evidence.written_lessons])),
        last_turn=evidence.turns[-1] if evidence.turns else None,
        failures=evidence.failures,
        unfinished=unfinished,
        park_reason=park_reason,
    )
