"""Assembling the plan. This only reads: the worktree, the refs and the index stay as they are."""

from collections.abc import Sequence

from sess.base.text import one_line
from sess.closeout.card_moves import card_moves
from sess.closeout.commit_rows import commit_basis, commit_rows, offered_files
from sess.closeout.commits import MAIN_ROW, compose_commits
from sess.closeout.docs.findings import doc_findings
from sess.closeout.drafts import follow_requirements, reconcile, without_orphans
from sess.closeout.elsewhere import warn_of_work_elsewhere
from sess.closeout.findings import drafted_cards, finding_moves
from sess.closeout.integration import integration_moves, pinned_refs
from sess.closeout.moves import KINDS, Move, Shape
from sess.closeout.park import clear_moves, park_moves
from sess.closeout.plan import Plan, Undelivered, Wishes, content_id
from sess.closeout.settled import load_settled
from sess.ledger.model import OwnedFile
from sess.ledger.situation import Situation


def shape_of(situation: Situation, wishes: Wishes) -> Shape:
    return wishes.shape or ("park" if situation.ledger.park_reason or wishes.next_action else "done")


def bare_plan(situation: Situation, wishes: Wishes) -> Plan:
    """The shape, and no moves."""
    ledger, shape, checkout = situation.ledger, shape_of(situation, wishes), situation.checkout
    plan = Plan(str(situation.workspace.root), wishes, shape, branch=checkout.branch, head=checkout.head)
    if wishes.commit_only:
        return plan
    if shape == "park":
        return plan._replace(reason=ledger.park_reason or "as asked")
    if not ledger.unfinished:
        return plan
    items = [f"{item.id} {item.text} ({item.status})".strip() for item in ledger.unfinished]
    parents = {item.parent for item in ledger.unfinished} | {item.key for item in ledger.unfinished}
    goals = [note.text for note in situation.notes if note.kind == "goal"][-1:]
    goals = goals or [item.text for item in ledger.items if item.kind == "request" and item.key in parents]
    expected = f"{'; '.join(goals) or ledger.topic}, with nothing left in progress, pending or blocked"
    return plan._replace(undelivered=Undelivered(items, one_line(expected)))


def detect(situation: Situation, wishes: Wishes, stop_moves: Sequence[Move] = ()) -> Plan:
    settled = load_settled(situation.workspace)
    situation = situation._replace(notes=tuple(note for note in situation.notes if note.key not in settled))
    warn_of_work_elsewhere(situation)
    offered = offered_files(situation, wishes)
    plan = bare_plan(situation, wishes)._replace(foreign=_foreign(situation, offered))
    if not wishes.commit_only:
        plan = _with_file_moves(situation, plan._replace(moves=tuple(stop_moves)), offered, settled)
    plan = plan._replace(basis=commit_basis(situation, plan, offered))
    if not wishes.commit_only:
        plan = _with_integration(situation, plan)
    moves = sorted(
        [*plan.moves, *commit_rows(situation, plan, offered)], key=lambda move: KINDS.index(move.kind)
    )
    paths = {path for move in moves for path in (*move.paths, *(edit.path for edit in move.edits))}
    return plan._replace(
        moves=tuple(follow_requirements(moves)),
        settles={move.id: keys for move in moves if (keys := _settled_by(move))},
        refs=pinned_refs(situation.workspace, moves),
        contents={path: content_id(situation.workspace.root / path) for path in paths},
    )


def _foreign(situation: Situation, offered: Sequence[OwnedFile]) -> list[str]:
    mine = {file.path for file in offered if file.owner == "mine"}
    return [file.path for file in situation.files if file.path not in mine and file.owner != "mine"]


def _with_file_moves(
    situation: Situation, plan: Plan, offered: Sequence[OwnedFile], settled: set[str]
) -> Plan:
    root = situation.workspace.root
    moves = [*plan.moves, *finding_moves(situation), *card_moves(situation, plan.shape, settled)]
    if plan.shape == "park":
        resolving = [move.edits[-1].path for move in moves if move.kind == "resolve"]
        parked, label = park_moves(situation, resolving, plan.foreign)
        moves, plan = [*moves, *parked], plan._replace(label=label)
    else:
        moves += clear_moves(situation)
    moves = reconcile(root, moves, plan.foreign)
    changed = [file.path for file in offered if file.owner == "mine"]
    report = doc_findings(situation, changed, moves)
    if report.moves:
        moves = reconcile(root, [*moves, *report.moves], plan.foreign)
    return plan._replace(
        moves=tuple(follow_requirements(moves)),
        docs_checked=report.checked,
        reading_list=report.reading_list,
    )


def _with_integration(situation: Situation, plan: Plan) -> Plan:
    ticked = [move for move in plan.moves if move.default]
    commits = compose_commits(plan, [*ticked, Move(MAIN_ROW, "commit", "")])
    paths = [path for commit in commits for path in commit.paths]
    found = integration_moves(
        situation,
        plan.shape,
        will_commit=len(commits),
        commits_code=not all(map(situation.workspace.is_ledger, paths)),
        taken=drafted_cards(plan.moves),
    )
    moves = [*plan.moves, *reconcile(situation.workspace.root, found, plan.foreign)]
    return plan._replace(moves=tuple(without_orphans(moves)))


def _settled_by(move: Move) -> list[str]:
    return [value for name, value in move.arguments if name in ("note", "evidence")]
