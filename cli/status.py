"""`sess status`."""

import sys
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Annotated

import typer
from msgspec.structs import asdict

from sess.cards.folder import card_ids, read_cards
from sess.cli.options import Common
from sess.cli.output import show_json
from sess.cli.selection import open_subject, subject_json
from sess.cli.status_text import Surroundings, next_move, show_status
from sess.ledger.files.index import list_carries
from sess.ledger.gather import gather
from sess.ledger.model import Item
from sess.ledger.situation import Situation
from sess.ledger.state.item_ids import last_report, record_report
from sess.ledger.state.retention import tidy_state
from sess.repo.github.model import pr_json
from sess.repo.worktrees import Worktree, list_worktrees
from sess.wording.phrases import as_sentence


class View(StrEnum):
    ALL = "all"
    OPEN = "open"
    DECISIONS = "decisions"
    DELTA = "delta"


_NOTHING_TO_SHOW = {
    View.OPEN: "Nothing is open.",
    View.DECISIONS: "No decision is open.",
    View.DELTA: "Nothing has changed since the last report.",
}


def _in_view(items: Sequence[Item], view: View, previous: Mapping[str, str] | None) -> list[Item]:
    if view is View.OPEN:
        return [item for item in items if item.is_open]
    if view is View.DECISIONS:
        return [item for item in items if item.status in ("discussing", "proposed")]
    if view is View.DELTA and previous is not None:
        return [item for item in items if previous.get(item.id) != item.status]
    return list(items)


def _repo_json(situation: Situation, around: Surroundings) -> dict[str, object]:
    checkout, lookup = situation.checkout, situation.pr
    return {
        "branch": checkout.branch,
        "head": checkout.head,
        "ahead": checkout.ahead,
        "behind": checkout.behind,
        "operation": checkout.operation,
        "dirty": [
            {
                "path": file.path,
                "owner": file.owner,
                "change": file.dirty.change,
                "reason": file.reason or None,
            }
            for file in situation.files
        ],
        "worktrees": [
            {"path": str(tree.path), "branch": tree.branch, "current": tree.path == situation.workspace.root}
            for tree in around.worktrees
        ],
        "cards": [{"id": card.id, "summary": card.summary, "path": card.path} for card in around.cards],
        "open_cards": around.open_cards,
        "carries": around.carries,
        "pr": lookup.pr and pr_json(lookup.pr),
        "pr_lookup": lookup.outcome,
    }


def _item_json(item: Item) -> dict[str, object]:
    detail = item.detail
    if item.is_open and item.rest:
        detail = f"{as_sentence(detail)} {item.rest}" if detail else item.rest
    return {
        "id": item.id,
        "status": item.status,
        "text": item.text,
        "workstream": item.workstream,
        "detail": detail,
        "owner": item.owner,
        "card": item.card,
    }


def _status_json(situation: Situation, items: Sequence[Item], around: Surroundings) -> dict[str, object]:
    ledger = situation.ledger
    return {
        "session": subject_json(situation.subject),
        "topic": ledger.topic,
        "outcome": ledger.outcome,
        "next_move": next_move(situation, around),
        "items": [_item_json(item) for item in items],
        "decisions": [asdict(decision) for decision in ledger.decisions],
        "instructions": ledger.instructions,
        "repo": _repo_json(situation, around),
    }


def _surroundings(situation: Situation) -> Surroundings:
    workspace, checkout = situation.workspace, situation.checkout
    root, cards_dir = workspace.root, workspace.settings.cards_dir
    has_others = (workspace.common_dir / "worktrees").exists()  # Most have none, and are spared a git call.
    only = Worktree(root, checkout.branch, checkout.head, locked=False, missing=False)
    return Surroundings(
        worktrees=list_worktrees(workspace.git) if has_others else [only],
        cards=situation.cards if situation.subject.session else read_cards(root, cards_dir),
        open_cards=len(card_ids(root, cards_dir)),
        carries=list_carries(root),
    )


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
    previous = last_report(workspace.store, subject)
    items, around = _in_view(situation.ledger.items, view, previous), _surroundings(situation)
    if common.json:
        show_json(_status_json(situation, items, around))
    else:
        show_status(situation, items, around, _NOTHING_TO_SHOW.get(view), with_decisions=view is View.ALL)
    sys.stdout.flush()  # Only a report that arrived moves the baseline.
    record_report(workspace.store, subject, situation.ledger.items, previous)
    tidy_state()
    return 0
