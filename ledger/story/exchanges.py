"""Turns as exchanges: what was asked, the work that followed, and how the reply ended."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from sess.agents.digest import Turn, TurnState
from sess.ledger.state.inheritance import launch_id_in
from sess.ledger.story.intent import Intent, read_intent
from sess.ledger.story.orders import CHANGE_VERBS, first_word
from sess.wording.endings import Ending, read_ending

_WORTH_A_PROCESS = 50  # Exchanges.
_Wording = tuple[tuple[Intent, ...], Ending]


class Exchange(NamedTuple):
    """A turn, with the prompts that were typed while it ran."""

    prompts: tuple[Turn, ...]
    work: Turn  # Their evidence, pooled.
    intents: tuple[Intent, ...]  # One for each prompt.
    ending: Ending

    @property
    def has_result(self) -> bool:
        return bool(self.work.files or self.work.commits or self.work.pushed)

    def is_only_talk(self) -> bool:
        return self.work.state == "ended" and not self.work.calls and self.ending.kind != "question"


def grouped(turns: Sequence[Turn]) -> list[tuple[Turn, ...]]:
    """The prompts of each exchange."""
    starts = [n for n, turn in enumerate(turns) if not (n and turn.mid_turn)]
    return [tuple(turns[start:end]) for start, end in pairwise([*starts, len(turns)])]


def _pooled(turns: Sequence[Turn]) -> Turn:
    if len(turns) == 1:
        return turns[0]
    return replace(
        turns[-1],
        started=turns[0].started,
        calls=sum(turn.calls for turn in turns),
        last_call=next((turn.last_call for turn in reversed(turns) if turn.last_call), ""),
        ends_in_failure=next((turn.ends_in_failure for turn in reversed(turns) if turn.last_call), False),
        sess_calls=tuple(each for turn in turns for each in turn.sess_calls),
        files=tuple(dict.fromkeys(each for turn in turns for each in turn.files)),
        checks=tuple(each for turn in turns for each in turn.checks),
        commits=tuple(each for turn in turns for each in turn.commits),
        pushed=any(turn.pushed for turn in turns),
        asks=tuple({each.id: each for turn in turns for each in turn.asks}.values()),
        plans=tuple({each.id: each for turn in turns for each in turn.plans}.values()),
        feedback=tuple(each for turn in turns for each in turn.feedback),
    )


def _settled(work: Turn, state: TurnState) -> Turn:
    """What a running turn said on the way is not how it ends."""
    return replace(work, state=state, reply="") if work.state == "running" else work


def is_briefing(prompt: str) -> bool:
    """The words of a pasted opener or of a launch are sess's own."""
    return bool(launch_id_in(prompt)) or (prompt.startswith("Continuing ") and "`sess resume" in prompt)


def _intent_of(turn: Turn) -> Intent:
    if turn.kind == "shell":
        return Intent("aside")
    if is_briefing(turn.prompt):
        return Intent("sess")
    intent = read_intent(turn.prompt)
    # "Pick up the earlier work", in whatever words, names no work of its own.
    is_own_work = intent.kind == "request" and first_word(intent.text) in CHANGE_VERBS
    return Intent("sess") if "resume" in turn.sess_calls and not is_own_work else intent


def _wording(prompts: tuple[Turn, ...], work: Turn) -> _Wording:
    ending = read_ending(work.reply) if work.state == "ended" else Ending("none")
    return tuple(map(_intent_of, prompts)), ending


def _wordings_ahead(groups: Sequence[tuple[Turn, ...]], works: Sequence[Turn]) -> Iterator[_Wording]:
    """They are half the cost of a story and need no context, so another process can read them."""
    from sess.base.forks import ahead

    def wordings() -> Iterator[_Wording]:
        yield from map(_wording, groups, works[:-1])
        yield _wording(groups[-1], works[-1])

    return ahead(wordings())


def exchanges(groups: Sequence[tuple[Turn, ...]], last_state: TurnState) -> Iterator[Exchange]:
    """`last_state` is what to make of a last turn that the transcript leaves running."""
    works = [_settled(_pooled(each), last_state if each is groups[-1] else "interrupted") for each in groups]
    early = _wordings_ahead(groups, works) if len(works) > _WORTH_A_PROCESS else iter(())
    for prompts, work in zip(groups, works, strict=True):
        yield Exchange(prompts, work, *(next(early, None) or _wording(prompts, work)))
