"""The plans that were shown, kept so that `--plan` can run the very same drafts."""

import json
from collections.abc import Sequence
from dataclasses import replace

from sess.base.files import fingerprint
from sess.base.state import from_stored, to_stored
from sess.closeout.migration import upgrade_plan
from sess.closeout.plan import Plan, Review, Wishes
from sess.closeout.settled import united
from sess.ledger.model import Subject
from sess.ledger.workspace import Workspace
from sess.wording.pushes import marks_unfinished

_PLANS_KEPT = 8


def with_hash(plan: Plan) -> Plan:
    return replace(plan, hash=fingerprint(json.dumps(to_stored(plan) | {"hash": ""}, sort_keys=True))[:8])


def name_of(plans: Sequence[Plan]) -> str:
    """Return what `--plan` takes to run these plans together."""
    return plans[0].hash if len(plans) == 1 else fingerprint(" ".join(plan.hash for plan in plans))[:8]


def save_plan(review: Review, name: str) -> None:
    with review.workspace.store.editing(review.situation.subject.document("plans"), united) as plans:
        plans.pop(name, None)  # So that it becomes the newest.
        plans[name] = to_stored(review.plan)
        for old in list(plans)[:-_PLANS_KEPT]:
            del plans[old]


def load_plan(workspace: Workspace, subject: Subject, name: str) -> Plan | None:
    stored = workspace.store.load(subject.document("plans"), united).get(name)
    return from_stored({"hash": name} | upgrade_plan(stored), Plan) if stored else None


def fitted_to(plan: Plan, wishes: Wishes) -> Plan | None:
    """Return the plan with `-m`, `--draft` and `--anyway` as wished, or None if other flags differ too."""
    fitting = replace(plan.wishes, message=wishes.message, draft=wishes.draft, anyway=wishes.anyway)
    if wishes not in (fitting, replace(fitting, shape=plan.shape)):  # To name its shape changes nothing.
        return None
    if wishes.message != plan.wishes.message and marks_unfinished(wishes.message or ""):
        return None  # It may speak against the push.
    return replace(plan, wishes=fitting)
