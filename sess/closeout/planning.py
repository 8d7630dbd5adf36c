"""Making plans. The worktree, the refs and the index stay as they are."""

import os
import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from sess.agents.background import warn_if_possibly_open
from sess.agents.clients import live_sessions
from sess.base.notices import warn
from sess.base.text import listing, one_line
from sess.closeout.backlog import Backlog
from sess.closeout.drafts import changed_files, content_id
from sess.closeout.jobs import running_jobs, with_liveness
from sess.closeout.journal import Journal, load_journal
from sess.closeout.moves.commit import offered_files, own_files
from sess.closeout.moves.compose import PARKED_TRAILER
from sess.closeout.moves.table import proposers
from sess.closeout.plan import Facts, Plan, Review, Undelivered, Wishes
from sess.closeout.reconcile import Reconciler, without_orphans
from sess.closeout.saved_plans import with_hash
from sess.closeout.settled import load_settled
from sess.ledger.files.index import is_ledger
from sess.ledger.gather import Situation, gather
from sess.ledger.model import UNDER_WAY, Subject, by_priority
from sess.ledger.workspace import Workspace
from sess.repo.branches import HEADS, REMOTES, find_default_branch, read_refs
from sess.repo.checkout import dirty_among, worktree_root
from sess.repo.git import Git
from sess.repo.history import commits_since, stash_times


def look(workspace: Workspace, subject: Subject, wishes: Wishes) -> Review:
    """Look at the session afresh, and return a review whose plan has no moves yet."""
    live = live_sessions()
    subject = with_liveness(subject, live)
    situation = gather(workspace, subject, live, next_action=wishes.next_action, pr_max_age=0)
    plan = blank_plan(situation, wishes)
    if not wishes.next_action and (next_action := _standing_next_action(situation, plan)):
        return look(workspace, subject, replace(wishes, next_action=next_action))
    return Review(situation, running_jobs(workspace.store, subject, situation.digest), plan)


def with_wishes(review: Review, wishes: Wishes) -> Review:
    """Return a review to plan with other flags. A fresh look is slow, so it is taken only where needed."""
    situation, _, plan = review
    own_paths = [file.path for file in own_files(situation.files)]
    is_same_close = (wishes.shape, wishes.next_action) == (plan.wishes.shape, plan.wishes.next_action)
    if is_same_close and not changed_files(situation.workspace.root, plan.contents, own_paths):
        return review._replace(plan=replace(plan, wishes=wishes))
    return look(situation.workspace, situation.subject, wishes)


def _reason_to_park_again(situation: Situation) -> str | None:
    """With no session nothing records progress, so any change since a resume counts as its finished work."""
    inheritance, workspace = situation.inheritance, situation.workspace
    items = by_priority(situation.ledger.items)
    unsettled = [item for item in items if item.status in (*UNDER_WAY, "discussing")]
    if situation.subject.session or not inheritance.at or not unsettled:
        return None
    for file in situation.files:
        path = workspace.root / file.path
        saved_at = next(filter(os.path.lexists, (path, *path.parents))).lstat().st_mtime
        is_their_work = file.owner != "other" and not is_ledger(file.path)
        if is_their_work and saved_at > inheritance.at:
            return None
    if any(PARKED_TRAILER not in commit.message for commit in commits_since(workspace.git, inheritance.head)):
        return None
    return f'"{one_line(unsettled[0].text, 60)}" is open, and nothing has changed since you resumed it'


def blank_plan(situation: Situation, wishes: Wishes) -> Plan:
    """Return a plan with no moves, which says only whether the close is done or parks, and why."""
    checkout, ledger = situation.checkout, situation.ledger
    plan = Plan(str(situation.workspace.root), wishes, "done", branch=checkout.branch, head=checkout.head)
    reason = ledger.park_reason or _reason_to_park_again(situation)
    if wishes.shape:
        plan.shape = wishes.shape
    elif reason or wishes.next_action:
        plan.shape = "park"
    if plan.parks:
        plan.reason = reason or "as asked"
    elif ledger.unfinished and not wishes.commit_only and not wishes.anyway:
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


def plan_closes(reviews: Sequence[Review]) -> list[Review]:
    """Return the reviews with their moves. Of the closes in one worktree, the last publishes for all."""
    last_in_worktree = {review.plan.root: review for review in reviews}
    planned: list[Review] = []
    for review in reviews:
        earlier = [other for other in planned if other.workspace.common_dir == review.workspace.common_dir]
        if not review.why_busy:
            plan = _make_plan(review, earlier, publishes=last_in_worktree[review.plan.root] is review)
            review = review._replace(plan=plan)
        planned.append(review)
    return planned


