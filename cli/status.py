"""`sess status`."""

import sys
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Annotated

import typer
from msgspec.structs import asdict

from sess.base.text import count, listing, one_line
from sess.cards.folder import card_ids, read_cards
from sess.cards.model import Card
from sess.cli.options import Common
from sess.cli.output import Style, Styled, show, show_json
from sess.cli.selection import open_subject, subject_line
from sess.ledger.files.index import is_own_carry, list_carries
from sess.ledger.gather import Situation, gather
from sess.ledger.items.from_prompts import detail_of
from sess.ledger.items.from_repository import OPERATION
from sess.ledger.model import REPOSITORY_STREAM, Item, Status
from sess.ledger.state.item_ids import last_report, record_report
from sess.ledger.state.retention import tidy_state
from sess.repo.github.model import pr_json
from sess.repo.worktrees import Worktree, list_worktrees
from sess.wording.phrases import as_sentence, capitalised


class View(StrEnum):
    ALL = "all"
    OPEN = "open"
    DECISIONS = "decisions"
    DELTA = "delta"


_NOTHING_TO_SHOW = {
    View.OPEN: " Nothing is open.",
    View.DECISIONS: " No decision is open.",
    View.DELTA: " Nothing has changed since the last report.",
}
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


def _in_view(situation: Situation, view: View) -> list[Item]:
    items = situation.ledger.items
    if view is View.OPEN:
        return [item for item in items if item.is_open]
    if view is View.DECISIONS:
        return [item for item in items if item.status in ("discussing", "proposed")]
    if view is View.DELTA:
        previous = last_report(situation.workspace.store, situation.subject)
        return [item for item in items if previous.get(item.id) != item.status]
    return items


def _worktrees(situation: Situation) -> list[Worktree]:
    workspace, checkout = situation.workspace, situation.checkout
    if (workspace.common_dir / "worktrees").exists():  # Most have none, and are spared a git call.
        return list_worktrees(workspace.git)
    return [Worktree(workspace.root, checkout.branch, checkout.head, locked=False, missing=False)]


def _cards(situation: Situation) -> tuple[Sequence[Card], int]:
    """Return the session's cards, or with no session all of them, and how many are open."""
    root, folder = situation.workspace.root, situation.workspace.settings.cards_dir
    cards = situation.cards if situation.subject.session else read_cards(root, folder)
    return cards, len(card_ids(root, folder))


def _next_move(situation: Situation) -> str:
    """Return the ledger's next move. Where no work has begun, a parked carry comes before any chore."""
    has_begun = any(item.kind != "repository" or item.key == OPERATION for item in situation.ledger.items)
    is_blank = not (has_begun or situation.notes or situation.inheritance.at)
    if is_blank and list_carries(situation.workspace.root):
        return "Run `sess resume` to take up the parked work."
    return situation.ledger.next_move


def _item_json(item: Item) -> dict[str, object]:
    detail = detail_of(item)
    if item.rest:
        detail = f"{as_sentence(detail)} {item.rest}".lstrip()
    fields = {"id": item.id, "status": item.status, "text": item.text, "workstream": item.workstream}
    return {**fields, "detail": detail or None, "owner": item.owner, "card": item.card}


def _repo_json(situation: Situation) -> dict[str, object]:
    root, checkout, pr = situation.workspace.root, situation.checkout, situation.pr.pr
    cards, open_cards = _cards(situation)
    return {
        "branch": checkout.branch,
        "head": checkout.head,
        "ahead": checkout.ahead,
        "behind": checkout.behind,
        "operation": checkout.operation,
        "dirty": [
            {"path": dirty.path, "owner": owner, "change": dirty.change, "reason": reason or None}
            for dirty, owner, reason, *_ in situation.files
        ],
        "worktrees": [
            {"path": str(tree.path), "branch": tree.branch, "current": tree.path == root}
            for tree in _worktrees(situation)
        ],
        "cards": [{"id": card.id, "summary": card.summary, "path": card.path} for card in cards],
        "open_cards": open_cards,
        "carries": list_carries(root),
        "pr": pr_json(pr) if pr else None,
        "pr_lookup": situation.pr.outcome,
    }


def _status_json(situation: Situation, items: Sequence[Item]) -> dict[str, object]:
    ledger = situation.ledger
    return {
        "session": situation.subject.as_json(),
        "topic": ledger.topic,
        "outcome": ledger.outcome,
        "next_move": _next_move(situation),
        "items": [_item_json(item) for item in items],
        "decisions": [asdict(decision) for decision in ledger.decisions],
        "instructions": ledger.instructions,
        "repo": _repo_json(situation),
    }


def _heading(text: str) -> None:
    show("\n", Styled(text, "bold"))


def _lines_below(item: Item) -> Iterator[str]:
    """Yield an item's facts, and the options of a question or a pointer to the rest of a long request."""
    facts = [detail_of(item)]
    if item.owner:
        facts.append(f"Owner: {item.owner}")
    if any(facts):
        yield " · ".join(filter(None, facts))
    if not item.rest:
        return
    quoted = [f"│ {' '.join(line.split())}" for line in item.words.split("\n") if line.strip()]
    if item.kind == "question" and len(quoted) <= _MOST_QUOTED_LINES:
        yield from quoted
    elif item.kind == "question" or item.text.endswith("…"):
        yield f"`sess show {item.id}` prints the rest." if item.turns else f"│ {item.rest}"


