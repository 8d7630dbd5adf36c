"""Closing several sessions through one pick. Each keeps its own plan, its own commits and its own journal."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from sess.agents.clients import calling_session, live_sessions
from sess.base.errors import SessError, UsageError
from sess.base.notices import warn
from sess.base.state import Store, from_stored, to_stored
from sess.closeout.actions.base import Context
from sess.closeout.actions.commit import Commit
from sess.closeout.actions.push import Push
from sess.closeout.actions.refs import Merge
from sess.closeout.facts import Company, PlannedClose
from sess.closeout.gate import find_jobs
from sess.closeout.journal import Closer, Journal, one_close_at_a_time
from sess.closeout.plan import Plan, Wishes
from sess.closeout.planning import plan_without_moves
from sess.closeout.review import Review, look, review
from sess.closeout.run import run_journal, run_steps
from sess.ledger.model import Subject
from sess.ledger.select_session import subject_of
from sess.ledger.session_place import worktree_of
from sess.ledger.workspace import Workspace, open_workspace

_PLANS = "closes/plans-for-all"
_LAST_RUN = "closes/last-run-for-all"
_PLANS_KEPT = 8


@dataclass(frozen=True)
class StoredClose:
    closer: Closer
    plan: Plan


def find_sessions(*, offline: bool) -> list[tuple[Workspace, Subject]]:
    """Return every live session that works in a repository, with its worktree."""
    caller = calling_session()
    workspaces: dict[Path, Workspace] = {}
    found = []
    for session in sorted(live_sessions(), key=lambda session: (str(session.cwd), session.name, session.id)):
        subject = subject_of(session, is_caller=caller is not None and caller.key == session.key)
        try:
            root = worktree_of(session, None)
            if root is None:
                raise SessError("Its folder is not in a git repository on this machine.")
            if root not in workspaces:
                workspaces[root] = open_workspace(root, offline=offline)
        except SessError as error:
            warn(f"{subject.name} is left alone. {error.message}")
        else:
            found.append((workspaces[root], subject))
    return found


@contextmanager
def locking(workspaces: Sequence[Workspace], on_wait: Callable[[str], None]) -> Iterator[None]:
    """Keep other closes out of these worktrees. The order is fixed, so two calls cannot deadlock."""
    by_folder = {workspace.git_dir: workspace for workspace in workspaces}
    with ExitStack() as locks:
        for folder in sorted(by_folder):
            locks.enter_context(one_close_at_a_time(by_folder[folder], on_wait))
        yield


def is_left_alone(seen: Review, *, anyway: bool) -> bool:
    """Return whether the session is still working, or something else must be settled before it closes."""
    if seen.jobs.gate or seen.situation.checkout.operation:
        return True
    return seen.plan.undelivered is not None and not anyway


def review_all(
    sessions: Sequence[tuple[Workspace, Subject]], wishes: Mapping[str, Wishes], *, anyway: bool
) -> list[Review]:
    """Plan each session's close, with its `wishes` by session id. Those that are left alone come last."""
    closing, left_alone = [], []
    for workspace, subject in sessions:
        try:
            situation = look(workspace, subject, wishes[subject.id].next_action)
        except SessError as error:
            warn(f"{subject.name} is left alone. {error.message}")
            continue
        seen = Review(situation, find_jobs(situation), plan_without_moves(situation, wishes[subject.id]))
        if is_left_alone(seen, anyway=anyway):
            left_alone.append(seen)
        else:
            closing.append(situation)
    last_in_worktree = {situation.workspace.root: situation for situation in closing}
    reviews: list[Review] = []
    for situation in closing:
        workspace = situation.workspace
        earlier = [seen for seen in reviews if seen.situation.workspace.common_dir == workspace.common_dir]
        company = Company(
            earlier=[PlannedClose(seen.situation, seen.plan) for seen in earlier],
            publishes=last_in_worktree[workspace.root] is situation,
        )
        reviews.append(review(situation, wishes[situation.subject.id], picks=True, company=company))
    return reviews + left_alone


def hash_of(reviews: Sequence[Review]) -> str:
    parts = [f"{seen.situation.subject.id} {seen.plan.hash}" for seen in reviews]
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:8]


def save_plans(name: str, reviews: Sequence[Review]) -> None:
    closes = [StoredClose(Closer.of(seen.situation.subject), seen.plan) for seen in reviews]
    with Store().editing(_PLANS) as plans:
        plans.pop(name, None)
        plans[name] = to_stored(closes)
        for old in list(plans)[:-_PLANS_KEPT]:
            del plans[old]


def load_plans(name: str) -> list[StoredClose] | None:
    stored = Store().load(_PLANS).get(name.strip().lower())
    return None if stored is None else from_stored(stored, list[StoredClose])


def load_last_run() -> list[tuple[Path, Closer]]:
    """Return the worktree and the session of each close in the last `close --all`, in running order."""
    closes = from_stored(Store().load(_LAST_RUN).get("closes", []), list[tuple[str, Closer]])
    return [(Path(root), closer) for root, closer in closes]


def begin_all(contexts: Sequence[Context]) -> None:
    """Check that the closes fit together, and save every journal, so that a kill loses none of the pick."""
    for context in contexts:
        for other in contexts:
            if other.workspace.root == context.workspace.root:
                if other is not context:
                    context.journal.companions.append(other.journal.closer)
            elif other.workspace.common_dir == context.workspace.common_dir:
                worktree = [peer.journal for peer in contexts if peer.workspace.root == other.workspace.root]
                _check_pushes_only_picked_work(context.journal, worktree)
    closes = [[context.journal.plan.root, to_stored(context.journal.closer)] for context in contexts]
    Store().save(_LAST_RUN, {"closes": closes})
    for context in contexts:
        if context.journal.steps:
            context.save()


def _check_pushes_only_picked_work(journal: Journal, others: Sequence[Journal]) -> None:
    """A merge lets two worktrees add to one branch, and then neither may push it without the other."""
    held_back = set()
    for other in others:
        held_back |= {merge.into for merge in other.actions(Merge)}
        if other.plan.branch and other.actions(Commit):
            held_back.add(other.plan.branch)
    for other in others:
        held_back -= _pushed_branches(other)
    if shared := sorted(held_back & _pushed_branches(journal)):
        pusher, other_name = journal.closer.name, others[-1].closer.name
        raise UsageError(
            f"The push of {pusher} would also publish what {other_name} adds to {shared[0]}.",
            "Pick both pushes or neither. Nothing was written.",
        )


def _pushed_branches(journal: Journal) -> set[str]:
    return {target.branch for push in journal.actions(Push) for target in push.targets(journal)}


def run_all(contexts: Sequence[Context]) -> list[SessError]:
    """Run all that stays on this machine first, and then the pushes. A failure stops only its repository."""
    failures: dict[Path, SessError] = {}
    for run in (_run_until_publishing, run_journal):
        for context in contexts:
            repository = context.workspace.common_dir
            if repository not in failures and (failure := run(context)):
                failures[repository] = SessError(
                    f"{context.journal.closer.name}: {failure.message}", failure.hint
                )
    return list(failures.values())


def _run_until_publishing(context: Context) -> SessError | None:
    return run_steps(context, list(takewhile(lambda step: not step.action.publishes, context.journal.steps)))
