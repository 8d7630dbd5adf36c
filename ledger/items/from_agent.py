"""The items that the agent leaves: in its last reply, and in its tasks, plans, pickers, jobs and prompts."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from sess.agents.digest import Task, Turn
from sess.agents.events import Question
from sess.base.text import code, count, one_line
from sess.ledger.items.evidence import Evidence
from sess.ledger.model import PERSON, Item, ItemKind, Status
from sess.wording.endings import only_invites_more, read_ending
from sess.wording.phrases import title
from sess.wording.prompts import OPENING_LIMIT
from sess.wording.replies import closing_passage, remaining_work, step_for_person
from sess.wording.sentences import split_sentences

LEFT_BEHIND = "tasks:"  # Begins the key of the one item for a task list that later work has left behind.


def _item(key: str, kind: ItemKind, status: Status, text: str, turn_id: str, words: str = "") -> Item:
    return Item(key, kind, status, title(text, OPENING_LIMIT), words=words, turns=(turn_id,))


def reply_items(turn: Turn, reply: str) -> Iterator[Item]:
    """Yield what a reply says remains, and then its closing question, offer, wait or advice."""
    for number, said in enumerate(remaining_work(reply)):
        yield _item(f"left:{turn.id}:{number}", "remainder", "pending", said, turn.id, said)
    key, ending = f"ending:{turn.id}", read_ending(reply)
    if turn.calls and only_invites_more(ending.text):
        return
    if ending.is_offer:
        yield _item(key, "offer", "proposed", ending.text, turn.id, closing_passage(reply))
    elif ending.kind == "question":
        yield _item(key, "question", "discussing", ending.text, turn.id, closing_passage(reply))
    elif ending.kind == "waiting":
        yield _item(key, "obstacle", "blocked", f"Wait for {ending.text}", turn.id, closing_passage(reply))
    elif step := step_for_person(reply):
        yield replace(_item(key, "offer", "proposed", step, turn.id, closing_passage(reply)), owner=PERSON)


def earlier_reply_items(evidence: Evidence, lapsed: Collection[str]) -> Iterator[Item]:
    """Yield the items of the replies that a status has shown, as the person's next message left them.

    `lapsed` are the keys that have an ID and no item. Reading a reply again is slow.
    """
    for turn, following in pairwise(evidence.turns):
        if f"ending:{turn.id}" not in lapsed and f"left:{turn.id}:0" not in lapsed:
            continue
        answer = following.reading
        is_taken_up = answer.names_nothing and answer.kind in ("yes", "pick", "request")  # As by "fix it".
        for item in reply_items(turn, evidence.reply_of(turn)):
            if item.kind in ("question", "obstacle"):
                yield replace(item, status="done", folded=True)
            elif is_taken_up:
                yield replace(item, status="done", detail="Taken up by the next message", folded=True)
            else:
                yield replace(
                    item, status="cancelled", detail="Reason: the conversation moved on", folded=True
                )


def _is_left_behind(tasks: Sequence[Task], evidence: Evidence) -> bool:
    """Return whether a later turn did work and touched no task."""
    touched = {task.changed_in or task.turn for task in tasks}
    for turn in reversed(evidence.turns):
        if turn.id in touched:
            return False
        only_answered = turn.reading.kind == "question" and not turn.files
        is_going_on = turn.mid_turn or (turn.reading.names_nothing and turn.state != "ended")
        if turn.calls and not is_going_on and not only_answered:
            return True
    return False


def task_items(evidence: Evidence) -> Iterator[Item]:
    """Yield one item for each task. Open tasks that later turns have left behind become one proposal."""
    tasks = list(evidence.digest.tasks.values())
    open_tasks = {task.id: task for task in tasks if task.is_open}
    is_left_behind = _is_left_behind(tasks, evidence)
    for task in tasks:
        key = f"task:{task.id}"
        is_history = not open_tasks and task.turn != tasks[-1].turn  # Of a list that an earlier turn made.
        folded = is_left_behind or is_history
        is_needed = key in evidence.ids or evidence.inheritance.at  # A task may settle inherited work.
        if folded and not is_needed:
            continue  # A long session has thousands.
        item = _item(key, "step", task.status, task.text, task.turn, task.text)
        blockers = [title(open_tasks[other].text, 60) for other in task.blocked_by if other in open_tasks]
        if is_left_behind and task.is_open:
            item = replace(item, status="cancelled", detail="Reason: later work left the task list behind")
        elif blockers and task.status == "pending":
            item = replace(item, status="blocked", detail=f"After: {'; '.join(blockers)}")
        yield replace(item, folded=folded)
    if is_left_behind and open_tasks:
        names = [task.text for task in open_tasks.values()]
        turn_id = next(iter(open_tasks.values())).turn
        text = f"Go back to {count(len(names), 'task')} left in the task list: {'; '.join(names)}"
        words = "- " + "\n- ".join(names) if len(text) > OPENING_LIMIT else ""
        yield _item(LEFT_BEHIND + turn_id, "offer", "proposed", text, turn_id, words)


def plan_items(turn: Turn, once_approved: Status, is_current: bool) -> Iterator[Item]:
    """Yield an item for each plan of a turn."""
    for plan in turn.plans:
        # Esc at the approval rejects the plan and stops the turn, and yet decides nothing.
        is_undecided = plan.approved is None or turn.state != "ended"
        is_newest = is_current and plan is turn.plans[-1]
        status: Status = "cancelled"
        if plan.approved:
            status = once_approved
        elif is_newest and is_undecided:
            status = "proposed"
        text = f"Carry out the plan: {plan.title.removeprefix('Plan: ')}"
        item = _item(f"plan:{plan.id}", "plan", status, text, turn.id)
        where = f"The plan is in {code(plan.path)}" if plan.path else None
        yield replace(item, detail=where, folded=status == "cancelled")


def with_options(question: Question) -> str:
    """Return a picker's question and its options as Markdown."""
    options = [f"- {label}: {meaning}".removesuffix(": ") for label, meaning in question.options]
    return "\n".join([question.text, *options])


