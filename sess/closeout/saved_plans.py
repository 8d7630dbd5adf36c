"""The plans that a session was shown, so that `--plan HASH` runs those very drafts."""

from collections.abc import Sequence

from sess.base.state import Document, Store, from_stored, to_stored
from sess.closeout.migration import upgrade_plan
from sess.closeout.plan import Plan
from sess.ledger.model import Subject

_PLANS_KEPT = 8


def _merge(copies: Sequence[Document]) -> Document:
    return {name: plan for copy in copies for name, plan in copy.items()}


def save_plan(store: Store, subject: Subject, plan: Plan) -> None:
    name = plan.hash
    with store.editing(subject.document("plans"), _merge) as plans:
        plans.pop(name, None)
        plans[name] = to_stored(plan)
        for old in list(plans)[:-_PLANS_KEPT]:
            del plans[old]


def load_plan(store: Store, subject: Subject, name: str) -> Plan | None:
    stored = store.load(subject.document("plans"), _merge).get(name.strip().lower())
    return from_stored(upgrade_plan(stored), Plan) if stored else None
