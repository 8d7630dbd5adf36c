"""The signs that it is time for a handover, as `sess handover --check` lists them."""

from collections import Counter
from collections.abc import Iterator

from sess.agents.client import Session
from sess.agents.digest import Digest
from sess.agents.hooks.fields import number
from sess.agents.hooks.log import load_memo
from sess.agents.hooks.model import hooks_of
from sess.agents.texts import prompt_of
from sess.base.state import file_key
from sess.base.text import count, one_line
from sess.ledger.handover.due import context_is_filling, context_use
from sess.wording.wrap_up import wish_to_stop

_MANY_CALLS, _MANY_DONE_TASKS, _MANY_PENDING_TASKS = 40, 5, 3


def _compaction_point(session: Session, digest: Digest) -> int:
    """Return where the client will compact, or 0. The hook knows best, as it sees the client's own state."""
    seen_by_hook = number(load_memo(session.agent, file_key(session.id)), "compaction_point")
    hooks = hooks_of(session.agent)
    if seen_by_hook or hooks is None:
        return seen_by_hook
    return hooks.compaction_point(str(session.cwd or ""), digest.tokens or 0, digest.window or 0, "")


def triggers(digest: Digest, session: Session) -> Iterator[tuple[str, str]]:
    """Yield the name and the detail of each trigger that holds."""
    # The prompt before the last counts while the last did no work: it may only have asked for this check.
    recent = digest.turns[-2:]
    if recent and recent[-1].calls:
        recent = recent[-1:]
    for prompt in map(prompt_of, reversed(recent)):
        if name := wish_to_stop(prompt):
            yield name, f'you said "{one_line(prompt, 60)}"'
            break
    tokens = digest.tokens or 0
    point = _compaction_point(session, digest)
    if point and context_is_filling(tokens, point):
        yield "context", context_use(tokens, point)
    if digest.compactions:
        yield "compaction", f"the context was compacted {count(digest.compactions, 'time')}"
    tasks = Counter(task.status for task in digest.tasks.values())
    pending = tasks["pending"] + tasks["in-progress"]
    if tasks["done"] > _MANY_DONE_TASKS and pending > _MANY_PENDING_TASKS:
        yield "task-list", f"{tasks['done']} tasks completed and {pending} pending"
    if digest.tool_calls > _MANY_CALLS:
        yield "tool-calls", count(digest.tool_calls, "tool call")
