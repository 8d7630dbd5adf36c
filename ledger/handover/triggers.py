"""The signs that it is time for a handover, as `sess handover --check` lists them."""

from collections import Counter
from typing import NamedTuple

from sess.agents.client import Session
from sess.agents.digest import Digest
from sess.agents.hooks.log import load_memo, number
from sess.agents.hooks.model import hooks_of
from sess.agents.texts import prompt_of
from sess.base.state import file_key
from sess.base.text import count, one_line
from sess.ledger.handover.due import context_is_filling, context_use
from sess.wording.wrap_up import asks_for_summary, asks_to_wrap_up

_MANY_CALLS = 40
_MANY_DONE_TASKS = 5
_MANY_PENDING_TASKS = 3


class Trigger(NamedTuple):
    name: str
    detail: str


def _from_prompts(digest: Digest) -> list[Trigger]:
    """The prompt before the last counts while the last did no work: it may only have asked for this check."""
    last_did_work = bool(digest.turns and digest.turns[-1].calls)
    recent = digest.turns[-1:] if last_did_work else digest.turns[-2:]
    for turn in reversed(recent):
        prompt = prompt_of(turn)
        said = f'you said "{one_line(prompt, 60)}"'
        if asks_to_wrap_up(prompt):
            return [Trigger("wrap-up", said)]
        if asks_for_summary(prompt):
            return [Trigger("summary-request", said)]
    return []


def _compaction_point(session: Session, digest: Digest) -> int:
    """Return where the client will compact, or 0. The hook knows best, as it sees the client's own state."""
    seen_by_hook = number(load_memo(session.agent, file_key(session.id)), "compaction_point")
    if seen_by_hook:
        return seen_by_hook
    hooks = hooks_of(session.agent)
    if hooks is None:
        return digest.window or 0
    return hooks.compaction_point(str(session.cwd or ""), digest.tokens or 0, digest.window or 0, "")


def _from_context(digest: Digest, session: Session | None) -> list[Trigger]:
    found = []
    tokens = digest.tokens or 0
    point = _compaction_point(session, digest) if session else 0
    if point and context_is_filling(tokens, point):
        found.append(Trigger("context", context_use(tokens, point)))
    elif digest.context_warning:
        found.append(Trigger("context", "the client warned that the context is filling"))
    if digest.compactions:
        found.append(Trigger("compaction", f"the context was compacted {count(digest.compactions, 'time')}"))
    return found


def _from_size(digest: Digest) -> list[Trigger]:
    found = []
    tasks = Counter(task.status for task in digest.tasks.values())
    pending = tasks["pending"] + tasks["in-progress"]
    if tasks["done"] > _MANY_DONE_TASKS and pending > _MANY_PENDING_TASKS:
        found.append(Trigger("task-list", f"{tasks['done']} tasks completed and {pending} pending"))
    if digest.tool_calls > _MANY_CALLS:
        found.append(Trigger("tool-calls", count(digest.tool_calls, "tool call")))
    return found


def triggers(digest: Digest, session: Session | None) -> list[Trigger]:
    return [*_from_prompts(digest), *_from_context(digest, session), *_from_size(digest)]
