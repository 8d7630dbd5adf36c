"""The status as plain text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sess.base.text import count, listing, one_line
from sess.cards.model import Card
from sess.cli.output import Style, Styled, show
from sess.cli.subjects import subject_line
from sess.cli.wrapping import show_folded
from sess.ledger.files.index import is_own_carry
from sess.ledger.model import REPOSITORY_STREAM, Item, Status
from sess.ledger.situation import Situation
from sess.repo.worktrees import Worktree

_LOOKS: dict[Status, tuple[str, Style]] = {
    "done": ("✅", "green"),
    "in-progress": ("🔄", "cyan"),
    "pending": ("⏳", "yellow"),
    "discussing": ("💬", "yellow"),
    "blocked": ("⛔", "red"),
    "deferred": ("⏸️", "dim"),
    "proposed": ("💡", "blue"),
    "cancelled": ("🚫", "dim"),
}
_MOST_FILES = 15
_MOST_OTHERS = 5


class Surroundings(NamedTuple):
    worktrees: Sequence[Worktree]
    cards: Sequence[Card]  # The session's own, or with no session all of them.
    open_cards: int
    carries: Sequence[str]


def _heading(text: str) -> None:
    show()
    show(Styled(text, "bold"))


def _show_item(item: Item) -> None:
    emoji, style = _LOOKS[item.status]
    show_folded(f"{emoji} ", Styled(f"[{item.status}]", style), f" {item.id} {item.text}", indent=3)
    if continuation := " · ".join(filter(None, [item.detail, item.owner and f"Owner: {item.owner}"])):
        show_folded(Styled(f"  {continuation}", "dim"), indent=2)


def _branch_line(situation: Situation) -> str:
    checkout = situation.checkout
    facts = [f"On {checkout.branch}" if checkout.branch else f"Detached HEAD at {(checkout.head or '')[:8]}"]
    if not checkout.head:
        facts.append("no commits yet")
    if checkout.ahead is not None:
        distance = [
            f"{n} {word}" for n, word in ((checkout.ahead, "ahead of"), (checkout.behind, "behind")) if n
        ]
        facts.append(f"{' and '.join(distance) or 'level with'} {checkout.upstream}")
    facts.append(count(len(situation.files), "dirty file") if situation.files else "clean")
    if situation.pr.outcome == "unknown":
        facts.append("PR unknown")
    return ", ".join(facts)


def _repository_lines(situation: Situation, around: Surroundings) -> Iterator[str]:
    yield _branch_line(situation)
    files = sorted(situation.files, key=lambda each: ("mine", "shared", "unknown", "other").index(each.owner))
    for each in files[:_MOST_FILES]:
        reason = f": {each.reason}" if each.reason else ""
        yield f"  {each.owner:<7} {one_line(each.path)} ({each.dirty.change}{reason})"
    if len(files) > _MOST_FILES:
        yield f"  and {len(files) - _MOST_FILES:,} more; --json lists them"
    if others := [each for each in around.worktrees if each.path != situation.workspace.root]:
        names = [one_line(f"{each.path.name} ({each.branch or 'detached'})") for each in others]
        yield f"Other worktrees: {listing(names, _MOST_OTHERS)}"
    if around.cards:
        ids = [card.id for card in around.cards]
        share = "of " if len(ids) < around.open_cards else ""
        yield f"Cards: {listing(ids, _MOST_OTHERS)} ({share}{around.open_cards:,} open)"
    if around.carries:
        subject = situation.subject
        is_held = subject.session and subject.session.live and is_own_carry(around.carries[0], subject)
        advice = "this session's own" if is_held and len(around.carries) == 1 else "`sess resume` takes one"
        yield f"Carries: {listing([*map(one_line, around.carries)])}; {advice}"


def show_status(
    situation: Situation,
    items: Sequence[Item],
    around: Surroundings,
    if_empty: str | None,
    *,
    with_decisions: bool,
) -> None:
    ledger = situation.ledger
    show(Styled(f"Session status — {ledger.topic}", "bold"))
    source = f"; topic from {ledger.topic_source}" if ledger.topic_source else ""
    line = subject_line(situation.subject, unless_named=ledger.topic)
    show_folded(Styled(line[0].upper() + line[1:] + source, "dim"))
    _heading("Outcome so far")
    show_folded(ledger.outcome, f" {if_empty}" if if_empty and not items else "")
    streams: dict[str, list[Item]] = {}
    for item in items:
        streams.setdefault(item.workstream, []).append(item)
    chores = streams.pop(REPOSITORY_STREAM, [])
    for name, members in streams.items():
        _heading(name)
        for item in members:
            _show_item(item)
    for name, lines in (
        ("Decided", [each.text for each in ledger.decisions]),
        ("Standing instructions", ledger.instructions),
    ):
        if lines and with_decisions:
            _heading(name)
            for line in lines:
                show_folded(f"- {line}", indent=2)
    _heading(REPOSITORY_STREAM)
    for item in chores:
        _show_item(item)
    for line in _repository_lines(situation, around):
        show_folded(line, indent=10 if line.startswith(" ") else 2)
    _heading("Next move")
    show_folded(ledger.next_move)
