"""The items that the client's own tools record: tasks, plans, pickers, jobs and permission prompts."""

from collections.abc import Sequence

from sess.agents.digest import Ask, Digest, Task, Turn
from sess.agents.events import Question
from sess.base.text import code, count, one_line
from sess.ledger.items.evidence import Evidence
from sess.ledger.items.turns import Conversation
from sess.ledger.model import PERSON, Item, ItemKind, Status
from sess.wording.phrases import title
from sess.wording.prompts import OPENING_LIMIT
from sess.wording.sentences import split_sentences


def _task_item(task: Task, digest: Digest) -> Item:
    blockers = [digest.tasks[task_id] for task_id in task.blocked_by if task_id in digest.tasks]
    waits_for = [title(blocker.text, 60) for blocker in blockers if blocker.is_open]
    text = title(task.text, OPENING_LIMIT)
    item = Item(f"task:{task.id}", "step", task.status, text, words=task.text, turns=(task.turn,))
    if waits_for and task.status == "pending":
        return item._replace(status="blocked", detail=f"After: {'; '.join(waits_for)}")
    return item


def _is_left_behind(tasks: Sequence[Task], conversation: Conversation) -> bool:
    """Return whether a later turn did work without touching any of these tasks."""
    touched = {task.changed_in or task.turn for task in tasks}
    for turn in reversed(conversation.turns):
        if turn.id in touched:
            return False
        if turn.calls and not turn.mid_turn and (turn.files or turn.reading.kind != "question"):
            return True
    return False


def task_items(digest: Digest, conversation: Conversation) -> list[Item]:
    """Return one item for each task. Open tasks that later turns have left behind become one proposal."""
    tasks = list(digest.tasks.values())
    items = [_task_item(task, digest) for task in tasks]
    open_tasks = [task for task in tasks if task.is_open]
    if not open_tasks:
        return [item._replace(folded=True) for item in items]
    if not _is_left_behind(tasks, conversation):
        return items
    texts = "; ".join(task.text for task in open_tasks)
    proposal = Item(
        f"tasks:{open_tasks[0].turn}",
        "offer",
        "proposed",
        title(f"Go back to {count(len(open_tasks), 'task')} left in the task list: {texts}", OPENING_LIMIT),
        turns=(open_tasks[0].turn,),
    )
    if proposal.text.endswith("…"):
        proposal = proposal._replace(words="\n".join(f"- {task.text}" for task in open_tasks))
    folded = []
    for item in items:
        if item.is_open:
            item = item._replace(status="cancelled", detail="Reason: later work left the task list behind")
        folded.append(item._replace(folded=True))
    return [*folded, proposal]


def plan_items(turn: Turn, request: Item, has_result: bool, is_current: bool) -> list[Item]:
    """Return an item for each plan of a turn. Once approved, a plan stands as its request does."""
    items = []
    for plan in turn.plans:
        # Esc at the approval rejects the plan and stops the turn, and yet decides nothing.
        is_undecided = plan is turn.plans[-1] and (plan.approved is None or turn.state != "ended")
        status: Status = "cancelled"
        if plan.approved and is_current and request.status == "done" and not has_result:
            status = "pending"
        elif plan.approved:
            status = request.status
        elif is_current and is_undecided:
            status = "proposed"
        where = f"The plan is in {code(plan.path)}" if plan.path else None
        text = title(f"Carry out the plan: {plan.title.removeprefix('Plan: ')}", OPENING_LIMIT)
        item = Item(f"plan:{plan.id}", "plan", status, text, detail=where, turns=(turn.id,))
        items.append(item._replace(folded=status == "cancelled"))
    return items


def _with_options(question: Question) -> str:
    lines = [question.text]
    for option in question.options:
        lines.append(f"- {option.label}: {option.description}" if option.description else f"- {option.label}")
    return "\n".join(lines)


def _question_title(question: Question) -> str:
    """Return a picker's question. A long one gives its background first, so its last sentence names it."""
    text = question.text
    if len(text) > OPENING_LIMIT and text.rstrip().endswith(("?", "？")):
        text = split_sentences(text)[-1]
    return title(text, OPENING_LIMIT)


def picker_items(ask: Ask, turn: Turn, is_current: bool) -> list[Item]:
    """Return an item for each question of a picker. An answered one is a decision, and so is folded."""
    items = []
    for number, question in enumerate(ask.questions):
        key, text = f"ask:{ask.id}:{number}", _question_title(question)
        if is_current and not ask.answers:
            item = Item(key, "question", "discussing", text, words=_with_options(question))
        else:
            item = Item(key, "question", "done", text, folded=True)
        items.append(item._replace(turns=(turn.id,)))
    return items


def job_items(evidence: Evidence, conversation: Conversation) -> list[Item]:
    """Return an item for each job or subagent that has not reported.

    A job ends with its client, so a session that has ended has only those of its last turn left to tell of.
    """
    items = []
    for job in evidence.digest.jobs.values():
        is_recent = bool(conversation.current) and job.started >= conversation.current[0].started
        is_open = job.outcome is None and (is_recent or evidence.live is not None)
        key, text = f"job:{job.id}", title(job.what, OPENING_LIMIT)
        if is_open:
            detail = f"A background {job.kind} that has not reported"
            # A subagent's report is work still to come. A server or a watcher never reports.
            kind: ItemKind = "obstacle" if job.kind == "subagent" else "job"
            items.append(Item(key, kind, "in-progress", text, detail=detail, turns=(job.turn,)))
        elif key in evidence.ids:
            items.append(Item(key, "job", "done" if job.outcome == "ok" else "cancelled", text))
    return items


def permission_items(evidence: Evidence) -> list[Item]:
    """Return an item for a permission prompt on screen, which only the live client can tell of."""
    digest, live = evidence.digest, evidence.live
    if live is None or live.waiting_for != "permission prompt":
        return []
    if digest.turns and any(plan.approved is None for plan in digest.turns[-1].plans):
        return []  # The prompt asks to approve the plan, which has an item of its own.
    for call in digest.open_calls.values():
        if not call.permitted:
            about = code(one_line(call.command or call.about, 80))
            text = f"Answer the permission prompt for {call.tool} {about}"
            return [Item(f"permission:{call.id}", "obstacle", "blocked", text, owner=PERSON)]
    key = f"permission:{len(digest.turns)}"
    return [Item(key, "obstacle", "blocked", "Answer the permission prompt", owner=PERSON)]
