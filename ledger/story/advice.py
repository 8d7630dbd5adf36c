"""The one thing to do next."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sess.agents.digest import Check, Digest
from sess.base.sentences import find
from sess.base.text import code
from sess.cards.model import Card
from sess.cards.plan import next_step
from sess.ledger.model import PERSON, Item, Status
from sess.ledger.state.inheritance import Inheritance
from sess.ledger.story import repository
from sess.ledger.story.conversation import Conversation
from sess.ledger.story.failing import command_of, passed_in_part
from sess.ledger.story.orders import is_imperative
from sess.ledger.story.prose import coverage, keywords, lowered, sentences, title
from sess.ledger.story.work import INTERRUPTED

_URGENCY: tuple[Status, ...] = ("discussing", "in-progress", "blocked", "pending", "proposed", "deferred")
_NOTHING_NEXT = r"no (?:further|next|pending|remaining)|nothing|none\b|is complete|are complete|n/a"


class Advice(NamedTuple):
    action: str  # Stands on its own.
    item: Item | None = None
    move: str = ""  # The short form for a reader who has the item in front of them; `{}` is its ID.
    is_close: bool = False


def _is_passed_by(item: Item, items: Sequence[Item]) -> bool:
    """A question that the person left unanswered while they asked for other work."""
    return item.kind == "question" and any(
        each.kind == "request" and each.spoken_at > item.spoken_at for each in items
    )


def by_priority(items: Sequence[Item]) -> list[Item]:
    """The open work, most important first: within a status, the newest request leads its steps."""
    position = {
        item.key: index for index, item in enumerate(items) if item.kind == "request" and item.spoken_at
    }
    open_items = [item for item in items if item.is_open and item.kind != "repository"]

    def rank(item: Item) -> tuple[int, int]:
        waits_its_turn = item.status == "blocked" and item.kind == "step"
        urgency = _URGENCY.index("pending" if waits_its_turn or _is_passed_by(item, items) else item.status)
        return urgency, -position.get(item.parent or item.key, -1)

    return sorted(open_items, key=rank)


def _doing(item: Item) -> str:
    return lowered(item.text) if is_imperative(item.text) else f'the work on "{item.text}"'


def _mending(failure: Check, story: Conversation) -> str:
    if part := passed_in_part(failure, story.last_work.checks if story.last_work else ()):
        return f"Run {command_of(failure)} again (only {command_of(part)} has passed since it failed)"
    return f"Run {command_of(failure)} and fix what fails"


def _for_failure(failure: Check, story: Conversation) -> Advice:
    """A test that was asked to fail must not be mended, and its bug only on the person's word."""
    request = next((each for each in story.requests.values() if each.shown_by == failure), None)
    if request is None:
        return Advice(_mending(failure, story))
    check = command_of(failure)
    return Advice(
        f"Ask the user whether to write the change that makes {check} pass: it fails on purpose, "
        f'for "{request.item.text}"',
        request.item,
        f"Decide whether to go on from {{}} to the change that makes {check} pass",
    )


def _for_request(item: Item, items: Sequence[Item], story: Conversation) -> Advice:
    request, detail = story.requests.get(item.key), item.detail or ""
    if request and request.halted_by and not item.noted:
        return Advice(
            f'Ask the user whether to go on with "{item.text}": they said "{request.halted_by}"',
            item,
            "Decide whether to go on with {}",
        )
    if request and request.failing and not item.noted:
        check = request.failing[-1]
        return Advice(
            f"{_mending(check, story)}, to finish: {item.text}",
            item,
            f"Get {command_of(check)} passing to finish {{}}",
        )
    plans = (each for each in items if each.parent == item.key and each.key.startswith("plan:"))
    if plan := next((each for each in plans if each.status == "proposed"), None):
        return _for_item(plan, items, story)
    steps = [
        each for each in by_priority(items) if each.parent == item.key and each.kind in ("step", "promise")
    ]
    if step := next(
        (each for each in steps if each.status in ("in-progress", "pending") and not each.owner), None
    ):
        return Advice(step.text, step, f"Continue with {{}}: {lowered(step.text)}")
    if detail.startswith(INTERRUPTED) and "the start" not in detail:
        point = detail.removeprefix(INTERRUPTED)
        return Advice(
            f'Finish "{item.text}", which was interrupted while {point}',
            item,
            "Resume {} where it was interrupted",
        )
    theirs = (each for each in items if each.parent == item.key and (each.kind == "question" or each.owner))
    if holdup := next((each for each in theirs if each.status in ("discussing", "pending")), None):
        return _for_item(holdup, items, story)
    return Advice(f'Finish "{item.text}"' + (f" ({lowered(detail)})" if detail else ""), item, "Finish {}")


