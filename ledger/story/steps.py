"""The steps under a request, from a task list, an approved plan or the prompt itself."""

from collections import defaultdict
from collections.abc import Sequence

from sess.agents.digest import Digest, Task
from sess.base.text import clip
from sess.ledger.model import FINISHED, UNDER_WAY, Item, Status
from sess.ledger.story import replies, shortfalls
from sess.ledger.story.conversation import Conversation
from sess.ledger.story.orders import subject_words
from sess.ledger.story.prose import coverage, keywords, title
from sess.ledger.story.work import Request
from sess.wording.cards import steps_called_done

_BRIEF_REPLY = 200
_FINISHED_SHOWN = 6  # Of a request that is still open.


def _from_tasks(tasks: Sequence[Task], digest: Digest, parent: str | None) -> list[Item]:
    steps = []
    for task in tasks:
        holders = [digest.tasks[each] for each in task.blocked_by if each in digest.tasks]
        holding = [title(each.text, 60) for each in holders if each.status not in FINISHED]
        status: Status = "blocked" if holding and task.status == "pending" else task.status
        detail = f"After: {'; '.join(holding)}" if status == "blocked" else None
        steps.append(Item(f"task:{task.id}", "step", status, title(task.text), detail=detail, parent=parent))
    return _in_dependency_order(steps, tasks)


def _in_dependency_order(steps: Sequence[Item], tasks: Sequence[Task]) -> list[Item]:
    depth = {task.id: 0 for task in tasks}
    for _ in range(min(len(tasks), 20)):  # Bounded, since a list may hold a cycle.
        for task in tasks:
            if task.blocked_by and task.status not in FINISHED:
                depth[task.id] = 1 + max(depth.get(each, -1) for each in task.blocked_by)
    return [step for step, task in sorted(zip(steps, tasks, strict=True), key=lambda pair: depth[pair[1].id])]


def apply_rulings(steps: Sequence[Item], story: Conversation) -> None:
    for ruling in story.rulings[-20:]:
        for step in steps:
            if step.is_open and coverage(ruling.words, keywords(step.text)) > 0.6:
                step.status, step.detail, step.spoken_at = ruling.status, ruling.detail, ruling.at


def apply_claims(steps: Sequence[Item], labels: Sequence[str], claims: Sequence[str]) -> None:
    """For steps that nobody ticks off: done where a reply reports them, by number or by name."""
    numbered = {label for claim in claims for label in steps_called_done(claim, labels)}
    for step, label in zip(steps, labels, strict=True):
        words = keywords(step.text)
        if step.is_open and (
            label in numbered or any(coverage(words, keywords(each)) > 0.8 for each in claims)
        ):
            step.status = "done"


def left_something(request: Request, story: Conversation) -> bool:
    return any(
        item.parent == request.item.key
        and item.kind == "promise"
        and item.status == "pending"
        and not item.owner
        for item, _ in story.loose_ends
    )


def _finishes_its_steps(request: Request, steps: Sequence[Item], story: Conversation, is_stale: bool) -> bool:
    """Agents stop updating a list while they go on working, so the reply outranks a stale one."""
    reply = request.reply
    if request.confirmed or left_something(request, story):
        return request.confirmed
    if replies.claims_everything(reply):
        return True
    if not is_stale or not request.has_result or shortfalls.sounds_partial(reply):
        return False
    if len(reply) > _BRIEF_REPLY or coverage(subject_words(request.item.text), keywords(reply)) == 1:
        return True
    # A brief reply has done only the steps that it names, and "ok" adds nothing to a list that was kept up.
    unstarted = {step.text for step in steps if step.status == "pending"}
    if unstarted and any(step.status == "done" for step in steps) and not replies.claims_result(reply):
        return False
    return unstarted.isdisjoint(replies.passes_over(reply, [step.text for step in steps]))


def _is_set_aside(step: Item, steps: Sequence[Item]) -> bool:
    """Dropped or put off, as opposed to reworded."""
    words = subject_words(step.text)
    return step.status in ("cancelled", "deferred") and not any(
        each.status == "done" and coverage(words, keywords(each.text)) >= 0.5 for each in steps
    )


def _reconcile(request: Request, steps: Sequence[Item], story: Conversation, is_stale: bool) -> None:
    item, open_steps = request.item, [step for step in steps if step.status in UNDER_WAY]
    if item.status == "done" and open_steps and not _finishes_its_steps(request, steps, story, is_stale):
        item.status, item.folded = "in-progress", False
        item.detail = f"{len(steps) - len(open_steps)} of {len(steps)} steps done"
    if item.status == "done" and not request.plan:
        taken = [step.text for step in steps if step.status not in ("cancelled", "deferred")]
        item.result = clip(f"steps: {'; '.join(taken)}", 400) if taken else item.result
    is_settled = item.status in (*FINISHED, "deferred")
    for step in steps:
        is_set_aside = item.status == "done" and _is_set_aside(step, steps)
        if is_settled and step.status in UNDER_WAY:
            step.status, step.detail, step.spoken_at = item.status, None, item.spoken_at
        step.folded = is_settled and not item.folded and not is_set_aside
    for step in [each for each in steps if not each.is_open][:-_FINISHED_SHOWN]:
        step.folded = True


def _from_words(request: Request) -> list[Item]:
    """The steps of its plan, or else the several things that the person asked for."""
    key, texts = request.item.key, request.plan or request.orders
    source = "step" if request.plan else "order"
    steps = [Item(f"{source}:{key}:{n}", "step", "pending", text, parent=key) for n, text in enumerate(texts)]
    apply_claims(steps, [str(n + 1) for n in range(len(steps))], request.claims)
    if not request.plan and request.item.status == "done":
        for step in steps:
            step.status = "done"
    return steps


def _drop_repeats(story: Conversation, steps: Sequence[Item]) -> None:
    """A promise of what a task already names is that task."""
    for item, _ in story.loose_ends:
        if item.kind == "promise" and (twin := story.best_match(item.text, steps, least=0.6)):
            item.status, item.folded = twin.status, True


def with_steps(story: Conversation, digest: Digest) -> list[Item]:
    """The conversation's items, each request followed by its steps."""
    tasks_of: dict[str | None, list[Task]] = defaultdict(list)
    for task in digest.tasks.values():
        tasks_of[story.request_of_turn.get(task.turn)].append(task)
    edited_at = (
        max((touches[-1].at for touches in digest.files.values() if touches), default=0) if tasks_of else 0
    )
    items = _from_tasks(tasks_of[None], digest, None)
    for item in story.items:
        items.append(item)
        request = story.requests.get(item.key)
        if request is None or not (item.key in tasks_of or request.plan or request.orders):
            continue
        steps = _from_tasks(tasks_of.get(item.key, ()), digest, item.key) or _from_words(request)
        apply_rulings(steps, story)
        _reconcile(request, steps, story, is_stale=item.key not in tasks_of or edited_at > digest.tasks_at)
        _drop_repeats(story, steps)
        items += steps
    return items