def _show_workstream(name: str, items: Sequence[Item]) -> None:
    """Show a workstream's items. Of a long session's finished ones, only the newest get a line."""
    _heading(name)
    items = [item for item in items if item.workstream == name]
    finished = [item.id for item in items if not item.is_open]
    earlier = set(finished[:-_MOST_FINISHED])
    if earlier:
        show(Styled(f"{count(len(earlier), 'earlier finished item')}; `sess status --json` lists all", "dim"))
    for item in items:
        if item.id not in earlier:
            emoji, style = _LOOKS[item.status]
            show(f"{emoji} ", Styled(f"[{item.status}]", style), f" {item.id} {item.text}", indent=3)
            for line in _lines_below(item):
                show(Styled(f"  {line}", "dim"), indent=2)


def _branch_facts(situation: Situation) -> Iterator[str]:
    checkout = situation.checkout
    yield f"On {checkout.branch}" if checkout.branch else f"Detached HEAD at {(checkout.head or '')[:8]}"
    if not checkout.head:
        yield "no commits yet"
    if checkout.ahead is not None:
        gaps = {"ahead of": checkout.ahead, "behind": checkout.behind}
        distance = " and ".join(f"{commits} {side}" for side, commits in gaps.items() if commits)
        yield f"{distance or 'level with'} {checkout.upstream}"
    yield count(len(situation.files), "dirty file") if situation.files else "clean"
    if situation.pr.outcome == "unknown":
        yield "PR unknown"


def _repository_lines(situation: Situation) -> Iterator[str]:
    root, subject = situation.workspace.root, situation.subject
    yield ", ".join(_branch_facts(situation))
    for file in sorted(situation.files, key=lambda file: _OWNERS.index(file.owner))[:_MOST_FILES]:
        reason = f": {file.reason}" if file.reason else ""
        yield f"  {file.owner:<7} {one_line(file.path)} ({file.dirty.change}{reason})"
    if len(situation.files) > _MOST_FILES:
        yield f"  and {len(situation.files) - _MOST_FILES:,} more; --json lists them"
    if others := [tree for tree in _worktrees(situation) if tree.path != root]:
        names = [one_line(f"{tree.path.name} ({tree.branch or 'detached'})") for tree in others]
        yield f"Other worktrees: {listing(names, _MOST_OTHERS)}"
    cards, open_cards = _cards(situation)
    if cards:
        share = "of " if len(cards) < open_cards else ""
        yield f"Cards: {listing([card.id for card in cards], _MOST_OTHERS)} ({share}{open_cards:,} open)"
    if carries := list_carries(root):
        advice = "`sess resume` takes one"
        is_held = subject.live if subject.session else situation.inheritance.sources
        if is_held and len(carries) == 1 and is_own_carry(carries[0], subject):
            advice = "this session's own" if subject.session else "your own"
        yield f"Carries: {listing([one_line(path) for path in carries])}; {advice}"


def _show_status(situation: Situation, items: Sequence[Item], view: View) -> None:
    ledger = situation.ledger
    show(Styled(f"Session status — {ledger.topic}", "bold"))
    source = f"; topic from {ledger.topic_source}" if ledger.topic_source else ""
    subject = capitalised(subject_line(situation.subject, unless_named=ledger.topic))
    show(Styled(subject + source, "dim"), indent=0)
    _heading("Outcome so far")
    show(ledger.outcome, "" if items else _NOTHING_TO_SHOW.get(view, ""), indent=0)
    for name in dict.fromkeys(item.workstream for item in items if item.workstream != REPOSITORY_STREAM):
        _show_workstream(name, items)
    decided = [decision.text for decision in ledger.decisions]
    for name, lines in {"Decided": decided, "Standing instructions": ledger.instructions}.items():
        if lines and view is View.ALL:
            _heading(name)
            for line in lines:
                show(f"- {line}", indent=2)
    _show_workstream(REPOSITORY_STREAM, items)
    for line in _repository_lines(situation):
        show(line, indent=10 if line.startswith(" ") else 2)
    _heading("Next move")
    show(_next_move(situation), indent=0)


def command(
    common: Common,
    view: Annotated[View, typer.Option(case_sensitive=False, help="Which items to show.")] = View.ALL,
) -> int:
    """Show a session's work items, its files and the next move.

    The view `open` leaves out what is done or cancelled, `decisions` shows what waits for one, and `delta`
    what has changed since the last report.

    Example: sess status --view open
    """
    workspace, subject, live = open_subject(common, writes=False)
    situation = gather(workspace, subject, live, keep_ids=True)
    if common.json:
        show_json(_status_json(situation, _in_view(situation, view)))
    else:
        _show_status(situation, _in_view(situation, view), view)
    sys.stdout.flush()  # Only a report that arrived moves the baseline.
    record_report(workspace.store, subject, situation.ledger.items)
    tidy_state()
    return 0
