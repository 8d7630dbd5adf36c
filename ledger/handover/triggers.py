"""The signs that it is time for a handover."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from sess.agents.digest import Digest
from sess.base.sentences import pattern
from sess.base.text import count, one_line
from sess.ledger.handover.due import asks_to_wrap_up, context_is_filling, context_use

_MANY_CALLS = 40
_ASKS_FOR_SUMMARY = (
    r"\b(?:summari[sz]e|recap) (?:where we|what we|(?:the|this|our) (?:session|conversation|progress|work))|"
    r"\b(?:summary|recap) (?:of )?(?:where we|what we|so far|"
    r"(?:the|this|our) (?:session|conversation|progress))|\bgive me a (?:summary|recap)\W*$|\bsave ?point\b|"
    r"\b(?:write|make|do|create|need) (?:me )?a hand-?(?:over|off)"
)


class Trigger(NamedTuple):
    name: str
    detail: str


def _from_prompts(digest: Digest) -> Iterator[Trigger]:
    """The prompt before the last counts while the last did no work: it may only have asked for this check."""
    recent = digest.turns[-1:] if digest.turns and digest.turns[-1].calls else digest.turns[-2:]
    for turn in reversed(recent):
        said = f'you said "{one_line(turn.prompt, 60)}"'
        if asks_to_wrap_up(turn.prompt):
            yield Trigger("wrap-up", said)
        elif pattern(_ASKS_FOR_SUMMARY).search(turn.prompt[:500]):
            yield Trigger("summary-request", said)


def _from_context(digest: Digest) -> Iterator[Trigger]:
    if digest.tokens and context_is_filling(digest.tokens, digest.window):
        yield Trigger("context", context_use(digest.tokens, digest.window))
    elif digest.context_warning:
        yield Trigger("context", "the client warned that the context is filling")
    if digest.compactions:
        yield Trigger("compaction", f"the context was compacted {count(digest.compactions, 'time')}")


def triggers(digest: Digest) -> list[Trigger]:
    found = [*list(_from_prompts(digest))[:1], *_from_context(digest)]
    tasks = Counter(task.status for task in digest.tasks.values())
    pending = tasks["pending"] + tasks["in-progress"]
    if tasks["done"] > 5 and pending > 3:
        found.append(Trigger("task-list", f"{tasks['done']} tasks completed and {pending} pending"))
    if digest.tool_calls > _MANY_CALLS:
        found.append(Trigger("tool-calls", count(digest.tool_calls, "tool call")))
    return found
