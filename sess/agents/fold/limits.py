"""Keeping a digest small and safe however long the session: what is clipped, merged and let go."""

from functools import lru_cache
from itertools import chain, pairwise
from typing import TypeVar

from sess.agents.digest import GAP, Ask, Digest, Touch, Turn
from sess.agents.events import Option, Question
from sess.agents.instructions import rules_in
from sess.base.text import one_line, safe

T = TypeVar("T")

PROMPT = (6000, 2000)  # Characters kept from the head and from the tail.
REPLY = (800, 3200)
OLD_REPLY = (300, 1200)
DOCUMENT = (5000, 5000)
OLD_DOCUMENT = (3000, 1000)
ANSWER = 1000
LINE = 300
TOUCHES_PER_FILE = 6
RUNS = 200
RECENT_TURNS = 100
_NOTABLE_OF_A_KIND = 21
_MOST_POSTPONED = 10
_POSTPONES = ("remind me to", "at some point", "eventually", "someday", "some day", "can wait", "for later")
_MOST_TURNS = 300
_TURNS_PER_THINNING = 70
_MOST_DROPPED_RULES = 80
_LONGEST_ASSENT = 10  # Turns in a row that only say "go on".
FULL_TURNS = 20
_MARGIN = 8000  # Longer than any secret, so that none is cut in two before it is masked.


def _ends(text: str, head: int, tail: int) -> str:
    return text if len(text) <= head + tail + len(GAP) else text[:head] + GAP + text[-tail:]


def rough(text: str, limits: tuple[int, int] = (LINE, 1)) -> str:
    """Short enough to hold on to, and not yet safe."""
    return text if len(text) < _MARGIN else _ends(text, limits[0] + _MARGIN, limits[1] + _MARGIN)


def excerpt(text: str, limits: tuple[int, int]) -> str:
    return _ends(safe(rough(text, limits)).strip(), *limits)


@lru_cache(maxsize=512)
def _safe_line(text: str, limit: int) -> str:
    return one_line(text, limit)


def line(text: str, limit: int = LINE) -> str:
    return text and _safe_line(text[: limit + _MARGIN], limit)


def _safe_ask(ask: Ask) -> Ask:
    questions = tuple(
        Question(
            line(each.text, ANSWER),
            line(each.header),
            tuple(Option(line(option.label), line(option.description)) for option in each.options),
            each.multi_select,
        )
        for each in ask.questions
    )
    return ask._replace(
        questions=questions, answers=ask.answers and tuple(line(each, ANSWER) for each in ask.answers)
    )


def _safe_last_call(doing: str) -> str:
    """Its quotes are put back after the clip."""
    verb, _, rest = doing.partition(" ")
    if verb in ("running", "committing") and rest:
        return f"{verb} {rest[0]}{line(rest[1:-1], 80)}{rest[0]}"
    return line(doing)


def _seal(turn: Turn, *, is_recent: bool) -> None:
    """Make a turn's text safe. This waits for the end of a read, since a long one lets most turns go."""
    document = DOCUMENT if is_recent else OLD_DOCUMENT
    turn.prompt = excerpt(turn.prompt, PROMPT)
    turn.reply = excerpt(turn.reply, REPLY if is_recent else OLD_REPLY)
    turn.last_call = _safe_last_call(turn.last_call)
    turn.checks = tuple(
        each._replace(name=line(each.name), command=line(each.command)) for each in turn.checks
    )
    turn.commits = tuple(map(line, turn.commits))
    turn.asks = tuple(map(_safe_ask, turn.asks))
    turn.plans = tuple(
        plan._replace(text=excerpt(plan.text, document), feedback=line(plan.feedback, ANSWER))
        for plan in turn.plans
    )


def seal_turns(turns: list[Turn], changed: set[str]) -> None:
    for age, turn in enumerate(reversed(turns)):
        if turn.id in changed:
            _seal(turn, is_recent=age < FULL_TURNS)
        elif age >= FULL_TURNS:
            turn.reply = _ends(turn.reply, *OLD_REPLY)
            turn.plans = tuple(plan._replace(text=_ends(plan.text, *OLD_DOCUMENT)) for plan in turn.plans)


def merge_oldest(touches: list[Touch]) -> None:
    """Two touches become one, by choice two with no sign of another hand between them."""
    position = next((n for n in range(len(touches) - 2) if touches[n].after == touches[n + 1].before), 0)
    first, second = touches[position : position + 2]
    touches[position : position + 2] = [
        Touch(
            second.at,
            "created" if (first.change, second.change) == ("created", "edited") else second.change,
            second.by,
            first.before,
            second.after,
            first.added + second.added,
            first.removed + second.removed,
            second.near or first.near,
            None if first.shift is None or second.shift is None else first.shift + second.shift,
            second.began,
            first.merged_from or first.at,
            second.origin or first.origin,
        )
    ]