def _make_plan(review: Review, earlier: Sequence[Review], *, publishes: bool) -> Plan:
    workspace = review.workspace
    plan = blank_plan(review.situation, review.plan.wishes)
    subject = review.situation.subject
    if not subject.live and not subject.is_caller:
        warn_if_possibly_open(subject.agent, subject.name)
    _warn_of_work_elsewhere(review.situation)
    settled = load_settled(workspace)
    unused_notes = tuple(note for note in review.situation.notes if note.key not in settled)
    situation = review.situation._replace(notes=unused_notes)
    default_branch = find_default_branch(workspace.git, workspace.settings.main_branch)
    offered = offered_files(situation, plan.wishes)
    backlog = Backlog(workspace, [move for close in earlier for move in close.plan.moves])
    facts = Facts(situation, review.jobs, offered, settled, backlog, default_branch, earlier)
    claimed = {file.path for file in (*situation.files, *offered) if file.owner == "mine"}
    plan.foreign = tuple(file.path for file in situation.files if file.path not in claimed)

    reconciler = Reconciler(workspace.root, plan.foreign, [close.plan for close in earlier])
    for propose in proposers(commit_only=plan.wishes.commit_only, publishes=publishes):
        for move in propose(facts, plan):
            reconciler.add(move)
        plan.moves = reconciler.moves
    plan.moves = without_orphans(plan.moves)

    # Freeze what the moves rest on, so that a later run can tell if it has changed.
    plan.refs = current_tips(workspace, {ref for move in plan.moves for ref in move.refs})
    paths = {path for move in plan.moves for path in move.paths}
    paths.update(file.path for file in own_files(situation.files))
    plan.contents = {path: content_id(workspace.root / path) for path in sorted(paths)}
    return with_hash(plan)


def current_tips(workspace: Workspace, refs: Collection[str]) -> dict[str, str]:
    """Return where each ref points now, or empty text for one that does not exist."""
    tips = read_refs(workspace.git, HEADS, REMOTES) if refs else {}
    return {ref: tips.get(ref, "") for ref in sorted(refs)}


def _warn_of_work_elsewhere(situation: Situation) -> None:
    """Name the session's uncommitted work that no move can show: a stash, or files in another worktree."""
    runs = [run for run in situation.digest.runs if run.stashes]
    times = stash_times(situation.workspace.git) if runs else {}
    stashes = [name for name, at in times.items() if any(int(run.started) <= at <= run.ended for run in runs)]
    if stashes:
        warn(f"This session left changes in {listing(stashes)}. `git stash list` shows what is stashed.")
    files_by_root = defaultdict(list)
    for file in map(Path, situation.digest.files):
        root = worktree_root(file.parent)
        if root and root != situation.workspace.root:
            files_by_root[root].append(str(file.parent.resolve().relative_to(root) / file.name))
    for root, files in files_by_root.items():
        if dirty := [one_line(path) for path in dirty_among(Git(root), files)]:
            how = f"To commit there: sess commit -C {shlex.quote(str(root))}"
            warn(f"This session also changed {listing(dirty)} in another worktree. {how}")


def _last_park(situation: Situation, plan: Plan) -> Journal | None:
    """Return the journal of the session's last close, where that was a park and `plan` is another."""
    last = load_journal(situation.workspace, situation.subject) if plan.parks else None
    if last is None or last.state == "undone":
        return None
    return last if last.plan.parks and last.closer.id == situation.subject.id else None


def _standing_next_action(situation: Situation, plan: Plan) -> str | None:
    """Return the `--next` of the last park, if nothing new has happened since."""
    last = _last_park(situation, plan)
    times = [note.at for note in situation.notes if note.kind == "next"]
    times += [turn.started for turn in situation.digest.turns if turn.calls]
    return last.plan.wishes.next_action if last and max(times, default=0) <= last.started else None


def without_repeated_offers(review: Review) -> Review:
    """Drop a park's moves if all are unticked ones that the last park declined, about the same files."""
    plan = review.plan
    last = _last_park(review.situation, plan)
    if last is None or plan.ticked:
        return review
    same_head = plan.head == [last.plan.head, *last.commits()][-1]
    same_files = plan.contents.items() <= last.plan.contents.items()
    declined = {move.id for move in last.plan.moves if last.result(move) == "declined"}
    if same_head and same_files and declined.issuperset(move.id for move in plan.moves):
        return review._replace(plan=with_hash(replace(plan, moves=())))
    return review
