"""A plan, or a run of one, as JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from sess.base.text import safe
from sess.cli.close.text import WAYS_OUT, dirty_paths, gate_rows
from sess.closeout.actions.base import Context
from sess.closeout.journal import Closer
from sess.closeout.moves import Move
from sess.closeout.moves.compose import as_picked, left_dirty
from sess.closeout.plan import Plan, Review


def plan_json(seen: Review, ticked: Sequence[Move], prefix: str) -> dict[str, object]:
    subject, plan, obstacle = seen.situation.subject, seen.plan, seen.obstacle
    return {
        **_outline(plan, Closer.of(subject)),
        "gate": gate_rows(seen),
        "compacted": seen.situation.digest.compactions > 0,
        "obstacle": str(obstacle) if obstacle else None,
        "undelivered": asdict(plan.undelivered) | {"options": WAYS_OUT} if plan.undelivered else None,
        "moves": [_move(move, prefix) for move in as_picked(plan, ticked)],
        "deferred": [item.text for item in plan.deferred_without_card(ticked)],
        "ahead": seen.situation.checkout.ahead,
        "left_dirty": [file.path for file in left_dirty(seen, ticked)],
    }


def run_json(close: Context, prefix: str) -> dict[str, object]:
    checkout, journal, plan = close.workspace.checkout(), close.journal, close.journal.plan
    pr_url, compare_url = journal.links()
    moves = []
    for move in as_picked(plan, journal.picked):
        moves.append(_move(move, prefix) | {"result": journal.result(move), "detail": journal.said(move)})
    return {
        **_outline(plan, journal.closer),
        "moves": moves,
        "commits": journal.commits(),
        "pr_url": pr_url,
        "compare_url": compare_url,
        "closed": journal.has_ended_session,
        "deferred": [item.text for item in plan.deferred_without_card(journal.picked)],
        "ahead": checkout.ahead,
        "left_dirty": dirty_paths(close.workspace, checkout),
    }


def _outline(plan: Plan, closer: Closer) -> dict[str, object]:
    return {
        "plan": plan.hash,
        "session": asdict(closer),
        "shape": plan.shape,
        "reason": plan.reason,
        "gate": [],
        "undelivered": None,
        "docs_checked": plan.docs_checked,
        "reading_list": plan.reading_list,
        "resume": f"sess resume {plan.label}" if plan.label else None,
    }


def _move(move: Move, prefix: str) -> dict[str, object]:
    return {
        "id": prefix + move.id,
        "kind": move.kind,
        "default": move.default,
        "summary": safe(move.summary),
        "paths": move.paths,
        "partial": move.partial,
        "evidence": move.evidence and safe(move.evidence),
        "blast": move.blast,
        "draft": move.draft and safe(move.draft),
        "requires": [prefix + other for other in move.requires],
        "excludes": [prefix + other for other in move.excludes],
        "result": None,
    }