def picker_items(turn: Turn, is_current: bool) -> Iterator[Item]:
    """Yield an item for each question of the turn's pickers. An answered one is only a decision."""
    for ask in turn.asks:
        for number, question in enumerate(ask.questions):
            text = question.text
            if len(text) > OPENING_LIMIT and text.rstrip().endswith(("?", "？")):
                text = split_sentences(text)[-1]  # What comes before is background.
            key = f"ask:{ask.id}:{number}"
            item = _item(key, "question", "discussing", text, turn.id, with_options(question))
            if ask.answers or not is_current:
                item = replace(item, status="done", folded=True)
            yield item


def job_items(evidence: Evidence) -> Iterator[Item]:
    """Yield an item for each job or subagent that has not reported, or that a status has shown before."""
    for job in evidence.digest.jobs.values():
        key = f"job:{job.id}"
        text = code(job.what) if job.what == job.command else job.what
        # A job ends with its client. Codex often never asks how a slow command ended.
        is_news = job.started >= evidence.current_since and not job.outlasted_wait
        if job.outcome is None and (evidence.live or is_news):
            # A subagent's report is work still to come. A server or a watcher never reports.
            kind: ItemKind = "obstacle" if job.kind == "subagent" else "job"
            item = _item(key, kind, "in-progress", text, job.turn)
            yield replace(item, detail=f"A background {job.kind} that has not reported")
        elif key in evidence.ids:
            yield _item(key, "job", "done" if job.outcome == "ok" else "cancelled", text, job.turn)


def permission_items(evidence: Evidence) -> Iterator[Item]:
    """Yield an item for a permission prompt on screen, which only the live client can tell of."""
    digest, live = evidence.digest, evidence.live
    if live is None or live.waiting_for != "permission prompt":
        return
    if digest.turns and any(plan.approved is None for plan in digest.turns[-1].plans):
        return  # The prompt asks to approve the plan, which has an item of its own.
    key = f"permission:{len(digest.turns)}"
    text = "Answer the permission prompt"
    for call in digest.open_calls.values():
        if not call.permitted:
            key = f"permission:{call.id}"
            text += f" for {call.tool} {code(one_line(call.command or call.about, 80))}"
            break
    yield Item(key, "obstacle", "blocked", text, owner=PERSON)
