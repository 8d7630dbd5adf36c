"""A plan, or a run of one, as JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from sess.base.text import safe
from sess.cli.close.text import WAYS_OUT
from sess.closeout.journal import Closer, Journal
from sess.closeout.moves import Move
from sess.closeout.moves.compose import as_picked
from sess.closeout.plan import Plan
from sess.closeout.review import Review, dirty_paths
from sess.ledger.workspace import Workspace


def plan_json(seen: Review, ticked: Sequence[Move], prefix: str = "") -> dict[str, object]:
    subject, plan, obstacle = seen.situation.subject, seen.plan, seen.obstacle
    undelivered = None
    if plan.undelivered:
        undelivered = asdict(plan.undelivered) | {"options": WAYS_OUT}
    return {
        **_outline(plan, Closer.of(subject)),
        "gate": [job._asdict() for job in seen.jobs.gate],
        "compacted": seen.jobs.compacted,
        "obstacle": str(obstacle) if obstacle else None,
        "undelivered": undelivered,
        "moves": [_move(move, prefix) for move in as_picked(plan, ticked)],
        "deferred": [item.text for item in plan.deferred_without_card(ticked)],
        "ahead": seen.situation.checkout.ahead,
        "left_dirty": [file.path for file in seen.left_dirty(ticked)],
    }


def run_json(workspace: Workspace, journal: Journal, prefix: str = "") -> dict[str, object]:
    checkout, plan = workspace.checkout(), journal.plan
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
        "left_dirty": dirty_paths(workspace, checkout),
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