def _for_item(item: Item, items: Sequence[Item], story: Conversation) -> Advice:
    detail = f" ({lowered(item.detail)})" if item.detail else ""
    if item.status == "discussing":
        move = f"Answer {{}}, left open earlier: {item.text}" if _is_passed_by(item, items) else "Answer {}"
        return Advice(f'Get the user\'s answer to "{item.text}"{detail}', item, move)
    if item.is_stalled:
        return Advice(f"Retry: {item.text}{detail}", item, "Retry {}, or hand it over to another client")
    if item.status == "blocked":
        action = item.text if item.kind == "obstacle" else f"Unblock: {item.text}"
        return Advice(action + detail, item, f"Unblock {{}}: {lowered(item.text)}")
    if item.status == "in-progress" and item.kind != "step":
        return _for_request(item, items, story)
    if item.status == "proposed":
        return Advice(
            f"Ask the user whether to {_doing(item).replace('the work on', 'go ahead with', 1)}",
            item,
            "Accept or decline {}",
        )
    if item.status == "deferred":
        return Advice(
            f"Take up the deferred item when it is due: {item.text}{detail}",
            item,
            "Take up {} when it is due",
        )
    whose = (
        "" if not item.owner else "Have the user do this: " if item.owner == PERSON else f"Ask {item.owner}: "
    )
    verb = "Continue with" if item.status == "in-progress" else "Do" if item.owner == PERSON else "Start"
    return Advice(whose + item.text, item, f"{verb} {{}}: {lowered(item.text)}")


def _from_the_client(story: Conversation, digest: Digest) -> Iterator[Advice]:
    """A client's own recap or compaction summary, while no later change has overtaken it."""
    last = story.last_work
    step = find(r"\bNext(?: step)?: (.+)", digest.recap or "")
    if step and last and digest.recap_at >= last.started:
        yield Advice(f"{title(step[1], 240)} (from the client's recap)")
    section = find(r"Optional Next Step\W*\n?(.{10,400})", digest.summary or "")
    if section and last and digest.compacted_at >= last.updated:
        first = next(iter(sentences(section[1])), "")
        if first and not find(_NOTHING_NEXT, first):
            yield Advice(f"{title(first, 240)} (from the client's compaction summary)")


def _from_the_cards(cards: Sequence[Card], items: Sequence[Item]) -> Iterator[Advice]:
    """The next step that a card's Progress names, unless it has been taken since."""
    for card in cards:
        step = next_step(card) or ""
        taken = (keywords(item.text) for item in items[-100:] if item.status == "done")
        if step and not any(coverage(keywords(step), words) > 0.8 for words in taken):
            yield Advice(f"{title(step, 240)} ({card.id})")


def _for_repository(item: Item) -> Advice:
    by_close = item.key in (repository.COMMIT, repository.PUSH)
    return Advice(
        item.text + (" (`sess close` offers it)" if by_close else ""),
        item,
        "Run `sess close` for {}" if by_close else f"{{}}: {item.text}",
        is_close=item.key != repository.PR,
    )


def _candidates(
    items: Sequence[Item],
    story: Conversation,
    digest: Digest,
    cards: Sequence[Card],
    inheritance: Inheritance,
) -> Iterator[Advice]:
    chores = {item.key: item for item in items if item.kind == "repository" and item.is_open}
    work = by_priority(items)
    if repository.OPERATION in chores:
        yield _for_repository(chores[repository.OPERATION])
    untouched = not story.changed_at > inheritance.at and not any(
        item.noted or item.spoken_at > inheritance.at for item in items
    )
    if inheritance.summary.next_action and untouched:
        yield Advice(inheritance.summary.next_action)
    yield from (
        _for_item(item, items, story)
        for item in work
        if item.status in _URGENCY[:4] and not item.key.startswith("card:")
    )
    yield from _from_the_cards(cards, items)
    yield from (_for_item(item, items, story) for item in work if item.status == "pending")
    yield from (_for_failure(each, story) for each in reversed(story.failing) if not story.is_excused(each))
    yield from _from_the_client(story, digest)
    if repository.PR in chores and chores[repository.PR].text.startswith("Address"):
        yield _for_repository(chores[repository.PR])
    yield from (_for_item(item, items, story) for item in work if item.status == "proposed")
    yield from map(_for_repository, chores.values())
    yield from (_for_item(item, items, story) for item in work)


def advise(
    items: Sequence[Item],
    story: Conversation,
    digest: Digest,
    cards: Sequence[Card],
    inheritance: Inheritance,
    branch: str | None,
) -> Advice:
    if advice := next(_candidates(items, story, digest, cards, inheritance), None):
        return advice
    place = f" on {code(branch)}" if branch else ""
    last = next((item for item in reversed(items) if item.status == "done" and item.kind == "request"), None)
    if last:
        request = story.requests.get(last.key)
        gone = {path for path, touches in digest.files.items() if touches and touches[-1].change == "deleted"}
        files = story.files_of(request, gone) if request else ""
        changes = f"the changes to {files} for" if files else "the result of"
        action = f'Review {changes} "{last.text}"{place}, then run `sess close`'
        return Advice(action, last, "Nothing is open: `sess close` ends the session", is_close=True)
    return Advice(f"Nothing is open{place}: choose the next piece of work", is_close=True)