def _stops_short(turn: Turn) -> bool:
    return turn.state != "ended" or any(check.passed is False for check in turn.checks)


def _only_goes_on(turn: Turn) -> bool:
    return len(turn.prompt) < 12 and turn.prompt.lower().startswith(("y", "ok", "sure", "go", "continue"))


def _is_made_good(turn: Turn, sequel: Turn, last_pass: float) -> bool:
    """Its check passed later, or a brief "continue" ended well."""
    if turn.state == "ended":
        return last_pass > turn.updated
    return not _stops_short(sequel) and _only_goes_on(sequel)


def _is_answer(turn: Turn, sequel: Turn) -> bool:
    """A bare yes only starts work, which leaves nothing to remember once it has ended well."""
    return bool(turn.asks or turn.plans or ("?" in turn.reply[-300:] and not _only_goes_on(sequel)))


def _spread(things: list[T], most: int) -> list[T]:
    return things if len(things) <= most else things[: most // 2] + things[-most // 2 :]


def _origin(turns: list[Turn], position: int) -> int:
    """The turn that a "yes" goes on from. Without it, the "yes" would take up some older work."""
    earliest = max(position - _LONGEST_ASSENT, 0)
    while position > earliest and (turns[position].mid_turn or _only_goes_on(turns[position])):
        position -= 1
    return position


def _notable(turns: list[Turn], old: int, planners: set[str]) -> set[int]:
    """Each kind has room of its own, so that a flood of one crowds out no other."""
    last_pass = max((check.at for turn in turns for check in turn.checks if check.passed), default=0)
    pairs = list(enumerate(pairwise(turns[: old + 1])))
    unfinished = [
        n
        for n, (turn, sequel) in pairs
        if turn.id in planners or (_stops_short(turn) and not _is_made_good(turn, sequel, last_pass))
    ]
    answered = [n for n, (turn, sequel) in pairs if _is_answer(turn, sequel)]
    postponed = [n for n, (turn, _) in pairs if any(map(turn.prompt.lower().__contains__, _POSTPONES))]
    loose_ends = (
        *unfinished[-_NOTABLE_OF_A_KIND:],
        *_spread(answered, _NOTABLE_OF_A_KIND),
        *_spread(postponed, _MOST_POSTPONED),
    )
    with_sequels = (range(_origin(turns, n), n + 2) for n in loose_ends)
    return {0, *chain.from_iterable(with_sequels), *range(_origin(turns, old), old)}


def _keep_rules(digest: Digest, dropped: list[Turn]) -> None:
    rules = digest.dropped_rules
    for turn in dropped:
        for words in (turn.prompt, *turn.feedback) if turn.kind != "shell" else ():
            found = rules_in(words)
            if not rules.keys() >= set(found):  # Few are new, and only those are worth making safe.
                found = rules_in(excerpt(words, PROMPT))
            rules.update(dict.fromkeys(found, turn.started))
    # Any "you can" may lift a rule, so those have room of their own.
    kinds = ([rule for rule in rules if rule.lifts == lifts] for lifts in (False, True))
    kept = {rule for kind in kinds for rule in _spread(kind, _MOST_DROPPED_RULES)}
    digest.dropped_rules = {rule: at for rule, at in rules.items() if rule in kept}


def thin_turns(digest: Digest) -> None:
    """Of the older turns, keep the first, and loose ends with their sequels. Of the rest, keep the rules."""
    old, recent = digest.turns[:-RECENT_TURNS], digest.turns[-RECENT_TURNS:]
    planners = {task.turn for task in digest.tasks.values() if task.is_open}
    kept = _notable(digest.turns, len(old), planners)
    _keep_rules(digest, [turn for n, turn in enumerate(old) if n not in kept])
    digest.turns = [turn for n, turn in enumerate(old) if n in kept] + recent
    digest.dropped_turns += len(old) + len(recent) - len(digest.turns)
    digest.turns_once_thinned = len(digest.turns)
    alive = {turn.id for turn in digest.turns}
    digest.tasks = {
        key: task for key, task in digest.tasks.items() if task.turn in alive or task.turn in planners
    }
    finished = [key for key, job in digest.jobs.items() if job.outcome]
    for key in finished[:-20]:
        del digest.jobs[key]


def has_too_many_turns(digest: Digest) -> bool:
    thinned = digest.turns_once_thinned
    return len(digest.turns) > (thinned + _TURNS_PER_THINNING if thinned else _MOST_TURNS)
