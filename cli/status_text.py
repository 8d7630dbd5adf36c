"""The status as plain text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sess.base.text import count, listing, one_line
from sess.cards.model import Card
from sess.cli.output import Style, Styled, show, show_folded
from sess.cli.selection import subject_line
from sess.ledger.files.index import is_own_carry
from sess.ledger.items.from_repository import OPERATION
from sess.ledger.model import REPOSITORY_STREAM, Item, OwnedFile, Status
from sess.ledger.situation import Situation
from sess.repo.checkout import Checkout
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
_OWNERS = ("mine", "shared", "unknown", "other")
_MOST_FINISHED = 20
_MOST_QUOTED_LINES = 12
_MOST_FILES = 15
_MOST_OTHERS = 5


class Surroundings(NamedTuple):
    """What else the repository holds, besides the session's own work."""

    worktrees: Sequence[Worktree]
    cards: Sequence[Card]  # The session's own, or with no session all of them.
    open_cards: int
    carries: Sequence[str]


def _heading(text: str) -> None:
    show()
    show(Styled(text, "bold"))


def _quoted_lines(item: Item) -> list[str]:
    """Return the options of an open question, or else a pointer to the rest of a long request."""
    if not item.is_open or not item.rest:
        return []
    if item.kind == "question":
        lines = [" ".join(line.split()) for line in item.words.split("\n") if line.strip()]
        if len(lines) <= _MOST_QUOTED_LINES:
            return [f"│ {line}" for line in lines]
    elif not item.text.endswith("…"):
        return []
    return [f"`sess show {item.id}` prints the rest."] if item.turns else [f"│ {item.rest}"]


def _show_item(item: Item) -> None:
    emoji, style = _LOOKS[item.status]
    show_folded(f"{emoji} ", Styled(f"[{item.status}]", style), f" {item.id} {item.text}", indent=3)
    facts = [item.detail] if item.detail else []
    if item.owner:
        facts.append(f"Owner: {item.owner}")
    lines = [" · ".join(facts)] if facts else []
    for line in lines + _quoted_lines(item):
        show_folded(Styled(f"  {line}", "dim"), indent=2)


def _show_workstream(name: str, items: Sequence[Item]) -> None:
    """Show a workstream's items. Of a long session's finished ones, only the newest get a line."""
    _heading(name)
    earlier = {item.id for item in [item for item in items if not item.is_open][:-_MOST_FINISHED]}
    if earlier:
        show(Styled(f"{count(len(earlier), 'earlier finished item')}; `sess status --json` lists all", "dim"))
    for item in items:
        if item.id not in earlier:
            _show_item(item)


def _distance_to_upstream(checkout: Checkout) -> str:
    distances = []
    if checkout.ahead:
        distances.append(f"{checkout.ahead} ahead of")
    if checkout.behind:
        distances.append(f"{checkout.behind} behind")
    return f"{' and '.join(distances) or 'level with'} {checkout.upstream}"


def _branch_line(situation: Situation) -> str:
    checkout = situation.checkout
    facts = [f"On {checkout.branch}" if checkout.branch else f"Detached HEAD at {(checkout.head or '')[:8]}"]
    if not checkout.head:
        facts.append("no commits yet")
    if checkout.ahead is not None:
        facts.append(_distance_to_upstream(checkout))
    facts.append(count(len(situation.files), "dirty file") if situation.files else "clean")
    if situation.pr.outcome == "unknown":
        facts.append("PR unknown")
    return ", ".join(facts)


def _file_lines(files: Sequence[OwnedFile]) -> Iterator[str]:
    ordered = sorted(files, key=lambda file: _OWNERS.index(file.owner))
    for file in ordered[:_MOST_FILES]:
        reason = f": {file.reason}" if file.reason else ""
        yield f"  {file.owner:<7} {one_line(file.path)} ({file.dirty.change}{reason})"
    if len(files) > _MOST_FILES:
        yield f"  and {len(files) - _MOST_FILES:,} more; --json lists them"


def _repository_lines(situation: Situation, around: Surroundings) -> Iterator[str]:
    yield _branch_line(situation)
    yield from _file_lines(situation.files)
    if others := [tree for tree in around.worktrees if tree.path != situation.workspace.root]:
        names = [one_line(f"{tree.path.name} ({tree.branch or 'detached'})") for tree in others]
        yield f"Other worktrees: {listing(names, _MOST_OTHERS)}"
    if around.cards:
        ids = [card.id for card in around.cards]
        share = "of " if len(ids) < around.open_cards else ""
        yield f"Cards: {listing(ids, _MOST_OTHERS)} ({share}{around.open_cards:,} open)"
    if around.carries:
        subject, advice = situation.subject, "`sess resume` takes one"
        if len(around.carries) == 1 and is_own_carry(around.carries[0], subject):
            if subject.live:
                advice = "this session's own"
            elif subject.session is None and situation.inheritance.sources:
                advice = "your own"
        yield f"Carries: {listing([one_line(path) for path in around.carries])}; {advice}"


def next_move(situation: Situation, around: Surroundings) -> str:
    """Return the ledger's next move. Where no work has begun, a parked carry comes before any chore."""
    ledger = situation.ledger
    has_begun = any(item.kind != "repository" or item.key == OPERATION for item in ledger.items)
    if around.carries and not (has_begun or situation.notes or situation.inheritance.at):
        return "Run `sess resume` to take up the parked work."
    return ledger.next_move


def _show_list(name: str, lines: Sequence[str]) -> None:
    if lines:
        _heading(name)
    for line in lines:
        show_folded(f"- {line}", indent=2)


def show_status(
    situation: Situation,
    items: Sequence[Item],
    around: Surroundings,
    if_empty: str | None,
    *,
    with_decisions: bool,
) -> None:
    """Print the status with these items. `if_empty` is what to say when the view has none."""
    ledger = situation.ledger
    show(Styled(f"Session status — {ledger.topic}", "bold"))
    source = f"; topic from {ledger.topic_source}" if ledger.topic_source else ""
    line = subject_line(situation.subject, unless_named=ledger.topic)
    show_folded(Styled(line[0].upper() + line[1:] + source, "dim"))
    _heading("Outcome so far")
    show_folded(ledger.outcome, f" {if_empty}" if if_empty and not items else "")
    workstreams: dict[str, list[Item]] = {}
    for item in items:
        workstreams.setdefault(item.workstream, []).append(item)
    repository_items = workstreams.pop(REPOSITORY_STREAM, [])
    for name, members in workstreams.items():
        _show_workstream(name, members)
    if with_decisions:
        _show_list("Decided", [decision.text for decision in ledger.decisions])
        _show_list("Standing instructions", ledger.instructions)
    _show_workstream(REPOSITORY_STREAM, repository_items)
    for line in _repository_lines(situation, around):
        show_folded(line, indent=10 if line.startswith(" ") else 2)
    _heading("Next move")
    show_folded(next_move(situation, around))
