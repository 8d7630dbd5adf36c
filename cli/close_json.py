"""A plan, or a run of one, as JSON."""

from collections.abc import Sequence

from sess.base.text import safe
from sess.closeout.commit_rows import as_picked
from sess.closeout.journal import Closer, Journal
from sess.closeout.leftovers import left_by, left_now
from sess.closeout.moves import Move
from sess.closeout.plan import Plan, Undelivered
from sess.closeout.review import Review
from sess.ledger.workspace import Workspace


def plan_json(seen: Review, ticked: Sequence[Move]) -> dict[str, object]:
    situation, plan = seen.situation, seen.plan
    subject = situation.subject
    return {
        **_outline(plan, Closer(subject.agent, subject.id, subject.name)),
        "gate": [job._asdict() for job in seen.jobs.gate],
        "compacted": seen.jobs.compacted,
        "obstacle": str(obstacle) if (obstacle := seen.obstacle) else None,
        "undelivered": plan.undelivered and _undelivered(plan.undelivered),
        "moves": [_move(move) for move in as_picked(plan, ticked)],
        "ahead": situation.checkout.ahead,
        "left_dirty": [file.path for file in left_by(situation, plan, ticked)],
    }


def run_json(workspace: Workspace, journal: Journal) -> dict[str, object]:
    checkout = workspace.checkout()
    moves = as_picked(journal.plan, journal.picked)
    return {
        **_outline(journal.plan, journal.closer),
        "moves": [
            {**_move(move), "result": journal.result(move), "detail": journal.said(move)} for move in moves
        ],
        "commits": [step.facts["commit"] for step in journal.commits()],
        "ahead": checkout.ahead,
        "left_dirty": left_now(workspace, checkout),
    }


def _outline(plan: Plan, closer: Closer) -> dict[str, object]:
    parks = plan.shape == "park" and plan.label
    return {
        "plan": plan.hash,
        "session": closer._asdict(),
        "shape": plan.shape,
        "reason": plan.reason,
        "gate": [],
        "undelivered": None,
        "docs_checked": plan.docs_checked,
        "reading_list": list(plan.reading_list),
        "resume": f"sess resume {plan.label}" if parks else None,
    }


def _undelivered(notice: Undelivered) -> dict[str, object]:
    return {"open": list(notice.open), "expected": notice.expected, "options": list(notice.options)}


def _move(move: Move) -> dict[str, object]:
    return {
        "id": move.id,
        "kind": move.kind,
        "default": move.default,
        "summary": safe(move.summary),
        "paths": list(move.paths),
        "evidence": move.evidence and safe(move.evidence),
        "blast": move.blast,
        "draft": move.draft and safe(move.draft),
        "requires": list(move.requires),
        "excludes": list(move.excludes),
        "result": None,
    }
