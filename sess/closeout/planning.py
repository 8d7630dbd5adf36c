"""Making a plan. This only reads: the worktree, the refs and the index stay as they are."""

from collections.abc import Collection, Sequence

from sess.base.text import one_line
from sess.closeout.drafts import written_paths
from sess.closeout.elsewhere import warn_of_work_elsewhere
from sess.closeout.facts import ALONE, Company, Facts, gather_facts
from sess.closeout.jobs import Running
from sess.closeout.moves.table import proposers
from sess.closeout.paths import content_id
from sess.closeout.plan import Plan, Shape, Undelivered, Wishes
from sess.closeout.reconcile import Reconciler, without_orphans
from sess.ledger.situation import Situation
from sess.ledger.workspace import Workspace
from sess.repo.branches import HEADS, REMOTES, read_refs


def make_plan(
    situation: Situation, wishes: Wishes, standing_jobs: Sequence[Running] = (), company: Company = ALONE
) -> Plan:
    warn_of_work_elsewhere(situation)
    facts = gather_facts(situation, wishes, standing_jobs, company)
    plan = plan_without_moves(situation, wishes)
    plan.foreign = _foreign_files(facts)
    reconciler = Reconciler(situation.workspace.root, plan.foreign, [close.plan for close in company.earlier])
    for propose in proposers(commit_only=wishes.commit_only, publishes=company.publishes):
        for move in propose(facts, plan):
            reconciler.add(move)
        plan.moves = reconciler.moves
    plan.moves = without_orphans(plan.moves)
    _freeze(situation.workspace, plan)
    return plan


def shape_of(situation: Situation, wishes: Wishes) -> Shape:
    if wishes.shape:
        return wishes.shape
    return "park" if situation.ledger.park_reason or wishes.next_action else "done"


def plan_without_moves(situation: Situation, wishes: Wishes) -> Plan:
    checkout, shape = situation.checkout, shape_of(situation, wishes)
    plan = Plan(str(situation.workspace.root), wishes, shape, branch=checkout.branch, head=checkout.head)
    if wishes.commit_only:
        return plan
    if shape == "park":
        plan.reason = situation.ledger.park_reason or "as asked"
    elif situation.ledger.unfinished:
        plan.undelivered = _undelivered(situation)
    return plan


def _undelivered(situation: Situation) -> Undelivered:
    ledger = situation.ledger
    goals = [note.text for note in situation.notes if note.kind == "goal"][-1:]
    if not goals:
        keys = {key for item in ledger.unfinished for key in (item.key, item.parent)}
        goals = [item.text for item in ledger.items if item.kind == "request" and item.key in keys]
    expected = f"{'; '.join(goals) or ledger.topic}, with nothing left in progress, pending or blocked"
    lines = tuple(f"{item.id} {item.text} ({item.status})".strip() for item in ledger.unfinished)
    return Undelivered(lines, one_line(expected))


def _foreign_files(facts: Facts) -> tuple[str, ...]:
    included = {file.path for file in facts.offered if file.owner == "mine"}
    files = facts.situation.files
    return tuple(file.path for file in files if file.owner != "mine" and file.path not in included)


def _freeze(workspace: Workspace, plan: Plan) -> None:
    """Record the refs and files that the moves rest on, so that a later run can tell if they changed."""
    plan.refs = current_tips(workspace, {ref for move in plan.moves for ref in move.refs})
    paths = {path for move in plan.moves for path in (*move.paths, *written_paths(move.edits))}
    plan.contents = {path: content_id(workspace.root / path) for path in sorted(paths)}


def current_tips(workspace: Workspace, refs: Collection[str]) -> dict[str, str]:
    """Return where each ref points now, or empty text for one that does not exist."""
    tips = read_refs(workspace.git, HEADS, REMOTES) if refs else {}
    return {ref: tips.get(ref, "") for ref in sorted(refs)}
