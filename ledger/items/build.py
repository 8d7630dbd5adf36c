"""Building a session's ledger from its evidence. Inference can leave only the last turn open."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count

from msgspec.structs import replace

from sess.cards.ids import mentioned_ids
from sess.ledger.items import from_agent, overview
from sess.ledger.items.decisions import decisions_in, standing_instructions
from sess.ledger.items.evidence import Evidence, is_resume
from sess.ledger.items.from_notes import add_noted_items, apply_notes
from sess.ledger.items.from_prompts import reminder_items, request_item, whole_request
from sess.ledger.items.next_action import choose_next_step
from sess.ledger.items.requests import Request, sort_into_requests
from sess.ledger.model import INHERITED, UNDER_WAY, Item, Ledger, by_priority
from sess.ledger.state.item_ids import item_id
from sess.ledger.summary import joined
from sess.wording.phrases import keywords, repeats, title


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
        return "The agent asked a question, and has changed no file"
    return None


def _with_parts(request: Request, parts: list[Item], evidence: Evidence) -> list[Item]:
    """Return a request, its tasks in `parts`, its plans and pickers, and what the last reply leaves open."""
    item = request_item(request, evidence)
    for turn in request.turns:
        if turn.plans or turn.asks:
            is_current = turn.started >= evidence.current_since
            is_yet_to_begin = is_current and item.status == "done" and not request.has_result
            parts += from_agent.plan_items(turn, "pending" if is_yet_to_begin else item.status, is_current)
            parts += from_agent.picker_items(turn, is_current)
    is_last = request.turns and request.turns[-1] is evidence.turns[-1]
    if is_last and not request.verdict:
        parts += _last_reply_items(evidence)
        seems_done = item.status == "done" and not request.inherited
        if seems_done and (reason := _reason_to_stay_open(request, parts)):
            words = whole_request(request, evidence)
            item = replace(item, status="in-progress", detail=reason, words=words, folded=False)
    items = [item]
    for part in parts:
        if request.verdict and part.is_open:
            part = replace(part, status=item.status, folded=True)
        items.append(replace(part, parent=item.key))
    return items


def _conversation_items(evidence: Evidence) -> list[Item]:
    """Return each request, followed by its parts and by the reminders in its messages."""
    tasks_by_turn: dict[str, list[Item]] = defaultdict(list)
    for task in from_agent.task_items(evidence):
        tasks_by_turn[task.turns[0]].append(task)
    items = []
    for request in sort_into_requests(evidence):
        tasks = [task for turn in request.turns for task in tasks_by_turn.pop(turn.id, ())]
        items += _with_parts(request, tasks, evidence)
        items += chain.from_iterable(map(reminder_items, request.turns))
    return [*items, *chain(*tasks_by_turn.values())]


def _settle_by_tasks(items: dict[str, Item]) -> None:
    """Give inherited work the status of a task that repeats it, and fold that task."""
    tasks = [item for item in items.values() if item.key.startswith("task:") and item.status != "cancelled"]
    for carried in [item for item in items.values() if item.key.startswith(INHERITED)]:
        words = keywords(carried.text)
        for task in tasks:
            if repeats(task.text, words):
                items[carried.key] = replace(carried, status=task.status, detail=task.detail)
                items[task.key] = replace(task, folded=True)


def _shown(items: Iterable[Item], evidence: Evidence) -> list[Item]:
    """Return the items with their IDs, cards and workstreams. A folded item is shown only if it has an ID."""
    summaries = {card.id: card.summary for card in evidence.cards}
    new_numbers = count(max(evidence.ids.values(), default=0) + 1)
    shown: dict[str | None, Item] = {}
    for item in items:
        if item.folded and item.key not in evidence.ids:
            continue
        number = evidence.ids.get(item.key) or next(new_numbers)
        parent = shown.get(item.parent)
        card = item.card
        if summaries and not card:
            card = next(iter(mentioned_ids(item.text, summaries)), parent.card if parent else None)
        stream = "Carried over" if item.key.startswith(INHERITED) else "Work"
        if card:
            stream = title(f"{card} {summaries.get(card, '')}", 70)
        elif parent:
            stream = parent.workstream
        shown[item.key] = replace(item, id=item_id(number), card=card, workstream=item.workstream or stream)
    return list(shown.values())


def _all_items(evidence: Evidence) -> list[Item]:
    items = {item.key: item for item in _conversation_items(evidence)}
    for item in chain(
        from_agent.earlier_reply_items(evidence, evidence.ids.keys() - items),
        from_agent.job_items(evidence),
        from_agent.permission_items(evidence),
        *(reminder_items(turn) for turn in evidence.digest.turns if turn.reading.reminders),
    ):
        items.setdefault(item.key, item)  # An accepted offer, and most reminders, are there already.
    add_noted_items(items, evidence)
    _settle_by_tasks(items)
    if evidence.cards:  # Most sessions have none, and are spared the import.
        from sess.ledger.items.from_cards import add_card_steps

        add_card_steps(items, evidence)
    items |= {item.key: item for item in evidence.repository_items}
    apply_notes(items, evidence)
    return _shown(items.values(), evidence)


def build_ledger(evidence: Evidence) -> Ledger:
    """Return where the session stands. Items that had no ID get the next free ones."""
    items = _all_items(evidence)
    inherited = evidence.inheritance.summary
    topic, topic_source = overview.topic_of(evidence, items)
    next_step = choose_next_step(evidence, items)
    # With no session nothing records progress, so only notes count. A job is for the close's own gate.
    work = [item for item in by_priority(items) if evidence.has_session or item.noted]
    unfinished = [item for item in work if item.status in UNDER_WAY and item.kind != "job"]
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
        park_reason=overview.park_reason(evidence, unfinished, work),
    )
