"""The part of the fold that keeps the agent's task list."""

from msgspec.structs import replace

from sess.agents.digest import Digest, Task
from sess.agents.events import TaskChanged, TaskListed
from sess.agents.masking import masked_line
from sess.base.files import fingerprint


def _last_turn_id(digest: Digest) -> str:
    return digest.turns[-1].id if digest.turns else ""


def replace_tasks(digest: Digest, event: TaskListed) -> None:
    """Take in a whole list, whose tasks are known by their text. An open task that it omits is cancelled."""
    turn_id = _last_turn_id(digest)
    listed: dict[str, Task] = {}
    for text, status in event.tasks:
        task_id = fingerprint(text)
        known = digest.tasks.get(task_id)
        if known and known.status == status:
            listed[task_id] = known
        elif known and known.is_open:
            listed[task_id] = replace(known, status=status, changed_in=turn_id)
        else:
            listed[task_id] = Task(task_id, masked_line(text), status, turn_id, changed_in=turn_id)
    for task_id in listed:
        digest.tasks.pop(task_id, None)  # It is put back below, in the order of the new list.
    for task_id in digest.latest_task_ids:
        task = digest.tasks.get(task_id)
        if task and task.is_open:
            digest.tasks[task_id] = replace(task, status="cancelled", changed_in=turn_id)
    digest.tasks.update(listed)
    digest.latest_task_ids = dict.fromkeys(listed)
    digest.tasks_at = event.at


def change_task(digest: Digest, event: TaskChanged) -> None:
    """Create or update one task. An update of an unknown task is ignored unless it gives a text."""
    turn_id = _last_turn_id(digest)
    digest.tasks_at = event.at
    task = digest.tasks.get(event.id) or Task(event.id, "", "pending", turn_id)
    text = masked_line(event.text) if event.text else task.text
    if text:
        blockers = tuple(dict.fromkeys(task.blocked_by + event.blocked_by))
        digest.tasks[task.id] = Task(task.id, text, event.status or task.status, task.turn, blockers, turn_id)
        digest.latest_task_ids[task.id] = None
