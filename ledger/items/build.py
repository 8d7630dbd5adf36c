"""Building a session's ledger from its evidence. Inference can leave only the last turn open."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sess.cards.ids import mentioned_ids
from sess.cards.model import Card
from sess.ledger.items import from_notes, from_replies, from_tools, overview
from sess.ledger.items.decisions import decisions_in, standing_instructions
from sess.ledger.items.evidence import Evidence
from sess.ledger.items.from_cards import card_step_items
from sess.ledger.items.from_inheritance import inherited_item
from sess.ledger.items.from_prompts import reminder_items, request_item, whole_request
from sess.ledger.items.next_action import choose_next_step, told_next_action
from sess.ledger.items.requests import Request, sort_into_requests
from sess.ledger.items.turns import Conversation, is_resume, read_conversation
from sess.ledger.model import INHERITED, UNDER_WAY, Item, Ledger
from sess.ledger.state.item_ids import item_id
from sess.wording.phrases import coverage, keywords, title


def _parts_of(request: Request, item: Item, evidence: Evidence, conversation: Conversation) -> list[Item]:
    """Return the plans and pickers of a request and, if its turn is the last, what the reply leaves open."""
    parts = []
    for turn in request.turns:
        is_current = turn.started >= conversation.current[0].started
        parts += from_tools.plan_items(turn, item, request.has_result, is_current)
        for ask in turn.asks:
            parts += from_tools.picker_items(ask, turn, is_current)
        if turn is conversation.turns[-1] and not request.verdict:
            from_reply = from_replies.reply_items(turn, conversation.last_reply)
            if is_resume(turn) and evidence.inheritance.summary.open_items:
                from_reply = _not_carried(from_reply, evidence)
            parts += from_reply
    return parts


def _not_carried(from_reply: Sequence[Item], evidence: Evidence) -> list[Item]:
    """Return the items of the reply to a resume, less those that only repeat what was carried."""
    if any(item.status == "discussing" for item in evidence.inheritance.summary.open_items):
        return []
    return [item for item in from_reply if item.kind in ("question", "obstacle")]


def _reason_to_stay_open(request: Request, item: Item, parts: Sequence[Item]) -> str | None:
    """Return why the last request, whose turn ended, has open tasks or has yet to deliver."""
    if item.status != "done" or request.inherited:
        return None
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


def _conversation_items(evidence: Evidence, conversation: Conversation) -> list[Item]:
    """Return each request, followed by its tasks, its other parts and the reminders in its messages."""
    tasks_by_turn: dict[str, list[Item]] = defaultdict(list)
    for task in from_tools.task_items(evidence.digest, conversation):
        tasks_by_turn[task.turns[0]].append(task)
    items = []
    for request in sort_into_requests(conversation.turns, evidence.inheritance):
        if request.inherited:
            item = inherited_item(request, request.inherited, evidence, conversation)
        else:
            item = request_item(request, evidence, conversation)
        parts = [task for turn in request.turns for task in tasks_by_turn.pop(turn.id, ())]
        parts += _parts_of(request, item, evidence, conversation)
        is_last = bool(request.turns) and request.turns[-1] is conversation.turns[-1]
        if is_last and (reason := _reason_to_stay_open(request, item, parts)):
            words = whole_request(request, evidence)
            item = item._replace(status="in-progress", detail=reason, words=words, folded=False)
        items.append(item)
        for part in parts:
            if request.verdict and part.is_open:
                part = part._replace(status=item.status, folded=True)
            items.append(part._replace(parent=item.key))
        for turn in request.turns:
            items += reminder_items(turn)
    for tasks in tasks_by_turn.values():
        items += tasks
    return items


def _without_twins(items: Sequence[Item], steps: Sequence[Item]) -> list[Item]:
    """Return `items` and `steps`, where a request or a task that repeats a step takes its place."""
    merged = list(items)
    for step in steps:
        said = keywords(step.text)
        for index, item in enumerate(merged):
            if _repeats(item, step, said):
                status = item.status if step.is_open else step.status
                merged[index] = item._replace(status=status, card=step.card)
                break
        else:
            merged.append(step)
    return merged


def _repeats(item: Item, step: Item, said: frozenset[str]) -> bool:
    if item.folded or item.kind not in ("request", "step") or item.key.startswith("card:"):
        return False
    own = keywords(item.text)
    return item.text == step.text or (coverage(said, own) > 0.8 and coverage(own, said) >= 0.5)


def _settled_by_tasks(items: Sequence[Item]) -> list[Item]:
    """Return the items, where a task that repeats inherited work gives it its status and is folded."""
    inherited = [index for index, item in enumerate(items) if item.key.startswith(INHERITED)]
    settled = list(items)
    for task_index, task in enumerate(items):
        if not inherited or not task.key.startswith("task:") or task.status == "cancelled":
            continue
        for index in inherited:
            if coverage(keywords(items[index].text), keywords(task.text)) > 0.8:
                settled[index] = items[index]._replace(status=task.status, detail=task.detail)
                settled[task_index] = task._replace(folded=True)
    return settled


def _numbered(items: Sequence[Item], ids: Mapping[str, int]) -> list[Item]:
    """Return the items to show, with their IDs. A folded item is shown only if it already has one."""
    last = max(ids.values(), default=0)
    shown = {}
    for item in items:
        if item.key in ids:
            shown[item.key] = item._replace(id=item_id(ids[item.key]))
        elif not item.folded and item.key not in shown:
            last += 1
            shown[item.key] = item._replace(id=item_id(last))
    return list(shown.values())


def _in_workstreams(items: Sequence[Item], cards: Sequence[Card]) -> list[Item]:
    """Return the items with their workstreams: a noted one, else the card's, else the parent's."""
    summaries = {card.id: card.summary for card in cards}
    placed: dict[str | None, Item] = {}
    for item in items:
        parent, card = placed.get(item.parent), item.card
        if summaries and not card:
            card = next(iter(mentioned_ids(item.text, summaries)), parent.card if parent else None)
        if item.workstream:
            workstream = item.workstream
        elif card:
            workstream = title(f"{card} {summaries.get(card, '')}", 70)
        elif parent:
            workstream = parent.workstream
        else:
            workstream = "Carried over" if item.key.startswith(INHERITED) else "Work"
        placed[item.key] = item._replace(card=card, workstream=workstream)
    return list(placed.values())


def _all_items(evidence: Evidence, conversation: Conversation) -> list[Item]:
    items = _settled_by_tasks(_conversation_items(evidence, conversation))
    items += from_replies.earlier_reply_items(evidence, conversation, {item.key for item in items})
    items += from_tools.job_items(evidence, conversation)
    items += from_tools.permission_items(evidence)
    items += from_notes.note_items(evidence.notes, conversation.turns)
    items = _without_twins(items, card_step_items(evidence, conversation))
    items += evidence.repository_items
    items += from_notes.orphan_items(evidence.notes, evidence.ids, items)
    items = from_notes.overruled(_numbered(items, evidence.ids), evidence.notes)
    return _in_workstreams(items, evidence.cards)


def build_ledger(evidence: Evidence) -> Ledger:
    """Return where the session stands. Items that had no ID get the next free ones."""
    conversation = read_conversation(evidence)
    inherited, notes = evidence.inheritance.summary, evidence.notes
    items = _all_items(evidence, conversation)
    topic, topic_source = overview.topic_of(evidence, conversation, items)
    next_step = choose_next_step(evidence, conversation, items)
    unfinished = overview.unfinished_work(items, evidence.has_session)
    park_reason = overview.park_reason(unfinished, items, evidence.has_session)
    if evidence.next_action or (not evidence.has_session and told_next_action(evidence, conversation)):
        park_reason = park_reason or "a next step was given"
    lessons = [*inherited.lessons, *from_notes.noted_texts(notes, "lesson"), *evidence.written_lessons]
    watch_outs = [*inherited.watch_outs, *from_notes.noted_texts(notes, "watch-out")]
    return Ledger(
        topic=topic,
        topic_source=topic_source,
        outcome=overview.outcome_of(items, conversation),
        next_move=next_step.move,
        next_action=next_step.action,
        next_is_close=next_step.is_close,
        items=items,
        state=overview.state_of(evidence, conversation, items),
        decisions=decisions_in(evidence),
        instructions=standing_instructions(evidence.digest.turns, inherited.instructions),
        watch_outs=list(dict.fromkeys(watch_outs)),
        lessons=list(dict.fromkeys(lessons)),
        last_turn=conversation.turns[-1] if conversation.turns else None,
        failures=conversation.failures,
        unfinished=unfinished,
        park_reason=park_reason,
    )
